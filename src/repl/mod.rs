//! The interactive session's terminal: reads inputs, hands them to `session`, and prints the replies.

mod editor;
mod terminal;

use std::io::{BufRead, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use crate::compile::Inputs;
use crate::console::Console;
use crate::diagnostic::{Diagnostic, Source};
use crate::plot::Style;
use crate::session::{self, Outcome, Output, Reply, Session};
use crate::workflow::{Monitor, Options};

const PROMPT: &str = "> ";
const CONTINUATION: &str = ". ";
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct Start {
    /// A model to start from
    file: Option<PathBuf>,
    /// A CSV, TSV or JSON file of data; repeatable
    #[arg(long, value_name = "FILE")]
    data: Vec<PathBuf>,
    /// One input, such as `n=10` or `y=[1, 2]`; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// The seed of every fit [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// With piped input, print each line after a prompt, to make a transcript
    #[arg(long)]
    echo: bool,
}

fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().trim_matches('`').to_owned(), value.to_owned()))
}

pub fn run(start: &Start, console: &Console) -> Result<ExitCode, ExitCode> {
    let options = Options::new(start.seed.unwrap_or_else(|| rand::random_range(1..1_000_000)));
    let given = Inputs { files: start.data.clone(), literals: start.set.clone(), ..Inputs::default() };
    let mut repl = Repl { session: Session::new(options, given), console };
    if let Some(file) = &start.file
        && repl.turn(|session, style, monitor| session.open(file, style, monitor))? != Outcome::Done
    {
        return Err(ExitCode::FAILURE);
    }
    if std::io::stdin().is_terminal() { terminal::run(&mut repl) } else { piped(&mut repl, start.echo) }
}

struct Repl<'c> {
    session: Session,
    console: &'c Console,
}

impl Repl<'_> {
    fn enter(&mut self, input: &str) -> Result<Outcome, ExitCode> {
        self.turn(|session, style, monitor| session.enter(input, style, monitor))
    }

    fn turn(&mut self, work: impl FnOnce(&mut Session, Style, &Monitor) -> Reply + Send) -> Result<Outcome, ExitCode> {
        let (style, session, mut reply) = (self.console.style(), &mut self.session, None);
        // The reply says what the session did, even if Ctrl-C came too late to stop it.
        let started = self.console.while_working(None, |monitor| {
            reply = Some(work(session, style, monitor));
            Ok(())
        });
        let Some(Reply { outputs, outcome }) = reply else { return Err(self.fail(started.err())) };
        for output in outputs {
            match output {
                Output::Text(text) => drop(self.console.print(&text)?),
                Output::Messages(messages, source) => self.console.show(&messages, &source),
            }
        }
        Ok(outcome)
    }

    fn fail(&self, error: Option<Diagnostic>) -> ExitCode {
        self.console.fail(error.as_slice(), &Source::new("", ""))
    }
}

fn not_text() -> Diagnostic {
    Diagnostic::error("a line is not UTF-8 text, and was skipped")
}

/// Gathers lines into inputs. It reads ahead only where it must, so that a program can converse through a pipe.
fn next_input<E>(
    lines: &mut std::iter::Peekable<impl Iterator<Item = Result<String, E>>>,
) -> Option<Result<String, E>> {
    let mut input = match lines.next()? {
        Ok(line) => line,
        error => return Some(error),
    };
    loop {
        let (must, may) = (session::is_incomplete(&input), session::may_go_on(&input));
        let goes_on = |line: &Result<String, E>| {
            let Ok(line) = line.as_deref().map(str::trim_start) else { return false };
            must || line.starts_with('{') || line.split([' ', '{']).next() == Some("else")
        };
        match (must || may).then(|| lines.next_if(goes_on)) {
            Some(Some(Ok(line))) => input = input + "\n" + &line,
            _ => return Some(Ok(input)),
        }
    }
}

fn piped(repl: &mut Repl, echo: bool) -> Result<ExitCode, ExitCode> {
    let (mut lines, mut status) = (std::io::stdin().lock().lines().peekable(), ExitCode::SUCCESS);
    while let Some(input) = next_input(&mut lines) {
        let input = match input {
            Ok(input) => input,
            Err(error) if error.kind() == std::io::ErrorKind::InvalidData => {
                status = repl.fail(Some(not_text()));
                continue;
            }
            Err(error) => return Err(repl.fail(Some(Diagnostic::error(format!("cannot read the input: {error}"))))),
        };
        if echo {
            repl.console.print(&format!("{PROMPT}{}\n", input.replace('\n', &format!("\n{CONTINUATION}"))))?;
        }
        match repl.enter(&input)? {
            Outcome::Done => {}
            Outcome::Failed => status = ExitCode::FAILURE,
            Outcome::Confirm { concern, input } => {
                status = repl.fail(Some(Diagnostic::error(concern).help(format!("to overwrite it, write `{input}`"))));
            }
            Outcome::Interrupted => return Err(ExitCode::from(INTERRUPTED)),
            Outcome::Quit => break,
        }
    }
    Ok(status)
}
