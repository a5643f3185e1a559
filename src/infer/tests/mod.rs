//! Holds every engine to posteriors that are known exactly.

mod chains;
mod evidence;
mod gaussians;
mod likelihood_free;
mod modes;
mod run;
mod targets;
