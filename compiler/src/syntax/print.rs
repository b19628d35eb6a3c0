//! The syntax tree as source text, with parentheses that show how it was grouped.

use std::fmt::{self, Display, Formatter};

use super::ast::{
    Argument, Block, Expr, ExprKind, File, Function, Item, Limits, Name, Operator, Parameter,
    Pattern, Statement, Subscript, TensorType, Type,
};
use crate::tensor::Number;

fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

fn optional(before: &str, part: Option<impl Display>, after: &str) -> String {
    part.map(|part| format!("{before}{part}{after}")).unwrap_or_default()
}

impl Display for File {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.items.iter().try_for_each(|item| writeln!(f, "{item}"))
    }
}

impl Display for Name {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Display for Item {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Use { path, members } => {
                let members = members.as_ref().map(|members| join(members, ", "));
                write!(f, "use {}{};", join(path, "::"), optional("::{", members, "}"))
            }
            Self::Const { name, value } => write!(f, "const {name} = {value};"),
            Self::Weights { name, path } => write!(f, "weights {name} = \"{path}\";"),
            Self::Function(function) => write!(f, "fn {} {}", header(function), function.body),
            Self::Circuit { function, within, calibrated } => {
                let within = optional(" within ", within.as_ref(), "");
                let calibrated = optional(" calibrated \"", calibrated.as_ref(), "\"");
                write!(f, "circuit {}{within}{calibrated} {}", header(function), function.body)
            }
            Self::Test { name, body } => write!(f, "test {name} {body}"),
        }
    }
}

fn header(function: &Function) -> String {
    let result = optional(" -> ", function.result.as_ref(), "");
    format!("{}({}){result}", function.name, join(&function.parameters, ", "))
}

impl Display for Parameter {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let secret = if self.secret { "secret " } else { "" };
        let ty = optional(": ", self.ty.as_ref(), "");
        let range = optional(" in ", self.range.as_ref(), "");
        write!(f, "{secret}{}{ty}{range}{}", self.name, optional(" = ", self.default.as_ref(), ""))
    }
}

impl Display for Limits {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}..{}", self.low, self.high)
    }
}

impl Display for TensorType {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.lengths[..] {
            [] => f.write_str("real"),
            _ if self.is_tokens => write!(f, "tokens[{}]", self.lengths[0]),
            _ => write!(f, "[{}]", join(&self.lengths, ", ")),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tensor(ty) => ty.fmt(f),
            Self::Tuple(fields, _) => {
                let fields = fields
                    .iter()
                    .map(|(name, ty)| optional("", name.as_ref(), ": ") + &ty.to_string());
                write!(f, "({})", join(fields, ", "))
            }
        }
    }
}

impl Display for Block {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let statements = self.statements.iter().map(|statement| format!("\n{statement};"));
        let lines = join(statements, "") + &optional("\n", self.result.as_ref(), "");
        write!(f, "{{{}\n}}", lines.replace('\n', "\n    "))
    }
}

impl Display for Statement {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Let { pattern, ty, value } => {
                write!(f, "let {pattern}{} = {value}", optional(": ", ty.as_ref(), ""))
            }
            Self::Assign { target, operator, value } => {
                write!(f, "{target} {}= {value}", optional("", *operator, ""))
            }
            Self::For { counter, range, body } => write!(f, "for {counter} in {range} {body}"),
            Self::Assume { value, range, .. } => write!(f, "assume {value} in {range}"),
            Self::Chunk(_) => f.write_str("chunk"),
            Self::Expr(expr) => expr.fmt(f),
        }
    }
}

impl Display for Pattern {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name { name, mutable } => {
                write!(f, "{}{name}", if *mutable { "mut " } else { "" })
            }
            Self::Tuple(parts, _) => write!(f, "({})", join(parts, ", ")),
        }
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match &self.kind {
            ExprKind::Number(value) => Number(*value).fmt(f),
            ExprKind::Bool(value) => value.fmt(f),
            ExprKind::Text(text) => write!(f, "\"{text}\""),
            ExprKind::Path(path) => f.write_str(&join(path, "::")),
            ExprKind::Array(items) => write!(f, "[{}]", join(items, ", ")),
            ExprKind::Tuple(items) if items.len() == 1 => write!(f, "({},)", items[0]),
            ExprKind::Tuple(items) => write!(f, "({})", join(items, ", ")),
            ExprKind::Negate(inner) => write!(f, "(-{inner})"),
            ExprKind::Not(inner) => write!(f, "(!{inner})"),
            ExprKind::Chain(first, links) => {
                let links = links.iter().map(|link| format!("{} {}", link.operator, link.operand));
                write!(f, "({first} {})", join(links, " "))
            }
            ExprKind::FirstPresent(choices) => write!(f, "({})", join(choices, " ?? ")),
            ExprKind::Call(path, arguments) => {
                write!(f, "{}({})", join(path, "::"), join(arguments, ", "))
            }
            ExprKind::Field(base, field) => write!(f, "{base}.{field}"),
            ExprKind::Index(base, subscripts) => write!(f, "{base}[{}]", join(subscripts, ", ")),
            ExprKind::If(branches, otherwise) => {
                let branches = branches.iter().map(|(test, body)| format!("if {test} {body}"));
                let otherwise = optional(" else ", otherwise.as_ref(), "");
                write!(f, "({}{otherwise})", join(branches, " else "))
            }
        }
    }
}

impl Display for Argument {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", optional("", self.name.as_ref(), " = "), self.value)
    }
}

impl Display for Subscript {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Index(index) => index.fmt(f),
            Self::Slice(start, end) => {
                write!(
                    f,
                    "{}..{}",
                    optional("", start.as_ref(), ""),
                    optional("", end.as_ref(), "")
                )
            }
        }
    }
}

impl Display for Operator {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Or => "||",
            Self::And => "&&",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::MatMul => "@",
            Self::Power => "**",
        })
    }
}
