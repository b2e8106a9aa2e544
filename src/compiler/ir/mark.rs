//! What an instruction's source location says.
//!
//! Cranelift carries one 32-bit number from each instruction to the bytes that it becomes, and
//! nothing else. Whatever must be found again after lowering is therefore written there, and only
//! as a [`Mark`].

use cranelift_codegen::ir::{Function, Inst, SourceLoc};

use crate::abi::code::Site;
use crate::wasm::limits::MODULE_BYTES;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// No instruction of the module stands for it.
    Nowhere,
    /// It comes from the instruction at this offset in the module.
    At(u32),
    /// A call from a function to a part of itself, which a backtrace leaves out.
    PartCall,
    /// The branch of a loop's fast version. In interruptible code that is sure to end soon, and so
    /// needs no poll of its own.
    BatchedLoop,
    /// The stand-in of this number, whose opcode is changed after lowering.
    StandIn(u32),
    /// It stands in for the [wide](super::wide) instruction of this number.
    Wide(u32),
    /// It lies in a cold block, and had this [`Mark::offset`] before it was marked so.
    Cold(u32),
}

/// The top two bits tell the kind, and the others hold an offset or a number.
const KIND: u32 = 3 << 30;
const COLD: u32 = 1 << 30;
const STAND_IN: u32 = 2 << 30;
const BATCHED_LOOP: u32 = 3 << 30;
const _: () = assert!(MODULE_BYTES <= COLD as usize);

impl Mark {
    pub fn of(func: &Function, inst: Inst) -> Self {
        func.srcloc(inst).into()
    }

    pub fn put(self, func: &mut Function, inst: Inst) {
        func.set_srcloc(inst, self.into());
    }

    /// What the runtime is told in [`Site::wasm_offset`].
    pub fn offset(self) -> u32 {
        match self {
            Self::At(offset) | Self::Cold(offset) => offset,
            Self::PartCall => Site::CALL_OF_PART,
            Self::Nowhere | Self::BatchedLoop | Self::StandIn(_) | Self::Wide(_) => 0,
        }
    }
}

impl From<Mark> for SourceLoc {
    fn from(mark: Mark) -> Self {
        match mark {
            Mark::Nowhere => Self::default(),
            Mark::At(_) | Mark::PartCall => Self::new(mark.offset()),
            Mark::BatchedLoop => Self::new(BATCHED_LOOP),
            Mark::StandIn(number) => Self::new(STAND_IN | number),
            Mark::Wide(number) => Self::new(BATCHED_LOOP | (number + 1)),
            Mark::Cold(offset) => Self::new(COLD | offset),
        }
    }
}

impl From<SourceLoc> for Mark {
    fn from(location: SourceLoc) -> Self {
        match (location.bits() & KIND, location.bits() & !KIND) {
            (0, Site::CALL_OF_PART) => Self::PartCall,
            (0, offset) => Self::At(offset),
            (COLD, offset) => Self::Cold(offset),
            (STAND_IN, number) => Self::StandIn(number),
            (BATCHED_LOOP, 0) => Self::BatchedLoop,
            _ if location.is_default() => Self::Nowhere,
            (_, number) => Self::Wide(number - 1),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Mark::{self, *};
    use super::{MODULE_BYTES, SourceLoc};

    #[test]
    fn no_mark_reads_as_another() {
        let numbered = [0, 8, MODULE_BYTES as u32 - 1].map(|n| [At(n), StandIn(n), Cold(n)]);
        let plain = [
            Nowhere,
            PartCall,
            BatchedLoop,
            Cold(PartCall.offset()),
            Wide(0),
            Wide(8),
        ];
        for mark in numbered.into_iter().flatten().chain(plain) {
            assert_eq!(Mark::from(SourceLoc::from(mark)), mark);
        }
    }
}
