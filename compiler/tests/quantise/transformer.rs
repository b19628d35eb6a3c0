//! Tiny random transformers, calibrated on their own text.

use itertools::Itertools;
use rand::RngExt;
use vhec_compiler::quantise::{Calibration, Quantised};
use vhec_compiler::rowwise::{Bounds, Domain, Integer, Interval, Op};

use crate::model::{Role, Shape, exact_logits, limbs_per_row, proved_logits, transformer};
use crate::streamed::contents;
use crate::support::{Circuit, distance, seeded, uniform};

const GPT: Shape = Shape {
    is_llama: false,
    layers: 2,
    width: 48,
    hidden: 192,
    heads: 4,
    key_heads: 2,
    vocabulary: 97,
    capacity: 40,
};
pub const LLAMA: Shape = Shape { is_llama: true, ..GPT };

/// `adjust` may change the weights, which it is given in order.
pub fn random_model(shape: Shape, mut adjust: impl FnMut(Role, &mut [f32])) -> Circuit {
    let mut random = seeded(1);
    transformer(shape, &mut |role, count| {
        let (centre, spread) = match role {
            Role::Embedding | Role::Bias => (0.0, 0.5),
            Role::Gain => (1.0, 0.5),
            Role::Matrix { columns } => (0.0, 2.0 / (columns as f64).sqrt()),
        };
        let weights = uniform(&mut random, count, spread).into_iter();
        let mut weights = weights.map(|weight| (centre + weight) as f32).collect_vec();
        adjust(role, &mut weights);
        weights
    })
}

fn worst_logit_error(circuit: &Circuit, quantised: &Quantised) -> f64 {
    let (mut random, tokens) = (seeded(2), circuit.signature.tokens.as_ref().unwrap());
    let errors = (0..4).map(|_| {
        let ids = (0..tokens.capacity).map(|_| random.random_range(0..tokens.vocabulary as u32));
        let ids = ids.collect_vec();
        let proved = proved_logits(quantised, &ids, |_, _| {});
        distance(&proved.values, &exact_logits(circuit, &ids).values)
    });
    errors.fold(0.0, f64::max)
}

#[test]
fn logits_follow_the_float_model() {
    for shape in [GPT, LLAMA, Shape { capacity: 1, ..GPT }] {
        let circuit = random_model(shape, |_, _| {});
        let error = worst_logit_error(&circuit, &circuit.quantise(None).unwrap());
        assert!(error < 0.02, "logits are off by {error}");
    }
}

#[test]
fn a_massive_channel_does_not_blur_the_others() {
    for shape in [GPT, LLAMA] {
        let mut is_first = true;
        let circuit = random_model(shape, |role, weights| {
            if std::mem::take(&mut is_first) {
                weights[5] = 500.0;
            } else if role == Role::Gain {
                weights[5] = 0.001;
            }
        });
        let quantised = circuit.quantise(None).unwrap();
        let ids = (0..40).collect_vec();
        let (exact, proved) =
            (exact_logits(&circuit, &ids), proved_logits(&quantised, &ids, |_, _| {}));
        let error = distance(&exact.values, &proved.values);
        assert!(error < 0.03, "logits are off by {error}");
    }
}

#[test]
fn prompts_unlike_the_calibration_saturate_and_stay_in_bounds() {
    let shape = Shape { vocabulary: 3000, ..GPT };
    let huge = (1000..1040).collect_vec();
    let mut is_first = true;
    // Only rare ids have large embeddings, so the calibration sees few of them.
    let circuit = random_model(shape, |_, weights| {
        if std::mem::take(&mut is_first) {
            for (at, &id) in huge.iter().enumerate() {
                weights[id as usize * shape.width + at] = 10f32.powi(at as i32 % 8);
            }
        }
    });
    let text = Calibration::Tokens(vec![vec![1, 2, 3, 4]]);
    let quantised = circuit.quantise(Some(&text)).unwrap();
    let Quantised { program, parameters, .. } = &quantised;
    let mut bounds = Bounds::new(vec![Interval::new(0, 2999), Interval::new(0, 39)], 40);
    bounds.extend(program, parameters).unwrap();

    let mut saturated = 0;
    for ids in [huge, vec![1007; 40], vec![0; 40], vec![2999]] {
        proved_logits(&quantised, &ids, |id, table| {
            for row in table.rows() {
                assert!(bounds.columns(id).iter().zip(row).all(|(bounds, &x)| bounds.contains(x)));
            }
            if let Op::Primitive(Integer::Rescale(range)) = program.nodes[id].op {
                let is_wide = range.low < -1 && table.width >= shape.width;
                saturated += usize::from(is_wide && table.values.contains(&range.high()));
            }
        });
    }
    assert!(saturated > 0, "these prompts test nothing");
}

#[test]
fn a_layer_keeps_to_its_budget_of_limbs() {
    let limbs = |layers| {
        limbs_per_row(&random_model(Shape { layers, ..GPT }, |_, _| {}).quantise(None).unwrap())
    };
    // The residual and norms twice, queries, keys and values, attention, GELU, and per-row values.
    let budget = GPT.width * (2 * 3 + 2 * 2 + 3 * 2 + 3) + GPT.hidden * 3 + 60;
    let layer = limbs(3) - limbs(2);
    assert!(layer <= budget, "a layer takes {layer} limbs, not {budget}");
}

#[test]
fn shared_keys_and_gated_values_are_not_rescaled_needlessly() {
    let rescalings = |shape: Shape, width: usize| {
        let nodes = random_model(shape, |_, _| {}).quantise(None).unwrap().program.nodes;
        let wide = nodes.iter().filter(|node| node.width == width);
        wide.filter(|node| matches!(node.op, Op::Primitive(Integer::Rescale(_)))).count()
    };
    // Only the product with the gate.
    assert_eq!(rescalings(LLAMA, LLAMA.hidden), LLAMA.layers);
    // The values, and the keys before and after they turn.
    let shared = LLAMA.width / LLAMA.heads * LLAMA.key_heads;
    assert_eq!(rescalings(LLAMA, shared), 3 * LLAMA.layers);
}

#[test]
fn layers_share_tables_and_one_narrow_node_crosses_each_cut() {
    let circuit = random_model(Shape { layers: 4, ..GPT }, |_, _| {});
    let program = circuit.quantise(None).unwrap().program;
    let tables = program.nodes.iter().filter_map(|node| match node.op {
        Op::Primitive(Integer::Lookup { index, first }) => {
            if node.domain == Domain::Pairs {
                assert_eq!(index.low, 0);
                assert!(matches!(program.nodes[node.operands[0]].op, Op::Shortfall(_)));
            }
            Some(first)
        }
        _ => None,
    });
    assert_eq!(tables.unique().count(), 2);
    assert_eq!(program.cuts.len(), circuit.program.cuts.len());
    for &cut in &program.cuts[1..] {
        let read = program.nodes[cut..].iter().flat_map(|node| &node.operands);
        let port = read.filter(|&&id| id < cut).unique().exactly_one().ok().unwrap();
        assert!(matches!(program.nodes[*port].op, Op::Primitive(Integer::Rescale(_))));
    }
}

#[test]
fn any_thread_count_gives_the_same_integers() {
    let circuit = random_model(LLAMA, |_, _| {});
    let results = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        contents(pool.install(|| circuit.quantise(None).unwrap()))
    });
    assert!(results[0] == results[1]);
}

#[test]
fn a_calibration_that_does_not_fit_is_refused() {
    let circuit = random_model(GPT, |_, _| {});
    let error = circuit.quantise(Some(&Calibration::Tokens(vec![vec![97]]))).err().unwrap();
    assert_eq!(error.message(), "the calibration has the id 97, and the last is 96");
}
