//! Distributions built from others, or from the user's own formula.

mod bare;
mod censored;
mod custom;
mod flat;
mod interval_censored;
mod mixture;
mod ordered;
mod truncated;

pub use bare::bare;
pub use censored::{Censoring, censored_at, censored_by, censoring, has_flagged_rows};
pub use custom::{custom, is_custom, without_unit_total};
pub use flat::flat;
pub use interval_censored::{censored_until, overlaps, until};
pub use mixture::{chosen, hurdle, is_chosen, mixture, scales, weighted, zero_inflated};
pub use ordered::ordered;
pub(super) use truncated::just_below;
pub use truncated::{log_mass, truncated};
