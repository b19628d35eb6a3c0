//! Matches arguments to parameters, checks declared types, and inlines functions.

use std::fmt::Display;

use super::builtins;
use super::modules::{Definition, ModuleId};
use super::scope::Scope;
use super::value::{Placed, Value};
use super::{Elaborator, suggest};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Span;
use crate::syntax::ast::{Argument, ExprKind, Function, Name, TensorType, Type};
use crate::tensor::Shape;

/// A function's parameters, as a caller sees them.
pub struct Parameters<'a> {
    pub function: &'a str,
    pub names: Vec<&'a str>,
    /// How many may be given without their names.
    pub positional: usize,
}

impl Parameters<'_> {
    fn help(&self) -> String {
        format!("`{}` takes {}", self.function, suggest::list(&self.names))
    }

    pub fn missing(&self, position: usize, call: &Span) -> Diagnostic {
        let message = format!("this call lacks the argument `{}`", self.names[position]);
        Diagnostic::new(call, message).help(self.help())
    }

    /// Each argument, after the position of its parameter.
    pub fn assign<'a>(
        &self,
        scope: &Scope,
        arguments: &'a [Argument],
    ) -> Result<Vec<(usize, &'a Argument)>, Diagnostic> {
        let mut given = vec![false; self.names.len()];
        let mut assigned = Vec::new();
        for (index, argument) in arguments.iter().enumerate() {
            let at = argument.name.as_ref().map_or(&argument.value.at, |name| &name.at);
            let refuse = |message: String| scope.error(at, message).help(self.help());
            let position = match &argument.name {
                Some(name) => {
                    self.names.iter().position(|own| **own == *name.text).ok_or_else(|| {
                        refuse(format!("`{}` has no parameter `{name}`", self.function))
                    })?
                }
                None if index > 0 && arguments[index - 1].name.is_some() => {
                    return Err(refuse("an argument after a named one needs a name too".into()));
                }
                None if index >= self.names.len() => {
                    return Err(refuse("too many arguments".into()));
                }
                None if index >= self.positional => {
                    return Err(refuse("this argument must be given by name".into()));
                }
                None => index,
            };
            if std::mem::replace(&mut given[position], true) {
                return Err(refuse(format!("`{}` is given twice", self.names[position])));
            }
            assigned.push((position, argument));
        }
        Ok(assigned)
    }
}

impl Elaborator<'_> {
    /// Variables hide no function, so `let sum = sum(x);` leaves `sum` callable.
    pub fn call(
        &mut self,
        scope: &mut Scope,
        path: &[Name],
        arguments: &[Argument],
        span: &Span,
    ) -> Result<Value, Diagnostic> {
        let name = &path[path.len() - 1];
        let definition = self.resolve(scope, path)?;
        let builtin = match &definition {
            Some(Definition::Function(module, function)) => {
                return self.inline(scope, *module, function, arguments, span);
            }
            Some(Definition::Builtin(builtin)) => builtins::find(builtin),
            _ => builtins::find(&name.text).filter(|_| path.len() == 1),
        };
        match (builtin, self.circuit_under_test.clone()) {
            (Some(builtin), _) => self.call_builtin(scope, &name.text, builtin, arguments, span),
            (_, Some((module, circuit)))
                if module == scope.module && circuit.name.text == name.text =>
            {
                self.inline(scope, module, &circuit, arguments, span)
            }
            _ if definition.is_some() || scope.get(&name.text).is_some() => {
                Err(scope.error(&name.at, format!("`{name}` is not a function")))
            }
            _ => Err(self.unknown(scope, name)),
        }
    }

    fn inline(
        &mut self,
        caller: &mut Scope,
        module: ModuleId,
        function: &Function,
        arguments: &[Argument],
        span: &Span,
    ) -> Result<Value, Diagnostic> {
        if span.call_sites().count() >= limits::CALL_DEPTH {
            return Err(runaway(&function.name, span));
        }
        let mut scope = self.scope(module, Some(span));
        self.bind_arguments(caller, &mut scope, function, arguments, span)?;
        Ok(self.body(&mut scope, function)?.value)
    }

    /// A default is evaluated in the function's own scope, and may use the parameters before it.
    fn bind_arguments(
        &mut self,
        caller: &mut Scope,
        scope: &mut Scope,
        function: &Function,
        arguments: &[Argument],
        span: &Span,
    ) -> Result<(), Diagnostic> {
        let names: Vec<_> = function.parameters.iter().map(|own| &*own.name.text).collect();
        let parameters =
            Parameters { function: &function.name.text, positional: names.len(), names };
        let mut given = vec![None; function.parameters.len()];
        for (position, argument) in parameters.assign(caller, arguments)? {
            given[position] = Some(self.evaluate(caller, &argument.value)?);
        }
        for (position, (parameter, given)) in function.parameters.iter().zip(given).enumerate() {
            let argument = match (given, &parameter.default) {
                (Some(argument), _) => argument,
                (None, Some(default)) => self.evaluate(scope, default)?,
                (None, None) => return Err(parameters.missing(position, span)),
            };
            if let Some(ty) = &parameter.ty {
                self.check_type(scope, ty, &argument)?;
            }
            scope.bind(&parameter.name, argument.value, false);
        }
        Ok(())
    }

    /// The function's result, which has its declared type. The parameters are bound.
    pub fn body(&mut self, scope: &mut Scope, function: &Function) -> Result<Placed, Diagnostic> {
        let body = &function.body;
        let closing_brace = body.at.end - 1..body.at.end;
        let span = scope.span(body.result.as_ref().map_or(&closing_brace, |result| &result.at));
        let result = Placed { value: self.block(scope, body)?, span };
        if let Some(ty) = &function.result {
            self.check_type(scope, ty, &result)?;
        }
        Ok(result)
    }

    pub fn check_type(
        &mut self,
        scope: &mut Scope,
        ty: &Type,
        value: &Placed,
    ) -> Result<(), Diagnostic> {
        match (ty, &value.value) {
            (Type::Tensor(ty), _) => self.check_shape(scope, ty, value),
            (Type::Tuple(fields, _), Value::Tuple { items, .. }) if fields.len() == items.len() => {
                let mut pairs = fields.iter().zip(value.items());
                pairs.try_for_each(|((_, ty), item)| self.check_shape(scope, ty, &item))
            }
            (Type::Tuple(fields, _), _) if fields.len() == 1 => {
                self.check_shape(scope, &fields[0].1, value)
            }
            (Type::Tuple(fields, at), _) => Err(value
                .expected(&format!("a tuple of {}", fields.len()))
                .also(&scope.span(at), "declared here")),
        }
    }

    /// A length that is an undefined name, as in `x: [n]`, is defined by the value.
    fn check_shape(
        &mut self,
        scope: &mut Scope,
        ty: &TensorType,
        value: &Placed,
    ) -> Result<(), Diagnostic> {
        let (found, weight) = (value.term()?.shape(), value.term()?.weight());
        let name = weight.map(|name| format!(" in `{name}`")).unwrap_or_default();
        let mismatch = |scope: &Scope, declared: &dyn Display| {
            value
                .error(format!("expected the shape {declared}, found {}{name}", Shape(found)))
                .also(&scope.span(&ty.at), "declared here")
        };
        for (axis, length) in ty.lengths.iter().enumerate() {
            if let ExprKind::Path(path) = &length.kind
                && scope.get(&path[0].text).is_none()
                && self.resolve(scope, path)?.is_none()
            {
                let Some(&length) = found.get(axis).filter(|_| found.len() == ty.lengths.len())
                else {
                    return Err(mismatch(scope, ty));
                };
                scope.bind(&path[0], (length as f64).into(), false);
            }
        }
        let declared = self.shape(scope, ty, 0)?;
        if declared == found { Ok(()) } else { Err(mismatch(scope, &Shape(&declared))) }
    }

    pub fn shape(
        &mut self,
        scope: &mut Scope,
        ty: &TensorType,
        least: usize,
    ) -> Result<Vec<usize>, Diagnostic> {
        let lengths = self.evaluate_all(scope, &ty.lengths)?;
        lengths.iter().map(|length| length.length(length.integer()?, least)).collect()
    }
}

fn runaway(function: &Name, call: &Span) -> Diagnostic {
    let depth = limits::CALL_DEPTH;
    let same =
        |outer: &Span| outer.range == call.range && outer.source.name() == call.source.name();
    if call.call_sites().any(same) {
        Diagnostic::new(call, format!("`{function}` calls itself more than {depth} deep")).help(
            "calls are inlined: end the recursion with a compile-time `if`, or use a `for` loop",
        )
    } else {
        Diagnostic::new(call, format!("calls are nested more than {depth} deep"))
    }
}
