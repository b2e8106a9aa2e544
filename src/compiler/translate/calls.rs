//! Calls: direct, through a table, through a reference, and in tail position.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    self, BlockArg, ExceptionTableData, ExceptionTableItem, InstBuilder, Signature, Value, types,
};
use wasmparser::{BlockType, Operator};

use super::function::Translator;
use super::glue;
use crate::abi::context::{FIRST_CLOSURE, FuncRef};
use crate::abi::{TrapCode, ValType};
use crate::compiler::ir::{POINTER, Region, Symbol, signature};
use crate::wasm::ParamSet;

#[derive(Clone, Copy)]
pub(super) enum Callee {
    Direct(ir::FuncRef),
    Indirect(ir::SigRef, Value),
}

/// A call's destination, once every check has passed.
pub(super) enum Target {
    Function(u32),
    Code {
        ty: u32,
        code: Value,
        context: Value,
    },
    Closure {
        ty: u32,
        pointer: Value,
    },
}

impl Translator<'_> {
    pub(super) fn call(&mut self, operator: &Operator<'_>) -> bool {
        use Operator::*;
        if matches!(operator, Call { .. }) {
            self.count_run(self.offset);
        }
        let in_tail_position =
            !matches!(operator, Call { .. } | CallIndirect { .. } | CallRef { .. });
        if let CallIndirect {
            type_index,
            table_index,
        } = *operator
        {
            self.count_callee(self.stack[self.stack.len() - 1]);
            if self.call_likely_callee(table_index, type_index).is_some() {
                return true;
            }
        }
        let target = match *operator {
            Call { function_index } if self.env.plan.inlined_calls.contains(&self.offset) => {
                self.tally.inlined_calls += 1;
                self.save_fuel();
                self.translate_body(function_index);
                return true;
            }
            Call { function_index } | ReturnCall { function_index } => {
                Target::Function(function_index)
            }
            CallIndirect {
                type_index,
                table_index,
            }
            | ReturnCallIndirect {
                type_index,
                table_index,
            } => {
                self.call_indirect(table_index, type_index, in_tail_position);
                return true;
            }
            CallRef { type_index } | ReturnCallRef { type_index } => {
                let reference = self.pop();
                self.trap_unless(reference, TrapCode::NullReference);
                self.dereference(reference, type_index)
            }
            _ => return false,
        };
        self.call_target(target, in_tail_position);
        true
    }

    /// Tests for the index that a profile expects, and then calls that function directly.
    fn call_likely_callee(&mut self, table: u32, ty: u32) -> Option<()> {
        let (module, likely) = (self.env.module, self.likely_callee()?);
        let function = (*self
            .env
            .plan
            .constant_tables
            .get(&table)?
            .get(likely as usize)?)?;
        if module.functions[function as usize] != module.type_positions[ty as usize] {
            return None;
        }
        self.tally.profiled += 1;
        let index = self.pop();
        let expected = self.ins().icmp_imm_u(IntCC::Equal, index, likely as i64);
        self.open_if(BlockType::FuncType(ty), expected, Some(true));
        self.call_target(Target::Function(function), false);
        self.start_else();
        self.push(index);
        self.call_indirect(table, ty, false);
        self.end();
        Some(())
    }

    /// With `closures`, an index far beyond the first table is left to the runtime.
    fn call_indirect(&mut self, table: u32, ty: u32, in_tail_position: bool) {
        let called = &self.env.module.type_at(ty).ty;
        let is_number = |ty: &ValType| !matches!(ty, ValType::Ref(_) | ValType::V128);
        let may_be_closure = self.env.options.closures
            && table == 0
            && called.params.iter().chain(&called.results).all(is_number);
        if may_be_closure {
            let (index, first) = (self.pop(), i64::from(FIRST_CLOSURE));
            let is_closure =
                (self.ins()).icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, index, first);
            self.open_if(BlockType::FuncType(ty), is_closure, Some(false));
            let pointer = self.widen(index);
            self.call_target(Target::Closure { ty, pointer }, in_tail_position);
            self.start_else();
            self.push(index);
        }
        let target = self.look_up(table, ty);
        self.call_target(target, in_tail_position);
        if may_be_closure {
            self.end();
        }
    }

    fn call_target(&mut self, target: Target, in_tail_position: bool) {
        let module = self.env.module;
        let (mut dropped, mut last) = (ParamSet::default(), None);
        let (callee, context, ty, may_throw) = match target {
            Target::Function(index) => {
                let (ty, plan) = (module.function_type(index), self.env.plan);
                let callee =
                    self.import_callee(Symbol::Function(index), || plan.signature(module, index));
                dropped = plan.dropped_params(index);
                (
                    Callee::Direct(callee),
                    self.context,
                    ty,
                    self.env.facts.graph.may_throw[index as usize],
                )
            }
            Target::Code {
                ty: index,
                code,
                context,
            } => {
                let ty = &module.type_at(index).ty;
                let known = self
                    .signatures
                    .entry(index)
                    .or_insert_with(|| self.builder.import_signature(signature(ty)));
                (Callee::Indirect(*known, code), context, ty, true)
            }
            Target::Closure { ty: index, pointer } => {
                let symbol = Symbol::Closure(module.type_positions[index as usize]);
                let ty = &module.type_at(index).ty;
                let callee = self.import_callee(symbol, || glue::closure_signature(ty));
                last = Some(pointer);
                (Callee::Direct(callee), self.context, ty, true)
            }
        };
        let operands = self.pop_canonical(ty.params.len());
        let operands = dropped.omit_from(operands).chain(last);
        let arguments = Vec::from_iter(std::iter::once(context).chain(operands));
        if in_tail_position {
            self.save_fuel();
            match callee {
                Callee::Direct(callee) => self.ins().return_call(callee, &arguments),
                Callee::Indirect(signature, code) => {
                    self.ins().return_call_indirect(signature, code, &arguments)
                }
            };
            self.reachable = false;
        } else {
            self.emit_call(callee, &arguments, may_throw);
        }
    }

    pub(super) fn import_callee(
        &mut self,
        symbol: Symbol,
        signature: impl FnOnce() -> Signature,
    ) -> ir::FuncRef {
        *self
            .callees
            .entry(symbol)
            .or_insert_with(|| symbol.import(self.builder.func, signature()))
    }

    /// Calls, and pushes the results. Only a call that may throw inside a `try` gets a handler.
    pub(super) fn emit_call(&mut self, callee: Callee, arguments: &[Value], may_throw: bool) {
        self.save_fuel();
        let landing = if may_throw {
            self.landing(self.frames.len() - 1)
        } else {
            None
        };
        let Some(landing) = landing else {
            let call = match callee {
                Callee::Direct(callee) => self.ins().call(callee, arguments),
                Callee::Indirect(signature, code) => {
                    self.ins().call_indirect(signature, code, arguments)
                }
            };
            (self.stack).extend_from_slice(self.builder.inst_results(call));
            return self.load_fuel();
        };
        let signature = match callee {
            Callee::Direct(callee) => self.builder.func.dfg.ext_funcs[callee].signature,
            Callee::Indirect(signature, _) => signature,
        };
        let next = self.builder.create_block();
        let mut results = Vec::new();
        for (returned, index) in self.builder.func.dfg.signatures[signature]
            .returns
            .clone()
            .iter()
            .zip(0..)
        {
            self.stack
                .push(self.builder.append_block_param(next, returned.value_type));
            results.push(BlockArg::TryCallRet(index));
        }
        let dfg = &mut self.builder.func.dfg;
        let returned = dfg.block_call(next, &results);
        let caught =
            ExceptionTableItem::Default(dfg.block_call(landing, &[BlockArg::TryCallExn(0)]));
        let table =
            dfg.exception_tables
                .push(ExceptionTableData::new(signature, returned, [caught]));
        match callee {
            Callee::Direct(callee) => self.ins().try_call(callee, arguments, table),
            Callee::Indirect(_, code) => self.ins().try_call_indirect(code, arguments, table),
        };
        self.continue_in(next);
        self.load_fuel();
    }

    fn dereference(&mut self, reference: Value, ty: u32) -> Target {
        let [code, context] =
            [offset_of!(FuncRef, code), offset_of!(FuncRef, context)].map(|offset| {
                self.ins().load(
                    POINTER,
                    Region::constant_once_checked(),
                    reference,
                    offset as i32,
                )
            });
        Target::Code { ty, code, context }
    }

    fn look_up(&mut self, table: u32, ty: u32) -> Target {
        let index = self.pop();
        if let Some(entries) = self.env.plan.constant_tables.get(&table) {
            self.tally.constant_table_calls += 1;
            return self.look_up_constant(table, entries, index, ty);
        }
        let (flags, entry) = self.table_entry(table, index);
        let reference = self.ins().load(POINTER, flags, entry, 0);
        self.trap_unless(reference, TrapCode::UninitializedElement);
        let offset = offset_of!(FuncRef, type_id) as i32;
        let found = self.ins().load(
            types::I64,
            Region::constant_once_checked(),
            reference,
            offset,
        );
        let wanted = self.word(self.env.module.type_at(ty).id.bits);
        let differs = self.ins().icmp(IntCC::NotEqual, found, wanted);
        self.trap_if(differs, TrapCode::IndirectCallTypeMismatch);
        self.dereference(reference, ty)
    }
}
