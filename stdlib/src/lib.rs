//! The `.vhe` standard library, embedded.

/// Each module's path below `std`, and its source.
pub const MODULES: &[(&str, &str)] = &[
    ("math", include_str!("math.vhe")),
    ("models/gpt2", include_str!("models/gpt2.vhe")),
    ("models/llama", include_str!("models/llama.vhe")),
    ("nn", include_str!("nn.vhe")),
];

/// The source of a module, such as `math`.
pub fn module(path: &str) -> Option<&'static str> {
    MODULES.iter().find(|(name, _)| *name == path).map(|(_, text)| *text)
}
