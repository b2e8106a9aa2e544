//! Passes the context in `r15` instead of as the first argument.
//!
//! As an argument it must be moved into place for every call and saved across it, and in a large
//! function the allocator spills and reloads it all the time. Here each block reads the register
//! afresh, and again after a call, and the machine passes turn uses of that copy into `r15` itself.
//!
//! Only a call into another instance changes `r15`. A caller puts its own back after such a call,
//! after one that may end in such a tail call, and where it catches an exception.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{Block, Function, Inst, InstBuilder, InstructionData, Opcode, Value};
use cranelift_codegen::isa::CallConv;

use crate::compiler::ir::analysis::{for_each_use, instructions, successors};
use crate::compiler::ir::dead_code::remove_dead_except;
use crate::compiler::ir::matching::{constant, operands};
use crate::compiler::ir::{Env, Mark, POINTER, Symbol, context_of};

/// How many addresses share one read of the register.
const MOST_SHARED: usize = 16;

pub fn pin_context(env: &Env<'_>, func: &mut Function) {
    let context = (func.signature.call_conv == CallConv::Tail).then(|| context_of(func));
    let entry = func.layout.entry_block().expect("it has a body");
    let mut calls = Vec::new();
    for inst in instructions(func).collect::<Vec<_>>() {
        if func
            .dfg
            .call_signature(inst)
            .is_some_and(|callee| func.dfg.signatures[callee].call_conv == CallConv::Tail)
        {
            calls.push((inst, take_context_argument(func, inst)));
        } else if func.dfg.insts[inst].opcode() == Opcode::BrTable
            && Mark::of(func, inst) == Mark::Nowhere
        {
            // `polish` finds the end of a jump table by its location.
            Mark::At(0).put(func, inst);
        }
    }
    for signature in func
        .dfg
        .signatures
        .values_mut()
        .filter(|signature| signature.call_conv == CallConv::Tail)
    {
        signature.params.remove(0);
    }
    if let Some(context) = context {
        read_register_in_each_block(func, context, calls.iter().map(|(_, passed)| *passed));
        func.dfg.remove_block_param(context);
        func.signature.params.remove(0);
    }
    let mut restoring: Vec<Block> = Vec::new();
    for (call, passed) in calls {
        let (foreign, opcode) = (Some(passed) != context, func.dfg.insts[call].opcode());
        let restores = context.is_some() && (foreign || may_return_changed(env, func, call));
        if opcode.is_branch() {
            // The normal return comes last.
            let mut edges: Vec<Block> =
                successors(func, func.layout.inst_block(call).expect("it is placed")).collect();
            edges.pop_if(|_| !restores);
            restoring.extend(edges);
        }
        let mut cursor = FuncCursor::new(func).at_inst(call);
        let own =
            (restores && !opcode.is_terminator()).then(|| cursor.ins().get_pinned_reg(POINTER));
        if foreign {
            cursor.ins().set_pinned_reg(passed);
        }
        if let Some(own) = own {
            cursor.after_inst(call).ins().set_pinned_reg(own);
        }
    }
    restoring.sort_unstable();
    restoring.dedup();
    if !restoring.is_empty() {
        let own = FuncCursor::new(func)
            .at_first_insertion_point(entry)
            .ins()
            .get_pinned_reg(POINTER);
        for block in restoring {
            FuncCursor::new(func)
                .at_first_insertion_point(block)
                .ins()
                .set_pinned_reg(own);
        }
    }
}

fn take_context_argument(func: &mut Function, call: Inst) -> Value {
    use InstructionData::*;
    let dfg = &mut func.stencil.dfg;
    let (args, position) = match &mut dfg.insts[call] {
        Call { args, .. } | TryCall { args, .. } => (args, 0),
        CallIndirect { args, .. } | TryCallIndirect { args, .. } => (args, 1),
        _ => unreachable!("it has a signature, so it is a call"),
    };
    let context = args
        .get(position, &dfg.value_lists)
        .expect("every guest function takes a context");
    args.remove(position, &mut dfg.value_lists);
    context
}

/// For a call within the instance.
fn may_return_changed(env: &Env<'_>, func: &Function, call: Inst) -> bool {
    let (InstructionData::Call { func_ref, .. } | InstructionData::TryCall { func_ref, .. }) =
        func.dfg.insts[call]
    else {
        return env.plan.constant_tables_lead_out;
    };
    match Symbol::callee(func, func_ref) {
        Symbol::Function(index) | Symbol::Part { parent: index, .. } => {
            env.facts.functions[index as usize].has_tail_call
        }
        _ => false,
    }
}

fn read_register_in_each_block(
    func: &mut Function,
    context: Value,

    needed_later: impl Iterator<Item = Value>,
) {
    // What has been made of the register since it was last read.
    let mut made = Vec::new();
    for inst in Vec::from_iter(instructions(func)) {
        let operand = match func.dfg.insts[inst] {
            InstructionData::Load { .. } => 0,
            InstructionData::Store { .. } => 1,
            other => {
                if other.opcode().is_terminator() || other.opcode().is_call() {
                    made.clear();
                }
                continue;
            }
        };
        let address = func.dfg.inst_args(inst)[operand];
        if made.len() > MOST_SHARED {
            made.clear();
        }
        if let Some(new) = rebuild(
            &mut FuncCursor::new(func).at_inst(inst),
            address,
            context,
            &mut made,
            true,
        ) {
            func.dfg.inst_args_mut(inst)[operand] = new;
        }
    }
    remove_dead_except(func, needed_later);
    for inst in Vec::from_iter(instructions(func)).into_iter().rev() {
        let mut reads_context = false;
        for_each_use(func, inst, |value| reads_context |= value == context);
        if reads_context {
            let register = FuncCursor::new(func)
                .at_inst(inst)
                .ins()
                .get_pinned_reg(POINTER);
            func.dfg.map_inst_values(
                inst,
                |value| if value == context { register } else { value },
            );
        }
    }
}

/// `context`, `context + x` or that plus a constant, computed anew from the register.
fn rebuild(
    cursor: &mut FuncCursor<'_>,
    address: Value,
    context: Value,
    made: &mut Vec<(Value, Value)>,
    outermost: bool,
) -> Option<Value> {
    if let Some((_, new)) = made.iter().find(|(old, _)| *old == address) {
        return Some(*new);
    }
    if address == context {
        made.push((address, cursor.ins().get_pinned_reg(POINTER)));
        return made.last().map(|(_, new)| *new);
    }
    let [left, right] = operands(cursor.func, address, Opcode::Iadd)?;
    let (base, rest) = if right == context {
        (right, left)
    } else {
        (left, right)
    };
    if base != context && !(outermost && constant(cursor.func, rest).is_some()) {
        return None;
    }
    let base = rebuild(cursor, base, context, made, false)?;
    made.push((address, cursor.ins().iadd(base, rest)));
    made.last().map(|(_, new)| *new)
}
