//! Summaries and convergence diagnostics of draws, on plain slices.
