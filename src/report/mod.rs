//! Results as text: tables, JSON, explanations and files of draws. Nothing here prints.

mod draws;
mod explanation;
pub mod json;
pub mod number;
mod table;

pub use draws::write_csv;
pub use explanation::{dot, explanation};
pub use table::{distribution, table};

/// Users' text as a terminal may show it: control characters are spelt out.
pub fn printable(text: &str) -> String {
    text.chars().flat_map(|c| if c.is_control() { c.escape_default().collect() } else { vec![c] }).collect()
}
