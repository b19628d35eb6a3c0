use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use vhec_compiler::ckks::{self, Planned, Schedule};
use vhec_compiler::ir::{Interpreter, Program};
use vhec_compiler::loader::MemoryLoader;
use vhec_compiler::{Source, compile};

pub const SCHEDULES: [Schedule; 2] = [Schedule::Default, Schedule::Eager];

pub fn seeded(seed: u64) -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(seed)
}

pub fn program(text: &str) -> Program {
    let loader = MemoryLoader::new(vhec_stdlib::MODULES);
    compile(&Source::new("test.vhe", text), &loader)
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
}

pub fn planned(text: &str, schedule: Schedule) -> Planned {
    ckks::plan(&program(text), schedule).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// A matrix literal whose entries are multiples of `unit`, at most `most` of them.
pub fn matrix(rows: usize, columns: usize, most: i32, unit: f64, seed: u64) -> String {
    let mut random = seeded(seed);
    let mut entry = |_| f64::from(random.random_range(-most..=most)) * unit;
    let rows: Vec<Vec<f64>> = (0..rows).map(|_| (0..columns).map(&mut entry).collect()).collect();
    format!("{rows:?}")
}

/// Compares the fixed-point program and the encrypted circuit with the exact meaning, on the
/// filler, on corners of the input range and on rows inside it.
pub fn assert_accurate(program: &Program, planned: &Planned) {
    let (signature, mut random) = (&program.signature, seeded(1));
    let mut bounds = Vec::new();
    for (index, output) in planned.plan.outputs.iter().enumerate() {
        let bound = planned.summary.error_bounds[index];
        assert!(bound <= output.within);
        let unrounded = bound - 0.5 * 10f64.powi(-output.decimals) + 1e-12 * output.within;
        bounds.extend(vec![unrounded; signature.outputs[index].size()]);
    }
    let ranges =
        signature.inputs.iter().flat_map(|input| (0..input.size()).map(|at| input.bounds.at(at)));
    for kind in 0..5 {
        let row = ranges.clone().zip(&planned.plan.filler).map(|(range, &filler)| match kind {
            0 => filler,
            1 => range.low,
            2 => range.high,
            3 => [range.low, range.high][random.random_range(0..2)],
            _ => random.random_range(range.low..=range.high),
        });
        let row: Vec<f64> = row.collect();
        let exact = match Interpreter::new(program).run(&row) {
            Err(_) if kind > 0 && planned.plan.canary.is_some() => continue,
            exact => exact.unwrap(),
        };
        let mut rest = &row[..];
        let inputs: Vec<&[f64]> =
            signature.inputs.iter().map(|input| rest.split_off(..input.size()).unwrap()).collect();
        let encrypted = crate::toy::evaluate(&planned.plan, &inputs, &mut random);
        for found in [planned.program.interpret(&inputs), encrypted] {
            assert_eq!(found.len(), exact.len());
            for ((found, exact), bound) in found.iter().zip(&exact).zip(&bounds) {
                let source = program.span.source.text();
                assert!(
                    (found - exact).abs() <= *bound,
                    "{found} is not {exact} ± {bound} at {row:?}\n{source}"
                );
            }
        }
    }
}

/// Plans on both schedules, and checks the results.
pub fn accurate(text: &str) -> [Planned; 2] {
    let program = program(text);
    SCHEDULES.map(|schedule| {
        let planned =
            ckks::plan(&program, schedule).unwrap_or_else(|error| panic!("{error}\n{text}"));
        assert_accurate(&program, &planned);
        planned
    })
}
