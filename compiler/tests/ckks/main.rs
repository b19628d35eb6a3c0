//! The planner, from source text to a circuit that is evaluated on real ciphertexts.

mod accuracy;
mod random;
mod refusals;
mod schedules;
mod stages;
mod support;
mod toy;
mod validate;
