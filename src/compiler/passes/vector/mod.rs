//! Passes on vector code.

pub mod half_gather;
pub mod pack_lanes;
pub mod scalar_chain;
pub mod simd_fuse;
pub mod widen;
