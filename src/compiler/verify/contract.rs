//! What a caller and its callee owe each other, and in which registers and words of the stack.

use std::collections::BTreeMap;

use super::op::Reg;
use super::sandbox::{Sandbox, bytes_of, heap_of};
use super::{Proof, require};
use crate::abi::context::Slot;
use crate::abi::{FuncType, HeapType, RefType, ValType};
use crate::compiler::ir::{Stub, Symbol};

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

impl Sandbox<'_> {
    pub(super) fn guest(&self, ty: &FuncType, keeps_context: bool) -> Contract {
        self.guest_with(ty.params.iter().copied(), &ty.results, keeps_context)
    }

    fn guest_with(
        &self,
        params: impl Iterator<Item = ValType>,
        results: &[ValType],
        keeps_context: bool,
    ) -> Contract {
        let convention = self.convention;
        let (results, bytes) = assign(results.iter().copied(), convention.results, Place::Area);
        let area = (bytes > 0).then_some((convention.area, bytes));
        let taken = usize::from(area.is_some() && convention.arguments[0] == convention.area);
        let (params, stack_bytes) = assign(params, &convention.arguments[taken..], Place::Stack);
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

    pub(super) fn contract(
        &self,
        symbol: Symbol,
        parts: &BTreeMap<Symbol, FuncType>,
    ) -> Proof<Contract> {
        const UNKNOWN: &str = "a call leads to no function";
        Ok(match symbol {
            Symbol::Function(index) => {
                require((index as usize) < self.module.functions.len(), UNKNOWN)?;
                let is_typed = self.is_whole(index) || !self.plan.references.contains_key(&index);
                require(
                    is_typed,
                    "a function that can be referred to lacks a parameter",
                )?;
                let ty = self.module.function_type(index);
                let dropped = self.plan.dropped_params(index);
                let params = ty.params.iter().enumerate();
                let params = params.filter(|(position, _)| !dropped.contains(*position));
                let keeps_context = self.keeps_context(index);
                self.guest_with(params.map(|(_, ty)| *ty), &ty.results, keeps_context)
            }
            Symbol::Part { parent, .. } => {
                let ty = parts.get(&symbol).ok_or(UNKNOWN)?;
                self.guest(ty, self.keeps_context(parent))
            }
            Symbol::Entry(position) => {
                let ty = &self.module.types[position as usize].ty;
                let slots = self.convention.c_arguments[2];
                Contract {
                    keeps_context: false,
                    ..Contract::with_slots(slots, &ty.params, &ty.results)
                }
            }
            Symbol::Stub(stub) => {
                let exnref = (stub == Stub::Rethrow).then_some(ValType::Ref(RefType::EXN));
                Contract {
                    never_returns: true,
                    ..self.guest_with(exnref.into_iter(), &[], true)
                }
            }
            Symbol::Helper(_) => Contract::c(),
            Symbol::Table(_) => return Err(UNKNOWN),
        })
    }
}
