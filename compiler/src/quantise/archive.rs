//! Where the quantiser puts its large results, so that it holds none of them and can resume.

use std::sync::Arc;

use bytemuck::{cast_slice, pod_collect_to_vec};
use serde::Serialize;

use super::builder::Built;
use super::extent::Extent;
use super::{Calibration, Circuit, calibrate};
use crate::ranges::Interval;
use crate::rowwise::Words;
use crate::{Diagnostic, Span};

/// For one circuit and calibration, a step always gives the same words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Step {
    Calibration,
    /// An integer matrix at one precision. Its mantissas come first.
    Matrix {
        index: usize,
        bits: u32,
    },
}

/// Hands its words to a writer, piece by piece.
pub type Maker<'a> = &'a dyn Fn(&mut dyn FnMut(&[i16]));

/// Serves one circuit and calibration.
pub trait Archive: Sync {
    /// What an earlier run has put.
    fn get(&self, step: Step) -> Option<Words>;
    /// An error is the cause, in words.
    fn put(&self, step: Step, make: Maker<'_>) -> Result<Words, String>;
}

/// Keeps nothing between runs.
pub struct InMemory;

impl Archive for InMemory {
    fn get(&self, _: Step) -> Option<Words> {
        None
    }

    fn put(&self, _: Step, make: Maker<'_>) -> Result<Words, String> {
        let mut words = Vec::<i16>::new();
        make(&mut |piece| words.extend_from_slice(piece));
        Ok(Arc::new(words))
    }
}

pub fn put(archive: &dyn Archive, step: Step, span: &Span, make: Maker<'_>) -> Built<Words> {
    archive.put(step, make).map_err(|cause| Diagnostic::new(span, cause))
}

/// Takes so many numbers of 64 bits, from the word `next` on.
pub fn take<T: bytemuck::Pod>(words: &Words, next: &mut usize, count: usize) -> Vec<T> {
    let start = *next;
    *next += count * size_of::<T>() / size_of::<i16>();
    pod_collect_to_vec::<i16, T>((*words.clone().open(start..*next)).as_ref())
}

/// Calibrates, unless an earlier run has.
pub fn extents(circuit: Circuit<'_>, calibration: Option<&Calibration>) -> Built<Vec<Extent>> {
    if let Some(words) = circuit.archive.get(Step::Calibration) {
        let mut next = 0;
        let extents = circuit.program.nodes.iter().map(|node| {
            let numbers: Vec<[f64; 3]> = take(&words, &mut next, node.width + 1);
            let ([typical, least, _], columns) = (numbers[0], &numbers[1..]);
            let ranges = columns.iter().map(|&[low, high, _]| Interval { low, high }).collect();
            Extent { ranges, centres: columns.iter().map(|it| it[2]).collect(), typical, least }
        });
        return Ok(extents.collect());
    }
    let extents = calibrate::extents(circuit, calibration)?;
    put(circuit.archive, Step::Calibration, circuit.span(), &|write| {
        for Extent { ranges, centres, typical, least } in &extents {
            let mut numbers = vec![[*typical, *least, 0.0]];
            numbers.extend(ranges.iter().zip(centres).map(|(it, &at)| [it.low, it.high, at]));
            write(cast_slice(&numbers));
        }
    })?;
    Ok(extents)
}
