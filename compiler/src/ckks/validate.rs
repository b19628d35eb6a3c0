//! Checks every invariant of a [`Plan`], so that one read from a key file is safe for the backend.

use std::collections::HashMap;

use itertools::Itertools;

use super::primes;
use super::{EncryptedOutput, Plan, max_modulus_bits};
use crate::layered::{Gate, MAX_WIRES, Port, ensure};

/// The most components in a ciphertext, so the powers of the secret are below this.
pub const MAX_COMPONENTS: usize = 17;
pub const MAX_DECIMALS: u32 = 300;

/// The most wires of advice. Each coefficient has three digits, and a batch at most 2^31.
pub fn max_residues(log_degree: u32) -> usize {
    (1 << 31 >> log_degree) / 3
}

impl Plan {
    /// Names the first broken invariant or limit. It cannot vouch for the error bound, which only
    /// the source determines.
    pub fn validate(&self) -> Result<(), String> {
        self.validate_ring()?;
        self.circuit.validate()?;
        self.validate_ports()?;
        let residues =
            self.circuit.tables.iter().filter(|table| matches!(table.gate, Gate::Residue { .. }));
        let (residues, most) =
            (residues.map(|table| table.width).sum::<usize>(), max_residues(self.log_degree));
        ensure!(residues <= most, "it commits to {residues} polynomials, and the most is {most}");
        for (index, input) in self.inputs.iter().enumerate() {
            ensure!(is_positive(input.scale), "input {index} has a bad scale");
        }
        for (index, output) in self.outputs.iter().enumerate() {
            self.validate_output(output).map_err(|cause| format!("output {index}: {cause}"))?;
        }
        ensure!(!self.outputs.is_empty(), "there is no output");
        let sent = (self.circuit.tables.iter())
            .positions(|table| matches!(table.gate, Gate::Output { .. }));
        let decrypted = self.outputs.iter().flat_map(|output| &output.components).copied();
        ensure!(sent.eq(decrypted), "the outputs' components are not the output tables, in order");
        self.validate_fixed_rows()
    }

    fn validate_ring(&self) -> Result<(), String> {
        let Some(allowed) = max_modulus_bits(self.log_degree) else {
            return Err(format!("no ring has degree 2^{}", self.log_degree));
        };
        for &modulus in &self.circuit.moduli {
            ensure!(
                primes::suits(modulus, self.log_degree),
                "the modulus {modulus} does not suit the ring"
            );
        }
        let bits = self.modulus_bits();
        ensure!(
            bits <= allowed.into(),
            "the modulus has {bits} bits, and 128-bit security allows {allowed}"
        );
        Ok(())
    }

    /// The bit length of Q.
    pub fn modulus_bits(&self) -> u64 {
        primes::total_bits(&self.circuit.moduli)
    }

    fn validate_ports(&self) -> Result<(), String> {
        let ports = self.circuit.tables.iter().filter_map(|table| match table.gate {
            Gate::Public(port) => Some((port, table)),
            _ => None,
        });
        let moduli: HashMap<Port, usize> =
            ports.clone().map(|(port, table)| (port, table.moduli)).collect();
        ensure!(moduli.len() == ports.clone().count(), "two tables share a port");
        for (port, table) in ports {
            let (component, partner) = match port {
                Port::Input { input, component } => {
                    let fits =
                        self.inputs.get(input).is_some_and(|input| input.width == table.width);
                    ensure!(fits, "{port:?} matches no input");
                    (component, Port::Input { input, component: component ^ 1 })
                }
                Port::SwitchingKey { power, digit, component } => {
                    let fits = (2..MAX_COMPONENTS).contains(&power) && digit < table.moduli;
                    ensure!(fits && table.width == 1, "{port:?} matches no key");
                    (component, Port::SwitchingKey { power, digit, component: component ^ 1 })
                }
            };
            let paired = component < 2 && moduli.get(&partner) == Some(&table.moduli);
            ensure!(paired, "{port:?} lacks its other component");
        }
        Ok(())
    }

    fn validate_output(&self, output: &EncryptedOutput) -> Result<(), String> {
        let components = output.components.len();
        ensure!((1..=MAX_COMPONENTS).contains(&components), "it has {components} components");
        let shapes = (output.components.iter())
            .map(|&id| self.circuit.tables.get(id).map(|table| (table.width, table.moduli)));
        let shapes = shapes.collect::<Option<Vec<_>>>().ok_or("it names a missing table")?;
        ensure!(shapes.iter().all_equal(), "its components differ in width or moduli");
        ensure!(is_positive(output.scale), "it has a bad scale");
        ensure!(is_positive(output.within), "it has a bad error bound");
        ensure!(output.decimals.unsigned_abs() <= MAX_DECIMALS, "it has too many decimal places");
        Ok(())
    }

    fn validate_fixed_rows(&self) -> Result<(), String> {
        let is_row = |row: &[f64], width| row.len() == width && row.iter().all(|x| x.is_finite());
        let width = self.inputs.iter().map(|input| input.width).fold(0, usize::saturating_add);
        ensure!((1..=MAX_WIRES).contains(&width), "a request has {width} numbers");
        ensure!(is_row(&self.filler, width), "the filler is not a request");
        if let Some(canary) = &self.canary {
            let slots = canary.slots;
            ensure!((1..self.degree() / 4).contains(&slots), "there are {slots} canary slots");
            let tables =
                self.outputs.iter().map(|output| &self.circuit.tables[output.components[0]]);
            let width = tables.map(|table| table.width).sum();
            ensure!(is_row(&canary.answer, width), "the canary's answer is not a result");
        }
        Ok(())
    }
}

fn is_positive(number: f64) -> bool {
    number.is_normal() && number > 0.0
}
