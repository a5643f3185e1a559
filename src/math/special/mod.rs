//! Special functions on plain floats.
