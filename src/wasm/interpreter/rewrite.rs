//! Rewrites a module so that the interpreter can run it, and its whole state can be read.
//!
//! - It imports only functions, has no start function, and exports every memory, table and global.
//! - One more table lists its functions, and one more memory notes [`Event`]s.
//! - A `try` becomes a block, its handlers are skipped, and a `throw` traps. An `exnref` becomes
//!   an `externref`.
//! - One more global holds the [`Steps`] that are left.
//! - Arithmetic gives one NaN, where machines differ.

use std::convert::Infallible;

use wasm_encoder::reencode::{self, Reencode};
use wasm_encoder::{
    AbstractHeapType, CodeSection, ConstExpr, DataCountSection, DataSection, ElementSection,
    Elements, ExportKind, ExportSection, Function, FunctionSection, GlobalSection, GlobalType,
    ImportSection, InstructionSink, MemArg, MemArgTarget, MemorySection, MemoryType, RefType,
    TableSection, TableType, TypeSection, ValType,
};
use wasmparser::{FunctionBody, Operator, Parser, Payload, TypeRef};

use super::steps::Steps;
use crate::abi::info::Item;
use crate::wasm::Module;

type Result<T = ()> = std::result::Result<T, reencode::Error<Infallible>>;

const NAN_32: u32 = 0x7fc0_0000;
const NAN_64: u64 = 0x7ff8 << 48;

#[derive(Clone, Copy)]
pub enum Event {
    Throw,
    DataDrop(u32),
    ElementDrop(u32),
}

impl Event {
    pub(super) fn address(self) -> usize {
        match self {
            Self::Throw => 0,
            Self::DataDrop(index) => 2 * index as usize + 1,
            Self::ElementDrop(index) => 2 * index as usize + 2,
        }
    }
}

pub fn name(item: Item) -> String {
    format!("{item:?}")
}

struct Rewriter<'a> {
    steps: Steps<'a>,
    events: u32,
    /// The first of three more globals, for an `f32`, an `f64` and a `v128`.
    scratch: u32,
}

#[derive(Default)]
struct Sections {
    types: TypeSection,
    imports: ImportSection,
    functions: FunctionSection,
    tables: TableSection,
    memories: MemorySection,
    globals: GlobalSection,
    exports: ExportSection,
    elements: ElementSection,
    code: CodeSection,
    data: DataSection,
}

pub fn binary(module: &Module) -> Result<Vec<u8>> {
    let mut rewriter = Rewriter {
        events: module.memories.len() as u32,
        steps: Steps::new(module, module.globals.len() as u32),
        scratch: module.globals.len() as u32 + 2,
    };
    let mut new = Sections::default();
    for payload in Parser::new(0).parse_all(module.bytes) {
        rewriter.copy(payload?, &mut new)?;
    }
    new.expose(module);
    let count = module.data.len() as u32;
    let mut binary = wasm_encoder::Module::new();
    (binary.section(&new.types))
        .section(&new.imports)
        .section(&new.functions)
        .section(&new.tables)
        .section(&new.memories)
        .section(&new.globals)
        .section(&new.exports)
        .section(&new.elements)
        .section(&DataCountSection { count })
        .section(&new.code)
        .section(&new.data);
    Ok(binary.finish())
}

impl Sections {
    fn expose(&mut self, module: &Module) {
        let functions = Vec::from_iter(0..module.functions.len() as u32);
        let list = Some(self.tables.len());
        self.tables.table(TableType {
            element_type: RefType::FUNCREF,
            table64: false,
            minimum: functions.len() as u64,
            maximum: None,
            shared: false,
        });
        let start = ConstExpr::i32_const(0);
        (self.elements).active(list, &start, Elements::Functions(functions.into()));
        let segments = module.data.len().max(module.elements.len()) as u32;
        self.memories.memory(MemoryType {
            minimum: Event::ElementDrop(segments).address() as u64,
            maximum: None,
            memory64: false,
            shared: false,
            page_size_log2: Some(0),
        });
        let kinds = [
            (
                Item::Table as fn(_) -> _,
                ExportKind::Table,
                self.tables.len(),
            ),
            (Item::Memory, ExportKind::Memory, self.memories.len()),
            (Item::Global, ExportKind::Global, self.globals.len() + 1),
        ];
        for (item, kind, count) in kinds {
            (0..count).for_each(|index| _ = self.exports.export(&name(item(index)), kind, index));
        }
        for (val_type, value) in [
            (ValType::I64, ConstExpr::i64_const(0)),
            (ValType::I64, ConstExpr::i64_const(0)),
            (ValType::F32, ConstExpr::f32_const(0.0.into())),
            (ValType::F64, ConstExpr::f64_const(0.0.into())),
            (ValType::V128, ConstExpr::v128_const(0)),
        ] {
            let ty = GlobalType {
                val_type,
                mutable: true,
                shared: false,
            };
            self.globals.global(ty, &value);
        }
    }
}

impl Reencode for Rewriter<'_> {
    type Error = Infallible;

    fn abstract_heap_type(&mut self, ty: wasmparser::AbstractHeapType) -> Result<AbstractHeapType> {
        Ok(match reencode::utils::abstract_heap_type(self, ty) {
            AbstractHeapType::Exn | AbstractHeapType::NoExn => AbstractHeapType::Extern,
            other => other,
        })
    }
}

impl Rewriter<'_> {
    fn copy(&mut self, payload: Payload, new: &mut Sections) -> Result {
        match payload {
            Payload::TypeSection(it) => self.parse_type_section(&mut new.types, it),
            Payload::ImportSection(it) => it.into_imports().try_for_each(|import| {
                let import = import?;
                match import.ty {
                    TypeRef::Table(ty) => _ = new.tables.table(self.table_type(ty)?),
                    TypeRef::Memory(ty) => _ = new.memories.memory(self.memory_type(ty)?),
                    TypeRef::Tag(_) => {}
                    _ => self.parse_import(&mut new.imports, import)?,
                }
                Ok(())
            }),
            Payload::FunctionSection(it) => self.parse_function_section(&mut new.functions, it),
            Payload::TableSection(it) => self.parse_table_section(&mut new.tables, it),
            Payload::MemorySection(it) => self.parse_memory_section(&mut new.memories, it),
            Payload::GlobalSection(it) => self.parse_global_section(&mut new.globals, it),
            Payload::ElementSection(it) => self.parse_element_section(&mut new.elements, it),
            Payload::CodeSectionEntry(it) => {
                self.function(&it).map(|it| _ = new.code.function(&it))
            }
            Payload::DataSection(it) => self.parse_data_section(&mut new.data, it),
            _ => Ok(()),
        }
    }

    fn function(&mut self, body: &FunctionBody) -> Result<Function> {
        use Operator::*;
        let mut function = self.new_function_with_parsed_locals(body)?;
        self.steps.check(&mut function.instructions());
        for operator in body.get_operators_reader()? {
            let (operator, mut code) = (operator?, function.instructions());
            self.steps.charge(&operator, &mut code);
            match operator {
                Loop { blockty } => {
                    let ty = self.block_type(blockty)?;
                    self.steps.check(code.loop_(ty));
                    continue;
                }
                Try { blockty } => code.block(self.block_type(blockty)?),
                TryTable { try_table } => code.block(self.block_type(try_table.ty)?),
                Catch { .. } | CatchAll => code.br(0),
                Delegate { .. } => code.end(),
                Throw { .. } | Rethrow { .. } | ThrowRef => {
                    self.note(Event::Throw, &mut code).unreachable()
                }
                DataDrop { data_index: index } => {
                    (self.note(Event::DataDrop(index), &mut code)).data_drop(index)
                }
                ElemDrop { elem_index: index } => {
                    (self.note(Event::ElementDrop(index), &mut code)).elem_drop(index)
                }
                _ => {
                    function.instruction(&self.instruction(operator.clone())?);
                    self.settle_nan(&operator, &mut function.instructions());
                    continue;
                }
            };
        }
        Ok(function)
    }

    fn note<'a, 'b>(
        &self,
        event: Event,
        code: &'a mut InstructionSink<'b>,
    ) -> &'a mut InstructionSink<'b> {
        code.i32_const(0).i32_const(1).i32_store8(MemArg {
            offset: event.address() as u64,
            align: 0,
            target: MemArgTarget::Memory(self.events),
            ordering: None,
        })
    }

    /// Replaces any NaN that `operator` has just made. wasmi's feature `deterministic` does so in
    /// Rust, whose optimiser may drop the replacement, as it does after a square root.
    #[rustfmt::skip]
    fn settle_nan(&self, operator: &Operator, code: &mut InstructionSink) {
        use Operator::*;
        let (single, double, vector) = (self.scratch, self.scratch + 1, self.scratch + 2);
        match operator {
            F32Add | F32Sub | F32Mul | F32Div | F32Sqrt | F32Min | F32Max | F32Ceil | F32Floor
            | F32Trunc | F32Nearest | F32DemoteF64 => {
                code.global_set(single).global_get(single).f32_const(f32::from_bits(NAN_32).into());
                code.global_get(single).global_get(single).f32_eq().select();
            }
            F64Add | F64Sub | F64Mul | F64Div | F64Sqrt | F64Min | F64Max | F64Ceil | F64Floor
            | F64Trunc | F64Nearest | F64PromoteF32 => {
                code.global_set(double).global_get(double).f64_const(f64::from_bits(NAN_64).into());
                code.global_get(double).global_get(double).f64_eq().select();
            }
            F32x4Add | F32x4Sub | F32x4Mul | F32x4Div | F32x4Sqrt | F32x4Min | F32x4Max
            | F32x4Ceil | F32x4Floor | F32x4Trunc | F32x4Nearest | F32x4DemoteF64x2Zero
            | F32x4RelaxedMadd | F32x4RelaxedNmadd | F32x4RelaxedMin | F32x4RelaxedMax => {
                code.global_set(vector).global_get(vector).i32_const(NAN_32 as i32).i32x4_splat();
                code.global_get(vector).global_get(vector).f32x4_eq().v128_bitselect();
            }
            F64x2Add | F64x2Sub | F64x2Mul | F64x2Div | F64x2Sqrt | F64x2Min | F64x2Max
            | F64x2Ceil | F64x2Floor | F64x2Trunc | F64x2Nearest | F64x2PromoteLowF32x4
            | F64x2RelaxedMadd | F64x2RelaxedNmadd | F64x2RelaxedMin | F64x2RelaxedMax => {
                code.global_set(vector).global_get(vector).i64_const(NAN_64 as i64).i64x2_splat();
                code.global_get(vector).global_get(vector).f64x2_eq().v128_bitselect();
            }
            _ => {}
        }
    }
}
