//! Circuits over tokens: their signature, and the operations on their ids.

use super::Elaborator;
use super::builtins::Call;
use super::graph::Builder;
use super::scope::Scope;
use super::value::{Placed, Term, Value};
use crate::diagnostic::Diagnostic;
use crate::ir::{Bounds, Input, Op, Tokens};
use crate::limits;
use crate::syntax::ast::{Function, TensorType, Type};

/// Until a table is indexed by the ids.
const ANY_VOCABULARY: usize = usize::MAX;

fn tokens_type(ty: &Option<Type>) -> Option<&TensorType> {
    if let Some(Type::Tensor(ty)) = ty { Some(ty).filter(|ty| ty.is_tokens) } else { None }
}

impl Elaborator<'_> {
    /// Declares the circuit's input, and says so, if the circuit is over tokens.
    pub fn declare_tokens(
        &mut self,
        scope: &mut Scope,
        circuit: &Function,
    ) -> Result<bool, Diagnostic> {
        let mut inputs = circuit.parameters.iter();
        let found = inputs.find_map(|input| Some((input, tokens_type(&input.ty)?)));
        let in_tuple = matches!(&circuit.result, Some(Type::Tuple(fields, _))
            if fields.iter().any(|(_, ty)| ty.is_tokens));
        let result = tokens_type(&circuit.result);
        let ((input, ty), result) = match (found, result) {
            (None, None) if !in_tuple => return Ok(false),
            (Some(found), Some(result)) if circuit.parameters.len() == 1 => (found, result),
            _ => {
                return Err(scope
                    .error(&circuit.name.at, "a circuit over tokens has one input and one result")
                    .help("write `circuit c(ids: tokens[n]) -> tokens[n]`"));
            }
        };
        if input.secret {
            return Err(scope
                .error(&input.name.at, "`tokens` cannot be secret")
                .help("an encrypted circuit takes only real tensors; drop `secret`"));
        }
        if let Some(range) = &input.range {
            return Err(scope
                .error(&range.at(), "`tokens` take no range")
                .help("ids are bounded by the table that they index"));
        }
        let shape = self.shape(scope, ty, 0)?;
        let (capacity, limit) = (shape[0], limits::TOKENS);
        if !(2..=limit).contains(&capacity) {
            return Err(scope
                .error(&ty.at, format!("a circuit takes 2 to {limit} tokens, not {capacity}"))
                .help("the length counts the prompt and its continuation together"));
        }
        if self.shape(scope, result, 0)? != shape {
            let error =
                scope.error(&result.at, format!("the result must be `tokens[{capacity}]` too"));
            return Err(error.help("the circuit gives the next token at every position"));
        }
        let signature = &mut self.graph.program.signature;
        signature.tokens = Some(Tokens { capacity, vocabulary: ANY_VOCABULARY });
        signature.calibrated = true;
        let bounds = Bounds { low: vec![0.0], high: vec![0.0] };
        let declared = Input { name: input.name.to_string(), shape, secret: false, bounds };
        self.declare_input(scope, &input.name, declared)?;
        Ok(true)
    }

    /// A generated token is the next input, so it must be a valid id.
    pub fn check_next_token(&mut self, result: &Placed) -> Result<(), Diagnostic> {
        let program = &mut self.graph.program;
        let Some(Tokens { vocabulary, .. }) = program.signature.tokens else { return Ok(()) };
        let mut id = program.outputs[0];
        while program.node(id).op == Op::Reshape {
            id = program.operands(id)[0];
        }
        let Op::ArgMax { axis } = program.node(id).op else {
            return Err(result
                .error("the next token must be an `argmax`")
                .help("end the circuit with `argmax(logits)`"));
        };
        if vocabulary == ANY_VOCABULARY {
            return Err(Diagnostic::new(&program.span, "this circuit has no vocabulary")
                .help("look the ids up in a table with a row for each: `table[ids]`"));
        }
        let choices = program.node(program.operands(id)[0]).shape[axis];
        if choices > vocabulary {
            return Err(result
                .error(format!("this picks among {choices} ids, but a table has only {vocabulary}"))
                .help("a generated token is the next input, so each needs a row"));
        }
        program.signature.inputs[0].bounds.high = vec![(vocabulary - 1) as f64];
        Ok(())
    }
}

impl Builder<'_> {
    /// The operation behind the circuit's own ids, or their positions.
    fn public_index(&self, value: &Placed) -> Option<&Op> {
        let (program, Value::Tensor(Term::Node(id, _))) = (&self.graph.program, &value.value)
        else {
            return None;
        };
        let op = program.signature.tokens.and(Some(&program.node(*id).op))?;
        matches!(op, Op::Input(_) | Op::Positions).then_some(op)
    }

    /// `table[index]`, for an index that is known only at run time.
    pub fn gather(&mut self, table: &Term, index: &Placed) -> Result<Term, Diagnostic> {
        let Some(by_id) = self.public_index(index).map(|op| *op != Op::Positions) else {
            return Err(index
                .error("this index must be known at compile time")
                .label("depends on an input")
                .help("only a circuit's `tokens`, or `positions(ids)`, can index at run time"));
        };
        let (count, rows) = (index.term()?.shape()[0], table.shape()[0]);
        if table.known().is_none() {
            return Err(self
                .error("this table must be known at compile time")
                .help("only weights and other constants can be indexed by tokens"));
        }
        if rows == 0 || !by_id && rows < count {
            let name = table.weight().map_or("this table".to_owned(), |name| format!("`{name}`"));
            return Err(self
                .error(format!("{name} has {rows} rows, too few for {count} tokens"))
                .help(format!("the circuit can take at most `tokens[{rows}]`")));
        }
        if let (true, Some(tokens)) = (by_id, &mut self.graph.program.signature.tokens) {
            tokens.vocabulary = tokens.vocabulary.min(rows);
        }
        self.emit(Op::Gather, &[&[count], &table.shape()[1..]].concat(), &[table, index.term()?])
    }
}

/// `positions` and `causal`. Tests call them on constant ids.
pub fn of_ids(builder: &mut Builder, call: &Call) -> Result<Value, Diagnostic> {
    let ids = call[0].term()?;
    let is_ids = ids.known().is_some() || builder.public_index(&call[0]) == Some(&Op::Input(0));
    let (&[count], true) = (ids.shape(), is_ids) else {
        return Err(call[0]
            .error(format!("`{}` takes the ids of a circuit over tokens", call.name))
            .help("declare them as `ids: tokens[n]`, in a circuit with no secret input"));
    };
    let (op, rank) = if call.name == "causal" { (Op::Causal, 2) } else { (Op::Positions, 1) };
    Ok(builder.emit(op, &vec![count; rank], &[ids])?.into())
}
