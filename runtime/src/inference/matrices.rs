//! The quantiser's results in the cache, one entry each, and mantissas read from those entries.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use vhec_compiler::quantise::{Archive, Maker, Step};
use vhec_compiler::rowwise::{BAND, Shared, Store, Words};

use crate::cache::{Entry, Shelf};
use crate::{Cache, Digest, Error, Result};

/// An entry's name, and the digest of its contents.
pub(super) type Place = [Digest; 2];

/// A shorter entry is copied, since a process can have only so many maps.
const LEAST_MAPPED: usize = 1 << 12;

pub(super) struct Mantissas {
    entry: Entry,
    is_resident: AtomicBool,
}

impl Mantissas {
    /// The words, and what holds them if they stay in their file.
    pub fn new(entry: Entry) -> (Words, Option<Arc<Self>>) {
        if entry.len() < LEAST_MAPPED {
            return (Arc::new(bytemuck::pod_collect_to_vec::<u8, i16>(&entry)), None);
        }
        let mapped = Arc::new(Self { entry, is_resident: AtomicBool::new(false) });
        (mapped.clone(), Some(mapped))
    }

    pub fn set_resident(&self, is_resident: bool) {
        if self.is_resident.swap(is_resident, Ordering::Relaxed) && !is_resident {
            self.entry.contents.release();
        }
    }

    fn is_resident(&self) -> bool {
        self.is_resident.load(Ordering::Relaxed)
    }
}

impl Store<Shared<i16>> for Mantissas {
    fn size(&self) -> usize {
        self.entry.len() / size_of::<i16>()
    }

    fn open(self: Arc<Self>, entries: Range<usize>) -> Shared<i16> {
        let [start, end] = [entries.start, entries.end].map(|at| at * size_of::<i16>());
        Arc::new(self.entry.contents.part(start..end).staying(self.is_resident()))
    }

    fn band(&self) -> usize {
        if self.is_resident() { usize::MAX } else { BAND }
    }
}

/// The steps towards one model.
pub(super) struct Steps<'a> {
    cache: &'a Cache,
    model: Digest,
    /// By matrix. A later precision replaces an earlier one.
    places: Mutex<BTreeMap<usize, Place>>,
    failure: OnceLock<Error>,
}

impl<'a> Steps<'a> {
    pub fn new(cache: &'a Cache, model: Digest) -> Self {
        Self { cache, model, places: Mutex::default(), failure: OnceLock::new() }
    }

    /// Each matrix's place, unless a step could not be written.
    pub fn finish(self) -> Result<Vec<Place>> {
        let places = self.places.into_inner().expect("its holders do not panic");
        self.failure.into_inner().map_or(Ok(places.into_values().collect()), Err)
    }

    fn name(&self, step: Step) -> Digest {
        Cache::name(&(self.model, step))
    }

    fn taken(&self, step: Step, entry: Entry) -> Words {
        if let Step::Matrix { index, .. } = step {
            let mut places = self.places.lock().expect("its holders do not panic");
            places.insert(index, [self.name(step), entry.digest]);
        }
        Mantissas::new(entry).0
    }
}

fn shelf(step: Step) -> Shelf {
    if step == Step::Calibration { Shelf::Steps } else { Shelf::Matrices }
}

impl Archive for Steps<'_> {
    fn get(&self, step: Step) -> Option<Words> {
        Some(self.taken(step, self.cache.get(shelf(step), &self.name(step))?))
    }

    fn put(&self, step: Step, make: Maker<'_>) -> std::result::Result<Words, String> {
        let entry = self.cache.get_or_make(shelf(step), &self.name(step), |write| {
            let mut outcome = Ok(());
            make(&mut |words| {
                if outcome.is_ok() {
                    outcome = write(bytemuck::cast_slice(words));
                }
            });
            outcome
        });
        let failed = |error| self.failure.get_or_init(|| error).to_string();
        entry.map(|entry| self.taken(step, entry)).map_err(failed)
    }
}
