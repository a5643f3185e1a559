//! The command line's grammar.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};

use crate::workflow::{Method, Shard};

const EXAMPLE: &str = "\
Example: put this in coin.bmodel, and run `bmodel coin.bmodel`.

    p ~ Beta(2, 2)
    observe 7 ~ Binomial(10, p)
    query P(p > 0.5)";

/// Bayesian inference from a model file: exact where it can be, and fast where it cannot.
#[derive(Parser)]
#[command(name = "bmodel", version, after_help = EXAMPLE)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

impl Arguments {
    /// `bmodel FILE` is short for `bmodel run FILE`.
    pub fn read() -> Arguments {
        let mut words: Vec<OsString> = std::env::args_os().collect();
        let is_own = |word: &OsString| {
            ["help", "-h", "--help", "-V", "--version"].iter().any(|own| word == own)
                || Arguments::command().find_subcommand(word).is_some()
        };
        let is_misspelt = |word: &OsString| {
            word.to_str().is_some_and(|word| word.chars().all(char::is_alphabetic)) && !PathBuf::from(word).exists()
        };
        if words.get(1).is_some_and(|first| !is_own(first) && !is_misspelt(first)) {
            words.insert(1, "run".into());
        }
        words.extend((words.len() == 1).then(|| "repl".into()));
        Arguments::parse_from(words)
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Infer and print the posterior
    Run(Box<Run>),
    /// Report every error and warning, without inference
    Check(Model),
    /// Say what is solved exactly, what is sampled, and why
    Explain(Explain),
    /// Print the joint log density and its gradient at a point
    Density(Density),
    /// Predict each observation, at the fitted rows or at new ones
    Predict(Box<super::predict::Predict>),
    /// Rank models by how well they predict the same observations
    Compare(Box<super::compare::Compare>),
    /// Summarise and merge saved draws
    Summary(super::run::Summary),
    /// Check the inference on data simulated from the model itself
    Calibrate(Box<super::calibrate::Calibrate>),
    /// Format models in place, keeping their comments
    Fmt(super::fmt::Fmt),
    /// Start the interactive session
    Repl(crate::repl::Start),
}

#[derive(Args)]
pub struct Model {
    /// The model
    pub file: PathBuf,
    /// A CSV, TSV or JSON file of data; repeatable
    #[arg(long, value_name = "FILE")]
    pub data: Vec<PathBuf>,
    /// One input, such as `n=10` or `y=[1, 2]`; repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
    /// Print one JSON object
    #[arg(long)]
    pub json: bool,
}

pub fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().trim_matches('`').to_owned(), value.to_owned()))
}

pub fn counting(most: u64) -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=most)
}

fn open_probability(text: &str) -> Result<f64, String> {
    text.parse().ok().filter(|&p| p > 0.0 && p < 1.0).ok_or_else(|| "it must be above 0 and below 1".into())
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Family {
    FullRank,
    MeanField,
}

#[derive(Args)]
pub struct Inference {
    /// How to infer
    #[arg(long, value_enum, default_value_t)]
    pub method: Method,
    /// Independent chains
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = counting(1000))]
    pub chains: usize,
    /// Draws in each chain
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = counting(1 << 40))]
    pub draws: usize,
    /// Warm-up iterations in each chain [default: as many as the tuning needs]
    #[arg(long, value_name = "N")]
    pub warmup: Option<u32>,
    /// The acceptance rate that warm-up aims for; higher means smaller steps
    #[arg(long, value_name = "P", value_parser = open_probability)]
    pub target_accept: Option<f64>,
    /// The most doublings of a NUTS trajectory
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = counting(20))]
    pub max_depth: usize,
    /// A JSON file of starting values
    #[arg(long, value_name = "FILE")]
    pub init: Option<PathBuf>,
    /// One seed gives the same draws on any number of threads [default: a random one]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// [default: one for each core]
    #[arg(long, value_name = "N", value_parser = counting(1024))]
    pub threads: Option<usize>,
    /// Estimate the log evidence where it is not exact
    #[arg(long)]
    pub evidence: bool,
    /// The Gaussian of `--method vi` [default: full-rank up to 100 dimensions]
    #[arg(long, value_enum)]
    pub family: Option<Family>,
    /// The budget of `--method abc` [default: 500000]
    #[arg(long, value_name = "N")]
    pub simulations: Option<u64>,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub model: Model,
    #[command(flatten)]
    pub inference: Inference,
    /// Ignore the observations: give the prior, and the prior predictive
    #[arg(long)]
    pub prior: bool,
    /// Draw each quantity's prior and posterior
    #[arg(long, conflicts_with_all = ["json", "by"])]
    pub plot: bool,
    /// Write a self-contained page of tables and plots
    #[arg(long, value_name = "FILE.html", conflicts_with = "by")]
    pub report: Option<PathBuf>,
    /// Keep sampling until every quantity has this effective sample size
    #[arg(long, value_name = "N", value_parser = counting(1 << 40))]
    pub ess: Option<usize>,
    /// The budget of `--ess`, in draws for each chain
    #[arg(long, value_name = "N", default_value_t = 100_000, value_parser = counting(1 << 40), requires = "ess")]
    pub max_draws: usize,
    /// Fit each group of the table's rows separately
    #[arg(long, value_name = "COLUMN")]
    pub by: Option<String>,
    /// Run one share of the chains, or of the groups of `--by`; `bmodel summary` merges the shares
    #[arg(long, value_name = "K/N", requires = "seed")]
    pub shard: Option<Shard>,
    #[command(flatten)]
    pub showing: Showing,
}

#[derive(Args)]
pub struct Showing {
    /// Save the draws: a .csv for R, or a .zarr for ArviZ
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Report just these, such as `mu,beta[2]`, and in full
    #[arg(long, value_name = "NAMES")]
    pub only: Vec<String>,

    /// Exit with status 1 if a diagnostic fails
    #[arg(long)]
    pub strict: bool,
}

#[derive(Args)]
pub struct Explain {
    #[command(flatten)]
    pub model: Model,
    /// The method to explain
    #[arg(long, value_enum, default_value_t)]
    pub method: Method,
    /// Draw the model, in Graphviz's DOT language
    #[arg(long, conflicts_with = "json")]
    pub dot: bool,
}

#[derive(Args)]
pub struct Density {
    #[command(flatten)]
    pub model: Model,
    /// A JSON file that gives each unknown a value
    #[arg(long, value_name = "POINT")]
    pub at: PathBuf,
}
