//! Where a matrix's entries are kept. Work opens a band of rows, uses it and drops it, so a model
//! need not fit in memory. No result depends on where the bands are cut.

use std::ops::Range;
use std::sync::Arc;

use super::{RealMatrix, Shared};

/// The entries that are open at a time, of a matrix that is not held in memory.
pub const BAND: usize = 1 << 23;

/// Entries in row-major order. A band `B` of them takes memory until it is dropped.
pub trait Store<B>: Send + Sync {
    fn size(&self) -> usize;
    fn open(self: Arc<Self>, entries: Range<usize>) -> B;

    /// The most entries that a pass should open at a time.
    fn band(&self) -> usize {
        usize::MAX
    }
}

pub type Reals = Arc<dyn Store<RealMatrix>>;
pub type Words = Arc<dyn Store<Shared<i16>>>;

impl<B: 'static> dyn Store<B> {
    pub fn rows(self: &Arc<Self>, rows: Range<usize>, columns: usize) -> B {
        self.clone().open(rows.start * columns..rows.end * columns)
    }

    pub fn band_rows(&self, columns: usize) -> usize {
        (self.band() / columns).max(1)
    }

    /// Opens the bands in turn, each with its rows.
    pub fn bands(self: &Arc<Self>, columns: usize) -> impl Iterator<Item = (Range<usize>, B)> {
        self.bands_among(0..usize::MAX, columns)
    }

    /// The same for those of `rows` that exist.
    pub fn bands_among(
        self: &Arc<Self>,
        rows: Range<usize>,
        columns: usize,
    ) -> impl Iterator<Item = (Range<usize>, B)> {
        let (end, height) = (rows.end.min(self.size() / columns), self.band_rows(columns));
        (rows.start..end).step_by(height).map(move |first| {
            let rows = first..end.min(first.saturating_add(height));
            (rows.clone(), self.rows(rows, columns))
        })
    }

    /// The first so many entries.
    pub fn first(self: Arc<Self>, size: usize) -> Arc<Self> {
        Arc::new(First { size: size.min(self.size()), whole: self })
    }
}

struct First<B> {
    whole: Arc<dyn Store<B>>,
    size: usize,
}

impl<B> Store<B> for First<B> {
    fn size(&self) -> usize {
        self.size
    }

    fn open(self: Arc<Self>, entries: Range<usize>) -> B {
        self.whole.clone().open(entries)
    }

    fn band(&self) -> usize {
        self.whole.band()
    }
}

struct Part<T>(Shared<T>, Range<usize>);

impl<T> AsRef<[T]> for Part<T> {
    fn as_ref(&self) -> &[T] {
        &(*self.0).as_ref()[self.1.clone()]
    }
}

impl Store<Shared<i16>> for Vec<i16> {
    fn size(&self) -> usize {
        self.len()
    }

    fn open(self: Arc<Self>, entries: Range<usize>) -> Shared<i16> {
        Arc::new(Part::<i16>(self, entries))
    }
}

impl Store<RealMatrix> for RealMatrix {
    fn size(&self) -> usize {
        match self {
            Self::Single(all) => (**all).as_ref().len(),
            Self::Double(all) => (**all).as_ref().len(),
        }
    }

    fn open(self: Arc<Self>, entries: Range<usize>) -> Self {
        match &*self {
            Self::Single(all) => Self::Single(Arc::new(Part(all.clone(), entries))),
            Self::Double(all) => Self::Double(Arc::new(Part(all.clone(), entries))),
        }
    }
}
