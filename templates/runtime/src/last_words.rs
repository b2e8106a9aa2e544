//! The message of a guest's failed assertion or panic, for the trap that follows it.

use crate::instance::InstanceData;
use crate::store::StoreData;

/// Of a longer message only so much is kept.
const MOST_BYTES: usize = 2048;

pub(crate) type Take = fn(&StoreData) -> Option<String>;

/// Takes what a guest has left in its memory, or else has written to a standard error that nobody
/// may be reading.
pub(crate) fn take(store: &StoreData) -> Option<String> {
    let overheard = store.overheard.take();
    let left = store.instances.borrow().iter().find_map(|it| left_by(it));
    let bytes = left.unwrap_or(overheard);
    let chunks = bytes.trim_ascii().utf8_chunks();
    // A module must not reach the terminal with control characters.
    let is_shown = |c: &char| !c.is_control() || matches!(c, '\n' | '\t');
    let shown = String::from_iter(chunks.flat_map(|it| it.valid().chars()).filter(is_shown));
    (!shown.is_empty()).then_some(shown)
}

fn left_by(instance: &InstanceData) -> Option<Vec<u8>> {
    let place = instance.module.info.last_words.as_ref()?;
    let memory = &instance.memories[place.memory as usize];
    let mut record = [0; 8];
    // SAFETY: the store's outermost call is ending, so the host holds no slice of the memory.
    unsafe {
        memory.read(place.address, &mut record).ok()?;
        memory.write(place.address, &[0; 8]).ok()?;
    }
    let record = u64::from_le_bytes(record);
    let mut bytes = vec![0; ((record >> 32) as usize).min(MOST_BYTES)];
    // SAFETY: as above.
    unsafe { memory.read(record & 0xffff_ffff, &mut bytes) }.ok()?;
    (!bytes.is_empty()).then_some(bytes)
}

/// Keeps the end of what a guest writes to its standard error, until the host's call is over.
pub(crate) fn overhear(store: &StoreData, bytes: &[u8]) {
    store.take_last_words.set(Some(take));
    let mut heard = store.overheard.borrow_mut();
    heard.extend(&bytes[bytes.len().saturating_sub(MOST_BYTES)..]);
    let excess = heard.len().saturating_sub(MOST_BYTES);
    heard.drain(..excess);
    // The next call then takes the slow way in, which forgets them.
    store.last_entry.forget();
}
