//! bmodel: a probabilistic-programming language.
//!
//! The modules are listed in pipeline order, and each imports only from those above it.

pub mod diagnostic;

pub mod math;

pub mod stats;

pub mod plot;

pub mod syntax;

pub mod data;

pub mod ops;

pub mod graph;

pub mod tape;

pub mod dist;

pub mod model;

pub mod compile;

pub mod infer;

pub mod reduce;

pub mod target;

pub mod posterior;

pub mod workflow;

pub mod assess;

pub mod report;

pub mod session;

pub mod console;

pub mod repl;

pub mod cli;
