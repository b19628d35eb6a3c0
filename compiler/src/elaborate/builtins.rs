//! The functions that need no import: their parameters, and how a call reaches them.

use super::calls::Parameters;
use super::graph::Builder;
use super::scope::Scope;
use super::value::{Placed, Value};
use super::{Elaborator, compile_time, conditions, nonlinear, tensor_functions as tensors, tokens};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{Argument, ExprKind};

/// Its name, its parameters and its body. Optional parameters end in `?`, and those after `*` must
/// be named.
pub type Builtin =
    (&'static str, &'static str, fn(&mut Builder, &Call) -> Result<Value, Diagnostic>);

const BUILTINS: &[Builtin] = &[
    ("arange", "start stop? step?", compile_time::arange),
    ("argmax", "x axis? keepdims?", nonlinear::extreme),
    ("argmin", "x axis? keepdims?", nonlinear::extreme),
    ("assert", "condition message?", compile_time::assert),
    ("assert_close", "actual expected within?", compile_time::assert_close),
    ("causal", "ids", tokens::of_ids),
    ("clip", "x low high", nonlinear::clip),
    ("concat", "parts axis?", tensors::concat),
    ("dot", "a b", tensors::dot),
    ("has", "weights name", compile_time::has),
    ("len", "x", compile_time::len),
    ("max", "x axis? keepdims?", nonlinear::extreme),
    ("maximum", "a b", nonlinear::of_two),
    ("mean", "x axis? keepdims?", tensors::sum_or_mean),
    ("min", "x axis? keepdims?", nonlinear::extreme),
    ("minimum", "a b", nonlinear::of_two),
    ("ones", "shape", compile_time::filled),
    ("pad", "x pad_width * constant_values?", tensors::pad),
    ("positions", "ids", tokens::of_ids),
    ("reshape", "x shape", tensors::reshape),
    ("roll", "x shift axis?", tensors::roll),
    ("shape", "x", compile_time::shape),
    ("softmax", "x axis? * mask?", nonlinear::softmax),
    ("sum", "x axis? keepdims?", tensors::sum_or_mean),
    ("transpose", "x axes?", tensors::transpose),
    ("where", "condition a b", conditions::choose),
    ("windows", "x window_shape axis? step?", tensors::windows),
    ("zeros", "shape", compile_time::filled),
];

pub fn find(name: &str) -> Option<Builtin> {
    let elementwise: Builtin = ("", "x * degree?", nonlinear::elementwise);
    let listed = BUILTINS.iter().copied().find(|builtin| builtin.0 == name);
    listed.or_else(|| nonlinear::elementwise_names().any(|own| own == name).then_some(elementwise))
}

pub fn names() -> impl Iterator<Item = &'static str> {
    BUILTINS.iter().map(|builtin| builtin.0).chain(nonlinear::elementwise_names())
}

/// A builtin's arguments, in the order of its parameters.
pub struct Call<'a> {
    pub name: &'a str,
    arguments: Vec<Option<Placed>>,
}

impl Call<'_> {
    pub fn optional(&self, position: usize) -> Option<&Placed> {
        self.arguments[position].as_ref()
    }
}

impl std::ops::Index<usize> for Call<'_> {
    type Output = Placed;

    fn index(&self, position: usize) -> &Placed {
        self.optional(position).expect("required arguments are checked before the call")
    }
}

impl Elaborator<'_> {
    pub fn call_builtin(
        &mut self,
        scope: &mut Scope,
        name: &str,
        (_, declared, body): Builtin,
        arguments: &[Argument],
        span: &Span,
    ) -> Result<Value, Diagnostic> {
        let words = declared.split(' ');
        let names =
            words.clone().filter(|&word| word != "*").map(|word| word.trim_end_matches('?'));
        let positional = words.clone().take_while(|&word| word != "*").count();
        let parameters = Parameters { function: name, names: names.collect(), positional };
        let mut given = vec![None; parameters.names.len()];
        for (position, Argument { value, .. }) in parameters.assign(scope, arguments)? {
            given[position] = Some(match &value.kind {
                // Stacking the parts only to take them apart would clutter the IR.
                ExprKind::Array(parts) if parameters.names[position] == "parts" => {
                    let span = scope.span(&value.at);
                    Value::tuple(self.evaluate_all(scope, parts)?, &span)?.at(&span)
                }
                _ => self.evaluate(scope, value)?,
            });
        }
        let required = words.take_while(|word| !word.ends_with(['?', '*'])).count();
        if let Some(position) = given[..required].iter().position(Option::is_none) {
            return Err(parameters.missing(position, span));
        }
        body(&mut self.graph.at(span), &Call { name, arguments: given })
    }
}
