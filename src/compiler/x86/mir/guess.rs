//! Guesses which way a branch goes from what it tests and where it leads, after Ball and Larus.
//!
//! Each constant is how often a way is taken, beside one of which nothing is known.

use iced_x86::{ConditionCode, Mnemonic, OpKind, Register};

use super::{Block, Body, Exit, FLAGS, Graph, Node};

/// It makes a call and then rejoins the others, as when a buffer must grow first.
const CALLS_ASIDE: f32 = 0.25;
const CALLS: f32 = 0.7;
/// It does next to nothing and joins many others, as when an error is returned.
const GIVES_UP: f32 = 0.5;
const LONGEST_GIVING_UP: usize = 3;
/// Two variables are equal.
const EQUAL: f32 = 0.5;
const NEGATIVE: f32 = 0.3;
/// None of the tested bits is set.
const BITS_CLEAR: f32 = 1.5;

/// How many times as often `block` goes the first way as the second.
pub fn odds(body: &Body, graph: &Graph, block: Node, [taken, next]: [Node; 2]) -> f32 {
    let block = &body.blocks[graph.blocks[block]];
    let Exit::Branch(condition, _) = block.exit else {
        return 1.0;
    };
    by_test(block, condition) * by_target(body, graph, taken) / by_target(body, graph, next)
}

fn by_target(body: &Body, graph: &Graph, target: Node) -> f32 {
    if graph.only_predecessor(target).is_none() {
        return 1.0;
    }
    let insts = &body.blocks[graph.blocks[target]].insts;
    // Cranelift's spills say little of those that `reallocate` will leave.
    let length = || {
        insts
            .iter()
            .filter(|it| it.x86.memory_base() != Register::RSP)
            .count()
    };
    let joins = match graph.edges[target] {
        [only] => graph.incoming[only.to].len() - 1,
        _ => 0,
    };
    match (insts.iter().any(|it| it.effects.results.is_some()), joins) {
        (true, 0) => CALLS,
        (true, _) => CALLS_ASIDE,
        (false, 2..) if length() <= LONGEST_GIVING_UP => GIVES_UP,
        _ => 1.0,
    }
}

fn by_test(block: &Block, condition: ConditionCode) -> f32 {
    use ConditionCode::*;
    let Some(test) = (block.insts.iter()).rfind(|it| it.effects.defines & FLAGS != 0) else {
        return 1.0;
    };
    let x86 = &test.x86;
    let tests_bits = x86.mnemonic() == Mnemonic::Test;
    // Before `reallocate`, one value may be in two registers.
    let is_with_zero = tests_bits && x86.op_kinds().all(|kind| kind == OpKind::Register);
    let odds = match condition {
        l | le | ge | g if is_with_zero => NEGATIVE,
        e | ne if is_with_zero => 1.0,
        e | ne if tests_bits => BITS_CLEAR,
        e | ne if x86.try_immediate(1).is_err() => EQUAL,
        _ => 1.0,
    };
    match condition {
        e | l | le => odds,
        _ => odds.recip(),
    }
}
