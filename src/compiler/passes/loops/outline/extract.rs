//! Builds the part, and puts a call to it in the loop's place.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::dominator_tree::DominatorTree;
use cranelift_codegen::ir::{
    AbiParam, Block, BlockArg, Function, InstBuilder, JumpTableData, Signature, Type, Value,
    ValueDef, types,
};
use cranelift_codegen::isa::CallConv;

use super::boundary::{Argument, Boundary, Exit};
use super::copy::Copier;
use super::nest::Body;
use crate::compiler::ir::build::{block_args, literal};
use crate::compiler::ir::matching::home;
use crate::compiler::ir::{Mark, POINTER, Symbol, context_of};
use crate::compiler::translate::{glue, traps};

pub fn extract(
    func: &mut Function,
    dominators: &DominatorTree,
    body: &Body,
    boundary: &Boundary,
    symbol: Symbol,
) -> Function {
    let signature = signature(func, body, boundary);
    let mut part = symbol.define(signature.clone());
    fill(func, dominators, body, boundary, &mut part);
    replace_with_call(func, body, boundary, symbol, signature);
    part
}

fn signature(func: &Function, body: &Body, boundary: &Boundary) -> Signature {
    let type_of = |value: &Value| func.dfg.value_type(*value);
    let params = std::iter::once(POINTER)
        .chain(func.dfg.block_param_types(body.header()))
        .chain(boundary.inputs.iter().map(type_of))
        .chain(boundary.slots.iter().map(|_| POINTER));
    let returns = (boundary.outputs.iter().map(type_of))
        .chain(boundary.shared.iter().copied())
        .chain(boundary.names_exit().then_some(types::I32));
    Signature {
        params: params.map(AbiParam::new).collect(),
        returns: returns.map(AbiParam::new).collect(),
        call_conv: CallConv::Tail,
    }
}

fn fill(
    func: &Function,
    dominators: &DominatorTree,
    body: &Body,
    boundary: &Boundary,
    part: &mut Function,
) {
    let (_, params) = glue::start(part);
    let entry = part.layout.entry_block().expect("it was just made");
    let (initial, rest) = params[1..].split_at(func.dfg.num_block_params(body.header()));
    let (inputs, slots) = rest.split_at(boundary.inputs.len());
    let mut copier = Copier::new(func, part);
    copier.values.insert(context_of(func), params[0]);
    copier.values.extend(boundary.inputs.iter().zip(inputs));
    copier.slots.extend(boundary.slots.iter().zip(slots));
    let targets = boundary.exits.iter().map(|exit| &exit.target);
    for &block in body.blocks.iter().chain(targets) {
        let copy = copier.to.dfg.make_block();
        copier.to.layout.append_block(copy);
        if func.layout.is_cold(block) && !func.layout.is_cold(body.header()) {
            copier.to.layout.set_cold(copy);
        }
        copier.blocks.insert(block, copy);
    }
    for &block in &body.blocks {
        for &param in func.dfg.block_params(block) {
            let copy = copier
                .to
                .dfg
                .append_block_param(copier.blocks[&block], func.dfg.value_type(param));
            copier.values.insert(param, copy);
        }
    }
    for exit in &boundary.exits {
        let taken = exit
            .arguments
            .iter()
            .map(|argument| matches!(argument, Argument::Shared(_)));
        copier.taken_params.insert(exit.target, taken.collect());
    }
    for &inst in &boundary.recomputed {
        copier.append(inst, entry);
    }
    let initial = block_args(initial);
    FuncCursor::new(copier.to)
        .at_bottom(entry)
        .ins()
        .jump(copier.blocks[&body.header()], &initial);
    for &block in &body.blocks {
        for inst in func.layout.block_insts(block) {
            copier.append(inst, copier.blocks[&block]);
        }
    }
    for (number, exit) in boundary.exits.iter().enumerate() {
        // A value that some way to this exit does not define cannot be used after it.
        let is_defined = |value: Value| {
            exit.sources
                .iter()
                .all(|source| dominators.block_dominates(home(func, value), *source))
        };
        let outputs = boundary
            .outputs
            .iter()
            .map(|value| is_defined(*value).then(|| copier.values[value]))
            .collect();
        let block = copier.blocks[&exit.target];
        leave(copier.to, block, boundary, number, outputs);
    }
}

/// Makes `block` return by the exit of this `number`.
fn leave(
    part: &mut Function,
    block: Block,
    boundary: &Boundary,
    number: usize,
    mut results: Vec<Option<Value>>,
) {
    results.resize(part.signature.returns.len(), None);
    for argument in &boundary.exits[number].arguments {
        if let Argument::Shared(position) = *argument {
            let param = part
                .dfg
                .append_block_param(block, boundary.shared[position]);
            results[boundary.outputs.len() + position] = Some(param);
        }
    }
    let returns = part.signature.returns.clone();
    let mut cursor = FuncCursor::new(part).at_bottom(block);
    if boundary.names_exit() {
        results[returns.len() - 1] = Some(cursor.ins().iconst(types::I32, number as i64));
    }
    let results = results.into_iter().zip(returns);
    let results: Vec<Value> = results
        .map(|(value, returned)| value.unwrap_or_else(|| zero(&mut cursor, returned.value_type)))
        .collect();
    cursor.ins().return_(&results);
}

fn zero(cursor: &mut FuncCursor<'_>, ty: Type) -> Value {
    match ty {
        types::I128 => {
            let half = literal(cursor.ins(), types::I64, 0);
            cursor.ins().uextend(ty, half)
        }
        _ => literal(cursor.ins(), ty, 0),
    }
}

/// The header stays, so that the edges into the loop need no change.
fn replace_with_call(
    func: &mut Function,
    body: &Body,
    boundary: &Boundary,
    symbol: Symbol,
    signature: Signature,
) {
    let (header, mut arguments) = (body.header(), vec![context_of(func)]);
    for &block in &body.blocks {
        while let Some(inst) = func.layout.first_inst(block) {
            func.layout.remove_inst(inst);
        }
        if block != header {
            func.layout.remove_block(block);
        }
    }
    let param_types: Vec<Type> = func.dfg.block_param_types(header).collect();
    for &output in &boundary.outputs {
        match func.dfg.value_def(output) {
            ValueDef::Param(block, _) => _ = func.dfg.detach_block_params(block),
            result => func.dfg.detach_inst_results(result.unwrap_inst()),
        }
    }
    func.dfg.detach_block_params(header);
    for ty in param_types {
        arguments.push(func.dfg.append_block_param(header, ty));
    }
    arguments.extend(&boundary.inputs);
    let callee = symbol.import(func, signature);
    let mut cursor = FuncCursor::new(func)
        .with_srcloc(Mark::PartCall.into())
        .at_bottom(header);
    for slot in &boundary.slots {
        arguments.push(cursor.ins().stack_addr(POINTER, *slot, 0));
    }
    let call = cursor.ins().call(callee, &arguments);
    let results = func.dfg.inst_results(call).to_vec();
    for (output, result) in boundary.outputs.iter().zip(&results) {
        func.dfg.change_to_alias(*output, *result);
    }
    for &constant in &boundary.kept {
        func.layout.append_inst(constant, header);
    }
    let for_exits = &results[boundary.outputs.len()..];
    branch_to_exit(func, header, &boundary.exits, for_exits);
}

/// `results` are the shared ones, then the exit's number if there are several.
fn branch_to_exit(func: &mut Function, block: Block, exits: &[Exit], results: &[Value]) {
    let arguments = |exit: &Exit| -> Vec<BlockArg> {
        let value = |argument: &Argument| match *argument {
            Argument::Same(value) => value.into(),
            Argument::Shared(position) => results[position].into(),
        };
        exit.arguments.iter().map(value).collect()
    };
    let mut cursor = FuncCursor::new(func).at_bottom(block);
    match exits {
        [] => cursor.ins().trap(traps::NEVER),
        [only] => cursor.ins().jump(only.target, &arguments(only)),
        [first, second] => cursor.ins().brif(
            results[results.len() - 1],
            second.target,
            &arguments(second),
            first.target,
            &arguments(first),
        ),
        _ => {
            let edges: Vec<_> = exits
                .iter()
                .map(|exit| cursor.func.dfg.block_call(exit.target, &arguments(exit)))
                .collect();
            let (last, others) = edges.split_last().expect("there are several");
            let table = cursor
                .func
                .create_jump_table(JumpTableData::new(*last, others));
            cursor.ins().br_table(results[results.len() - 1], table)
        }
    };
}
