//! The exports through which a binding gets room in a guest's memory.

use std::ops::RangeInclusive;

use super::config::{Checked, Config, ConfigError, DeclaredAllocator};
use super::renamed::{Export, Renamed};
use crate::abi::ValType;

pub struct Allocator<'a> {
    pub alloc: Export<'a>,
    pub free: Option<Export<'a>>,
    /// The type of an address.
    pub word: ValType,
}

/// What an export does for the allocator. The runtime tells the forms apart by their arity.
struct Duty {
    key: &'static str,
    params: RangeInclusive<usize>,
    results: RangeInclusive<usize>,
    forms: &'static str,
}

const ALLOC: Duty = Duty {
    key: "alloc",
    params: 1..=2,
    results: 1..=1,
    forms: "`(size) -> address` or `(size, align) -> address`",
};
const REALLOC: Duty = Duty {
    key: "realloc",
    params: 4..=4,
    results: 1..=1,
    forms: "`(address, old_size, align, size) -> address`",
};
const FREE: Duty = Duty {
    key: "free",
    params: 1..=3,
    results: 0..=1,
    forms: "`(address)`, `(address, size)` or `(address, size, align)`",
};

/// In order of preference.
const CONVENTIONS: &[(&Duty, &str, &str)] = &[
    (&ALLOC, "__wasm_native_alloc", "__wasm_native_free"),
    (&ALLOC, "malloc", "free"),
    (&ALLOC, "_malloc", "_free"),
    (&ALLOC, "__wbindgen_malloc", "__wbindgen_free"),
    (&REALLOC, "cabi_realloc", "cabi_free"),
    (&REALLOC, "canonical_abi_realloc", "canonical_abi_free"),
];

impl Duty {
    fn suits(&self, export: &Export) -> bool {
        export.func().is_some_and(|ty| {
            let mut values = ty.params.iter().chain(&ty.results);
            self.params.contains(&ty.params.len())
                && self.results.contains(&ty.results.len())
                && values.all(|ty| matches!(ty, ValType::I32 | ValType::I64))
        })
    }

    fn declared<'a>(&self, module: &Renamed<'a>, name: &str) -> Result<Export<'a>, ConfigError> {
        let keys = ["allocator", self.key];
        let export = module.declared_export(&keys, name)?;
        if self.suits(&export) {
            return Ok(export);
        }
        let (title, key, ty) = (export.title(), self.key, &export.wasm.ty);
        let message = format!("{title} cannot be the allocator's `{key}`: it is `{ty}`");
        let help = format!("name a function of integers, of the form {}", self.forms);
        Err(ConfigError::new(&keys, message, help))
    }
}

impl<'a> Allocator<'a> {
    pub fn find(module: &Renamed<'a>, config: &Config, has_memory: bool) -> Checked<Option<Self>> {
        match &config.allocator {
            Some(_) if !has_memory => Err(vec![ConfigError::new(
                &["allocator"],
                "the module neither exports nor imports a memory to allocate in",
                "remove this key, or build the module so that it exports its memory",
            )]),
            Some(declared) => Self::declared(module, declared).map(Some),
            None => Ok(Self::recognised(module).filter(|_| has_memory)),
        }
    }

    fn new(alloc: Export<'a>, free: Option<Export<'a>>) -> Self {
        let word = alloc.func().expect("it suits its duty").results[0];
        Self { alloc, free, word }
    }

    fn recognised(module: &Renamed<'a>) -> Option<Self> {
        CONVENTIONS.iter().find_map(|(duty, alloc, free)| {
            let alloc = module.export(alloc).filter(|export| duty.suits(export))?;
            let free = module.export(free).filter(|export| FREE.suits(export));
            // An allocator that never frees has to be asked for.
            (free.is_some() || duty.key == REALLOC.key).then(|| Self::new(alloc, free))
        })
    }

    fn declared(module: &Renamed<'a>, declared: &DeclaredAllocator) -> Checked<Self> {
        let alloc = match (&declared.alloc, &declared.realloc) {
            (Some(name), None) => ALLOC.declared(module, name),
            (None, Some(name)) => REALLOC.declared(module, name),
            _ => Err(ConfigError::new(
                &["allocator"],
                "an allocator needs exactly one of `alloc` and `realloc`",
                "write `allocator = { alloc = \"NAME\", free = \"NAME\" }`",
            )),
        };
        let free = (declared.free.as_ref()).map(|name| FREE.declared(module, name));
        match (alloc, free.transpose()) {
            (Ok(alloc), Ok(free)) => Ok(Self::new(alloc, free)),
            (alloc, free) => Err(alloc.err().into_iter().chain(free.err()).collect()),
        }
    }

    pub fn exports(&self) -> impl Iterator<Item = Export<'a>> + use<'a> {
        [Some(self.alloc), self.free].into_iter().flatten()
    }
}
