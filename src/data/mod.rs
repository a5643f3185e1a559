//! Data files to arrays that remember their file, row and column.
