//! Compiles one function for each of a library's CPU variants.
//!
//! Only the best variant is sure to be compiled from the start. The pipeline makes the baseline's
//! code of it on the way wherever it can, and that code is proved like any other.

use super::table::VERIFY;
use super::timings::{Lap, Stopwatch};
use super::{Error, Prepared, Request, proof};
use crate::compiler::ir::{Env, Symbol};
use crate::compiler::lower::{Backend, Code, Fallback, stack::Unchecked};
use crate::compiler::verify::{Sandbox, Scope};
use crate::options::Baseline;
use crate::target::Arch;

/// How a function's code for the baseline variant came about, the cheapest first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// It is the better variant's, which needs nothing more of the CPU.
    Shared,
    /// It is that code with older instructions in place of the newer ones.
    Rewritten,
    /// It is lowered from the better variant's optimised IR.
    Lowered,
    Compiled,
}

impl Origin {
    pub const ALL: [Self; 4] = [Self::Shared, Self::Rewritten, Self::Lowered, Self::Compiled];

    pub fn name(self) -> &'static str {
        ["shared", "rewritten", "lowered", "compiled"][self as usize]
    }
}

/// A function and its parts, proved, for every variant.
pub struct Finished {
    /// By variant.
    pub code: Vec<Vec<(Code, Unchecked)>>,
    /// In how many variants its first attempt could not be proved.
    pub recompiled: usize,
    /// Of the best variant, as are `fallbacks`.
    pub rewrites: Vec<(&'static str, u64)>,
    pub fallbacks: Vec<Fallback>,
    /// Of the last variant.
    pub origin: Origin,
    /// Whether it calls some function directly because a table holds that at a constant index.
    pub knows_table_entry: bool,
}

/// One for each of the request's CPUs.
pub fn backends(request: &Request<'_>) -> Vec<Backend> {
    let new = |cpu| Backend::new(request.target, cpu, request.options.verify);
    let mut backends = Vec::from_iter(request.cpus.iter().copied().map(new));
    if let ([best, baseline], Baseline::Quick) = (&mut backends[..], request.options.baseline) {
        // CPUs without aarch64's newer instructions are still sold.
        baseline.is_hurried = baseline.cpu.arch() == Arch::X86_64;
        best.baseline = Some(Box::new(new(baseline.cpu)));
    }
    backends
}

pub struct Variant<'a> {
    pub env: Env<'a>,
    pub backend: &'a Backend,
    sandbox: Sandbox<'a>,
}

impl<'a> Variant<'a> {
    pub(super) fn new(
        request: &Request<'a>,
        prepared: &'a Prepared<'_>,
        backend: &'a Backend,
    ) -> Self {
        let env = prepared.env(request, backend);
        Self {
            env,
            backend,
            sandbox: Sandbox::new(&env, backend.cpu),
        }
    }

    fn proves(&self, code: &[(Code, Unchecked)], laps: &mut Vec<Lap>) -> bool {
        let watch = Stopwatch::start(VERIFY);
        let is_proved = proof::check(&self.sandbox, code).is_ok();
        laps.extend(watch.stop());
        is_proved
    }
}

pub fn compile(
    variants: &[Variant<'_>],
    symbol: Symbol,
    laps: &mut Vec<Lap>,
) -> Result<Finished, Error> {
    let mut knows_table_entry = false;
    let mut afresh = |variant: &Variant<'_>, laps: &mut Vec<Lap>| {
        let mut proved = proof::compile(&variant.env, variant.backend, &variant.sandbox, symbol)?;
        knows_table_entry |= proved.compiled.knows_table_entry;
        laps.append(&mut proved.compiled.laps);
        Ok::<_, Error>(proved)
    };
    let first = afresh(&variants[0], laps)?;
    let (mut best, mut recompiled) = (first.compiled, usize::from(first.refusal.is_some()));
    let (mut code, mut origin) = (vec![best.code], Origin::Compiled);
    for variant in &variants[1..] {
        let own;
        (origin, own) = match best.twin.take() {
            Some(twin) if (twin.origin, first.scope) == (Origin::Shared, Scope::Architecture) => {
                (twin.origin, code[0].clone())
            }
            Some(twin) if variant.proves(&twin.code, laps) => (twin.origin, twin.code),
            refused => {
                let proved = afresh(variant, laps)?;
                recompiled += usize::from(refused.is_some() || proved.refusal.is_some());
                (Origin::Compiled, proved.compiled.code)
            }
        };
        code.push(own);
    }
    best.rewrites.retain(|(_, count)| *count > 0);
    Ok(Finished {
        code,
        recompiled,
        rewrites: best.rewrites,
        fallbacks: best.fallbacks,
        origin,
        knows_table_entry,
    })
}
