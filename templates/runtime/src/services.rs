//! The parts of the runtime that a program links only if one of its modules needs them.
//!
//! Each is reached through a pointer that only its users mention, so the linker drops the rest.
//! Deadlines, interruption and [`Imports`](crate::Imports) work the same way, from the method
//! with which the host first asks for them.

use std::sync::Arc;

use crate::abi::FuncType;
use crate::abi::info::Counters;
use crate::backtrace::{AddFrames, NativeFrame};
use crate::instantiate::{LinkItem, link_item};
use crate::memory::LinearMemory;
use crate::store::StoreData;
use crate::{Error, Tag, last_words};

/// What a module needs besides functions, globals, tables and unshared memories of its own.
#[derive(Clone, Copy)]
pub struct Services {
    pub(crate) create_tag: Option<fn(&StoreData, &FuncType) -> Tag>,
    pub(crate) share_memory: Option<fn(LinearMemory) -> Arc<LinearMemory>>,
    pub(crate) link_item: Option<LinkItem>,
    pub(crate) open_counters: Option<fn(&Counters<'_>) -> Option<usize>>,
    pub(crate) add_frames_by_lines: Option<AddFrames>,
    pub(crate) take_last_words: Option<last_words::Take>,
}

impl Services {
    /// Enough for most modules.
    pub const NONE: Self = Self {
        create_tag: None,
        share_memory: None,
        link_item: None,
        open_counters: None,
        add_frames_by_lines: None,
        take_last_words: None,
    };

    /// Enough for any module.
    pub const ALL: Self = Self::NONE
        .tags()
        .shared_memory()
        .imported_items()
        .lines()
        .last_words()
        .counters_if(true);

    /// For a module that defines or imports a tag.
    pub const fn tags(mut self) -> Self {
        self.create_tag = Some(|store, ty| Tag::create(store, ty.clone()));
        self
    }

    /// For a module that defines or imports a shared memory.
    pub const fn shared_memory(mut self) -> Self {
        self.share_memory = Some(LinearMemory::share);
        self
    }

    /// For a module that imports anything but functions.
    pub const fn imported_items(mut self) -> Self {
        self.link_item = Some(link_item);
        self
    }

    /// For a module that has DWARF.
    pub const fn lines(mut self) -> Self {
        self.add_frames_by_lines = Some(NativeFrame::add_by_lines);
        self
    }

    /// For a module that leaves a message in its memory before it aborts.
    pub const fn last_words(mut self) -> Self {
        self.take_last_words = Some(last_words::take);
        self
    }

    /// For a library that `cargo wasm-native profile` may have instrumented.
    pub const fn counters_if(mut self, instrumented: bool) -> Self {
        if instrumented {
            self.open_counters = Some(|counters| crate::counters::open(counters).ok());
        }
        self
    }
}

/// Refuses a module whose binding left out a service that it needs.
pub(crate) fn required<T>(service: Option<T>) -> Result<T, Error> {
    const STALE: &str = "the binding does not fit its module; run `cargo wasm-native`";
    service.ok_or_else(|| Error::Unsupported(STALE.into()))
}
