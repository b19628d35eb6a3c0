//! Files and their top-level names: imports, functions, constants and weights.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::scope::{Scope, require_distinct};
use super::value::Value;
use super::weights::Group;
use super::{Elaborator, builtins, suggest};
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::{Source, Span};
use crate::syntax::ast::{File, Function, Item, Name};
use crate::syntax::parse;

pub type ModuleId = usize;

pub struct Module {
    source: Source,
    pub names: BTreeMap<Arc<str>, Definition>,
    /// Its top level is being evaluated, so importing it would close a cycle.
    loading: bool,
}

#[derive(Clone)]
pub enum Definition {
    Value(Value),
    Function(ModuleId, Arc<Function>),
    Builtin(Arc<str>),
    Module(ModuleId),
}

impl Elaborator<'_> {
    pub fn scope(&self, module: ModuleId, call_site: Option<&Span>) -> Scope {
        Scope::new(module, self.modules[module].source.clone(), call_site)
    }

    /// Functions and imports are visible throughout a file, constants from where they stand.
    pub fn load(&mut self, source: &Source, file: &File) -> Result<Scope, Diagnostic> {
        let (id, names) = (self.modules.len(), BTreeMap::new());
        self.modules.push(Module { source: source.clone(), names, loading: true });
        let mut scope = self.scope(id, None);
        require_distinct(&scope, file.items.iter().flat_map(defined_names))?;
        for item in &file.items {
            match item {
                Item::Function(function) => {
                    require_distinct(&scope, function.parameters.iter().map(|p| &p.name))?;
                    self.define(id, &function.name, Definition::Function(id, function.clone()));
                }
                Item::Use { path, members: None } => {
                    let definition = self.import(&scope, path)?;
                    self.define(id, &path[path.len() - 1], definition);
                }
                Item::Use { path, members: Some(members) } => {
                    let module = self.open(&scope, path)??;
                    for name in members {
                        self.define(id, name, self.member(&scope, module, name)?);
                    }
                }
                _ => {}
            }
        }
        for item in &file.items {
            let (name, value) = match item {
                Item::Const { name, value } => (name, self.evaluate(&mut scope, value)?.value),
                Item::Weights { name, path } => {
                    let entries =
                        self.loader.weights(source.name(), &path.text).map_err(|why| {
                            scope
                                .error(&path.at, format!("cannot load the weights `{path}`: {why}"))
                        })?;
                    (name, Value::Weights(Group::root(name.text.clone(), entries)))
                }
                _ => continue,
            };
            self.define(id, name, Definition::Value(value));
        }
        self.modules[id].loading = false;
        Ok(scope)
    }

    fn define(&mut self, module: ModuleId, name: &Name, definition: Definition) {
        self.modules[module].names.insert(name.text.clone(), definition);
    }

    /// `a::b` is the module `a/b.vhe`, or else a member of `a.vhe`.
    fn import(&mut self, scope: &Scope, path: &[Name]) -> Result<Definition, Diagnostic> {
        let missing = match self.open(scope, path)? {
            Ok(module) => return Ok(Definition::Module(module)),
            Err(missing) => missing,
        };
        match path {
            [parent @ .., name] if !parent.is_empty() => match self.open(scope, parent)? {
                Ok(module) => self.member(scope, module, name),
                Err(_) => Err(missing),
            },
            _ => Err(missing),
        }
    }

    /// The inner error is a module that cannot be found; the outer, one that is at fault.
    fn open(
        &mut self,
        scope: &Scope,
        path: &[Name],
    ) -> Result<Result<ModuleId, Diagnostic>, Diagnostic> {
        let at = path[0].at.start..path[path.len() - 1].at.end;
        let words: Vec<_> = path.iter().map(|name| &*name.text).collect();
        let file = words.join("/") + ".vhe";
        let found = if words[0] == "std" {
            let text = self.loader.standard(&words[1..].join("/"));
            text.map(|text| Source::standard(&file, text)).ok_or_else(|| {
                scope
                    .error(&at, format!("the standard library has no `{}`", words.join("::")))
                    .help("its modules are `std::math`, `std::nn` and `std::models::gpt2`")
            })
        } else {
            let found = self.loader.source(self.modules[scope.module].source.name(), &file);
            found.map_err(|why| scope.error(&at, format!("cannot load the module `{file}`: {why}")))
        };
        let source = match found {
            Ok(source) => source,
            Err(missing) => return Ok(Err(missing)),
        };
        let known = self.modules.iter().position(|module| module.source.name() == source.name());
        let loading = |from: ModuleId| self.modules[from..].iter().filter(|module| module.loading);
        match known {
            Some(id) if self.modules[id].loading => {
                let cycle = loading(id).map(|module| module.source.name()).chain([source.name()]);
                Err(scope
                    .error(&at, "modules import each other in a cycle")
                    .label(cycle.collect::<Vec<_>>().join(" → "))
                    .help("move what they share to a module of its own"))
            }
            Some(id) => Ok(Ok(id)),
            None if loading(0).count() >= limits::CALL_DEPTH => Err(scope
                .error(&at, format!("imports are nested more than {} deep", limits::CALL_DEPTH))),
            None => Ok(Ok(self.load(&source, &parse(&source)?)?.module)),
        }
    }

    fn member(
        &self,
        scope: &Scope,
        module: ModuleId,
        name: &Name,
    ) -> Result<Definition, Diagnostic> {
        let Module { source, names, .. } = &self.modules[module];
        match names.get(&name.text) {
            Some(definition) => Ok(definition.clone()),
            None if source.is_standard() && builtins::find(&name.text).is_some() => {
                Ok(Definition::Builtin(name.text.clone()))
            }
            None => {
                let names: Vec<_> = names.keys().map(|name| &**name).collect();
                Err(scope
                    .error(&name.at, format!("`{}` has no `{name}`", source.name()))
                    .help(suggest::among(&name.text, source.name(), &names)))
            }
        }
    }

    /// What a path means at the top level. A single name may mean nothing there.
    pub fn resolve(
        &mut self,
        scope: &Scope,
        path: &[Name],
    ) -> Result<Option<Definition>, Diagnostic> {
        let mut found = self.modules[scope.module].names.get(&path[0].text).cloned();
        if found.is_none() && path.len() > 1 && &*path[0].text == "std" {
            return self.import(scope, path).map(Some);
        }
        for (outer, name) in path.iter().zip(&path[1..]) {
            let Some(Definition::Module(module)) = found else {
                let is_in = |folder| self.loader.standard(&format!("{folder}{outer}")).is_some();
                let standard = match () {
                    _ if is_in("") => "std::",
                    _ if is_in("models/") => "std::models::",
                    _ => "",
                };
                return Err(scope
                    .error(&outer.at, format!("no module `{outer}` is imported"))
                    .help(format!("add `use {standard}{outer};`")));
            };
            found = Some(self.member(scope, module, name)?);
        }
        Ok(found)
    }

    pub fn unknown(&self, scope: &Scope, name: &Name) -> Diagnostic {
        let module = &self.modules[scope.module];
        let error = scope.error(&name.at, format!("`{name}` is not defined"));
        let in_library = ["math", "nn"].into_iter().find(|module| {
            self.loader.standard(module).is_some_and(|text| text.contains(&format!("fn {name}(")))
        });
        let names = scope.names().chain(module.names.keys().map(|name| &**name));
        match (
            in_library,
            suggest::closest(&name.text, names.chain(builtins::names().map(|name| name as &str))),
        ) {
            (Some(module), _) => error.help(format!("add `use std::{module}::{name};`")),
            (_, Some(help)) => error.help(help),
            _ if module.loading => error.help("a constant can use only the constants above it"),
            _ => error,
        }
    }
}

fn defined_names(item: &Item) -> &[Name] {
    match item {
        Item::Use { members: Some(members), .. } => members,
        Item::Use { path, .. } => &path[path.len() - 1..],
        Item::Const { name, .. } | Item::Weights { name, .. } => std::slice::from_ref(name),
        Item::Function(function) => std::slice::from_ref(&function.name),
        Item::Circuit { .. } | Item::Test { .. } => &[],
    }
}
