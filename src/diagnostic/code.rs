//! The stable code of each kind of error and warning.
//!
//! Invariant: programs match on these names, so a released one keeps its meaning and its spelling.

macro_rules! codes {
    ($($(#[doc = $about:literal])* $code:ident = $name:literal,)*) => {
        /// The kind of an error or a warning. Unlike a message's wording, it stays the same between versions.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Code {
            $($(#[doc = $about])* $code,)*
        }

        impl Code {
            /// Every code.
            pub const ALL: &[Code] = &[$(Code::$code,)*];

            /// Its spelling in JSON, such as `undefined-name`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Code::$code => $name,)*
                }
            }

            /// What it means, in a sentence.
            pub fn about(self) -> &'static str {
                match self {
                    $(Code::$code => concat!($($about),*).trim_start(),)*
                }
            }
        }
    };
}

codes! {
    // The text of a model
    /// The text is not a statement or an expression.
    Syntax = "syntax",
    /// A reserved word is used as a name.
    ReservedWord = "reserved-word",
    /// Something is written as another language writes it.
    ForeignSyntax = "foreign-syntax",
    /// A statement or a call stands where it is not allowed.
    MisplacedStatement = "misplaced-statement",
    /// A function ends without a `return`.
    MissingReturn = "missing-return",
    /// The model has nothing to infer.
    EmptyModel = "empty-model",

    // Names
    /// A name is used, and not defined before that.
    UndefinedName = "undefined-name",
    /// No function or distribution that can be called here has this name.
    UnknownFunction = "unknown-function",
    /// A name or an element is defined twice.
    AlreadyDefined = "already-defined",
    /// An array is defined in pieces, and one that is needed is not.
    UndefinedElement = "undefined-element",
    /// Something depends on itself.
    CircularDefinition = "circular-definition",

    // Values
    /// The arguments of a call do not match its parameters.
    BadArguments = "bad-arguments",
    /// Arrays do not have the axes that they need.
    ShapeMismatch = "shape-mismatch",
    /// A number, a text, a condition or a distribution stands where another is needed.
    TypeMismatch = "type-mismatch",
    /// A value is outside the range that its use allows.
    OutOfDomain = "out-of-domain",
    /// An index is not a label of its axis, or is of a kind that cannot stand there.
    BadIndex = "bad-index",
    /// Something that must depend on data alone reads an unknown.
    DependsOnUnknown = "depends-on-unknown",
    /// A continuous unknown stands where a discrete one is needed.
    NotDiscrete = "not-discrete",
    /// The observations depend on an unknown that is partly discrete and partly continuous.
    CannotSumOut = "cannot-sum-out",
    /// A value that is needed is NaN.
    NotANumber = "not-a-number",
    /// A value that is needed is missing.
    MissingValue = "missing-value",
    /// A differential equation cannot be solved.
    UnsolvableEquation = "unsolvable-equation",
    /// A size is past one of the stated limits.
    LimitExceeded = "limit-exceeded",

    // What is probably not meant
    /// Data are declared and never used.
    UnusedData = "unused-data",
    /// A prior allows values that the unknown's use does not.
    PriorTooWide = "prior-too-wide",
    /// The density jumps as a continuous unknown moves, and the method needs gradients.
    DiscontinuousDensity = "discontinuous-density",
    /// The total of a `Custom` density moves with an unknown, or was not found.
    NotNormalised = "not-normalised",
    /// The posterior of a count presses against the largest value that it was allowed.
    MassAtCap = "mass-at-cap",
    /// One unknown chooses the component of every row.
    SharedComponent = "shared-component",
    /// An index may leave its axis, or never reach part of it.
    SuspiciousIndex = "suspicious-index",
    /// A comparison with a text is never true.
    NeverEqual = "never-equal",
    /// Two labels differ only in their spelling.
    SimilarLabels = "similar-labels",
    /// A result depends on the order of labels, which is merely alphabetical.
    UnstatedOrder = "unstated-order",
    /// A number is added to every entry of a covariance matrix.
    JitterEverywhere = "jitter-everywhere",
    /// A session's statement turned a known value into an unknown.
    KnownBecameUnknown = "known-became-unknown",

    // Data and files
    /// A `data` name has no value.
    DataNotGiven = "data-not-given",
    /// A value is given for data that the model does not declare or read.
    DataNotDeclared = "data-not-declared",
    /// One input is given in two places.
    DataGivenTwice = "data-given-twice",
    /// The condition of a `where` keeps no row.
    NoRowsKept = "no-rows-kept",
    /// A file has no column or entry of that name.
    ColumnNotFound = "column-not-found",
    /// A file of data, one of its cells or a literal cannot be read as what it must be.
    MalformedData = "malformed-data",
    /// A sheet of a workbook that was not read has the model's columns.
    SeveralSheets = "several-sheets",
    /// A file cannot be read.
    CannotRead = "cannot-read",
    /// A file cannot be written.
    CannotWrite = "cannot-write",
    /// A file's name or contents are of another kind than is needed.
    WrongFileFormat = "wrong-file-format",
    /// A file of draws is damaged.
    MalformedDraws = "malformed-draws",
    /// Saved chains differ in length.
    UnequalChains = "unequal-chains",
    /// Saved results are not of this model and data, or not of each other's.
    MismatchedDraws = "mismatched-draws",
    /// The same draws, or the same shard, are given twice.
    RepeatedDraws = "repeated-draws",
    /// Some shards of a run are not given.
    MissingShards = "missing-shards",

    // Requests
    /// An option is out of range, or does not go with another.
    BadOption = "bad-option",
    /// The model or the file reports nothing of that name.
    UnknownQuantity = "unknown-quantity",
    /// The values given for the unknowns do not fit the model.
    BadPoint = "bad-point",
    /// A session cannot carry out a command.
    BadCommand = "bad-command",
    /// A point estimate has no draws and no distribution.
    NeedsPosterior = "needs-posterior",
    /// The work was cancelled.
    Interrupted = "interrupted",
    /// A file records that the fit of a group failed.
    GroupFailed = "group-failed",
    /// A message of the caller's own.
    Other = "other",

    // What has no answer
    /// What was observed has probability zero.
    ImpossibleObservation = "impossible-observation",
    /// The density is infinite at what was observed.
    InfiniteDensity = "infinite-density",
    /// The posterior has no finite total.
    ImproperPosterior = "improper-posterior",
    /// The work needs a density, and the model has none.
    NoDensity = "no-density",
    /// The evidence does not exist, or could not be estimated.
    NoEvidence = "no-evidence",
    /// An exact answer was asked for, and there is none.
    NoClosedForm = "no-closed-form",
    /// No point with a finite density was found.
    NoStartingPoint = "no-starting-point",
    /// The density has no maximum.
    NoMaximum = "no-maximum",
    /// The chosen method cannot fit this model.
    EngineFailed = "engine-failed",
    /// The work needs draws from a prior or a likelihood that has none.
    CannotSimulate = "cannot-simulate",
    /// A later use of an observation sees it as given, and not as simulated.
    NotSimulated = "not-simulated",
    /// An observation, or the new rows, have no defined prediction.
    CannotPredict = "cannot-predict",
    /// What a plot asks for cannot be drawn.
    CannotPlot = "cannot-plot",
    /// Values among the new data do not inform the unknowns, or choose rows.
    NewValuesIgnored = "new-values-ignored",
    /// The new rows have levels that the fit never saw.
    NewLevels = "new-levels",
    /// Models cannot be compared, or may not be.
    NotComparable = "not-comparable",
    /// Rounds of a calibration failed.
    RoundsFailed = "rounds-failed",

    // Why an answer may not be trusted
    /// Trajectories diverged.
    Divergences = "divergences",
    /// The chains disagree.
    HighRHat = "high-r-hat",
    /// The draws are worth too few independent ones.
    LowEss = "low-ess",
    /// The effective sample size that was asked for was not reached.
    EssNotReached = "ess-not-reached",
    /// There are too few draws or rounds to judge by.
    TooFewDraws = "too-few-draws",
    /// A chain does not move.
    StuckChain = "stuck-chain",
    /// Many trajectories stopped at the depth limit.
    MaxDepth = "max-depth",
    /// The sampler has trouble reaching the tails.
    LowEBfmi = "low-e-bfmi",
    /// Solves of a differential equation failed, and their points were rejected.
    FailedSolves = "failed-solves",
    /// The density still moves when the differential equations are solved more tightly.
    InexactSolves = "inexact-solves",
    /// The posterior has several peaks, which are exchangeable, or which the fit does not weigh.
    SeveralModes = "several-modes",
    /// The peak is flat in some direction.
    FlatMode = "flat-mode",
    /// The peak is on an edge or a kink, so it has no standard errors.
    NonSmoothMode = "non-smooth-mode",
    /// An approximate method is far from the posterior.
    PoorApproximation = "poor-approximation",
    /// The estimate of the evidence cannot be trusted.
    UnreliableEvidence = "unreliable-evidence",
    /// Leave-one-out estimates cannot be trusted.
    HighParetoK = "high-pareto-k",
}
