//! Runs the stages in order, for a module and for each of its functions.

mod dump;
mod pipeline;
mod schedule;
mod table;

use std::collections::BTreeMap;

pub use dump::{Emit, dump};
use table::Stage;
pub use table::{PASSES, Pass, pass_names};

use super::ir::{Env, Plan};
use super::lower::Backend;
use super::object::{self, data, info};
use super::passes::Program;
use super::passes::vector::half_gather;
use crate::abi::context::Layout;
use crate::abi::wire::Wire;
use crate::options::Options;
use crate::target::{Cpu, Target};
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

/// Counts functions over all variants.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
}

pub struct Library {
    pub archive: Vec<u8>,
    pub report: Report,
}

/// Describes the best variant.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Report {
    /// Each pass's number of rewrites.
    pub passes: BTreeMap<String, u64>,
    /// The module's own functions that the library holds.
    pub functions: usize,
    pub dropped_functions: usize,
    pub code_bytes: usize,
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
                "give a name from the name section, an export's name, or an index"
            }
            Self::UnknownPass(_) => "name a pass that `inspect` lists, `translate` or `optimize`",
            Self::TooLarge { .. } => "build the module with less inlining",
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
    let Request {
        module,
        options,
        target,
        cpus,
        symbol,
    } = *request;
    let prepared = Prepared::new(request)?;
    let (mut variants, mut best) = (Vec::new(), None);
    let per_variant = module.bodies.len();
    for (position, cpu) in cpus.iter().enumerate() {
        let backend = Backend::new(target, *cpu, options.verify);
        let progress = |done| {
            progress(Progress {
                done: position * per_variant + done,
                total: cpus.len() * per_variant,
            })
        };
        let (variant, report) =
            schedule::compile_variant(&prepared.env(request, &backend), &backend, &progress)?;
        variants.push(variant);
        best.get_or_insert((report, backend.lowering().clone()));
    }
    let (report, isa) = best.expect("a request names a CPU");
    let Prepared {
        plan, names, info, ..
    } = prepared;
    let object = object::Object {
        isa,
        module,
        plan: &plan,
        names: &names,
        info,
        symbol,
    };
    let archive = object
        .write(variants)
        .and_then(|object| Ok(object::archive(target, object)?));
    let failed = |error| Error::Internal {
        function: "the module".to_owned(),
        step: "emit",
        cause: format!("{error:#}"),
    };
    Ok(Library {
        archive: archive.map_err(failed)?,
        report,
    })
}

/// All that the variants have in common.
struct Prepared<'a> {
    facts: &'a Facts,
    plan: Plan,
    layout: Layout,
    names: BTreeMap<u32, String>,
    info: Vec<u8>,
}

impl<'a> Prepared<'a> {
    fn new(request: &Request<'a>) -> Result<Self, Error> {
        let Request {
            module, options, ..
        } = *request;
        let program = Program {
            module,
            facts: module.facts()?,
            options,
        };
        let mut plan = Plan::default();
        for pass in PASSES.iter().filter(|pass| pass.is_enabled(options)) {
            if let Stage::Module { run, .. } = pass.stage {
                run(&program, &mut plan);
            }
        }
        plan.references = plan
            .referenced_functions(module, program.facts, options)
            .into_iter()
            .zip(0..)
            .collect();
        let names = module.readable_names();
        let encoded_names = info::encode_names(module, &names);
        let data = data::join(module);
        let counters_file = options
            .instrument
            .then(|| crate::profile::fingerprint(module.bytes));
        let described = info::describe(
            module,
            options,
            &plan,
            &encoded_names,
            counters_file.as_deref(),
            &data,
        );
        let mut info = Vec::new();
        described.put(&mut info);
        let mut prepared = Self {
            facts: program.facts,
            layout: Layout::new(&described),
            plan,
            names,
            info,
        };
        let backend = Backend::new(request.target, request.cpus[0], false);
        prepared.plan.half_tables = half_gather::survey(&prepared.env(request, &backend));
        Ok(prepared)
    }

    fn env<'e>(&'e self, request: &Request<'e>, backend: &'e Backend) -> Env<'e> {
        let Request {
            module, options, ..
        } = *request;
        Env {
            module,
            facts: self.facts,
            options,
            plan: &self.plan,
            layout: &self.layout,
            isa: backend.optimizing(),
        }
    }
}
