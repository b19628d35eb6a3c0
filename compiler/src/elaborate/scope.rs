//! The variables of one call.

use std::collections::HashMap;
use std::sync::Arc;

use super::modules::ModuleId;
use super::value::Value;
use crate::diagnostic::Diagnostic;
use crate::source::{Source, Span};
use crate::syntax::ast::{At, Name};

pub struct Scope {
    pub module: ModuleId,
    source: Source,
    call_site: Option<Arc<Span>>,
    /// For each name, the variable in force comes last.
    variables: HashMap<Arc<str>, Vec<Variable>>,
    /// Names in the order they were bound, so that a block can unbind its own.
    bound: Vec<Arc<str>>,
}

pub struct Variable {
    pub value: Value,
    mutable: bool,
    declared: At,
}

impl Scope {
    pub fn new(module: ModuleId, source: Source, call_site: Option<&Span>) -> Self {
        let call_site = call_site.cloned().map(Arc::new);
        Self { module, source, call_site, variables: HashMap::new(), bound: Vec::new() }
    }

    pub fn span(&self, at: &At) -> Span {
        Span { call_site: self.call_site.clone(), ..self.source.span(at.clone()) }
    }

    pub fn error(&self, at: &At, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(&self.span(at), message)
    }

    pub fn bind(&mut self, name: &Name, value: Value, mutable: bool) {
        let variable = Variable { value, mutable, declared: name.at.clone() };
        self.variables.entry(name.text.clone()).or_default().push(variable);
        self.bound.push(name.text.clone());
    }

    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.variables.get(name)?.last()
    }

    pub fn mutable(&mut self, name: &Name) -> Result<&mut Value, Diagnostic> {
        let variable = self.get(&name.text);
        if !variable.is_some_and(|variable| variable.mutable) {
            let error = self
                .error(&name.at, format!("`{name}` is not a mutable variable"))
                .help(format!("declare it with `let mut {name} = …;`"));
            return Err(match variable {
                Some(variable) => error.also(&self.span(&variable.declared), "declared here"),
                None => error,
            });
        }
        let variable = self.variables.get_mut(&name.text).and_then(|all| all.last_mut());
        Ok(&mut variable.expect("it was found above").value)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.bound.iter().map(|name| &**name)
    }

    /// Runs `body`, and then forgets the variables that it bound.
    pub fn nested<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.bound.len();
        let result = body(self);
        for name in self.bound.drain(outer..) {
            self.variables.get_mut(&name).and_then(Vec::pop);
        }
        result
    }
}

/// Fails at the second use of a name.
pub fn require_distinct<'a>(
    scope: &Scope,
    names: impl IntoIterator<Item = &'a Name>,
) -> Result<(), Diagnostic> {
    let mut seen = HashMap::new();
    for name in names.into_iter().filter(|name| &*name.text != "_") {
        if let Some(first) = seen.insert(&name.text, &name.at) {
            return Err(scope
                .error(&name.at, format!("`{name}` is defined twice"))
                .also(&scope.span(first), "first here"));
        }
    }
    Ok(())
}
