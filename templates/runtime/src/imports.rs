//! What an instance is linked to, and the rules for whether it fits.

use std::mem::ManuallyDrop;

use crate::abi::ExternType;
use crate::instantiate::{LinkItem, link_item};
use crate::store::StoreData;
use crate::{Func, Global, Memory, SharedMemory, Table, Tag, Trap, TrapKind, Val};

macro_rules! externs {
    ($($(#[$doc:meta])* $variant:ident($ty:ty),)*) => {
        /// Something that one instance exports and another can import.
        #[derive(Clone, Debug)]
        #[non_exhaustive]
        pub enum Extern {
            $($(#[$doc])* $variant($ty),)*
        }

        $(
            impl From<$ty> for Extern {
                fn from(item: $ty) -> Self {
                    Self::$variant(item)
                }
            }

            impl TryFrom<Extern> for $ty {
                type Error = Trap;

                fn try_from(item: Extern) -> Result<Self, Trap> {
                    match item {
                        Extern::$variant(item) => Ok(item),
                        _ => Err(TrapKind::TypeMismatch.into()),
                    }
                }
            }
        )*
    };
}

externs! {
    /// A function.
    Func(Func),
    /// A table.
    Table(Table),
    /// An unshared memory.
    Memory(Memory),
    /// A shared memory, which belongs to no one store.
    SharedMemory(SharedMemory),
    /// A global.
    Global(Global),
    /// A kind of exception.
    Tag(Tag),
    /// The first value of a global that is created for the importer.
    Value(Val),
}

impl Extern {
    /// Says why this cannot stand for an import of type `wanted`, if it cannot.
    pub(crate) fn check(&self, store: &StoreData, wanted: &ExternType) -> Result<(), String> {
        let given = match (
            self.ty(store).map_err(|trap| trap.to_string())?,
            self,
            wanted,
        ) {
            (Some(given), ..) => given,
            (None, Self::Value(value), ExternType::Global(ty))
                if value.encode(ty.content, store).is_ok() =>
            {
                return Ok(());
            }
            _ => return Err(format!("it needs {wanted}, but was given {self:?}")),
        };
        let within = |given: (u64, Option<u64>), (minimum, maximum): (u64, Option<u64>)| {
            given.0 >= minimum
                && maximum.is_none_or(|most| given.1.is_some_and(|given| given <= most))
        };
        let fits = match (&given, wanted) {
            (ExternType::Table(a), ExternType::Table(b)) => {
                (a.element, a.is_64) == (b.element, b.is_64)
                    && within((a.minimum, a.maximum), (b.minimum, b.maximum))
            }
            (ExternType::Memory(a), ExternType::Memory(b)) => {
                (a.is_64, a.shared, a.page_size_log2) == (b.is_64, b.shared, b.page_size_log2)
                    && within((a.minimum, a.maximum), (b.minimum, b.maximum))
            }
            (ExternType::Global(a), ExternType::Global(b)) if !a.mutable && !b.mutable => {
                a.content.is_subtype_of(b.content)
            }
            _ => given == *wanted,
        };
        if fits {
            Ok(())
        } else {
            Err(format!("it needs {wanted}, but was given {given}"))
        }
    }

    fn ty(&self, store: &StoreData) -> Result<Option<ExternType>, Trap> {
        Ok(Some(match self {
            Self::Func(func) => ExternType::Func(func.reference(store)?.signature().ty.clone()),
            Self::Table(table) => ExternType::Table(table.0.get(store)?.ty()),
            Self::Memory(memory) => ExternType::Memory(memory.0.get(store)?.ty()),
            Self::SharedMemory(memory) => ExternType::Memory(memory.0.ty()),
            Self::Global(global) => global
                .storage(store)
                .map(|_| ExternType::Global(global.ty()))?,
            Self::Tag(tag) => ExternType::Tag(tag.0.get(store)?.ty.clone()),
            Self::Value(_) => return Ok(None),
        }))
    }
}

/// The items to link an instance to, by the names in its module. Others' names are ignored.
///
/// A function that is not here goes to the host. A memory, table or tag that is not here is
/// created for the instance.
#[derive(Clone, Default)]
pub struct Imports {
    items: ManuallyDrop<Vec<(String, String, Extern)>>,
    pub(crate) create_none: bool,
    /// Set with the first item, so that a program that gives none does not link it.
    pub(crate) link_item: Option<LinkItem>,
}

/// Written out, because every crate that drops one would get its own copy of derived code.
impl Drop for Imports {
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        unsafe { ManuallyDrop::drop(&mut self.items) }
    }
}

impl std::fmt::Debug for Imports {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Imports")
            .field("items", &*self.items)
            .field("create_none", &self.create_none)
            .finish()
    }
}

impl Imports {
    /// No items.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an item, in place of an earlier one of that name.
    #[must_use]
    pub fn with(mut self, module: &str, name: &str, item: impl Into<Extern>) -> Self {
        self.items
            .push((module.to_owned(), name.to_owned(), item.into()));
        self.link_item = Some(link_item);
        self
    }

    /// Adds named items, such as an instance's `exports()`, as the members of one module.
    #[must_use]
    pub fn with_all<'a>(
        self,
        module: &str,
        items: impl IntoIterator<Item = (&'a str, Extern)>,
    ) -> Self {
        (items.into_iter()).fold(self, |all, (name, item)| all.with(module, name, item))
    }

    /// Makes a missing memory, table or tag an error.
    #[must_use]
    pub fn create_none(mut self) -> Self {
        self.create_none = true;
        self
    }

    pub(crate) fn get(&self, module: &str, name: &str) -> Option<&Extern> {
        self.items
            .iter()
            .rev()
            .find(|item| item.0 == module && item.1 == name)
            .map(|item| &item.2)
    }
}
