//! Holds everything that a trace lists to the sandbox's rules.

mod accesses;
mod builtins;
mod calls;
mod references;
mod stack;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::contract::Contract;
use super::flow::{Block, Duty, Graph, Guesses, Node, Trace, Value};
use super::values::{Linear, Values};
use super::{Proof, Refusal, Sandbox, Subject, at, require};

struct Rules<'a> {
    sandbox: &'a Sandbox<'a>,
    subject: Subject<'a>,
    own: &'a Contract,
    graph: &'a Graph,
    values: Values<'a>,
    guesses: &'a mut Guesses,
    /// By the call's position. An error stands in while one is being worked out.
    callees: FxHashMap<u32, Proof<Rc<calls::Callee>>>,
    /// What merges have been found to point to.
    pointees: FxHashMap<Value, references::Pointee>,
    /// By memory and the terms of an offset, the last access that had room to spare, and its constant.
    roomy: FxHashMap<(u32, Linear), (Block, i128)>,
    checks: Option<stack::Checks>,
    /// How many questions about references wait for each other.
    nesting: u32,
}

/// The verdict counts only if `guesses` has not grown.
pub fn check<'a>(
    sandbox: &'a Sandbox<'a>,
    subject: Subject<'a>,
    own: &'a Contract,
    graph: &'a Graph,
    mut trace: Trace<'a>,
    guesses: &'a mut Guesses,
) -> Result<(), Refusal> {
    let duties = std::mem::take(&mut trace.duties);
    let known = guesses.len();
    let mut rules = Rules {
        sandbox,
        subject,
        own,
        graph,
        values: Values::new(sandbox, own, graph, trace),
        guesses,
        callees: FxHashMap::default(),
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
            Duty::Kept(value, location, otherwise) => {
                require(self.node(value) == Node::Initial(location), otherwise)
            }
            Duty::Reference(value, heap) => self.require_reference(value, heap, block),
            Duty::Below(index, count) => {
                let (index, last) = (self.values.unsigned(index, 64), i64::from(count) - 1);
                let is_inside = self.values.at_most(&index, &Linear::number(last), block);
                require(is_inside, "an index may lie outside its jump table")
            }
        }
    }

    fn node(&mut self, value: Value) -> Node {
        let names = &mut self.values.trace.names;
        let value = names.resolve(value);
        names.node(value)
    }
}
