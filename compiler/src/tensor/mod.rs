//! Real tensors, and how numbers and shapes are written for users.

mod stored;
mod walk;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use stored::Excerpt;
pub(crate) use stored::first_not_finite;
pub use stored::{Fingerprinter, Stored};
pub(crate) use walk::{Axis, Walk};

use crate::rowwise::{RealMatrix, Reals};

/// A stored tensor, or a view of one, is read at once if it has no more elements than this.
const SMALL: usize = 1 << 14;

/// Values in row-major order. A clone shares them. A scalar has the shape `[]`.
#[derive(Clone, Debug)]
pub struct Tensor {
    shape: Vec<usize>,
    data: Data,
}

#[derive(Clone, Debug)]
enum Data {
    Dense(Arc<Vec<f64>>),
    Stored(Arc<Excerpt>),
}

impl Tensor {
    /// # Panics
    /// If `values` does not fill `shape`.
    pub fn new(shape: Vec<usize>, values: Vec<f64>) -> Self {
        Self::vector(values).reshaped(shape)
    }

    pub fn scalar(value: f64) -> Self {
        Self::new(Vec::new(), vec![value])
    }

    pub fn vector(values: Vec<f64>) -> Self {
        Self { shape: vec![values.len()], data: Data::Dense(Arc::new(values)) }
    }

    /// A large tensor stays where it is stored, and so do large views of it.
    pub fn stored(stored: Arc<dyn Stored>) -> Self {
        let shape = stored.shape().to_vec();
        match size(&shape) {
            0 => Self::new(shape, Vec::new()),
            size => Self::excerpt(shape, Excerpt::new(stored, Walk::plain(size))),
        }
    }

    fn excerpt(shape: Vec<usize>, excerpt: Excerpt) -> Self {
        if size(&shape) <= SMALL {
            Self::new(shape, excerpt.widen())
        } else {
            Self { shape, data: Data::Stored(Arc::new(excerpt)) }
        }
    }

    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    pub fn size(&self) -> usize {
        size(&self.shape)
    }

    /// Makes and keeps a copy in f64 of a stored tensor.
    pub fn values(&self) -> &[f64] {
        match &self.data {
            Data::Dense(values) => values,
            Data::Stored(excerpt) => excerpt.values(),
        }
    }

    /// The values, unless they would have to be read first.
    pub(crate) fn in_memory(&self) -> Option<&[f64]> {
        matches!(self.data, Data::Dense(_)).then(|| self.values())
    }

    /// The values, in the precision that they are stored in.
    pub(crate) fn read(&self) -> RealMatrix {
        match &self.data {
            Data::Dense(values) => RealMatrix::Double(values.clone()),
            Data::Stored(excerpt) => excerpt.read(),
        }
    }

    /// The same values, for reading band by band.
    pub(crate) fn store(&self) -> Reals {
        match &self.data {
            Data::Dense(_) => Arc::new(self.read()),
            Data::Stored(excerpt) => excerpt.clone(),
        }
    }

    /// The same for clones and reshapes, while one of them lives.
    pub(crate) fn address(&self) -> *const () {
        match &self.data {
            Data::Dense(values) => Arc::as_ptr(values).cast(),
            Data::Stored(excerpt) => Arc::as_ptr(excerpt).cast(),
        }
    }

    /// Whether a change to the values would copy them first.
    pub(crate) fn is_shared(&self) -> bool {
        !matches!(&self.data, Data::Dense(values) if Arc::strong_count(values) == 1)
    }

    pub(crate) fn values_mut(&mut self) -> &mut [f64] {
        if let Data::Stored(excerpt) = &self.data {
            self.data = Data::Dense(Arc::new(excerpt.widen()));
        }
        let Data::Dense(values) = &mut self.data else { unreachable!("it was read above") };
        Arc::make_mut(values).as_mut_slice()
    }

    /// # Panics
    /// If `shape` has another number of elements.
    pub fn reshaped(self, shape: Vec<usize>) -> Self {
        assert_eq!(size(&shape), self.size(), "the values must fill the shape");
        Self { shape, data: self.data }
    }

    /// The elements along a walk, of which there is at least one.
    pub(crate) fn view(&self, walk: &Walk, shape: Vec<usize>) -> Self {
        if *walk == Walk::plain(self.size()) {
            return self.clone().reshaped(shape);
        }
        match self.stored_view(walk) {
            Some(excerpt) => Self::excerpt(shape, excerpt),
            None => Self::new(shape, walk.gather(self.values())),
        }
    }

    fn stored_view(&self, walk: &Walk) -> Option<Excerpt> {
        let Data::Stored(excerpt) = &self.data else { return None };
        Some(Excerpt::new(excerpt.stored.clone(), excerpt.walk.then(walk.offset, walk.axes())?))
    }

    /// Whether [`Self::view`] needs no copy of this tensor's values.
    pub(crate) fn stays_stored(&self, walk: &Walk) -> bool {
        self.stored_view(walk).is_some()
    }

    /// A hash of the values, which is the same on every machine.
    pub(crate) fn fingerprint(&self, of_stored: Fingerprinter<'_>) -> [u8; 32] {
        let Data::Stored(excerpt) = &self.data else {
            let bytes: Vec<_> = self.values().iter().flat_map(|x| x.to_le_bytes()).collect();
            return blake3::derive_key("vhec dense tensor", &bytes);
        };
        let axes = excerpt.walk.axes().iter().flat_map(|axis| [axis.length, axis.step]);
        let walk = axes.chain([excerpt.walk.offset]).flat_map(|n| (n as u64).to_le_bytes());
        let bytes: Vec<_> = of_stored(&*excerpt.stored).into_iter().chain(walk).collect();
        blake3::derive_key("vhec stored tensor", &bytes)
    }
}

/// Reads nothing: a stored tensor equals only the same view of the same weight.
impl PartialEq for Tensor {
    fn eq(&self, other: &Self) -> bool {
        self.shape == other.shape
            && match (&self.data, &other.data) {
                (Data::Dense(a), Data::Dense(b)) => a == b,
                (Data::Stored(a), Data::Stored(b)) => a.identity() == b.identity(),
                _ => false,
            }
    }
}

impl Hash for Tensor {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.data {
            // Adding zero turns -0 into the 0 that it equals.
            Data::Dense(values) => values.iter().for_each(|x| (x + 0.0).to_bits().hash(state)),
            Data::Stored(excerpt) => excerpt.identity().hash(state),
        }
    }
}

/// The number of elements in a shape, or `usize::MAX` if that overflows.
pub fn size(shape: &[usize]) -> usize {
    shape.iter().fold(1, |size, &length| size.saturating_mul(length))
}

/// The distance in row-major order between neighbours along each axis.
pub fn row_major_steps(shape: &[usize]) -> Vec<usize> {
    (1..=shape.len()).map(|axis| size(&shape[axis..])).collect()
}

/// An element's index as users write it: `[1, 2]`, or nothing for a scalar.
pub fn subscript(shape: &[usize], element: usize) -> String {
    let steps = row_major_steps(shape);
    let index: Vec<_> = steps.iter().zip(shape).map(|(step, n)| element / step % n).collect();
    if index.is_empty() { String::new() } else { format!("{index:?}") }
}

/// Displays a shape as its type: `real`, `[3]`, `[2, 3]`.
pub struct Shape<'a>(pub &'a [usize]);

impl fmt::Display for Shape<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() { f.write_str("real") } else { write!(f, "{:?}", self.0) }
    }
}

/// Displays a number exactly, with an exponent if it is very large or small.
pub struct Number(pub f64);

impl Number {
    /// Rounded to six significant digits.
    pub fn brief(value: f64) -> Self {
        Self(format!("{value:.5e}").parse().unwrap_or(value))
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Adding zero drops the sign of -0.
        let text = format!("{:?}", self.0 + 0.0);
        f.pad(text.strip_suffix(".0").unwrap_or(&text))
    }
}

/// The leading values, flattened.
impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 8;
        let shown: Vec<_> =
            self.values().iter().take(SHOWN).map(|&x| Number(x).to_string()).collect();
        let more = if self.size() > SHOWN { ", …" } else { "" };
        match self.shape[..] {
            [] => f.write_str(&shown[0]),
            _ => write!(f, "[{}{more}]", shown.join(", ")),
        }
    }
}
