//! Extents from what the float program does on sample requests, with headroom.

use std::sync::Arc;

use itertools::izip;

use super::builder::Built;
use super::extent::{Extent, LARGEST};
use super::matrices::dot;
use super::{Calibration, Circuit, prompts};
use crate::ranges::Interval;
use crate::rowwise::{Id, Layout, Table, execute};
use crate::{Diagnostic, vectorized};

/// An extent reaches so many times as far from its column's mean as any sample did.
const HEADROOM: f64 = 2.0;
/// The rows of a table whose size is measured.
const MEASURED_ROWS: usize = 256;
/// Requests that are evaluated together.
const BATCH_ROWS: usize = 1024;

/// What has been seen of each node. Every sum has a fixed order.
pub struct Observer(Vec<Seen>);

#[derive(Clone)]
struct Seen {
    lows: Vec<f64>,
    highs: Vec<f64>,
    sums: Vec<f64>,
    rows: usize,
    /// Of the mean squares of the measured rows that are not zero.
    sum_of_logarithms: f64,
    least_square: f64,
    measured: usize,
}

pub fn extents(circuit: Circuit<'_>, calibration: Option<&Calibration>) -> Built<Vec<Extent>> {
    let refuse = |message: String| Err(Diagnostic::new(circuit.span(), message));
    let program = circuit.program;
    let mut observer = Observer(program.nodes.iter().map(|node| Seen::new(node.width)).collect());
    match (&circuit.signature.tokens, calibration) {
        (Some(tokens), None) => prompts::run(circuit, tokens, &[], &mut observer),
        (Some(tokens), Some(Calibration::Tokens(texts))) => {
            if let Some(id) = texts.iter().flatten().find(|&&id| id as usize >= tokens.vocabulary) {
                let last = tokens.vocabulary - 1;
                return refuse(format!("the calibration has the id {id}, and the last is {last}"));
            }
            prompts::run(circuit, tokens, texts, &mut observer);
        }
        (None, Some(Calibration::Rows(rows))) if !rows.values.is_empty() => {
            if rows.width != program.inputs {
                let (found, wanted) = (rows.width, program.inputs);
                return refuse(format!("calibration rows have {found} numbers, not {wanted}"));
            }
            for (index, batch) in rows.values.chunks(BATCH_ROWS * rows.width).enumerate() {
                (circuit.progress)(
                    "calibrating",
                    (index * BATCH_ROWS) as f64 / rows.height() as f64,
                );
                let batch = Table { width: rows.width, values: batch.into() };
                let layout = Layout::independent(batch.height());
                let mut visit = |id, table: &mut Arc<Table<f64>>| observer.see(id, table);
                execute(program, circuit.parameters, &layout, &batch, &mut visit);
            }
        }
        (Some(_), _) => return refuse("a circuit over tokens is calibrated on text".into()),
        (None, _) => return refuse("this circuit has no rows to be calibrated on".into()),
    }
    let extent = |(seen, span): (Seen, _)| {
        seen.extent().ok_or_else(|| {
            Diagnostic::new(span, "this is too large, or not a number, during calibration")
                .help("check the weights, and the calibration's requests")
        })
    };
    izip!(observer.0, circuit.spans).map(extent).collect()
}

impl Observer {
    pub fn see(&mut self, id: Id, table: &Table<f64>) {
        let seen = &mut self.0[id];
        seen.rows += table.height();
        vectorized!(|simd| for row in table.rows() {
            for (&x, low, high, sum) in izip!(row, &mut seen.lows, &mut seen.highs, &mut seen.sums)
            {
                *low = if x < *low { x } else { *low };
                *high = if x > *high { x } else { *high };
                *sum += x;
            }
        });
        for row in table.rows().step_by(table.height().div_ceil(MEASURED_ROWS).max(1)) {
            let square = vectorized!(|simd| dot::<false>(row, row)) / row.len() as f64;
            if square > 0.0 {
                seen.sum_of_logarithms += libm::log(square);
                seen.least_square = seen.least_square.min(square);
                seen.measured += 1;
            }
        }
    }
}

impl Seen {
    fn new(width: usize) -> Self {
        Self {
            lows: vec![f64::INFINITY; width],
            highs: vec![f64::NEG_INFINITY; width],
            sums: vec![0.0; width],
            rows: 0,
            sum_of_logarithms: 0.0,
            least_square: f64::INFINITY,
            measured: 0,
        }
    }

    /// Nothing if a sample was out of all proportion.
    fn extent(self) -> Option<Extent> {
        let column = |(low, high, sum): (f64, f64, f64)| {
            let seen = Interval { low, high };
            (!sum.is_nan() && seen.magnitude() < LARGEST).then(|| {
                let mean = (sum / self.rows as f64).max(low).min(high);
                (with_headroom(seen, mean), mean)
            })
        };
        let columns = izip!(self.lows, self.highs, self.sums).map(column);
        let (ranges, centres) = columns.collect::<Option<_>>()?;
        if self.measured == 0 {
            return Some(Extent { centres, ..Extent::new(ranges) });
        }
        let typical = libm::exp(self.sum_of_logarithms / (2 * self.measured) as f64);
        Some(Extent { ranges, centres, typical, least: self.least_square.sqrt() })
    }
}

/// A column that kept its sign in every sample keeps it, as a divisor must.
fn with_headroom(seen: Interval, mean: f64) -> Interval {
    let [low, high] = [seen.low, seen.high].map(|end| mean + HEADROOM * (end - mean));
    let nearest = |end: f64| end / (HEADROOM * HEADROOM);
    Interval {
        low: if seen.low >= 0.0 { low.max(nearest(seen.low)) } else { low },
        high: if seen.high <= 0.0 { high.min(nearest(seen.high)) } else { high },
    }
}
