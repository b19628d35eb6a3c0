//! The entry point: its inputs become nodes, its body is unrolled, and its results become outputs.

use super::scope::{Scope, require_distinct};
use super::value::Placed;
use super::{Circuit, Elaborator};
use crate::diagnostic::Diagnostic;
use crate::ir::{CalibrationFile, Input, Op, Output};
use crate::syntax::ast::{Name, Parameter, Type};
use crate::tensor::Number;

impl Elaborator<'_> {
    pub fn circuit(
        &mut self,
        scope: &mut Scope,
        (circuit, within, calibrated): Circuit,
    ) -> Result<(), Diagnostic> {
        self.graph.program.span = scope.span(&circuit.name.at);
        self.graph.program.signature.name = circuit.name.to_string();
        require_distinct(scope, circuit.parameters.iter().map(|input| &input.name))?;
        if !self.declare_tokens(scope, circuit)? {
            circuit.parameters.iter().try_for_each(|input| self.input(scope, input))?;
        }
        if let Some(path) = calibrated {
            self.calibrate(scope, path)?;
        }
        if let Some(within) = within {
            let within = self.evaluate(scope, within)?;
            if self.graph.program.signature.calibrated {
                return Err(within.error("a calibrated circuit has no `within`").help(
                    "its values saturate outside the sampled ranges, so no bound is certain",
                ));
            }
            self.graph.program.signature.within = Some(positive(&within)?);
        }
        let fields = match &circuit.result {
            Some(Type::Tensor(ty)) => vec![(None, ty)],
            Some(Type::Tuple(fields, _)) if !fields.is_empty() => {
                fields.iter().map(|(name, ty)| (name.as_ref(), ty)).collect()
            }
            _ => return Err(scope.error(&circuit.name.at, "a circuit needs at least one result")),
        };
        require_distinct(scope, fields.iter().filter_map(|(name, _)| *name))?;
        for (position, (name, ty)) in fields.iter().enumerate() {
            let name = match name {
                Some(name) => name.to_string(),
                None if fields.len() == 1 => "output".to_owned(),
                None => format!("output{position}"),
            };
            let shape = self.shape(scope, ty, 1)?;
            self.graph.program.signature.outputs.push(Output { name, shape });
        }
        for result in self.body(scope, circuit)?.items() {
            let id = self.graph.at(&result.span).node(result.term()?)?;
            self.graph.program.outputs.push(id);
            self.check_next_token(&result)?;
        }
        Ok(())
    }

    fn calibrate(&mut self, scope: &Scope, path: &Name) -> Result<(), Diagnostic> {
        let (program, span) = (&mut self.graph.program, scope.span(&path.at));
        if program.signature.is_encrypted() {
            return Err(Diagnostic::new(
                &span,
                "a circuit with a secret input cannot be calibrated",
            )
            .help("declare each input's range, and `assume` any tighter ones"));
        }
        program.signature.calibrated = true;
        program.calibration = Some(CalibrationFile { path: path.to_string(), span });
        Ok(())
    }

    fn input(&mut self, scope: &mut Scope, input: &Parameter) -> Result<(), Diagnostic> {
        let Parameter { name, secret, .. } = input;
        let Some(Type::Tensor(ty)) = &input.ty else {
            let error = scope.error(&name.at, format!("the input `{name}` cannot be a tuple"));
            return Err(error.help("declare each part as an input of its own"));
        };
        let Some(range) = &input.range else {
            return Err(scope
                .error(&(name.at.start..ty.at.end), format!("the input `{name}` needs a range"))
                .help(format!("say what it can hold: `{name}: {ty} in -1..1`")));
        };
        let shape = self.shape(scope, ty, 1)?;
        self.graph.at(&scope.span(&name.at)).check_shape(&shape)?;
        let bounds = self.bounds(scope, range, &shape)?;
        self.declare_input(
            scope,
            name,
            Input { name: name.to_string(), shape, secret: *secret, bounds },
        )
    }

    pub fn declare_input(
        &mut self,
        scope: &mut Scope,
        name: &Name,
        declared: Input,
    ) -> Result<(), Diagnostic> {
        let op = Op::Input(self.graph.program.signature.inputs.len());
        let value = self.graph.at(&scope.span(&name.at)).defer(op, &declared.shape, &[])?.into();
        self.graph.program.signature.inputs.push(declared);
        self.name_node(&value, name, 0);
        scope.bind(name, value, false);
        Ok(())
    }
}

fn positive(within: &Placed) -> Result<f64, Diagnostic> {
    match within.number()? {
        distance if distance > 0.0 => Ok(distance),
        distance => Err(within
            .error(format!("`within` must be positive, not {}", Number(distance)))
            .help("encrypted arithmetic is approximate; try `within 0.001`")),
    }
}
