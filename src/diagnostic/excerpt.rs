//! The source as a message quotes it: long lines cut down to the places marked, and no control characters.
//!
//! Invariant: every line keeps its number.

use miette::{MietteError, MietteSpanContents, SourceCode, SourceSpan, SpanContents};

use super::{Source, Span};

/// A line of more characters than this is cut.
const LONG_LINE: usize = 160;
/// The bytes kept on each side of a marked place.
const MARGIN: usize = 36;
/// A span of more lines than this is shown by its first.
const MOST_LINES: usize = 8;
const LONG_SENTENCE: usize = 1200;

#[derive(Debug)]
pub struct Excerpt {
    name: String,
    text: String,
    pub spans: Vec<Span>,
    /// Where the first span starts in its line of the real source, from 0.
    column: usize,
}

/// One that a terminal would obey rather than show.
fn printable(character: char) -> char {
    if character.is_control() && !matches!(character, '\n' | '\r' | '\t') { '\u{fffd}' } else { character }
}

/// A message without the middle of whatever long text it quotes.
pub fn shorten(text: &str) -> String {
    let characters: Vec<char> = text.chars().map(printable).collect();
    if characters.len() <= LONG_SENTENCE {
        return characters.into_iter().collect();
    }
    characters[..LONG_LINE].iter().chain(&['…']).chain(&characters[characters.len() - LONG_LINE..]).collect()
}

impl Excerpt {
    pub fn new(source: &Source, spans: impl Iterator<Item = Span>) -> Excerpt {
        let marks: Vec<usize> = spans
            .flat_map(|span| {
                let mut lines = source.slice(span).lines();
                let first = lines.next().unwrap_or_default();
                [span.start, if lines.nth(MOST_LINES - 1).is_some() { span.start + first.len() } else { span.end }]
            })
            .collect();
        let (mut text, mut moved, mut start) = (String::new(), vec![None; marks.len()], 0);
        for line in source.text.split_inclusive(['\n', '\r']).filter(|_| !marks.is_empty()) {
            let is_long = line.chars().nth(LONG_LINE).is_some();
            let mut was_kept = true;
            for (offset, character) in line.char_indices() {
                let at = start + offset;
                let is_kept = !is_long
                    || offset < MARGIN / 2
                    || matches!(character, '\n' | '\r')
                    || marks.iter().any(|mark| mark.abs_diff(at) <= MARGIN);
                for (place, _) in moved.iter_mut().zip(&marks).filter(|(_, mark)| **mark == at) {
                    *place = Some(text.len());
                }
                text.extend(if is_kept { Some(printable(character)) } else { was_kept.then_some('…') });
                was_kept = is_kept;
            }
            start += line.len();
        }
        let place = |mark: Option<usize>| mark.unwrap_or(text.len());
        let spans = moved.chunks(2).map(|ends| Span::new(place(ends[0]), place(ends[1]).max(place(ends[0])))).collect();
        let before = source.slice(Span::new(0, marks.first().copied().unwrap_or(0))).trim_start_matches('\u{feff}');
        let column = before.chars().rev().take_while(|character| !matches!(character, '\n' | '\r')).count();
        Excerpt { name: source.name.chars().map(printable).collect(), text, spans, column }
    }
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        span: &SourceSpan,
        before: usize,
        after: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        let found = self.text.read_span(span, before, after)?;
        // Only the heading asks for a span without the lines around it.
        let is_heading = before == 0 && self.spans.first().is_some_and(|first| first.start == span.offset());
        let column = if is_heading { self.column } else { found.column() };
        let (data, line, count) = (found.data(), found.line(), found.line_count());
        Ok(Box::new(MietteSpanContents::new_named(self.name.clone(), data, *found.span(), line, column, count)))
    }
}
