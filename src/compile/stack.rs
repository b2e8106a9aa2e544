//! Checks of the stack limit, which are also how a guest notices an interruption.
//!
//! A function checks only if it makes a *risky* call: an indirect one, or a direct one that could
//! close a cycle or lengthen a chain of unchecked calls too far. So every chain without a check
//! is short and known, and the runtime keeps the limit higher by the deepest one's frames.

use std::collections::BTreeMap;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::EntitySet;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{
    Block, Function, InstBuilder, InstructionData, MemFlagsData, SourceLoc,
};
use cranelift_codegen::isa::CallConv;

use crate::abi::TrapCode;
use crate::abi::context::STACK_LIMIT;
use crate::emit::Code;
use crate::passes::analysis::{Flow, instructions, successors};
use crate::translate::{Env, POINTER, Symbol, glue, traps};

/// An unchecked chain stays within one band of this many levels of the call graph, and may then
/// go on in the lowest band.
const BAND: u32 = 8;

/// Runs after every optimisation, so that none can move or merge what it adds. Returns whether
/// the function checks.
pub fn insert_checks(env: &Env<'_>, symbol: Symbol, func: &mut Function) -> bool {
    let (Symbol::Function(index) | Symbol::Part { parent: index, .. }) = symbol else {
        return false;
    };
    let location = SourceLoc::new(env.module.body_offset(index));
    if env.options.interruptible {
        for header in cycle_headers(func) {
            insert_check(func, header, location, Check::Interruption);
        }
    }
    let checks = instructions(func).any(|inst| match func.dfg.insts[inst] {
        InstructionData::Call { func_ref, .. } | InstructionData::TryCall { func_ref, .. } => {
            is_risky(env, symbol, Symbol::callee(func, func_ref))
        }
        // The runtime's builtins live on the stack that is kept for the host.
        _ => func
            .dfg
            .call_signature(inst)
            .is_some_and(|callee| func.dfg.signatures[callee].call_conv == CallConv::Tail),
    });
    if checks {
        insert_check(
            func,
            func.layout.entry_block().expect("it has a body"),
            location,
            Check::Depth,
        );
    }
    checks
}

fn is_risky(env: &Env<'_>, caller: Symbol, callee: Symbol) -> bool {
    match (caller, callee) {
        // A part counts as its parent, and parts nest only a few deep.
        (_, Symbol::Stub(_) | Symbol::Helper(_) | Symbol::Part { .. }) => false,
        // Even a short chain of calls can fan out for years, so each of them polls.
        _ if env.options.interruptible => true,
        (
            Symbol::Function(caller) | Symbol::Part { parent: caller, .. },
            Symbol::Function(callee),
        ) => {
            let [caller, callee] =
                [caller, callee].map(|function| env.facts.graph.level[function as usize]);
            !(callee < caller && (callee < BAND || callee / BAND == caller / BAND))
        }
        _ => true,
    }
}

/// A block on every cycle, reducible or not.
fn cycle_headers(func: &Function) -> Vec<Block> {
    let (mut seen, mut headers) = (EntitySet::new(), EntitySet::new());
    for block in Flow::new(func).forward() {
        seen.insert(block);
        for header in successors(func, block).filter(|next| seen.contains(*next)) {
            headers.insert(header);
        }
    }
    headers.iter().collect()
}

enum Check {
    Depth,
    Interruption,
}

fn insert_check(func: &mut Function, block: Block, location: SourceLoc, check: Check) {
    let context = glue::context(func);
    let mut cursor = FuncCursor::new(func)
        .with_srcloc(location)
        .at_first_insertion_point(block);
    let stack = matches!(check, Check::Depth).then(|| cursor.ins().get_stack_pointer(POINTER));
    let limit = cursor
        .ins()
        .load(POINTER, MemFlagsData::trusted(), context, STACK_LIMIT);
    let stop = match stack {
        Some(stack) => cursor.ins().icmp(IntCC::UnsignedLessThan, stack, limit),
        None => cursor.ins().icmp_imm_s(IntCC::Equal, limit, -1),
    };
    cursor
        .ins()
        .trapnz(stop, traps::to_ir(TrapCode::StackLimit));
}

/// The most stack that can be used from one passed check, or from the host, up to the next.
pub fn slack(functions: &BTreeMap<Symbol, (Code, bool)>) -> u64 {
    fn depth(
        symbol: Symbol,
        functions: &BTreeMap<Symbol, (Code, bool)>,
        known: &mut BTreeMap<Symbol, u64>,
    ) -> u64 {
        let Some((code, checks)) = functions.get(&symbol) else {
            return 0;
        };
        if let Some(depth) = known.get(&symbol) {
            return *depth;
        }
        // Unchecked calls form no cycle and no long chain, so this recursion is shallow.
        let unchecked = code.relocations.iter().filter(|_| !checks);
        let total = code.frame_bytes
            + unchecked
                .map(|call| depth(call.target, functions, known))
                .max()
                .unwrap_or(0);
        known.insert(symbol, total);
        total
    }
    let mut known = BTreeMap::new();
    let mut deepest = |entries: bool| {
        let symbols = functions
            .keys()
            .filter(|symbol| matches!(symbol, Symbol::Entry(_)) == entries);
        symbols
            .map(|symbol| depth(*symbol, functions, &mut known))
            .max()
            .unwrap_or(0)
    };
    deepest(true) + deepest(false)
}
