//! The verification key: a program, and commitments to its weights.

use ark_bn254::G1Affine;
use serde::{Deserialize, Serialize};
use vhec_compiler::rowwise::{IntegerProgram, Layout, Parameters};
use vhec_core::hash::Digest;
use vhec_core::{Malformed, Progress, Security};

use crate::constraints::Constraints;
use crate::points::{decode_points, encode_points};
use crate::sheets::{Grid, key_grids};
use crate::{OpeningKey, Origin, Reference, VERSION, accounting, prover};

/// The tiles that are committed between two points at which a setup can resume.
const BATCH_TILES: usize = if cfg!(test) { 3 } else { 1024 };

/// Gives the bytes of a numbered batch of commitments: what its function makes, or once made.
pub type Keep<'a> = &'a dyn Fn(usize, &dyn Fn() -> Vec<u8>) -> Vec<u8>;

#[derive(Clone)]
pub struct Key {
    pub(crate) program: IntegerProgram,
    pub(crate) block_variables: usize,
    /// One for each tile of each matrix, and then of the constants.
    pub(crate) commitments: Vec<G1Affine>,
    pub(crate) opening_key: OpeningKey,
    pub(crate) constraints: Constraints,
    pub(crate) digest: Digest,
}

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    program: IntegerProgram,
    block_variables: usize,
    opening_key: &'a [u8],
    commitments: &'a [u8],
}

impl Key {
    /// The size of reference string that a program needs. Longer blocks make the key and the proof
    /// shorter, and the opening slower.
    pub fn block_variables(program: &IntegerProgram) -> usize {
        const USUAL_ROWS: usize = 256;
        let constraints = Constraints::new(program);
        let advice = constraints.advice().filter(|(_, encoding)| !encoding.is_elastic());
        let advice: usize = advice.map(|(id, _)| constraints.program.nodes[id].width).sum();
        let committed = program.weights() + program.constants;
        Self::block_variables_for(committed.max(USUAL_ROWS * advice))
    }

    /// For so many committed integers.
    pub fn block_variables_for(cells: usize) -> usize {
        let variables = cells.next_power_of_two().ilog2().div_ceil(2) as usize + 1;
        variables.clamp(*Reference::VARIABLES.start(), *Reference::VARIABLES.end())
    }

    /// Commits to the weights, in blocks of the reference string's length. The caller has shown by
    /// [`vhec_compiler::rowwise::Bounds`] that no value overflows.
    pub fn setup(
        program: IntegerProgram,
        parameters: &Parameters<i64>,
        reference: &Reference,
        progress: Progress<'_>,
    ) -> Result<Self, Malformed> {
        Self::resume(program, parameters, reference, &|_, make| make(), progress)
    }

    /// As [`Key::setup`], for a caller who keeps batches of commitments between runs.
    pub fn resume(
        program: IntegerProgram,
        parameters: &Parameters<i64>,
        reference: &Reference,
        keep: Keep<'_>,
        progress: Progress<'_>,
    ) -> Result<Self, Malformed> {
        program.validate().map_err(Malformed)?;
        prover::check_parameters(&program, parameters)?;
        let block_variables = reference.variables();
        let grids = key_grids(&program, block_variables);
        let sheets = prover::key_sheets(&program, parameters);
        let (tiles, mut commitments) = (grids.iter().map(Grid::tiles).sum::<usize>(), Vec::new());
        for first in (0..tiles).step_by(BATCH_TILES) {
            let count = BATCH_TILES.min(tiles - first);
            let report = |share: f64| {
                let done = first as f64 + share * count as f64;
                progress("committing to the weights", done / tiles as f64);
            };
            let commit =
                || prover::commit_some(reference, &grids, &sheets, first..first + count, &report);
            let batch = decode_points(&keep(first / BATCH_TILES, &|| encode_points(&commit())));
            commitments.extend(batch.filter(|it| it.len() == count).unwrap_or_else(commit));
        }
        Ok(Self::new(program, block_variables, commitments, reference.opening_key()))
    }

    fn new(
        program: IntegerProgram,
        block_variables: usize,
        commitments: Vec<G1Affine>,
        opening_key: OpeningKey,
    ) -> Self {
        let (constraints, digest) = (Constraints::new(&program), Digest::default());
        let key = Self { program, block_variables, commitments, opening_key, constraints, digest };
        Self { digest: blake3::hash(&key.to_bytes()).into(), ..key }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let stored = Stored {
            program: self.program.clone(),
            block_variables: self.block_variables,
            opening_key: &self.opening_key.to_bytes(),
            commitments: &encode_points(&self.commitments),
        };
        // Writing to a vector cannot fail.
        postcard::to_stdvec(&(VERSION, stored)).unwrap_or_default()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Malformed> {
        let damaged = |cause: &str| Malformed(format!("the key is damaged: {cause}"));
        let unreadable = |error: postcard::Error| damaged(&error.to_string());
        let (version, bytes) = postcard::take_from_bytes::<u32>(bytes).map_err(unreadable)?;
        if version != VERSION {
            return Err(Malformed(format!("the key has version {version}, and this is {VERSION}")));
        }
        let (Stored { program, block_variables, opening_key, commitments }, []) =
            postcard::take_from_bytes(bytes).map_err(unreadable)?
        else {
            return Err(damaged("it has bytes left over"));
        };
        program.validate().map_err(|cause| damaged(&cause))?;
        if !Reference::VARIABLES.contains(&block_variables) {
            return Err(damaged("its blocks have an impossible length"));
        }
        let tiles = key_grids(&program, block_variables).iter().map(Grid::tiles).sum();
        let (commitments, opening_key) =
            rayon::join(|| decode_points(commitments), || OpeningKey::from_bytes(opening_key));
        let commitments = commitments.filter(|points| points.len() == tiles);
        let commitments =
            commitments.ok_or_else(|| damaged("its commitments do not fit its program"))?;
        Ok(Self::new(program, block_variables, commitments, opening_key?))
    }

    pub fn program(&self) -> &IntegerProgram {
        &self.program
    }

    pub fn origin(&self) -> Origin {
        self.opening_key.origin()
    }

    /// For the largest job that a verifier takes.
    pub fn security(&self) -> Security {
        accounting::security(self)
    }

    /// Approximate: the sizes of the values change it a little.
    pub fn proof_bytes(&self, layout: &Layout) -> u64 {
        accounting::proof_bytes(self, layout) as u64
    }

    /// Approximate, and without the weights.
    pub fn prover_memory(&self, layout: &Layout) -> u64 {
        accounting::prover_memory(self, layout) as u64
    }
}
