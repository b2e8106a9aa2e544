//! What a declaration may ask of the compiler.

pub mod preinitialize;

use std::collections::BTreeSet;

use crate::profile::Profile;

/// How an access outside a memory is caught.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Bounds {
    /// By inaccessible pages and a signal handler.
    #[default]
    Guard,
    /// By comparisons in the code, which then never raises a signal.
    Explicit,
}

/// How the lesser of two CPU variants is made.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Baseline {
    /// From the better variant's code where that is possible, and with the cheap passes elsewhere.
    #[default]
    Quick,
    /// On its own, with every pass.
    Full,
}

/// Everything besides the module and the target that decides the compiler's output.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct Options {
    /// Rely on no toolchain convention, and give relaxed SIMD its deterministic results.
    pub exact: bool,
    /// Names of passes to skip.
    pub disable: BTreeSet<String>,
    pub bounds: Bounds,
    #[serde(default)]
    pub baseline: Baseline,
    /// Poll for interruption in loops and calls.
    pub interruptible: bool,
    /// Let calls be suspended, also where they poll.
    #[serde(default)]
    pub is_async: bool,
    /// Count instructions against a budget.
    #[serde(default)]
    pub fuel: bool,
    /// Keep every access inside its memory or table, even under a mispredicted branch.
    pub mask_addresses: bool,
    /// Float sums may be regrouped, and fused with the products that they add.
    pub fast_math: bool,
    /// Let a call through the first table reach a closure of the host's.
    #[serde(default)]
    pub closures: bool,
    /// Describe the code to debuggers, and skip the passes that lose track of lines.
    #[serde(default)]
    pub debug: bool,
    /// The exports to keep, or all of them. Code that only the others reach is dropped.
    pub exports: Option<BTreeSet<String>>,
    /// What has run before the module is compiled: see `Module::preinitialized`.
    #[serde(default)]
    pub preinitialize: Option<preinitialize::Recipe>,
    /// Count branches and calls for a profile.
    pub instrument: bool,
    /// One that was made from this module's bytes.
    pub profile: Option<Profile>,
    /// Run Cranelift's verifier after every pass, and check the masks. Slow, and never changes the output.
    #[serde(skip)]
    pub verify: bool,
    /// Compile every function as if the verifier had refused it twice, so that tests reach that.
    #[serde(skip)]
    pub plainest: bool,
    /// Let `outline` work on functions and loops of any size, so that small tests reach it.
    #[serde(skip)]
    pub outline_eagerly: bool,
}
