//! Runs the stages in order, for a module and for each of its functions.

mod dump;
mod pipeline;
mod proof;
mod reuse;
mod schedule;
mod table;
mod timings;
mod variants;

use std::collections::BTreeMap;

pub use dump::{Emit, dump, machine_steps};
pub use proof::{Examiner, Verified, examine};
use reuse::Shelf;
pub use reuse::{Records, can_reuse};
use table::Stage;
pub use table::{PASSES, Pass, pass_names};
pub use timings::Lap;
use timings::{Stopwatch, Timings};
pub use variants::Origin;
use variants::Variant;

use super::ir::{Env, Plan};
use super::lower::{Backend, Fallback};
use super::object::{self, data, info};
use super::passes::Program;
use super::passes::vector::half_gather;
use super::verify::Refusal;
use crate::abi::context::Layout;
use crate::abi::wire::Wire;
use crate::options::Options;
use crate::target::{Cpu, Target};
use crate::wasm::dwarf::Dwarf;
use crate::wasm::{self, Facts, Module};

/// The stack that each thread of the current `rayon` pool needs.
pub const THREAD_STACK: usize = 64 << 20;

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub module: &'a Module<'a>,
    pub options: &'a Options,
    pub target: &'a Target,
    /// At least one, best first, all of the target's architecture.
    pub cpus: &'a [Cpu],
    /// The library's one global symbol.
    pub symbol: &'a str,
}

/// Counts the module's own functions.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
}

pub struct Library {
    pub archive: Vec<u8>,
    pub report: Report,
    /// The slowest first. Unlike the rest, these differ from run to run.
    pub timings: Vec<Lap>,
    /// Only from [`recompile`].
    pub records: Option<Records>,
}

/// Describes the best variant, unless it says otherwise.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Report {
    /// Each pass's number of rewrites.
    pub passes: BTreeMap<String, u64>,
    /// The module's own functions that the library holds.
    pub functions: usize,
    pub dropped_functions: usize,
    pub code_bytes: usize,
    /// How many functions took each.
    pub fallbacks: BTreeMap<Fallback, u64>,
    /// Over all variants.
    #[serde(default)]
    pub verified: Verified,
    /// How many functions of the baseline variant have each origin. Empty if there is one variant.
    #[serde(default)]
    pub baseline: BTreeMap<Origin, u64>,
}

impl Default for Report {
    fn default() -> Self {
        Self {
            passes: pass_names().map(|name| (name.to_owned(), 0)).collect(),
            functions: 0,
            dropped_functions: 0,
            code_bytes: 0,
            fallbacks: Fallback::ALL.iter().map(|it| (*it, 0)).collect(),
            verified: Verified::default(),
            baseline: BTreeMap::new(),
        }
    }
}

impl Report {
    fn count_rewrites(&mut self, rewrites: impl IntoIterator<Item = (&'static str, u64)>) {
        for (pass, count) in rewrites.into_iter().filter(|(_, count)| *count > 0) {
            *self.passes.get_mut(pass).expect("it is in the table") += count;
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Module(#[from] wasm::Error),
    #[error("the module defines no function `{0}`")]
    UnknownFunction(String),
    #[error("there is no pass `{0}`")]
    UnknownPass(String),
    #[error("{function} is too large for the code generator: {cause}")]
    TooLarge { function: String, cause: String },
    #[error("the code for {function} cannot be proved to stay in its sandbox: {refusal}")]
    Unproved { function: String, refusal: Refusal },
    #[error("the compiler failed in `{step}` on {function}: {cause}")]
    Internal {
        function: String,
        step: &'static str,
        cause: String,
    },
}

impl Error {
    /// What to do about it.
    pub fn help(&self) -> &str {
        match self {
            Self::Module(error) => error.help(),
            Self::UnknownFunction(_) => {
                "give a name from the name section, an export's or its method's name, or an index"
            }
            Self::UnknownPass(_) => {
                "name a pass that `inspect` lists, `translate`, `optimize`, `lower`, `decode` or `encode`"
            }
            Self::TooLarge { .. } => "build the module with less inlining",
            Self::Unproved { .. } => "this is a bug in the compiler, please report it",
            Self::Internal { .. } => {
                "this is a bug, please report it; if the step is a pass, `disable` avoids it"
            }
        }
    }
}

pub fn compile(
    request: &Request<'_>,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Library, Error> {
    build(request, None, progress)
}

/// Gives the same library as [`compile`], but compiles only what is not among the `earlier` records.
/// Those are none, or the bytes of [`Records`] exactly as this build of the compiler has made them,
/// for any request.
pub fn recompile(
    request: &Request<'_>,
    earlier: &[u8],
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Library, Error> {
    build(
        request,
        can_reuse(request.options).then_some(earlier),
        progress,
    )
}

fn build(
    request: &Request<'_>,
    earlier: Option<&[u8]>,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Library, Error> {
    let prepared = Prepared::new(request)?;
    let mut timings = Timings::default();
    timings.add(prepared.laps.iter().copied());
    let backends = variants::backends(request);
    let variants = Vec::from_iter(
        backends
            .iter()
            .map(|it| Variant::new(request, &prepared, it)),
    );
    let total = request.module.bodies.len();
    let progress = |done| progress(Progress { done, total });
    let shelf = earlier.map(|earlier| Shelf::new(request, variants[0].env, earlier));
    let (variants, report) =
        schedule::compile_all(&variants, shelf.as_ref(), &progress, &mut timings)?;
    let records = shelf.map(Shelf::into_records);
    let watch = Stopwatch::start("object");
    let (mut info, dwarf) = (prepared.info, Dwarf::read(request.module.file));
    if let Some(dwarf) = &dwarf {
        let source = object::lines::Source {
            module: request.module,
            facts: prepared.facts,
            plan: &prepared.plan,
            dwarf,
        };
        source.encode_lines(&variants, &mut info);
    }
    let object = object::Object {
        isa: backends[0].lowering.clone(),
        module: request.module,
        plan: &prepared.plan,
        names: &prepared.names,
        info,
        symbol: request.symbol,
        dwarf: dwarf.as_ref().filter(|_| request.options.debug),
    };
    let archive = (object.write(variants)).and_then(|it| Ok(object::archive(request.target, it)?));
    let archive = archive.map_err(|error| Error::Internal {
        function: "the module".to_owned(),
        step: watch.step,
        cause: format!("{error:#}"),
    })?;
    timings.add(watch.stop());
    Ok(Library {
        archive,
        report,
        timings: timings.sorted(),
        records,
    })
}

/// All that the variants have in common.
struct Prepared<'a> {
    facts: &'a Facts,
    plan: Plan,
    layout: Layout,
    names: BTreeMap<u32, String>,
    info: Vec<u8>,
    laps: Vec<Lap>,
}

impl<'a> Prepared<'a> {
    fn new(request: &Request<'a>) -> Result<Self, Error> {
        let (module, options) = (request.module, request.options);
        let mut watch = Stopwatch::start("validate");
        let program = Program {
            module,
            facts: module.facts()?,
            options,
        };
        let mut plan = Plan::default();
        for pass in PASSES.iter().filter(|pass| pass.is_enabled(options)) {
            if let Stage::Module(run, _) = pass.stage {
                watch.switch(pass.name);
                run(&program, &mut plan);
            }
        }
        watch.switch("describe");
        let referenced = plan.referenced_functions(module, program.facts, options);
        plan.references = referenced.into_iter().zip(0..).collect();
        let names = module.readable_names();
        let encoded_names = info::encode_names(module, &names);
        let data = data::join(module);
        let counters = (options.instrument).then(|| crate::profile::fingerprint(module.bytes));
        let counters = counters.as_deref();
        let described = info::describe(module, options, &plan, &encoded_names, counters, &data);
        let mut info = Vec::new();
        described.put(&mut info);
        let mut prepared = Self {
            facts: program.facts,
            layout: Layout::new(&described),
            plan,
            names,
            info,
            laps: Vec::new(),
        };
        watch.switch(half_gather::NAME);
        let backend = Backend::new(request.target, request.cpus[0], false);
        prepared.plan.half_tables = half_gather::survey(&prepared.env(request, &backend));
        prepared.laps = watch.stop();
        Ok(prepared)
    }

    fn env<'e>(&'e self, request: &Request<'e>, backend: &'e Backend) -> Env<'e> {
        Env {
            module: request.module,
            facts: self.facts,
            options: request.options,
            plan: &self.plan,
            layout: &self.layout,
            isa: &*backend.optimizing,
        }
    }
}
