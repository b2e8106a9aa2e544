//! Converts the parser's types into those that hold across modules.

use std::collections::HashMap;

use wasmparser::{AbstractHeapType, UnpackedIndex};

use super::{Error, Module};
use crate::abi::info::IdentifiedType;
use crate::abi::wire::Wire;
use crate::abi::{FuncType, GlobalType, HeapType, MemoryType, RefType, TableType, TypeId, ValType};

impl Module<'_> {
    /// `known` maps each id so far to its position.
    pub(super) fn add_type(
        &mut self,
        ty: &wasmparser::FuncType,
        known: &mut HashMap<TypeId, u32>,
    ) -> Result<(), Error> {
        let convert =
            |types: &[wasmparser::ValType]| types.iter().map(|ty| self.val_type(*ty)).collect();
        let ty = FuncType {
            params: convert(ty.params()),
            results: convert(ty.results()),
        };
        let mut encoded = Vec::new();
        ty.put(&mut encoded);
        let hash = blake3::hash(&encoded);
        let id = TypeId {
            bits: u64::from_le_bytes(*hash.as_bytes().first_chunk().expect("32 bytes")),
        };
        let position = *known.entry(id).or_insert(self.types.len() as u32);
        match self.types.get(position as usize) {
            Some(earlier) if earlier.ty != ty => return Err(Error::TypeIdCollision),
            Some(_) => {}
            None => self.types.push(IdentifiedType { id, ty }),
        }
        self.type_positions.push(position);
        Ok(())
    }

    /// `ty` must have been validated.
    pub fn val_type(&self, ty: wasmparser::ValType) -> ValType {
        match ty {
            wasmparser::ValType::I32 => ValType::I32,
            wasmparser::ValType::I64 => ValType::I64,
            wasmparser::ValType::F32 => ValType::F32,
            wasmparser::ValType::F64 => ValType::F64,
            wasmparser::ValType::V128 => ValType::V128,
            wasmparser::ValType::Ref(ty) => ValType::Ref(self.ref_type(ty)),
        }
    }

    fn ref_type(&self, ty: wasmparser::RefType) -> RefType {
        use wasmparser::HeapType::{Abstract, Concrete};
        let heap = match ty.heap_type() {
            Abstract {
                ty: AbstractHeapType::Func,
                ..
            } => HeapType::Func,
            Abstract {
                ty: AbstractHeapType::Extern,
                ..
            } => HeapType::Extern,
            Abstract {
                ty: AbstractHeapType::Exn,
                ..
            } => HeapType::Exn,
            Abstract {
                ty: AbstractHeapType::NoExn,
                ..
            } => HeapType::NoExn,
            Concrete(UnpackedIndex::Module(index)) => HeapType::TypedFunc(self.type_at(index).id),
            other => unreachable!("{other:?} is not valid without garbage collection"),
        };
        RefType {
            nullable: ty.is_nullable(),
            heap,
        }
    }

    pub(super) fn table_type(&self, ty: wasmparser::TableType) -> TableType {
        TableType {
            element: self.ref_type(ty.element_type),
            minimum: ty.initial,
            maximum: ty.maximum,
            is_64: ty.table64,
        }
    }

    pub(super) fn global_type(&self, ty: wasmparser::GlobalType) -> GlobalType {
        GlobalType {
            content: self.val_type(ty.content_type),
            mutable: ty.mutable,
        }
    }
}

pub(super) fn memory_type(ty: wasmparser::MemoryType) -> MemoryType {
    MemoryType {
        minimum: ty.initial,
        maximum: ty.maximum,
        is_64: ty.memory64,
        shared: ty.shared,
        page_size_log2: ty.page_size_log2.unwrap_or(16),
    }
}
