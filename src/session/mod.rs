//! A model that grows line by line.
