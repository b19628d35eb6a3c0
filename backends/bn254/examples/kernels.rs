//! Times the field and curve kernels: `cargo run --release -p vhec-bn254 --example kernels`.

use std::hint::black_box;
use std::time::Instant;

use ark_bn254::{Fr, G1Projective};
use ark_ec::{PrimeGroup, ScalarMul, VariableBaseMSM};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use vhec_bn254::field::powers;
use vhec_bn254::msm::{Scratch, msm};
use vhec_bn254::points::{decode_points, encode_points};
use vhec_bn254::{Reference, ReferenceError, Scalars};
use vhec_core::field::{LANES, PackedField};
use vhec_core::{simd, vectorized};

const VARIABLES: usize = 15;
const CELLS: usize = 1 << VARIABLES;

/// About as many points as the key of GPT-2 has.
const KEY_POINTS: usize = 5500;

/// Prints the best of several runs, for each of `count` items.
fn time<R>(name: &str, count: usize, mut run: impl FnMut() -> R) {
    let once = |_| {
        let start = Instant::now();
        black_box(run());
        start.elapsed().as_secs_f64()
    };
    let seconds = (0..12).map(once).fold(f64::INFINITY, f64::min);
    println!("{name:<44}{:>10.1} ns", seconds * 1e9 / count as f64);
}

fn main() -> Result<(), ReferenceError> {
    let rng = &mut StdRng::seed_from_u64(0);
    let scalars: Vec<Fr> = powers(Fr::from(rng.random::<u128>())).take(CELLS).collect();
    println!("{}, one thread:", simd::name());
    products(&scalars[..1 << 13]);

    let (reference, scratch) = (Reference::local(VARIABLES)?, &mut Scratch::default());
    for (name, count, range) in [
        ("cell, 8 bits", CELLS, 0..1 << 8),
        ("cell, 16 bits", CELLS, 0..1 << 16),
        ("cell, 16 bits, 2,000 values", CELLS, 32_000..34_000),
        ("cell, 16 bits, of 512", 512, 0..1 << 16),
        ("cell, 22 bits, signed", CELLS, -1 << 21..1 << 21),
        ("cell, 32 bits, signed", CELLS, -1 << 31..1 << 31),
    ] {
        let cells: Vec<i64> = (0..count).map(|_| rng.random_range(range.clone())).collect();
        time(name, count, || reference.commit(&cells, scratch));
    }

    println!("{} threads:", rayon::current_num_threads());
    let points = G1Projective::generator().batch_mul(&scalars[..KEY_POINTS]);
    let bytes = encode_points(&points);
    time("scalar, of a block", CELLS, || reference.commit_scalars(&scalars));
    time("scalar, of a key", KEY_POINTS, || msm(&points, &scalars));
    time("decoded point", KEY_POINTS, || decode_points(&bytes));
    let stored = reference.to_bytes();
    time("point of a stored reference string", CELLS, || Reference::from_bytes(&stored));
    println!("arkworks, one thread:");
    let mut products = scalars.clone();
    time("product", CELLS, || products.iter_mut().zip(&scalars).for_each(|(a, b)| *a *= b));
    time("scalar, of a key", KEY_POINTS, || G1Projective::msm_unchecked(&points, &scalars));
    Ok(())
}

fn products(scalars: &[Fr]) {
    let (blocks, count) = (Scalars.pack_all(scalars), scalars.len());
    let (mut sums, factor) = (blocks.clone(), Scalars::small_factor(scalars[3]));
    let smalls: Vec<_> = (0..blocks.len() as i32).map(|small| [small; LANES]).collect();
    time("packed product and sum", count, || {
        vectorized!(|simd| for (sum, block) in sums.iter_mut().zip(&blocks) {
            *sum = Scalars.mul_add(simd, sum, block, block);
        })
    });
    time("packed product with 32 bits, and sum", count, || {
        vectorized!(|simd| for (sum, small) in sums.iter_mut().zip(&smalls) {
            *sum = Scalars::scale_small(simd, &factor, small, sum);
        })
    });
    time("packing and unpacking", count, || Scalars.unpack_all(&Scalars.pack_all(scalars)));
    black_box(sums);
}
