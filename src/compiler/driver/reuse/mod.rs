//! Takes finished functions from one compilation to the next, so that a module which has changed a
//! little is compiled a little.
//!
//! A function is reused if its [`key`] is the same, which covers all that its code and its proof
//! rest on. So the library is the one that compiling everything would give, and nothing is proved
//! again. Whoever keeps the records must see to it that they are whole, and from this very compiler.

mod key;
mod record;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use self::key::{Key, Keys};
use super::timings::{Lap, Stopwatch};
use super::variants::Finished;
use super::{Error, Request};
use crate::abi::wire::Wire;
use crate::compiler::ir::Env;
use crate::options::Options;

const STEP: &str = "reuse";

/// A compilation's functions, for the next one.
pub struct Records {
    pub bytes: Vec<u8>,
    /// How many of them it has itself taken from the one before.
    pub reused: usize,
}

/// A profile and its counters go by offsets in the module, so after an edit nothing would fit.
/// Records do not hold what a debugger needs.
pub fn can_reuse(options: &Options) -> bool {
    options.profile.is_none() && !options.instrument && !options.debug
}

pub struct Shelf<'a> {
    keys: Keys<'a>,
    earlier: BTreeMap<Key, &'a [u8]>,
    kept: Mutex<BTreeMap<Key, Cow<'a, [u8]>>>,
    reused: AtomicUsize,
}

impl<'a> Shelf<'a> {
    /// `earlier` is empty, or the bytes of some [`Records`].
    pub fn new(request: &Request<'_>, env: Env<'a>, mut earlier: &'a [u8]) -> Self {
        let mut records = BTreeMap::new();
        while let Some(key) = earlier.split_off(..size_of::<Key>()) {
            let key = key.try_into().expect("it has that length");
            records.insert(key, Wire::take(&mut earlier));
        }
        Self {
            keys: Keys::new(request, env),
            earlier: records,
            kept: Mutex::default(),
            reused: AtomicUsize::new(0),
        }
    }

    /// The defined function `index` as it was recorded, or else as `compile` makes it.
    pub fn function(
        &self,
        index: u32,
        laps: &mut Vec<Lap>,
        compile: impl FnOnce(&mut Vec<Lap>) -> Result<Finished, Error>,
    ) -> Result<Finished, Error> {
        let mut watch = Stopwatch::start(STEP);
        let (key, scope) = self.keys.of(index);
        let (finished, record) = match self.earlier.get(&key) {
            Some(record) => {
                self.reused.fetch_add(1, Ordering::Relaxed);
                (record::read(record, &scope), Some(Cow::Borrowed(*record)))
            }
            None => {
                laps.extend(watch.stop());
                let finished = compile(laps)?;
                watch = Stopwatch::start(STEP);
                let record = record::write(&finished, &scope);
                (finished, record.map(Cow::Owned))
            }
        };
        let mut kept = self.kept.lock().expect("no thread panics with the lock");
        kept.extend(record.map(|record| (key, record)));
        laps.extend(watch.stop());
        Ok(finished)
    }

    pub fn into_records(self) -> Records {
        let kept = (self.kept.into_inner()).expect("no thread panics with the lock");
        let lengths = kept.values().map(|it| size_of::<(Key, u64)>() + it.len());
        let mut bytes = Vec::with_capacity(lengths.sum());
        for (key, record) in kept {
            bytes.extend(key);
            (&*record).put(&mut bytes);
        }
        Records {
            bytes,
            reused: self.reused.into_inner(),
        }
    }
}
