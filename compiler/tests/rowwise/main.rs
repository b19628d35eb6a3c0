//! Row programs: the executor against the naive interpreter, and the checks of a program.

mod checks;
mod twins;
