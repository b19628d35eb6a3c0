//! Proofs of some chunks of a job, against commitments to the values that pass between all of them.
//!
//! A [`Seal`] commits to each *port*. A proof of a [`Draw`] shows that the drawn nodes, on the sealed
//! values that they read, give the sealed values that they write. It is the usual proof, under a key
//! whose constraints are those nodes alone and whose digest covers the seal and the draw.
//!
//! Ports need no range check. If the outputs are false, some chunk is the first to write a false
//! value. It reads true ones, so it has no proof.

use std::sync::Arc;

use ark_bn254::G1Affine;
use vhec_compiler::rowwise::{Chunk, Id, Op, Parameters, Table, execute};
use vhec_core::{Malformed, Progress, Rejected, require};

use crate::constraints::{Constraints, Scope};
use crate::points::{POINT_BYTES, decode_points, encode_points};
use crate::sheets::{Grid, port_grids};
use crate::{Binding, Job, Key, Reference, prover};

/// What can be drawn, and what is sealed. It follows from the key alone.
pub struct Plan<'a> {
    key: &'a Key,
    pub chunks: Vec<Chunk>,
    /// The matrix products whose operands and results are sealed.
    pub products: Vec<Id>,
    ports: Vec<Id>,
    ambient: Vec<bool>,
}

/// Indices into a plan's chunks and products. The anchors are proved whether or not they are here.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draw {
    pub chunks: Vec<usize>,
    pub products: Vec<usize>,
}

/// A commitment to each tile of each port.
#[derive(Clone, Debug, PartialEq)]
pub struct Seal(Vec<G1Affine>);

/// The value of each port.
#[derive(Clone, Default)]
pub struct Trace(pub Vec<Arc<Table<i64>>>);

impl Seal {
    pub fn to_bytes(&self) -> Vec<u8> {
        encode_points(&self.0)
    }
}

impl<'a> Plan<'a> {
    pub fn new(key: &'a Key, is_over_tokens: bool, seals_products: bool) -> Self {
        let nodes = &key.program.nodes;
        let (chunks, ambient) =
            (key.program.chunks(is_over_tokens), key.program.ambient(is_over_tokens));
        let is_sealed =
            |&id: &Id| seals_products && !ambient[id] && matches!(nodes[id].op, Op::MatMul { .. });
        let products: Vec<_> = (0..nodes.len()).filter(is_sealed).collect();
        let mut ports: Vec<_> = chunks.iter().flat_map(|chunk| &chunk.outputs).copied().collect();
        ports.extend(products.iter().flat_map(|&id| [nodes[id].operands[0], id]));
        ports.sort_unstable();
        ports.dedup();
        Self { key, chunks, products, ports, ambient }
    }

    /// Runs the job. `visit` is as for [`execute`].
    pub fn trace(
        &self,
        parameters: &Parameters<i64>,
        job: &Job,
        visit: &mut vhec_compiler::rowwise::Visit<'_, i64>,
    ) -> Trace {
        let mut values = Vec::new();
        execute(&self.key.program, parameters, &job.layout, &job.inputs, &mut |id, value| {
            visit(id, value);
            values.extend(self.ports.binary_search(&id).is_ok().then(|| value.clone()));
        });
        Trace(values)
    }

    pub fn seal(&self, reference: &Reference, job: &Job, trace: &Trace) -> Seal {
        Seal(prover::commit(reference, &self.grids(job), &prover::port_sheets(trace), &|_| ()))
    }

    /// Takes a job's seal from the front of `bytes`.
    pub fn read_seal(&self, job: &Job, bytes: &mut &[u8]) -> Result<Seal, Rejected> {
        job.check(&self.key.program).map_err(Rejected)?;
        let points = bytes.split_off(..self.tiles(job) * POINT_BYTES).and_then(decode_points);
        points.map(Seal).ok_or(Rejected("the seal does not fit the plan"))
    }

    pub fn prove(
        &self,
        reference: &Reference,
        parameters: &Parameters<i64>,
        (binding, job): (&Binding, &Job),
        (seal, trace): (&Seal, &Trace),
        draw: &Draw,
        progress: Progress<'_>,
    ) -> Result<Vec<u8>, Malformed> {
        let key = self.excerpt(job, seal, draw).map_err(|cause| Malformed(cause.to_string()))?;
        prover::prove_from(&key, reference, (parameters, trace), binding, job, progress)
    }

    /// Accepts only if the anchors and all that is drawn agree with the seal. The draw must be the
    /// verifier's own, made after the seal was fixed.
    pub fn verify(
        &self,
        (binding, job): (&Binding, &Job),
        seal: &Seal,
        draw: &Draw,
        proof: &[u8],
    ) -> Result<(), Rejected> {
        crate::verify(&self.excerpt(job, seal, draw)?, binding, job, proof)
    }

    fn grids(&self, job: &Job) -> Vec<Grid> {
        let shapes = self.ports.iter().map(|&id| &self.key.program.nodes[id]);
        port_grids(
            shapes.map(|node| (node.domain, node.width)),
            &job.layout,
            self.key.block_variables,
        )
    }

    fn tiles(&self, job: &Job) -> usize {
        self.grids(job).iter().map(Grid::tiles).sum()
    }

    pub(crate) fn excerpt(&self, job: &Job, seal: &Seal, draw: &Draw) -> Result<Key, Rejected> {
        let program = &self.key.program;
        job.check(program).map_err(Rejected)?;
        require(seal.0.len() == self.tiles(job), "the seal does not fit the plan")?;
        let is_in_plan = draw.chunks.iter().all(|&chunk| chunk < self.chunks.len())
            && draw.products.iter().all(|&product| product < self.products.len());
        require(is_in_plan, "the draw does not fit the plan")?;

        let mut included = vec![false; program.nodes.len()];
        let anchors = self.chunks.iter().filter(|chunk| chunk.is_anchor);
        let chunks = anchors.chain(draw.chunks.iter().map(|&chunk| &self.chunks[chunk]));
        let nodes = chunks.flat_map(|chunk| chunk.nodes.clone()).filter(|&id| !self.ambient[id]);
        let products = draw.products.iter().map(|&product| self.products[product]);
        nodes
            .chain(products)
            .chain(program.outputs.iter().copied())
            .for_each(|id| included[id] = true);
        for (id, node) in program.nodes.iter().enumerate().rev() {
            for &operand in &node.operands {
                included[operand] |= included[id] && self.ambient[operand];
            }
        }

        let mut digest = blake3::Hasher::new_derive_key("vhec bn254 excerpt 1");
        let roles =
            (0..included.len()).map(|id| [included[id], self.ports.binary_search(&id).is_ok()]);
        digest.update(&self.key.digest).update(&roles.flatten().map(u8::from).collect::<Vec<_>>());
        Ok(Key {
            program: program.clone(),
            block_variables: self.key.block_variables,
            commitments: [&self.key.commitments[..], &seal.0].concat(),
            opening_key: self.key.opening_key.clone(),
            constraints: Constraints::within(
                program,
                &Scope { included: &included, ports: &self.ports },
            ),
            digest: digest.update(&seal.to_bytes()).finalize().into(),
        })
    }
}
