//! Formats a model: spaces, indentation, blank lines and the column of comments.
//!
//! Invariant: the tokens, the comments and the line breaks between them stay as written, and so the tree does too.

mod spacing;

use unicode_width::UnicodeWidthStr;

use super::token::{Kind, Token, tokens};
use crate::diagnostic::Diagnostic;

const INDENT: usize = 4;
/// A comment after code wider than this does not push those of its neighbours out.
const WIDEST_ALIGNED: usize = 72;

#[derive(Default)]
struct Line<'a> {
    tokens: Vec<Token<'a>>,
    comment: &'a str,
}

/// A bracket that is open: the columns at which a line inside it starts, and a line that closes it.
struct Open {
    is_block: bool,
    inner: usize,
    outer: usize,
}

/// The formatted text, with the line ends and the byte-order mark of `text`. A model that does not parse is refused.
pub fn format(text: &str) -> Result<String, Vec<Diagnostic>> {
    super::parse(text)?;
    let body = text.strip_prefix('\u{feff}').unwrap_or(text);
    let plain = body.replace("\r\n", "\n").replace('\r', "\n") + "\n";
    let lines = lines(&plain);
    let code = indented(&lines);
    let rows: Vec<(&str, &str)> = code.iter().zip(&lines).map(|(code, line)| (code.as_str(), line.comment)).collect();
    let ending =
        if body.split_inclusive('\n').next().is_some_and(|first| first.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let mut formatted = text[..text.len() - body.len()].to_owned();
    let has_both = |(code, comment): &(&str, &str)| !code.trim().is_empty() && !comment.is_empty();
    for group in rows.chunk_by(|a, b| has_both(a) && has_both(b)) {
        let column = group.iter().map(|(code, _)| code.width()).filter(|&width| width <= WIDEST_ALIGNED).max();
        for row @ (code, comment) in group {
            let gap = if has_both(row) { 2 + column.unwrap_or(0).saturating_sub(code.width()) } else { 0 };
            formatted.extend([format!("{code}{}{comment}", " ".repeat(gap)).trim_end(), ending]);
        }
    }
    Ok(formatted)
}

/// The lines, with no blank one at either end or after another.
fn lines(text: &str) -> Vec<Line<'_>> {
    let (mut lines, mut line, mut end) = (Vec::new(), Line::default(), 0);
    let is_blank = |line: &Line| line.tokens.is_empty() && line.comment.is_empty();
    for token in tokens(text) {
        match (token.kind, token.text) {
            (Kind::LineBreak, _) => {
                line.comment = text[end..token.start].trim();
                let line = std::mem::take(&mut line);
                if !(is_blank(&line) && lines.last().is_none_or(is_blank)) {
                    lines.push(line);
                }
            }
            // In a model that parses, this is a comparison with a negative number.
            (_, "<-") => line.tokens.extend([Token { text: "<", ..token }, Token { text: "-", ..token }]),
            _ => line.tokens.push(token),
        }
        end = token.span().end;
    }
    lines.pop_if(|line| is_blank(line));
    lines
}

/// The code of each line. What continues inside a bracket lines up with its first item, or hangs if it ends its line.
fn indented(lines: &[Line]) -> Vec<String> {
    let mut gaps = spacing::gaps(lines.iter().map(|line| &line.tokens[..])).into_iter();
    let (mut open, mut previous) = (Vec::<Open>::new(), None::<&Token>);
    let mut code = Vec::new();
    for line in lines {
        let (first, inner) = (line.tokens.first(), open.last().map_or(0, |bracket| bracket.inner));
        let is_lone_else =
            first.is_some_and(|first| first.text == "else") && previous.is_some_and(|last| last.text != "}");
        let runs_on = previous.is_some_and(Token::runs_on) || is_lone_else;
        let indent = match open.last() {
            Some(bracket) if first.is_some_and(|first| first.kind == Kind::Close) => bracket.outer,
            innermost if runs_on && innermost.is_none_or(|bracket| bracket.is_block) => inner + INDENT,
            _ => inner,
        };
        let (mut text, mut column) = (" ".repeat(indent), indent);
        for (position, (token, has_gap)) in line.tokens.iter().zip(&mut gaps).enumerate() {
            let gap = if has_gap && position > 0 { " " } else { "" };
            text.extend([gap, token.text]);
            column += gap.len() + token.text.width();
            match (token.kind, token.text) {
                (_, "{") => {
                    let outer = open.last().map_or(0, |block| block.inner);
                    open.push(Open { is_block: true, inner: outer + INDENT, outer });
                }
                (Kind::Open, _) => {
                    let hangs = line.tokens[position..].iter().all(|token| token.kind == Kind::Open);
                    let inner = if hangs || column > WIDEST_ALIGNED { indent + INDENT } else { column };
                    open.push(Open { is_block: false, inner, outer: indent });
                }
                (Kind::Close, _) => drop(open.pop()),
                _ => {}
            }
            previous = Some(token);
        }
        code.push(text);
    }
    code
}
