//! Stores with tiny bands, so that small matrices are streamed as large ones are.

use std::ops::Range;
use std::sync::Arc;

use crate::rowwise::Store;

struct Thin<B>(Arc<dyn Store<B>>, usize);

/// The same entries, in bands of `band`.
pub fn thin<B: 'static>(store: &Arc<dyn Store<B>>, band: usize) -> Arc<dyn Store<B>> {
    Arc::new(Thin(store.clone(), band))
}

impl<B> Store<B> for Thin<B> {
    fn size(&self) -> usize {
        self.0.size()
    }

    fn open(self: Arc<Self>, entries: Range<usize>) -> B {
        self.0.clone().open(entries)
    }

    fn band(&self) -> usize {
        self.1
    }
}
