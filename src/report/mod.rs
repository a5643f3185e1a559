//! Results as text: tables, JSON, explanations and files of draws. Nothing here prints.

mod answer;
mod draws;
mod explanation;
mod figures;
mod file;
mod findings;
pub mod json;
pub mod number;
mod page;
mod plots;
mod table;

pub use answer::{Statistic, answer, constant, movement, statistic, truths};
pub use draws::{DrawFile, Stored, read_draws, write_csv};
pub use explanation::{dot, explanation};
pub use figures::{distribution, wrapped};
pub use file::Pending;
pub use findings::{Body, Findings, View};
pub use page::PageFile;
pub use plots::{data_plot, plots, scatter, traces};
pub use table::table;

/// Users' text as a terminal may show it: control characters are spelt out.
pub fn printable(text: &str) -> String {
    text.chars().flat_map(|c| if c.is_control() { c.escape_default().collect() } else { vec![c] }).collect()
}
