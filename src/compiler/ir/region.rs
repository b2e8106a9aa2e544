//! The disjoint kinds of storage. Every load and store names one, or reads a constant.

use cranelift_codegen::ir::{AliasRegionData, Function, Inst, MemFlagsData};

use crate::wasm::Module;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Region {
    /// The bytes of one or more memories.
    Memory(u32),
    /// The values of one or more globals.
    Global(u32),
    /// The lengths of all memories.
    MemoryLength,
    /// The headers and entries of all tables.
    Tables,
    /// The function's own stack slots, the host's slots, and a caught exception.
    Slots,
}

/// Alias analysis does work for each region in each block, so globals share this many.
const GLOBAL_REGIONS: u32 = 4;

impl Region {
    /// Imported memories may all be one, so they share a region.
    pub fn of_memory(module: &Module<'_>, index: u32) -> Self {
        Self::Memory(if index < module.imported_memories {
            0
        } else {
            index
        })
    }

    /// Imported globals may all be one, so they share a region.
    pub fn of_global(module: &Module<'_>, index: u32) -> Self {
        let defined = module.globals[index as usize].value.is_some();
        Self::Global(if defined { index % GLOBAL_REGIONS } else { 0 })
    }

    fn id(self) -> u32 {
        match self {
            Self::MemoryLength => 0,
            Self::Tables => 1,
            Self::Slots => 2,
            Self::Global(index) => 3 + index,
            Self::Memory(index) => 3 + GLOBAL_REGIONS + index,
        }
    }

    /// The region that a load or store names, if any.
    pub fn of(func: &Function, inst: Inst) -> Option<Self> {
        let region = func.dfg.insts[inst]
            .memflags_data(&func.dfg)?
            .alias_region()?;
        Some(match func.dfg.alias_regions[region].user_id {
            0 => Self::MemoryLength,
            1 => Self::Tables,
            2 => Self::Slots,
            id if id < 3 + GLOBAL_REGIONS => Self::Global(id - 3),
            id => Self::Memory(id - 3 - GLOBAL_REGIONS),
        })
    }

    /// `flags`, for an access to this region from `func`.
    pub fn flags(self, func: &mut Function, flags: MemFlagsData) -> MemFlagsData {
        let regions = &mut func.dfg.alias_regions;
        let region = regions.get(self.id()).unwrap_or_else(|| {
            regions.insert(AliasRegionData {
                user_id: self.id(),
                description: format!("{self:?}").into(),
            })
        });
        flags.with_alias_region(Some(region))
    }

    /// The flags of an access to this region that cannot fault.
    pub fn trusted(self, func: &mut Function) -> MemFlagsData {
        self.flags(func, MemFlagsData::trusted())
    }

    /// The flags for reading what is fixed at instantiation and valid wherever the context is.
    pub const fn constant() -> MemFlagsData {
        Self::constant_once_checked().with_can_move()
    }

    /// The flags for reading a constant through a pointer that an earlier check made valid.
    pub const fn constant_once_checked() -> MemFlagsData {
        MemFlagsData::trusted().with_readonly()
    }
}
