//! What a module shows to the outside, which is all that a binding crate depends on.

use serde::{Deserialize, Serialize};

use super::Module;
use super::component::World;
use crate::abi::ExternType;
use crate::abi::info::Item;
use crate::options::Options;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Interface {
    pub imports: Vec<Import>,
    pub exports: Vec<Export>,
    pub interruptible: bool,
    pub closures: bool,
    pub is_async: bool,
    pub fuel: bool,
    /// Whether its constructors have run at build time.
    pub is_preinitialized: bool,
    /// Whether it defines or imports any. The binding links the runtime's code for them only then.
    pub has_tags: bool,
    pub has_shared_memory: bool,
    pub has_lines: bool,
    pub has_last_words: bool,
    /// The index of the global that a typed call puts back after a trap.
    pub stack_pointer: Option<u32>,
    /// If the module was made from a component.
    pub world: Option<World>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Import {
    pub module: String,
    pub name: String,
    #[serde(with = "encoded")]
    pub ty: ExternType,
    /// In its own index space.
    pub index: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Export {
    pub name: String,
    #[serde(with = "encoded")]
    pub ty: ExternType,
    /// In its own index space, but 0 for a function: adding a private one changes no interface.
    pub index: u32,
    pub param_names: Vec<Option<String>>,
}

impl Module<'_> {
    pub fn interface(&self, options: &Options) -> Interface {
        let imports = self.imports.iter().map(|(import, item)| Import {
            module: import.module.to_owned(),
            name: import.name.to_owned(),
            ty: import.ty.clone(),
            index: index(*item),
        });
        let exports = self.kept_exports(options).map(|export| {
            let (index, param_names) = match export.item {
                Item::Func(function) => (0, self.param_names(function)),
                other => (index(other), Vec::new()),
            };
            Export {
                name: export.name.to_owned(),
                ty: self.item_type(export.item),
                index,
                param_names,
            }
        });
        Interface {
            imports: imports.collect(),
            exports: exports.collect(),
            interruptible: options.interruptible,
            closures: options.closures,
            is_async: options.is_async,
            fuel: options.fuel,
            is_preinitialized: options.preinitialize.is_some(),
            has_tags: !self.tags.is_empty(),
            has_shared_memory: self.memories.iter().any(|memory| memory.shared),
            has_lines: !super::dwarf::sections(self.file).is_empty(),
            has_last_words: self.last_words().is_some(),
            stack_pointer: self.stack_pointer(),
            world: self.world.as_deref().cloned(),
        }
    }
}

fn index(item: Item) -> u32 {
    let (Item::Func(index)
    | Item::Table(index)
    | Item::Memory(index)
    | Item::Global(index)
    | Item::Tag(index)) = item;
    index
}

/// Stores a type in the library's encoding, as the runtime's types know nothing of `serde`.
/// Decoding trusts its input, so whoever stores an interface must detect damage to it.
mod encoded {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::abi::ExternType;
    use crate::abi::wire::Wire;

    pub fn serialize<S: Serializer>(ty: &ExternType, serializer: S) -> Result<S::Ok, S::Error> {
        let mut bytes = Vec::new();
        ty.put(&mut bytes);
        serializer.collect_seq(bytes)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ExternType, D::Error> {
        Vec::<u8>::deserialize(deserializer).map(|bytes| ExternType::take(&mut &bytes[..]))
    }
}
