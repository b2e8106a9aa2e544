//! Holds everything that a trace lists to the sandbox's rules.

mod accesses;
mod builtins;
mod calls;
mod memories;
mod references;
mod stack;

use rustc_hash::{FxHashMap, FxHashSet};

use super::contract::Contract;
use super::flow::{Block, Duty, Graph, Guesses, Node, Scopes, Trace, Value};
use super::values::{Linear, Values};
use super::{Failure, Proof, Sandbox, at, require};
use crate::compiler::ir::Symbol;

struct Rules<'a> {
    sandbox: &'a Sandbox<'a>,
    own: &'a Contract,
    graph: &'a Graph,
    values: Values<'a>,
    guesses: &'a mut Guesses,
    /// By the call's position. An error stands in while one is being worked out.
    callees: Vec<Option<Proof<calls::Callee<'a>>>>,
    /// What merges have been found to point to.
    pointees: FxHashMap<Value, references::Pointee>,
    /// By memory and the terms of an offset, the accesses that had room to spare, and their constants.
    roomy: FxHashMap<(u32, Linear), Scopes<i128>>,
    /// Pairs of a pointer to an exception and an epoch that were found to be equal.
    current: FxHashSet<(Value, Value)>,
    checks: Option<stack::Checks>,
    /// How many questions about references wait for each other.
    nesting: u32,
}

/// The verdict counts only if `guesses` has not grown.
pub fn check<'a>(
    sandbox: &'a Sandbox<'a>,
    own: &'a Contract,
    graph: &'a Graph,
    mut trace: Trace<'a>,
    guesses: &'a mut Guesses,
) -> Result<(), Failure> {
    let duties = std::mem::take(&mut trace.duties);
    let known = guesses.len();
    let mut rules = Rules {
        sandbox,
        own,
        graph,
        callees: vec![None; trace.calls.len()],
        values: Values::new(sandbox, own, graph, trace),
        guesses,
        current: FxHashSet::default(),
        pointees: FxHashMap::default(),
        roomy: FxHashMap::default(),
        checks: None,
        nesting: 0,
    };
    let mut unreachable = None;
    for (block, offset, duty) in duties {
        if unreachable.is_some_and(|above| graph.dominates(above, block)) {
            continue;
        }
        rules.values.block = block;
        rules.values.refuel();
        match rules.fulfil(duty, block, offset) {
            Ok(()) => {}
            // It may be for want of what was just found out, so go on finding.
            Err(_) if rules.guesses.len() > known => {}
            Err(_) if rules.values.is_unreachable(block) => unreachable = Some(block),
            Err(reason) => return Err(at(offset)(reason)),
        }
    }
    Ok(())
}

impl Rules<'_> {
    fn fulfil(&mut self, duty: Duty, block: Block, offset: u32) -> Proof {
        match duty {
            Duty::Access(position) => self.access(position, offset),
            Duty::Call(position) => self.call(position),
            Duty::Enter(activation) => self.require_check_before_part(activation),
            Duty::Kept(value, node, otherwise) => require(self.node(value) == node, otherwise),
            Duty::Reference(value, heap) => self.require_reference(value, heap, block),
            Duty::Below(index, count) => {
                let (index, last) = (self.values.unsigned(index, 64), i64::from(count) - 1);
                let is_inside = self.values.at_most(&index, &Linear::number(last), block);
                require(is_inside, "an index may lie outside its jump table")
            }
        }
    }

    /// That of the function, in its parts too.
    fn symbol(&self) -> Symbol {
        self.values.trace.activations[0].subject.code.symbol
    }

    fn node(&mut self, value: Value) -> Node {
        let names = &mut self.values.trace.names;
        let value = names.resolve(value);
        names.node(value)
    }
}
