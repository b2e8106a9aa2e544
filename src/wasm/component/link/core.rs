//! Instances of core modules, whose items get their numbers in the fused module.

use std::collections::BTreeMap;

use wasmparser::{Export, ExternalKind, Instance};

use super::{Item, Linker, named};
use crate::wasm::{Error, limits};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum CoreFunc {
    /// By its number among the functions of all instances.
    Defined(u32),
    /// By its place in [`Linked::canonicals`](super::Linked::canonicals).
    Canonical(u32),
}

#[derive(Clone, Copy)]
pub enum CoreItem {
    Func(CoreFunc),
    Table(u32),
    Memory(u32),
    Global(u32),
    Tag(u32),
}

pub type CoreExports<'a> = BTreeMap<&'a str, CoreItem>;

/// What each index stands for.
#[derive(Default)]
pub struct CoreSpaces {
    pub funcs: Vec<CoreFunc>,
    pub tables: Vec<u32>,
    pub memories: Vec<u32>,
    pub globals: Vec<u32>,
    pub tags: Vec<u32>,
}

/// How many of each item instances have defined.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub funcs: u32,
    pub tables: u32,
    pub memories: u32,
    pub globals: u32,
    pub tags: u32,
    pub elements: u32,
    pub data: u32,
}

pub struct CoreInstance {
    pub module: usize,
    pub spaces: CoreSpaces,
    /// The numbers of its own first items.
    pub first: Counts,
}

impl CoreSpaces {
    pub fn push(&mut self, item: CoreItem) {
        match item {
            CoreItem::Func(it) => self.funcs.push(it),
            CoreItem::Table(it) => self.tables.push(it),
            CoreItem::Memory(it) => self.memories.push(it),
            CoreItem::Global(it) => self.globals.push(it),
            CoreItem::Tag(it) => self.tags.push(it),
        }
    }

    fn exports<'a>(&self, exports: &[Export<'a>]) -> CoreExports<'a> {
        let get = |kind, index: usize| match kind {
            ExternalKind::Func | ExternalKind::FuncExact => CoreItem::Func(self.funcs[index]),
            ExternalKind::Table => CoreItem::Table(self.tables[index]),
            ExternalKind::Memory => CoreItem::Memory(self.memories[index]),
            ExternalKind::Global => CoreItem::Global(self.globals[index]),
            ExternalKind::Tag => CoreItem::Tag(self.tags[index]),
        };
        (exports
            .iter()
            .map(|it| (it.name, get(it.kind, it.index as usize))))
        .collect()
    }
}

/// The next `count` numbers.
fn claim(next: &mut u32, count: usize) -> std::ops::Range<u32> {
    let first = *next;
    *next += count as u32;
    first..*next
}

impl<'a> Linker<'a> {
    pub(super) fn core_instance(&mut self, scope: usize, it: &Instance<'a>) -> Result<(), Error> {
        let here = &self.scopes[scope];
        let exports = match it {
            Instance::FromExports(exports) => here.core.exports(exports),
            Instance::Instantiate { module_index, args } => {
                let Item::Module(module) = here.modules[*module_index as usize] else {
                    unreachable!("each space holds one sort")
                };
                let args = args.iter();
                let args = args.map(|it| (it.name, &here.core_instances[it.index as usize]));
                let (args, mut spaces) = (BTreeMap::from_iter(args), CoreSpaces::default());
                let given = args.len();
                for import in &self.definitions.modules[module].imports {
                    spaces.push(named(named(&args, import.module)?, import.name)?);
                }
                self.spend(given)?;
                self.instantiate_module(module, spaces)?
            }
        };
        self.spend(exports.len())?;
        self.scopes[scope].core_instances.push(exports);
        Ok(())
    }

    /// `spaces` holds its imports.
    fn instantiate_module(
        &mut self,
        number: usize,
        mut spaces: CoreSpaces,
    ) -> Result<CoreExports<'a>, Error> {
        let module = &self.definitions.modules[number];
        self.module_bytes += module.range.len();
        let limit = self.definitions.binary.len() + limits::REPEATED_MODULE_BYTES;
        limits::check_component(self.module_bytes, limit, "bytes of instantiated modules")?;

        let (first, next) = (self.linked.counts, &mut self.linked.counts);
        (spaces.funcs).extend(claim(&mut next.funcs, module.bodies.len()).map(CoreFunc::Defined));
        (spaces.tables).extend(claim(&mut next.tables, module.tables.len()));
        (spaces.memories).extend(claim(&mut next.memories, module.memories.len()));
        (spaces.globals).extend(claim(&mut next.globals, module.globals.len()));
        (spaces.tags).extend(claim(&mut next.tags, module.tags.len()));
        claim(&mut next.elements, module.elements.len());
        claim(&mut next.data, module.data.len());
        for (count, what) in [(next.memories, "memories"), (next.tables, "tables")] {
            limits::check_component(count as usize, limits::MEMORIES_OR_TABLES, what)?;
        }
        let page_sizes = module.memories.iter().map(|it| it.page_size_log2);
        (self.linked.page_size_log2).extend(page_sizes.map(|it| it.unwrap_or(16)));

        let exports = spaces.exports(&module.exports);
        self.linked.instances.push(CoreInstance {
            module: number,
            spaces,
            first,
        });
        Ok(exports)
    }
}
