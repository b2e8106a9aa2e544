//! Checks of the stack limit, which are also how a guest notices an interruption.
//!
//! A function checks only on the way to a *risky* call: an indirect one, or a direct one that could
//! close a cycle or lengthen a chain of unchecked calls too far. So every chain without a check
//! is short and known, and the runtime keeps the limit higher by the deepest one's frames.
//!
//! A frame has one size from entry to return, so a check holds for all that it dominates.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{Block, Function, InstBuilder, InstructionData, MemFlagsData};
use cranelift_codegen::isa::CallConv;

use super::{Code, pauses, polls};
use crate::abi::TrapCode;
use crate::abi::context::STACK_LIMIT;
use crate::compiler::ir::analysis::{Flow, successors};
use crate::compiler::ir::matching::direct_callee;
use crate::compiler::ir::{Env, Mark, POINTER, Symbol, context_of};
use crate::compiler::translate::traps;

/// An unchecked chain stays within one band of this many levels of the call graph, and may then
/// go on in the lowest band.
const BAND: u32 = 8;

/// The guest functions that a function may call before it has checked. No such call is risky.
#[derive(Clone)]
pub enum Unchecked {
    All,
    Only(BTreeSet<Symbol>),
}

impl Unchecked {
    pub fn includes(&self, callee: Symbol) -> bool {
        match (self, callee) {
            // Calls of stubs and helpers are still added after the checks.
            (Self::All, _) | (_, Symbol::Stub(_) | Symbol::Helper(_)) => true,
            (Self::Only(callees), _) => callees.contains(&callee),
        }
    }
}

/// Runs after every optimisation, so that none can move or merge what it adds.
pub fn insert_checks(env: &Env<'_>, symbol: Symbol, func: &mut Function) -> Unchecked {
    let Some(index) = symbol.function() else {
        return Unchecked::All;
    };
    let location = Mark::At(env.module.body_offset(index));
    let entry = func.layout.entry_block().expect("it has a body");
    let Calls { mut risky, safe } = Calls::of(env, symbol, func);
    if !env.options.interruptible {
        if risky.is_empty() {
            return Unchecked::All;
        }
        // Glue is not worth a look at its control flow.
        if risky[0] == entry || env.plan.glue.contains_key(&index) {
            insert_check(env, func, entry, location);
            return Unchecked::Only(BTreeSet::new());
        }
    }
    let flow = Flow::new(func);
    let mut checking = Vec::new();
    if env.options.interruptible {
        checking = polls::blocks(func, &flow);
        let polled = dominated(&flow, &checking);
        risky.retain(|block| !polled.contains(*block));
    }
    checking.extend(last_block_before(func, &flow, &risky));
    for block in &checking {
        insert_check(env, func, *block, location);
    }
    let checked = dominated(&flow, &checking);
    let early = safe.iter().filter(|(block, _)| !checked.contains(*block));
    Unchecked::Only(early.map(|(_, callee)| *callee).collect())
}

/// The blocks of a function's calls to guest code, in layout order.
#[derive(Default)]
struct Calls {
    risky: Vec<Block>,
    safe: Vec<(Block, Symbol)>,
}

impl Calls {
    fn of(env: &Env<'_>, caller: Symbol, func: &Function) -> Self {
        let mut calls = Self::default();
        for block in func.layout.blocks() {
            for inst in func.layout.block_insts(block) {
                match (direct_callee(func, inst), func.dfg.insts[inst]) {
                    (Some(callee), _) if !is_risky(env, caller, callee) => {
                        calls.safe.push((block, callee))
                    }
                    // The runtime's builtins live on the stack that is kept for the host.
                    (_, InstructionData::CallIndirect { sig_ref, .. })
                        if func.dfg.signatures[sig_ref].call_conv != CallConv::Tail => {}
                    (_, other) if other.opcode().is_call() => calls.risky.push(block),
                    _ => {}
                }
            }
        }
        calls
    }
}

pub fn is_risky(env: &Env<'_>, caller: Symbol, callee: Symbol) -> bool {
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

/// The reachable blocks that one of `roots` dominates.
fn dominated(flow: &Flow, roots: &[Block]) -> EntitySet<Block> {
    let mut blocks = EntitySet::new();
    blocks.extend(roots.iter().copied());
    for block in flow.forward() {
        if (flow.dominators.idom(block)).is_some_and(|above| blocks.contains(above)) {
            blocks.insert(block);
        }
    }
    blocks
}

/// The nearest block that dominates all the reachable `blocks` and lies on no cycle.
fn last_block_before(func: &Function, flow: &Flow, blocks: &[Block]) -> Option<Block> {
    let tree = &flow.dominators;
    let above = |block| tree.idom(block).expect("the entry will do");
    let mut blocks = (blocks.iter().copied()).filter(|block| tree.is_reachable(*block));
    let mut common = blocks.next()?;
    for block in blocks {
        while !tree.block_dominates(common, block) {
            common = above(common);
        }
    }
    let cyclic = possibly_cyclic(func, flow);
    while cyclic.contains(common) {
        common = above(common);
    }
    Some(common)
}

/// The blocks that a backward edge spans, which includes every cycle, reducible or not.
fn possibly_cyclic(func: &Function, flow: &Flow) -> EntitySet<Block> {
    let mut position = SecondaryMap::new();
    (flow.forward().enumerate()).for_each(|(number, block)| position[block] = number);
    let (mut spanned, mut earliest) = (EntitySet::new(), usize::MAX);
    for block in flow.forward().rev() {
        earliest = successors(func, block).fold(earliest, |so_far, to| so_far.min(position[to]));
        if earliest <= position[block] {
            spanned.insert(block);
        }
    }
    spanned
}

fn insert_check(env: &Env<'_>, func: &mut Function, block: Block, location: Mark) {
    let context = context_of(func);
    let mut cursor = FuncCursor::new(func)
        .with_srcloc(location.into())
        .at_first_insertion_point(block);
    let stack = cursor.ins().get_stack_pointer(POINTER);
    let limit = cursor
        .ins()
        .load(POINTER, MemFlagsData::trusted(), context, STACK_LIMIT);
    let stop = cursor.ins().icmp(IntCC::UnsignedLessThan, stack, limit);
    let trap = (cursor.ins()).trapnz(stop, traps::to_ir(TrapCode::StackLimit));
    if env.options.interruptible && env.options.is_async {
        pauses::instead_of(env, func, trap);
    }
}

/// The most stack that can be used from one passed check, or from the host, up to the next.
pub fn slack(functions: &BTreeMap<Symbol, (Code, Unchecked)>) -> u64 {
    fn depth(
        symbol: Symbol,
        functions: &BTreeMap<Symbol, (Code, Unchecked)>,
        known: &mut BTreeMap<Symbol, u64>,
    ) -> u64 {
        let Some((code, unchecked)) = functions.get(&symbol) else {
            return 0;
        };
        if let Some(depth) = known.get(&symbol) {
            return *depth;
        }
        // Unchecked calls form no cycle and no long chain, so this recursion is shallow.
        let callees = code.relocations.iter().map(|call| call.target);
        let total = code.frame_bytes
            + callees
                .filter(|callee| unchecked.includes(*callee))
                .map(|callee| depth(callee, functions, known))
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

#[cfg(test)]
mod tests {
    use crate::compiler::driver::{Emit, Request, dump};
    use crate::options::Options;
    use crate::target::{Cpu, Target};
    use crate::wasm::Module;

    /// Where the checks of a function with this body lie.
    fn checks(body: &str, interruptible: bool) -> Vec<&'static str> {
        let text = format!(r#"(module (memory 1) (func (export "f") (param i32 i32) {body}))"#);
        let bytes = wat::parse_str(text).unwrap();
        let target: Target = "x86_64-unknown-linux-gnu".parse().unwrap();
        let request = Request {
            module: &Module::parse(&bytes).unwrap(),
            options: &Options {
                interruptible,
                ..Options::default()
            },
            target: &target,
            cpus: &Cpu::all(target.arch())[..1],
            symbol: "test",
        };
        let listing = dump(&request, "f", Emit::Clif, None).unwrap();
        let blocks = listing
            .split("\n\n")
            .filter(|it| it.contains("get_stack_pointer"));
        let place = |block: &str| {
            let mut words = block.split(|c: char| !c.is_alphanumeric());
            match words.find(|word| word.starts_with("block")).unwrap() {
                "block0" => "entry",
                name if words.any(|word| word == name) => "loop",
                _ => "between",
            }
        };
        blocks.map(place).collect()
    }

    const EXIT: &str = "(br_if 0 (local.get 1))";
    const CALL: &str = "(call 0 (local.get 0) (local.get 1))";

    /// A loop from 0 until its counter equals `end`.
    fn counted(step: u32, end: u32, body: &str) -> String {
        format!(
            "(local.set 0 (i32.const 0)) (loop {body} (br_if 0 (i32.ne
               (local.tee 0 (i32.add (local.get 0) (i32.const {step}))) (i32.const {end}))))"
        )
    }

    #[test]
    fn a_check_lies_after_an_early_exit_and_outside_loops() {
        assert_eq!(checks(&format!("{EXIT} {CALL}"), false), ["between"]);
        assert_eq!(checks(&format!("{CALL} {EXIT} {CALL}"), false), ["entry"]);
        assert_eq!(checks(&counted(1, 99, CALL), false), ["entry"]);
        let arms = format!("(if (local.get 1) (then {CALL}) (else {CALL} {CALL}))");
        assert_eq!(checks(&arms, false), ["entry"]);
    }

    #[test]
    fn only_a_short_loop_without_calls_goes_without_a_poll() {
        assert_eq!(checks(&counted(2, 100, ""), true), ["entry"]);
        assert_eq!(checks(&counted(2, 101, ""), true), ["loop"]);
        assert_eq!(checks(&counted(2, 0, ""), true), ["loop"]);
        assert_eq!(checks(&counted(2, 1 << 30, ""), true), ["loop"]);
        assert_eq!(checks(&counted(2, 100, CALL), true), ["loop"]);
    }
}
