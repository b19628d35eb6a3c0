//! The grammar's actions. They refuse a tree too deep to walk, or to drop, by recursion.

use lalrpop_util::ParseError;

use super::ast::{At, Block, Expr, ExprKind, Link, Statement, Subscript, Type};
use super::errors;
use super::lexer::Token;
use crate::diagnostic::Diagnostic;
use crate::limits;
use crate::source::Source;

pub type Failure<'a> = ParseError<usize, Token<'a>, Diagnostic>;

pub fn expr<'a>(source: &Source, kind: ExprKind, at: At) -> Result<Expr, Failure<'a>> {
    let depth = 1 + depth_below(&kind);
    if depth > limits::NESTING {
        return Err(errors::too_deep(&source.span(at)).into());
    }
    Ok(Expr { kind, at, depth })
}

pub fn chain<'a>(
    source: &Source,
    first: Expr,
    links: Vec<Link>,
    at: At,
) -> Result<Expr, Failure<'a>> {
    if links.is_empty() {
        Ok(first)
    } else {
        expr(source, ExprKind::Chain(first.into(), links), at)
    }
}

/// `chunk` is a keyword only where it is a whole statement.
pub fn statement(expr: Expr) -> Statement {
    match &expr.kind {
        ExprKind::Path(path) if path.len() == 1 && &*path[0].text == "chunk" => {
            Statement::Chunk(expr.at)
        }
        _ => Statement::Expr(expr),
    }
}

/// An `if` that ends a block is its result. A bare `;` is `None`.
pub fn block(mut statements: Vec<Option<Statement>>, result: Option<Expr>, at: At) -> Block {
    let ends_in_if =
        |last: &mut _| matches!(last, Some(Statement::Expr(Expr { kind: ExprKind::If(..), .. })));
    let result = result.or_else(|| match statements.pop_if(ends_in_if)? {
        Some(Statement::Expr(conditional)) => Some(conditional),
        _ => None,
    });
    Block { statements: statements.into_iter().flatten().collect(), result, at }
}

fn deepest<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> usize {
    exprs.into_iter().map(|expr| expr.depth).max().unwrap_or(0)
}

fn depth_below(kind: &ExprKind) -> usize {
    match kind {
        ExprKind::Number(_) | ExprKind::Bool(_) | ExprKind::Text(_) | ExprKind::Path(_) => 0,
        ExprKind::Array(items) | ExprKind::Tuple(items) | ExprKind::FirstPresent(items) => {
            deepest(items)
        }
        ExprKind::Negate(inner) | ExprKind::Not(inner) | ExprKind::Field(inner, _) => inner.depth,
        ExprKind::Chain(first, links) => {
            first.depth.max(deepest(links.iter().map(|link| &link.operand)))
        }
        ExprKind::Call(_, arguments) => deepest(arguments.iter().map(|argument| &argument.value)),
        ExprKind::Index(base, subscripts) => {
            let depths = subscripts.iter().map(|subscript| match subscript {
                Subscript::Index(index) => index.depth,
                Subscript::Slice(start, end) => deepest(start.iter().chain(end)),
            });
            depths.fold(base.depth, usize::max)
        }
        ExprKind::If(branches, otherwise) => {
            let depths = branches.iter().map(|(test, body)| test.depth.max(block_depth(body)));
            depths.fold(otherwise.as_deref().map_or(0, block_depth), usize::max)
        }
    }
}

fn block_depth(block: &Block) -> usize {
    let depths = block.statements.iter().map(|statement| match statement {
        Statement::Let { ty, value, .. } => value.depth.max(match ty {
            None => 0,
            Some(Type::Tensor(ty)) => deepest(&ty.lengths),
            Some(Type::Tuple(fields, _)) => deepest(fields.iter().flat_map(|(_, ty)| &ty.lengths)),
        }),
        Statement::Assign { target, value, .. } => deepest([target, value]),
        Statement::For { range, body, .. } => {
            deepest([&range.low, &range.high]).max(1 + block_depth(body))
        }
        Statement::Assume { value, range, .. } => deepest([value, &range.low, &range.high]),
        Statement::Chunk(_) => 0,
        Statement::Expr(expr) => expr.depth,
    });
    depths.fold(deepest(&block.result), usize::max)
}
