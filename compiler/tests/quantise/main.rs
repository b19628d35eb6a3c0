//! The quantiser, on row programs that are built by hand.

mod calibrated;
mod model;
mod random;
mod streamed;
mod support;
mod transformer;
mod within;
