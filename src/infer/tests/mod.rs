//! Holds every engine to posteriors that are known exactly.

mod chains;
mod modes;
mod targets;
