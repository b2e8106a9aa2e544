//! The small functions between the guest and the host.

use std::mem::offset_of;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    self, AbiParam, Function, InstBuilder, Signature, StackSlotData, StackSlotKind, Value, types,
};
use cranelift_codegen::isa::{CallConv, TargetIsa};

use super::traps::NEVER;
use crate::abi::context::{BUILTINS, Builtin, INSTANCE, ImportedFunc};
use crate::abi::{FuncType, TrapCode, ValType};
use crate::compiler::ir::{
    Env, POINTER, Region, SLOT, Stub, Symbol, context_of, fuel, ir_type, signature,
};

fn words(call_conv: CallConv, params: usize, returns: usize) -> Signature {
    Signature {
        params: vec![AbiParam::new(POINTER); params],
        returns: vec![AbiParam::new(POINTER); returns],
        call_conv,
    }
}

/// Gives `func` an entry block, and returns a cursor in it with the parameters.
pub fn start(func: &mut Function) -> (FuncCursor<'_>, Vec<Value>) {
    let entry = func.dfg.make_block();
    func.layout.append_block(entry);
    let types: Vec<_> = func
        .signature
        .params
        .iter()
        .map(|param| param.value_type)
        .collect();
    let params = types
        .into_iter()
        .map(|ty| func.dfg.append_block_param(entry, ty))
        .collect();
    (FuncCursor::new(func).at_bottom(entry), params)
}

/// Room for `count` values on their way to the runtime.
pub(super) fn slots(count: usize) -> StackSlotData {
    StackSlotData::new(StackSlotKind::ExplicitSlot, count as u32 * SLOT as u32, 4)
}

pub(super) fn store_slots(cursor: &mut FuncCursor<'_>, values: &[Value], slots: Value) {
    let flags = Region::Slots.trusted(cursor.func);
    for (value, index) in values.iter().zip(0..) {
        cursor.ins().store(flags, *value, slots, index * SLOT);
    }
}

pub(super) fn load_slots(
    cursor: &mut FuncCursor<'_>,
    types: &[ValType],
    slots: Value,
) -> Vec<Value> {
    let flags = Region::Slots.trusted(cursor.func);
    types
        .iter()
        .zip(0..)
        .map(|(ty, index)| cursor.ins().load(ir_type(*ty), flags, slots, index * SLOT))
        .collect()
}

/// Calls a builtin with 64-bit `arguments`, after the instance unless it is one of C's.
pub fn call_builtin(
    cursor: &mut FuncCursor<'_>,
    isa: &dyn TargetIsa,
    builtin: Builtin,
    arguments: &[Value],
) -> Value {
    let context = context_of(cursor.func);
    // These stay where they are: hoisted out of a loop they would only occupy registers.
    let flags = Region::constant_once_checked();
    let table = cursor.ins().load(POINTER, flags, context, BUILTINS);
    let callee = cursor.ins().load(POINTER, flags, table, builtin as i32 * 8);
    let mut all = arguments.to_vec();
    if !matches!(builtin, Builtin::Memmove | Builtin::Memset) {
        all.insert(0, cursor.ins().load(POINTER, flags, context, INSTANCE));
    }
    let wanted = words(isa.default_call_conv(), all.len(), 1);
    // Only the latest few are searched, so that this stays cheap in a function of many calls.
    let known = cursor
        .func
        .dfg
        .signatures
        .iter()
        .rev()
        .take(8)
        .find(|(_, known)| **known == wanted);
    let signature = known
        .map(|(known, _)| known)
        .unwrap_or_else(|| cursor.func.import_signature(wanted));
    let call = cursor.ins().call_indirect(signature, callee, &all);
    cursor.func.dfg.first_result(call)
}

impl Stub {
    pub fn signature(self) -> Signature {
        let params = match self {
            Self::Raise(_) => 1,
            Self::Rethrow => 2,
            Self::Throw => 3,
        };
        words(CallConv::Tail, params, 0)
    }
}

pub fn stub(env: &Env<'_>, stub: Stub) -> Function {
    let mut func = Symbol::Stub(stub).define(stub.signature());
    let (mut cursor, mut arguments) = start(&mut func);
    arguments[0] = cursor.ins().get_frame_pointer(POINTER);
    let builtin = match stub {
        Stub::Throw => Builtin::Throw,
        Stub::Rethrow => Builtin::Rethrow,
        Stub::Raise(code) => {
            arguments.push(cursor.ins().iconst(POINTER, code as i64));
            Builtin::Raise
        }
    };
    call_builtin(&mut cursor, env.isa, builtin, &arguments);
    cursor.ins().trap(NEVER);
    func
}

/// The [`Entry`](crate::abi::code::Entry) for the type at `position`.
pub fn entry(env: &Env<'_>, position: u32) -> Function {
    let ty = &env.module.types[position as usize].ty;
    let mut func = Symbol::Entry(position).define(words(env.isa.default_call_conv(), 3, 0));
    let callee_signature = func.import_signature(signature(ty));
    let (mut cursor, params) = start(&mut func);
    let [code, context, slots] = params[..] else {
        unreachable!("an entry has three parameters")
    };
    let arguments = [vec![context], load_slots(&mut cursor, &ty.params, slots)].concat();
    let call = cursor
        .ins()
        .call_indirect(callee_signature, code, &arguments);
    let results = cursor.func.dfg.inst_results(call).to_vec();
    store_slots(&mut cursor, &results, slots);
    cursor.ins().return_(&[]);
    func
}

/// That of a [`Symbol::Closure`] for functions of type `ty`.
pub(super) fn closure_signature(ty: &FuncType) -> Signature {
    let mut signature = signature(ty);
    signature.params.push(AbiParam::new(POINTER));
    signature
}

pub fn closure(env: &Env<'_>, position: u32) -> Function {
    let ty = &env.module.types[position as usize].ty;
    let mut func = Symbol::Closure(position).define(closure_signature(ty));
    let room = func.create_sized_stack_slot(slots(ty.params.len().max(ty.results.len())));
    let (mut cursor, mut params) = start(&mut func);
    let pointer = params.pop().expect("it comes last");
    check_fuel(env, &mut cursor);
    let slots = cursor.ins().stack_addr(POINTER, room, 0);
    store_slots(&mut cursor, &params[1..], slots);
    let arguments = [
        slots,
        cursor.ins().iconst(POINTER, i64::from(position)),
        pointer,
    ];
    let status = call_builtin(&mut cursor, env.isa, Builtin::Closure, &arguments);
    return_from_host(&mut cursor, status, &ty.results, slots);
    func
}

/// The host is never called past the budget.
fn check_fuel(env: &Env<'_>, cursor: &mut FuncCursor<'_>) {
    if env.options.fuel {
        let context = context_of(cursor.func);
        let left = (cursor.ins()).load(
            types::I64,
            ir::MemFlagsData::trusted(),
            context,
            fuel::offset(env),
        );
        let is_out = cursor.ins().icmp_imm_s(IntCC::SignedLessThan, left, 0);
        cursor.ins().trapnz(is_out, fuel::OUT_OF_FUEL);
    }
}

/// Returns the results in `slots`, unless the host's `status` says that a failure is pending.
fn return_from_host(cursor: &mut FuncCursor<'_>, status: Value, results: &[ValType], slots: Value) {
    let pending = Stub::Raise(TrapCode::Pending);
    let pending = Symbol::Stub(pending).import(cursor.func, pending.signature());
    let [succeeded, failed] = [(); 2].map(|()| cursor.func.dfg.make_block());
    cursor.ins().brif(status, failed, &[], succeeded, &[]);

    cursor.insert_block(succeeded);
    let results = load_slots(cursor, results, slots);
    cursor.ins().return_(&results);

    cursor.insert_block(failed);
    cursor.func.layout.set_cold(failed);
    let context = context_of(cursor.func);
    cursor.ins().call(pending, &[context]);
    cursor.ins().trap(NEVER);
}

/// Reaches an imported function, the host's or another instance's, by one indirect call.
pub fn import(env: &Env<'_>, index: u32) -> Function {
    let ty = env.module.function_type(index);
    let mut func = Symbol::Function(index).define(signature(ty));
    let guest_signature = func.import_signature(signature(ty));
    let mut host_signature = words(env.isa.default_call_conv(), 2, 0);
    host_signature.params.push(AbiParam::new(types::I32));
    host_signature.returns.push(AbiParam::new(types::I32));
    let host_signature = func.import_signature(host_signature);
    let room = func.create_sized_stack_slot(slots(ty.params.len().max(ty.results.len())));
    let [to_host, to_guest] = [(); 2].map(|()| func.dfg.make_block());
    let (mut cursor, mut params) = start(&mut func);
    let context = params[0];
    let field = |cursor: &mut FuncCursor<'_>, offset: usize| {
        let offset = env.layout.imported_func(index) + offset as i32;
        cursor
            .ins()
            .load(POINTER, Region::constant(), context, offset)
    };
    check_fuel(env, &mut cursor);
    let host = field(&mut cursor, offset_of!(ImportedFunc, host));
    cursor.ins().brif(host, to_host, &[], to_guest, &[]);

    cursor.insert_block(to_host);
    let slots = cursor.ins().stack_addr(POINTER, room, 0);
    store_slots(&mut cursor, &params[1..], slots);
    let instance = cursor
        .ins()
        .load(POINTER, Region::constant(), context, INSTANCE);
    let number = cursor.ins().iconst(types::I32, i64::from(index));
    let call = cursor
        .ins()
        .call_indirect(host_signature, host, &[instance, slots, number]);
    let status: ir::Value = cursor.func.dfg.first_result(call);
    return_from_host(&mut cursor, status, &ty.results, slots);

    cursor.insert_block(to_guest);
    // Most imports are the host's.
    cursor.func.layout.set_cold(to_guest);
    let code = field(&mut cursor, offset_of!(ImportedFunc, code));
    params[0] = field(&mut cursor, offset_of!(ImportedFunc, context));
    cursor
        .ins()
        .return_call_indirect(guest_signature, code, &params);
    func
}
