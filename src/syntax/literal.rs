//! The values of numbers, constants, texts and names as they are written.

use std::f64::consts::LN_10;

use super::ast::{ExprKind, Name};
use super::grammar::{Pair, span_of};

pub fn name(pair: &Pair) -> Name {
    Name { text: pair.as_str().trim_matches('`').to_owned(), span: span_of(pair) }
}

pub fn constant(word: &str) -> ExprKind {
    match word {
        "missing" => ExprKind::Missing,
        "inf" => ExprKind::Number { value: f64::INFINITY, log: f64::INFINITY },
        _ => ExprKind::Bool(word == "true"),
    }
}

pub fn number(written: &str) -> ExprKind {
    let value: f64 = written.parse().unwrap_or(f64::NAN);
    ExprKind::Number { value, log: if value.is_normal() { value.ln() } else { log_of_digits(written) } }
}

/// Reads the literal as `0.digits * 10^power`, neither part of which leaves the range of a float.
fn log_of_digits(written: &str) -> f64 {
    let (mantissa, exponent) = written.split_once(['e', 'E']).unwrap_or((written, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let significant = digits.trim_start_matches('0');
    if significant.is_empty() {
        return f64::NEG_INFINITY;
    }
    let power = exponent.parse().unwrap_or(f64::NAN) + significant.len() as f64 - fraction.len() as f64;
    format!("0.{significant}").parse().unwrap_or(f64::NAN).ln() + power * LN_10
}

/// A backslash before anything but `"` or `\` stands for itself, so a Windows path can be pasted in.
pub fn text(quoted: &str) -> String {
    let inner = quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default();
    let mut characters = inner.chars().peekable();
    let mut text = String::with_capacity(inner.len());
    while let Some(character) = characters.next() {
        text.push(characters.next_if(|next| character == '\\' && matches!(next, '"' | '\\')).unwrap_or(character));
    }
    text
}
