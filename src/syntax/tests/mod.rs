//! Tests of the parser as a whole: text in, a tree or messages out.

mod formatting;
mod limits;
mod messages;
mod trees;
