//! The `bmodel` command.

mod arguments;
mod calibrate;
mod commands;
mod compare;
mod fmt;
mod predict;
mod run;

use std::process::ExitCode;

use arguments::{Arguments, Command};

use crate::console::Console;

pub fn main() -> ExitCode {
    let Arguments { command } = Arguments::read();
    let console = Console::new();
    let status = match command {
        Command::Run(run) => run::run(&run, &console),
        Command::Summary(summary) => run::summary(&summary, &console),
        Command::Check(check) => commands::check(&check, &console),
        Command::Explain(explain) => commands::explain(&explain, &console),
        Command::Density(density) => commands::density(&density, &console),
        Command::Predict(predict) => predict::run(&predict, &console),
        Command::Compare(compare) => compare::run(&compare, &console),
        Command::Calibrate(calibrate) => calibrate::run(&calibrate, &console),
        Command::Fmt(files) => fmt::run(&files, &console),
        Command::Repl(start) => crate::repl::run(&start, &console),
    };
    status.unwrap_or_else(|failure| failure)
}
