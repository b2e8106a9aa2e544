//! A parsed module. Each index space lists its imports first.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use wasmparser::{FunctionBody, ValidatorResources};

use super::component::{Places, World};
use super::overrides::Origin;
use super::{Error, Facts};
use crate::abi::info::{
    self, ConstOp, Element, IdentifiedType, Item, LAST_WORDS_MARK, LastWords, Segment,
};
use crate::abi::{ExternType, FuncType, GlobalType, MemoryType, TableType};
use crate::options::Options;

/// Functions are named by their index throughout, in elements and constants too.
#[derive(Clone, Default)]
pub struct Module<'a> {
    pub bytes: &'a [u8],
    /// The module or component that it was made from, which [`Self::offset_in_file`] counts in.
    pub file: &'a [u8],
    /// Each distinct type once.
    pub types: Vec<IdentifiedType>,
    /// For each type index of the module, its position in `types`.
    pub type_positions: Vec<u32>,
    pub imports: Vec<(info::Import<'a>, Item)>,
    pub exports: Vec<info::Export<'a>>,
    /// Positions in `types`.
    pub functions: Vec<u32>,
    /// Those of the defined functions.
    pub bodies: Vec<FunctionBody<'a>>,
    pub tables: Vec<Table>,
    pub memories: Vec<MemoryType>,
    pub imported_memories: u32,
    pub globals: Vec<Global>,
    /// Positions in `types`.
    pub tags: Vec<u32>,
    pub imported_tags: u32,
    pub elements: Vec<Segment<Vec<Element>>>,
    pub data: Vec<Segment<&'a [u8]>>,
    /// Whether it has the data count section, without which no instruction may name a segment.
    pub names_data: bool,
    pub start: Option<u32>,
    /// From the name section, as written there.
    pub function_names: BTreeMap<u32, &'a str>,
    pub global_names: BTreeMap<u32, &'a str>,
    pub(super) local_names: BTreeMap<u32, wasmparser::NameMap<'a>>,
    /// The languages and tools that the producers section lists.
    pub producers: Vec<&'a str>,
    /// Whether the branch at this offset in the module is likely to be taken.
    pub branch_hints: BTreeMap<u32, bool>,
    /// Backtraces give the numbers that it has in its file.
    pub origin: Origin,
    /// If it was made from a component: what that shows to its host, and where its code lay there.
    pub world: Option<Arc<World>>,
    pub places: Places,
    pub(super) resources: Option<ValidatorResources>,
    /// The type index that each defined function was declared with.
    pub(super) declared_types: Vec<u32>,
    pub(super) facts: OnceLock<Result<Arc<Facts>, Error>>,
}

#[derive(Clone)]
pub struct Table {
    pub ty: TableType,
    /// `None` for an import.
    pub fill: Option<Element>,
}

#[derive(Clone)]
pub struct Global {
    pub ty: GlobalType,
    /// `None` for an import.
    pub value: Option<Vec<ConstOp>>,
}

/// The function that an element names itself, rather than through a global.
pub fn function_of(element: &Element) -> Option<u32> {
    match *element {
        Element::Func(index) => Some(index),
        _ => None,
    }
}

impl<'a> Module<'a> {
    pub fn imported_functions(&self) -> u32 {
        (self.functions.len() - self.bodies.len()) as u32
    }

    /// `None` for an import.
    pub fn body(&self, function: u32) -> Option<&FunctionBody<'a>> {
        self.bodies
            .get(function.checked_sub(self.imported_functions())? as usize)
    }

    /// Where a function's body starts in the module, or 0 for an import.
    pub fn body_offset(&self, function: u32) -> u32 {
        self.body(function)
            .map_or(0, |body| body.range().start as u32)
    }

    /// Found by its mark, which neither stripping nor making a component removes.
    pub fn last_words(&self) -> Option<LastWords> {
        self.data.iter().find_map(|segment| {
            let place = segment.active.as_ref()?;
            let end =
                memchr::memmem::find(segment.contents, LAST_WORDS_MARK)? + LAST_WORDS_MARK.len();
            Some(LastWords {
                memory: place.target,
                address: place.constant_offset()?.checked_add(end as u64)?,
            })
        })
    }

    pub fn offset_in_file(&self, offset: u32) -> u32 {
        self.places.in_file(self.origin.offset_in_file(offset))
    }

    /// The type that an instruction names by `index`.
    pub fn type_at(&self, index: u32) -> &IdentifiedType {
        &self.types[self.type_positions[index as usize] as usize]
    }

    pub fn function_type(&self, function: u32) -> &FuncType {
        &self.types[self.functions[function as usize] as usize].ty
    }

    pub fn tag_type(&self, tag: u32) -> &FuncType {
        &self.types[self.tags[tag as usize] as usize].ty
    }

    pub fn item_type(&self, item: Item) -> ExternType {
        match item {
            Item::Func(index) => ExternType::Func(self.function_type(index).clone()),
            Item::Table(index) => ExternType::Table(self.tables[index as usize].ty),
            Item::Memory(index) => ExternType::Memory(self.memories[index as usize]),
            Item::Global(index) => ExternType::Global(self.globals[index as usize].ty),
            Item::Tag(index) => ExternType::Tag(self.tag_type(index).clone()),
        }
    }

    /// The exports that `options` keep, in the module's order.
    pub fn kept_exports<'s>(
        &'s self,
        options: &'s Options,
    ) -> impl Iterator<Item = &'s info::Export<'a>> {
        self.exports.iter().filter(|export| {
            options
                .exports
                .as_ref()
                .is_none_or(|kept| kept.contains(export.name))
        })
    }
}
