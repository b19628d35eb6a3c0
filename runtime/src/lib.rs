//! The roles and file formats of `vhec`.
