//! What a caller and its callee owe each other, and in which registers and words of the stack.

use super::convention::Convention;
use super::op::Reg;
use crate::abi::context::Slot;
use crate::abi::{HeapType, ValType};

pub const SLOT_BYTES: i64 = size_of::<Slot>() as i64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Reg),
    /// This far into the arguments on the stack.
    Stack(i64),
    /// This far into the [`Contract::area`].
    Area(i64),
}

#[derive(Clone, Default)]
pub struct Contract {
    pub takes_context: bool,
    /// Whether a pinned context is still there afterwards.
    pub keeps_context: bool,
    pub never_returns: bool,
    /// The bytes of arguments on the stack, which the callee pops.
    pub stack_bytes: i64,
    /// The register that points to bytes that the callee may use, and their number.
    pub area: Option<(Reg, i64)>,
    /// Only references are listed. Nothing is assumed of a number, not even its width.
    pub params: Vec<(Place, HeapType)>,
    pub results: Vec<(Place, HeapType)>,
}

impl Contract {
    /// A C function of numbers in registers.
    pub fn c() -> Self {
        Self {
            keeps_context: true,
            ..Self::default()
        }
    }

    /// A C function whose `register` points to slots for the arguments, and then the results.
    pub fn with_slots(register: Reg, params: &[ValType], results: &[ValType]) -> Self {
        let references = |types: &[ValType]| {
            let slots = types.iter().zip(0..);
            slots
                .filter_map(|(ty, slot)| Some((Place::Area(slot * SLOT_BYTES), heap_of(*ty)?)))
                .collect()
        };
        let bytes = params.len().max(results.len()) as i64 * SLOT_BYTES;
        Self {
            area: (bytes > 0).then_some((register, bytes)),
            params: references(params),
            results: references(results),
            ..Self::c()
        }
    }
}

/// The references among `types` with their places, and the bytes that found no register.
fn assign(
    types: impl Iterator<Item = ValType>,
    registers: &[Reg],
    overflow: fn(i64) -> Place,
) -> (Vec<(Place, HeapType)>, i64) {
    let (mut general, mut vectors) = (registers.iter(), 0..8);
    let (mut references, mut bytes) = (Vec::new(), 0);
    for ty in types {
        let register = match ty {
            ValType::F32 | ValType::F64 | ValType::V128 if vectors.next().is_some() => continue,
            ValType::F32 | ValType::F64 | ValType::V128 => None,
            _ => general.next(),
        };
        let place = register.map(|it| Place::Register(*it)).unwrap_or_else(|| {
            let size = bytes_of(ty);
            bytes = (bytes + 2 * size - 1) & -size;
            overflow(bytes - size)
        });
        references.extend(heap_of(ty).map(|heap| (place, heap)));
    }
    (references, (bytes + 15) & -16)
}

impl Convention {
    /// For a function of a module.
    pub fn guest(
        &self,
        params: impl Iterator<Item = ValType>,
        results: &[ValType],
        keeps_context: bool,
    ) -> Contract {
        let (results, bytes) = assign(results.iter().copied(), self.results, Place::Area);
        let area = (bytes > 0).then_some((self.area, bytes));
        let taken = usize::from(area.is_some() && self.arguments[0] == self.area);
        let (params, stack_bytes) = assign(params, &self.arguments[taken..], Place::Stack);
        Contract {
            takes_context: true,
            keeps_context,
            never_returns: false,
            stack_bytes,
            area,
            params,
            results,
        }
    }
}

pub fn heap_of(ty: ValType) -> Option<HeapType> {
    match ty {
        ValType::Ref(ty) => Some(ty.heap),
        _ => None,
    }
}

pub fn bytes_of(ty: ValType) -> i64 {
    if ty == ValType::V128 { 16 } else { 8 }
}
