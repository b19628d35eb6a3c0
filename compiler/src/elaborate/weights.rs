//! A file of weights, seen as a tree through the dots in its names.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::ops::Bound;
use std::rc::Rc;
use std::sync::Arc;

use super::suggest;
use super::value::{Placed, Term, Value};
use crate::diagnostic::Diagnostic;
use crate::ir::Constant;
use crate::limits;
use crate::loader::{Entry, Weights};
use crate::source::Span;
use crate::tensor::{Tensor, subscript};

/// The entries whose paths start with one prefix.
#[derive(Clone)]
pub struct Group {
    file: Rc<File>,
    /// Empty, or ends in a dot.
    prefix: Rc<str>,
}

struct File {
    name: Arc<str>,
    entries: Weights,
    tensors: RefCell<HashMap<String, Constant>>,
}

/// An entry that a group lacks: an error, unless `??` has an alternative.
pub struct Absent {
    group: Group,
    key: String,
    span: Span,
}

impl Group {
    pub fn root(name: Arc<str>, entries: Weights) -> Self {
        Self {
            file: Rc::new(File { name, entries, tensors: RefCell::default() }),
            prefix: "".into(),
        }
    }

    pub fn name(&self) -> String {
        let path = format!("{}.{}", self.file.name, self.prefix);
        path[..path.len() - 1].to_owned()
    }

    /// The paths below this group, without its prefix.
    fn paths(&self) -> impl Iterator<Item = &str> {
        let from = (Bound::Included(&*self.prefix), Bound::Unbounded);
        let paths = self.file.entries.range::<str, _>(from);
        paths.map_while(|(path, _)| path.strip_prefix(&*self.prefix))
    }

    pub fn children(&self) -> Vec<&str> {
        let children = self.paths().filter_map(|path| path.split('.').next());
        children.collect::<BTreeSet<_>>().into_iter().collect()
    }

    pub fn contents(&self) -> String {
        format!("`{}` has {}", self.name(), suggest::list(&self.children()))
    }

    /// The name that an index stands for. -1 is the entry with the highest number.
    pub fn key(&self, index: &Placed) -> Result<String, Diagnostic> {
        if let Value::Text(text) = &index.value {
            return Ok(text.to_string());
        }
        let index = index.integer()?;
        let last = || self.children().iter().filter_map(|child| child.parse::<u32>().ok()).max();
        let from_end = (index < 0).then(last).flatten().map(|last| i64::from(last) + 1 + index);
        Ok(from_end.filter(|&position| position >= 0).unwrap_or(index).to_string())
    }

    fn subgroup(&self, key: &str) -> Option<Self> {
        let group =
            Self { file: self.file.clone(), prefix: format!("{}{key}.", self.prefix).into() };
        let exists = group.paths().next().is_some();
        exists.then_some(group)
    }

    pub fn has(&self, key: &str) -> bool {
        self.file.entries.contains_key(&format!("{}{key}", self.prefix))
            || self.subgroup(key).is_some()
    }

    pub fn get(&self, key: &str, span: &Span) -> Result<Result<Value, Absent>, Diagnostic> {
        let path = format!("{}{key}", self.prefix);
        let absent = || Absent { group: self.clone(), key: key.to_owned(), span: span.clone() };
        match self.file.entries.get(&path) {
            Some(entry) => self.file.read(path, entry, span).map(Ok),
            None => Ok(self.subgroup(key).map(Value::Weights).ok_or_else(absent)),
        }
    }
}

impl File {
    fn read(&self, path: String, entry: &Entry, span: &Span) -> Result<Value, Diagnostic> {
        if let Some(constant) = self.tensors.borrow().get(&path) {
            return Ok(Term::Known(constant.clone()).into());
        }
        let name = format!("{}.{path}", self.name);
        let error = |problem: String| Diagnostic::new(span, format!("`{name}` {problem}"));
        let tensor = match entry {
            Entry::Bool(value) => return Ok(Value::Bool(*value)),
            Entry::Text(text) => return Ok(Value::Text(text.as_str().into())),
            Entry::Tensor(tensor) => tensor.clone(),
            Entry::Stored(stored) => Tensor::stored(stored.clone()),
            Entry::Unreadable(why) => return Err(error(format!("cannot be read: {why}"))),
        };
        if tensor.shape().len() > limits::RANK {
            return Err(error(format!("has more than {} axes", limits::RANK)));
        }
        // A large tensor is checked when it is read.
        let values = tensor.in_memory().unwrap_or_default();
        if let Some(at) = values.iter().position(|value| !value.is_finite()) {
            let (value, element) = (values[at], subscript(tensor.shape(), at));
            return Err(
                error("is not finite".into()).label(format!("`{name}{element}` is {value}"))
            );
        }
        let constant = Constant { tensor, weight: Some(name.into()) };
        self.tensors.borrow_mut().insert(path, constant.clone());
        Ok(Term::Known(constant).into())
    }
}

impl From<Absent> for Diagnostic {
    fn from(Absent { group, key, span }: Absent) -> Self {
        Self::new(&span, format!("`{}` has no entry `{key}`", group.name())).help(suggest::among(
            &key,
            &group.name(),
            &group.children(),
        ))
    }
}
