//! Finds the least precision at which a circuit's error bounds meet its `within`.

use itertools::{Itertools, izip};

use super::builder::{Built, NARROW};
use super::extent::{Extent, greatest};
use super::translate::{Translation, translate};
use super::{Circuit, Mode, Quantised, intervals};
use crate::Diagnostic;
use crate::ranges::default_within;
use crate::rowwise::Id;
use crate::tensor::Number;

/// Two factors of the last precision just fit one product.
const PRECISIONS: [u32; 5] = [16, 20, 24, 28, 30];
/// Covers the rounding of the bounds themselves.
const MARGIN: f64 = 1.0 + 1e-6;

/// A bound that is not met.
struct Miss {
    node: Id,
    is_decision: bool,
    error: f64,
    within: f64,
}

pub fn quantise(circuit: Circuit<'_>) -> Built<Quantised> {
    let extents = intervals::extents(circuit)?;
    let Circuit { program, signature, .. } = circuit;
    let columns =
        program.outputs.iter().flat_map(|&id| extents[id].ranges.iter().map(move |&it| (id, it)));
    let mut columns = columns.collect_vec().into_iter();
    let owed = signature.outputs.iter().map(|output| {
        let (ids, ranges): (Vec<_>, Vec<_>) = columns.by_ref().take(output.size()).unzip();
        (ids[0], signature.within.unwrap_or(default_within(ranges.into_iter().collect())))
    });
    let owed = owed.collect_vec();
    let strictest = owed.iter().map(|&(_, within)| within).fold(f64::INFINITY, f64::min);

    let (mut nearest, mut failure): (Option<Miss>, _) = (None, None);
    for bits in PRECISIONS {
        let Translation { quantised, errors, decisions } =
            match translate(circuit, &extents, Mode::Bounded { bits }) {
                Ok(translation) => translation,
                Err(error) => {
                    failure.get_or_insert(error);
                    continue;
                }
            };
        // A bound that overflowed on its way is no number.
        let mut errors = errors.into_iter().map(|it| if it.is_nan() { f64::INFINITY } else { it });
        let bounds = signature.outputs.iter().map(|it| greatest(errors.by_ref().take(it.size())));
        let bounds = bounds.map(|bound| bound * MARGIN).collect_vec();
        let outputs = izip!(&owed, &bounds).map(|(&(node, within), &error)| Miss {
            node,
            is_decision: false,
            error,
            within,
        });
        let decisions = decisions.into_iter().map(|(node, error)| Miss {
            node,
            is_decision: true,
            error: error * MARGIN,
            within: strictest,
        });
        match outputs.chain(decisions).max_by(|a, b| a.ratio().total_cmp(&b.ratio())) {
            Some(miss) if miss.ratio() > 1.0 => {
                nearest = nearest.filter(|old| old.ratio() <= miss.ratio()).or(Some(miss));
            }
            _ => return Ok(Quantised { error_bounds: Some(bounds), ..quantised }),
        }
    }
    let refusal = nearest.map(|miss| miss.refusal(circuit, &extents));
    Err(refusal.or(failure).expect("each precision missed or failed"))
}

impl Miss {
    fn ratio(&self) -> f64 {
        self.error / self.within
    }

    fn refusal(&self, circuit: Circuit<'_>, extents: &[Extent]) -> Diagnostic {
        let [error, within] = [self.error, self.within].map(Number::brief);
        let subject = if self.is_decision { "the values compared here" } else { "this" };
        let message = format!("{subject} cannot be computed within {within}");
        let mut refusal = Diagnostic::new(&circuit.spans[self.node], message)
            .label(format!("the error may reach {error}"));
        let magnitudes = extents[..=self.node].iter().map(|extent| extent.hull().magnitude());
        if let Some((largest, magnitude)) =
            magnitudes.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))
        {
            let (bits, most) =
                (libm::log2(magnitude / self.within), PRECISIONS[PRECISIONS.len() - 1]);
            if bits > f64::from(most) {
                let magnitude = Number::brief(magnitude);
                let text =
                    format!("reaches {magnitude}, which takes {bits:.0} bits; a factor has {most}");
                refusal = match circuit.spans[largest].range == circuit.spans[self.node].range {
                    true => refusal.label(text),
                    false => refusal.also(&circuit.spans[largest], text),
                };
            }
        }
        refusal.help(format!("loosen `within`, mark the circuit `calibrated`, {NARROW}"))
    }
}
