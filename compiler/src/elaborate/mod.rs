//! Syntax tree to tensor IR, by running the program: whatever is known at compile time is computed,
//! calls are inlined, loops are unrolled, and what depends on an input becomes a node.

mod arithmetic;
mod builtins;
mod calls;
mod circuit;
mod compile_time;
mod conditions;
mod expressions;
mod graph;
mod indexing;
mod layout;
mod modules;
mod nonlinear;
mod operators;
mod scope;
mod statements;
mod suggest;
mod tensor_functions;
mod tokens;
mod value;
mod weights;

use std::sync::Arc;

use graph::Graph;
use modules::{Module, ModuleId};

use crate::diagnostic::Diagnostic;
use crate::ir::Program;
use crate::limits;
use crate::loader::Loader;
use crate::source::{Source, Span};
use crate::syntax::ast::{Expr, File, Function, Item, Name};
use crate::syntax::parse;

#[derive(Debug)]
pub struct TestResult {
    pub name: String,
    pub outcome: Result<(), Diagnostic>,
}

/// The program of the circuit in `source`, before any pass.
pub fn elaborate(source: &Source, loader: &dyn Loader) -> Result<Program, Diagnostic> {
    let file = parse(source)?;
    let mut elaborator = Elaborator::new(source, loader);
    let mut scope = elaborator.load(source, &file)?;
    let Some(circuit) = find_circuit(source, &file)? else {
        return Err(scope
            .error(&(0..0), "this file has no circuit")
            .help("add one, such as `circuit square(secret x: real in -1..1) -> real { x * x }`"));
    };
    elaborator.circuit(&mut scope, circuit)?;
    Ok(elaborator.graph.program)
}

/// Runs the `test` blocks of `source`, in order. The file needs no circuit.
pub fn run_tests(source: &Source, loader: &dyn Loader) -> Result<Vec<TestResult>, Diagnostic> {
    let file = parse(source)?;
    let mut elaborator = Elaborator::new(source, loader);
    let mut scope = elaborator.load(source, &file)?;
    let circuit = find_circuit(source, &file)?;
    elaborator.circuit_under_test = circuit.map(|(circuit, ..)| (scope.module, circuit.clone()));
    let mut results = Vec::new();
    for item in &file.items {
        if let Item::Test { name, body } = item {
            // Each test has the whole of every limit.
            (elaborator.steps, elaborator.graph) = (0, Graph::new(source.span(0..0)));
            let outcome = elaborator.block(&mut scope, body).map(drop);
            results.push(TestResult { name: name.to_string(), outcome });
        }
    }
    Ok(results)
}

/// With what follows its `within` and its `calibrated`.
type Circuit<'a> = (&'a Arc<Function>, Option<&'a Expr>, Option<&'a Name>);

fn find_circuit<'a>(source: &Source, file: &'a File) -> Result<Option<Circuit<'a>>, Diagnostic> {
    let mut circuits = file.items.iter().filter_map(|item| match item {
        Item::Circuit { function, within, calibrated } => {
            Some((function, within.as_ref(), calibrated.as_ref()))
        }
        _ => None,
    });
    let name = |circuit: &Function| source.span(circuit.name.at.clone());
    match (circuits.next(), circuits.next()) {
        (Some((first, ..)), Some((second, ..))) => {
            Err(Diagnostic::new(&name(second), "a file has only one circuit")
                .also(&name(first), "the first")
                .help("make this one a `fn`, or move it to a file of its own"))
        }
        (only, _) => Ok(only),
    }
}

struct Elaborator<'a> {
    loader: &'a dyn Loader,
    modules: Vec<Module>,
    graph: Graph,
    /// Tests may call the circuit like a function.
    circuit_under_test: Option<(ModuleId, Arc<Function>)>,
    steps: usize,
    depth: usize,
}

impl<'a> Elaborator<'a> {
    fn new(source: &Source, loader: &'a dyn Loader) -> Self {
        let graph = Graph::new(source.span(0..0));
        Self { loader, modules: Vec::new(), graph, circuit_under_test: None, steps: 0, depth: 0 }
    }

    fn step(&mut self, count: usize, span: &Span) -> Result<(), Diagnostic> {
        graph::spend(&mut self.steps, count, limits::STEPS, "steps to unroll", span)
    }

    /// Every recursion of the evaluator passes through here, which bounds its stack and its time.
    fn deeper<T>(
        &mut self,
        span: &Span,
        body: impl FnOnce(&mut Self) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        self.step(1, span)?;
        if self.depth >= limits::EVALUATION_DEPTH {
            let limit = limits::EVALUATION_DEPTH;
            let message = format!("calls and expressions are nested more than {limit} deep");
            return Err(Diagnostic::new(span, message).help("replace recursion with a `for` loop"));
        }
        self.depth += 1;
        let result = body(self);
        self.depth -= 1;
        result
    }
}
