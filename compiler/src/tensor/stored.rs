//! Large weights, which stay in their file and in its number format until something reads them.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::Walk;
use crate::rowwise::RealMatrix;

/// A tensor in a file.
pub trait Stored: Send + Sync {
    fn shape(&self) -> &[usize];

    /// These elements, counted in row-major order, exactly. They need not be finite.
    fn read(&self, elements: Range<usize>) -> RealMatrix;

    /// A hash of the values.
    fn fingerprint(&self) -> [u8; 32];
}

/// Some of a stored tensor's elements.
pub struct Excerpt {
    pub stored: Arc<dyn Stored>,
    pub walk: Walk,
    /// Filled only if something computes with the values at compile time or in f64.
    widened: OnceLock<Vec<f64>>,
}

impl Excerpt {
    pub fn new(stored: Arc<dyn Stored>, walk: Walk) -> Self {
        Self { stored, walk, widened: OnceLock::new() }
    }

    /// Equal for excerpts that have the same elements of the same tensor.
    pub fn identity(&self) -> (*const (), &Walk) {
        (Arc::as_ptr(&self.stored).cast(), &self.walk)
    }

    pub fn read(&self) -> RealMatrix {
        let span = self.stored.read(self.walk.offset..self.walk.last() + 1);
        let walk = Walk::new(0, self.walk.axes().iter().copied());
        match span {
            _ if walk == Walk::plain(walk.size()) => span,
            RealMatrix::Single(x) => RealMatrix::Single(Arc::new(walk.gather((*x).as_ref()))),
            RealMatrix::Double(x) => RealMatrix::Double(Arc::new(walk.gather((*x).as_ref()))),
        }
    }

    pub fn widen(&self) -> Vec<f64> {
        match self.read() {
            RealMatrix::Single(values) => (*values).as_ref().iter().map(|&x| x.into()).collect(),
            RealMatrix::Double(values) => (*values).as_ref().to_vec(),
        }
    }

    pub fn values(&self) -> &[f64] {
        self.widened.get_or_init(|| self.widen())
    }
}

impl fmt::Debug for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} of a stored {:?}", self.walk, self.stored.shape())
    }
}

/// The position and value of the first entry that is infinite or NaN.
pub fn first_not_finite(matrix: &RealMatrix) -> Option<(usize, f64)> {
    fn find<T: Copy + Into<f64>>(
        values: &[T],
        is_finite: impl Fn(T) -> bool,
    ) -> Option<(usize, f64)> {
        // A pass with no early exit becomes vector code.
        if values.iter().fold(true, |all, &x| all & is_finite(x)) {
            return None;
        }
        values.iter().position(|&x| !is_finite(x)).map(|at| (at, values[at].into()))
    }
    match matrix {
        RealMatrix::Single(values) => find((**values).as_ref(), f32::is_finite),
        RealMatrix::Double(values) => find((**values).as_ref(), f64::is_finite),
    }
}
