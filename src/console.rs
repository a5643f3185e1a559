//! The terminal: results, messages, progress and Ctrl-C. Only this, `cli` and `repl` print.

use std::io::{ErrorKind, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::diagnostic::{Diagnostic, Result, Source};
use crate::plot::Style;
use crate::report::{Body, Findings};
use crate::workflow::Monitor;

const INTERRUPTED: u8 = 130;
/// A shorter run shows no progress bar.
const PATIENCE: Duration = Duration::from_millis(700);

static MONITOR: Monitor = Monitor::new();
static IS_WORKING: AtomicBool = AtomicBool::new(false);

pub struct Console {
    wants_colour: bool,
}

fn width_of(size: Option<(terminal_size::Width, terminal_size::Height)>) -> usize {
    size.map_or(100, |(width, _)| usize::from(width.0).max(20))
}

impl Console {
    /// The first Ctrl-C during a fit asks it to stop. Any other ends the program.
    pub fn new() -> Console {
        // Without a handler, Ctrl-C still ends the program.
        let _ = ctrlc::set_handler(|| match IS_WORKING.load(Ordering::Relaxed) && !MONITOR.is_cancelled() {
            true => MONITOR.cancel(),
            false => std::process::exit(INTERRUPTED.into()),
        });
        Console { wants_colour: std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) }
    }

    /// For standard output.
    pub fn style(&self) -> Style {
        let out = std::io::stdout();
        Style { colour: self.wants_colour && out.is_terminal(), width: width_of(terminal_size::terminal_size_of(out)) }
    }

    /// A reader that has gone away, as `head` does, is no failure.
    pub fn print(&self, text: &str) -> Result<ExitCode, ExitCode> {
        let mut out = std::io::stdout().lock();
        match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => {
                Err(self.fail(&[Diagnostic::error(format!("cannot write the result: {error}"))], &Source::new("", "")))
            }
            _ => Ok(ExitCode::SUCCESS),
        }
    }

    pub fn print_json(&self, value: &serde_json::Value) -> Result<ExitCode, ExitCode> {
        self.print(&format!("{value:#}\n"))
    }

    pub fn show(&self, diagnostics: &[Diagnostic], source: &Source) {
        let mut out = std::io::stderr();
        let (colour, width) = (self.wants_colour && out.is_terminal(), width_of(terminal_size::terminal_size_of(&out)));
        for diagnostic in diagnostics {
            // There is nowhere left to report a failure of standard error.
            let _ = writeln!(out, "{}", diagnostic.render(source, colour, width));
        }
    }

    /// Shows errors, and gives the exit status for them.
    pub fn fail(&self, errors: &[Diagnostic], source: &Source) -> ExitCode {
        self.show(errors, source);
        if MONITOR.is_cancelled() { ExitCode::from(INTERRUPTED) } else { ExitCode::FAILURE }
    }

    /// Prints a result and its messages, and gives the exit status. With `is_strict`, a warning is a failure.
    pub fn present(&self, findings: &Findings, source: &Source, is_strict: bool) -> Result<ExitCode, ExitCode> {
        let status = match &findings.body {
            Body::Table(table) => self.print(table),
            Body::Json(value) => self.print_json(value),
        };
        if MONITOR.is_cancelled() || findings.has_errors() || (is_strict && !findings.messages.is_empty()) {
            return Err(self.fail(&findings.messages, source));
        }
        self.show(&findings.messages, source);
        status
    }

    /// Runs `work` on a pool of threads, with a progress bar if it is long and standard error is a terminal.
    pub fn while_working<T: Send>(
        &self,
        threads: Option<usize>,
        work: impl FnOnce(&Monitor) -> Result<T> + Send,
    ) -> Result<T> {
        let result = self.until_interrupted(threads, work);
        if MONITOR.is_cancelled() { Err(Diagnostic::error("interrupted")) } else { result }
    }

    /// The same, for work that still has a result after Ctrl-C.
    pub fn until_interrupted<T: Send>(
        &self,
        threads: Option<usize>,
        work: impl FnOnce(&Monitor) -> Result<T> + Send,
    ) -> Result<T> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).stack_size(8 << 20).build();
        let pool = pool.map_err(|error| {
            Diagnostic::error(format!("cannot start the threads: {error}")).help("ask for fewer with `--threads`")
        })?;
        MONITOR.reset();
        IS_WORKING.store(true, Ordering::Relaxed);
        let result = std::thread::scope(|scope| {
            let (alive, finished) = channel::<()>();
            if std::io::stderr().is_terminal() {
                scope
                    .spawn(move || show_progress(|wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout)));
            }
            let result = pool.install(|| work(&MONITOR));
            drop(alive);
            result
        });
        IS_WORKING.store(false, Ordering::Relaxed);
        result
    }
}

impl Default for Console {
    fn default() -> Console {
        Console::new()
    }
}

/// `is_running` waits for a while, and says whether the work goes on.
fn show_progress(is_running: impl Fn(Duration) -> bool) {
    if !is_running(PATIENCE) {
        return;
    }
    let style =
        |template: &str| ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
    let bar = ProgressBar::new(0);
    loop {
        let groups = Some(MONITOR.progress_in_groups()).filter(|(_, total)| *total > 0);
        let (done, total) = groups.unwrap_or_else(|| MONITOR.progress());
        bar.set_style(style(match (done, total) {
            _ if MONITOR.is_cancelled() => "{spinner} stopping; press Ctrl-C again to quit at once",
            _ if groups.is_some() => "{spinner} fits {wide_bar} {pos}/{len}, {elapsed}",
            (0, 0) => "{spinner} working, {elapsed}",
            (0, _) => "{spinner} warming up, {elapsed}",
            _ => "{spinner} sampling {wide_bar} {pos}/{len}, {elapsed}",
        }));
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        bar.tick();
        if !is_running(Duration::from_millis(100)) {
            return bar.finish_and_clear();
        }
    }
}
