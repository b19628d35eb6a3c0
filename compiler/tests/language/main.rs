//! The front end, from source text to an optimised program and its meaning.

mod diagnostics;
mod gpt2;
mod limits;
mod lowering;
mod numpy;
mod properties;
mod semantics;
mod stages;

use miette::{GraphicalReportHandler, GraphicalTheme};
use vhec_compiler::ir::{Interpreter, Program};
use vhec_compiler::loader::{Entry, MemoryLoader, Weights};
use vhec_compiler::tensor::{Tensor, size};
use vhec_compiler::{Diagnostic, Source};

/// Quarters from -1 to 1, so that results are exact.
fn pattern(shape: &[usize]) -> Entry {
    let values = (0..size(shape)).map(|at| (at * 7 % 9) as f64 / 4.0 - 1.0).collect();
    Entry::Tensor(Tensor::new(shape.to_vec(), values))
}

fn weights() -> Weights {
    let entries = [
        ("fc1.weight", pattern(&[4, 3])),
        ("fc1.bias", pattern(&[4])),
        ("out.weight", pattern(&[2, 4])),
        ("out.bias", pattern(&[2])),
        ("0.weight", pattern(&[2, 3])),
        ("h.0.gain", Entry::Tensor(Tensor::scalar(2.0))),
        ("h.1.gain", Entry::Tensor(Tensor::scalar(3.0))),
        ("norm.running_mean", Entry::Tensor(Tensor::vector(vec![1.0, 2.0]))),
        ("norm.running_var", Entry::Tensor(Tensor::vector(vec![4.0, 16.0]))),
        ("config.n_head", Entry::Tensor(Tensor::scalar(12.0))),
        ("config.tied", Entry::Bool(true)),
        ("config.activation", Entry::Text("square".into())),
        ("broken.nan", Entry::Tensor(Tensor::vector(vec![0.0, f64::NAN]))),
        ("broken.complex", Entry::Unreadable("it is complex".into())),
    ];
    entries.into_iter().map(|(path, entry)| (path.to_owned(), entry)).collect()
}

fn loader() -> MemoryLoader {
    MemoryLoader::new(vhec_stdlib::MODULES)
        .with_weights("net.safetensors", weights())
        .with_source("layers.vhe", "const GAIN = 3;\nfn amplify(x) { GAIN * x }\n")
        .with_source("blocks/twice.vhe", "use layers;\nfn apply(x) { 2 * layers::amplify(x) }\n")
        .with_source("ping.vhe", "use pong;\n")
        .with_source("pong.vhe", "use ping;\n")
        .with_source("faulty.vhe", "fn f( {}\n")
}

fn source(text: &str) -> Source {
    Source::new("main.vhe", text)
}

fn render(error: &Diagnostic) -> String {
    let mut text = String::new();
    let handler = GraphicalReportHandler::new_themed(GraphicalTheme::unicode_nocolor());
    handler.with_width(100).render_report(&mut text, error).unwrap();
    text
}

fn compile(text: &str) -> Result<Program, Diagnostic> {
    vhec_compiler::compile(&source(text), &loader())
}

#[track_caller]
fn program(text: &str) -> Program {
    compile(text).unwrap_or_else(|error| panic!("{}", render(&error)))
}

#[track_caller]
fn run(text: &str, row: &[f64]) -> Vec<f64> {
    Interpreter::new(&program(text)).run(row).unwrap()
}
