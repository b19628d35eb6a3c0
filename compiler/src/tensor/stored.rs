//! Large weights, which stay in their file and in its number format until something reads them.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::{Axis, Walk};
use crate::rowwise::{BAND, RealMatrix, Store};

/// A tensor in a file.
pub trait Stored: Send + Sync {
    fn shape(&self) -> &[usize];

    /// These elements, counted in row-major order, exactly. They need not be finite.
    fn read(&self, elements: Range<usize>) -> RealMatrix;

    /// A hash of the values.
    fn fingerprint(&self) -> [u8; 32];

    /// A name that costs no reading, and that other values never have on this machine.
    fn stamp(&self) -> Option<[u8; 32]> {
        None
    }
}

/// Gives [`Stored::fingerprint`], which it may remember by the tensor's stamp.
pub type Fingerprinter<'a> = &'a (dyn Fn(&dyn Stored) -> [u8; 32] + Sync);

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
        self.gather(&self.walk)
    }

    fn is_contiguous(&self) -> bool {
        matches!(self.walk.axes(), [] | [Axis { step: 1, .. }])
    }

    fn gather(&self, walk: &Walk) -> RealMatrix {
        let span = self.stored.read(walk.offset..walk.last() + 1);
        let walk = Walk::new(0, walk.axes().iter().copied());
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

impl Store<RealMatrix> for Excerpt {
    fn size(&self) -> usize {
        self.walk.size()
    }

    /// Reads the indices of the walk's outer axis that hold these entries.
    fn open(self: Arc<Self>, entries: Range<usize>) -> RealMatrix {
        let Some((&outer, rest)) = self.walk.axes().split_first() else { return self.read() };
        let inner = self.walk.size() / outer.length;
        let (first, end) = (entries.start / inner, entries.end.div_ceil(inner));
        let axes = [Axis { length: end - first, ..outer }].into_iter().chain(rest.iter().copied());
        let read = self.gather(&Walk::new(self.walk.offset + first * outer.step, axes));
        Arc::new(read).open(entries.start - first * inner..entries.end - first * inner)
    }

    /// Each band of a transpose would read the whole tensor, so it is one band.
    fn band(&self) -> usize {
        if self.is_contiguous() { BAND } else { usize::MAX }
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
