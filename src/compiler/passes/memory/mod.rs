//! Passes on loads, stores, their addresses and their checks.

pub mod access_merge;
pub mod frame_slots;
pub mod merge_checks;
pub mod place_loads;
pub mod promote_globals;
pub mod scaled_index;
