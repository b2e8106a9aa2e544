//! Does with one access, or with none, what the module does with several.
//!
//! - A load of bytes that earlier stores wrote takes them from the stored values.
//! - Narrow loads that are put together as one number, in either byte order, or as the lanes of
//!   one vector, become one load. A vector load of which one lane is used becomes a scalar load.
//! - Neighbouring stores of constants, or of the parts of one value, become one store.
//!
//! before: `load8_u p | load8_u offset=1 p << 8`    after: `load16_u p`
//!
//! Accesses are compared within one block, and only where they are a known distance apart: at
//! constant addresses, or at one index, to which a constant may be added if that cannot wrap.
//!
//! Sound because a memory has no holes: once a byte is accessible, so is every byte below it, for
//! good. A forwarded load reads bytes that were written, so it could not trap. A merged load traps
//! if any part would, and stands where the last part stood, with nothing but reads since the first.
//! A merged store must not trap where some of its parts would have been written. A narrowed load
//! must not succeed where the whole would have trapped. Every explicit check stays.
//!
//! Declines at a call or an atomic access, at a store that may alias, for loads that anything else
//! uses, and for stores and lanes whose last byte is not known to be accessible. In a shared memory
//! it merges only single bytes, since a wider access could tear where its aligned parts could not.

mod loads;
mod scan;
mod stores;

use crate::compiler::ir::build::replace_load;
use crate::compiler::passes::Unit;

pub fn run(unit: &mut Unit<'_>) -> u64 {
    let found = scan::scan(unit.env, unit.func);
    // First, since it relies on how often values are used, which the others change.
    let mut count = loads::merge(unit.func, &found.loads);
    count += stores::merge(unit.func, unit.cpu.arch(), &found.stores);
    for (load, bytes) in &found.forwarded {
        replace_load(unit.func, load, bytes);
    }
    count + found.forwarded.len() as u64
}
