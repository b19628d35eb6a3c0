//! The arithmetic of a round, on one tile of rows. A row is `[left_0, right_0, left_1, …]`.

use bytemuck::Zeroable;

use crate::field::PackedField;
use crate::vectorized;

/// Binds the variable that tells `lows` from `highs`, leaving the result in `lows`.
pub fn fold<F: PackedField>(field: &F, lows: &mut [F::Block], highs: &[F::Block], at: &F::Factor) {
    let (field, at) = (*field, *at);
    vectorized!(|simd| for (low, high) in lows.iter_mut().zip(highs) {
        *low = field.interpolate_blocks(simd, low, high, &at);
    });
}

/// The constant and quadratic coefficients of the round polynomial, summed over the rows, each
/// times its entry of `weights` if there are any.
pub fn coefficients<F: PackedField>(
    field: &F,
    width: usize,
    lows: &[F::Block],
    highs: &[F::Block],
    weights: Option<&[F::Block]>,
) -> [F::Block; 2] {
    let field = *field;
    vectorized!(|simd| {
        let mut total = [F::Block::zeroed(); 2];
        for (row, (low, high)) in lows.chunks(width).zip(highs.chunks(width)).enumerate() {
            let [mut constant, mut quadratic] = [F::Block::zeroed(); 2];
            for (low, high) in low.as_chunks::<2>().0.iter().zip(high.as_chunks::<2>().0) {
                let left_slope = field.sub_blocks(simd, &high[0], &low[0]);
                let right_slope = field.sub_blocks(simd, &high[1], &low[1]);
                constant = field.mul_add(simd, &low[0], &low[1], &constant);
                quadratic = field.mul_add(simd, &left_slope, &right_slope, &quadratic);
            }
            for (total, sum) in total.iter_mut().zip([constant, quadratic]) {
                *total = match weights {
                    Some(weights) => field.mul_add(simd, &sum, &weights[row], total),
                    None => field.add_blocks(simd, &sum, total),
                };
            }
        }
        total
    })
}
