//! A function compares the stack pointer with its limit on every way to a call that could recurse.
//! A part does so for itself, since the limit leaves room for each on its own.

use super::Rules;
use super::calls::Kind;
use crate::compiler::ir::Symbol;
use crate::compiler::verify::flow::{Block, Node};
use crate::compiler::verify::op::Cond;
use crate::compiler::verify::sandbox::Field;
use crate::compiler::verify::values::Site;
use crate::compiler::verify::{Proof, require};

pub struct Checks {
    /// For each block, whether some way leads there without a check.
    is_open: Vec<bool>,
    /// For each activation, the highest stack pointer that one of them compares.
    highest: Vec<i64>,
}

impl Rules<'_> {
    pub(super) fn require_stack_check(&mut self, call: u32, kind: Kind) -> Proof {
        let call = self.site_of(call);
        let forwards = match self.symbol() {
            Symbol::Entry(_) => true,
            Symbol::Function(index) => self.sandbox.module.body(index).is_none() && call.is_tail,
            _ => false,
        };
        // The limit leaves room for the host.
        let callee = match kind {
            Kind::Direct(symbol) => Some(symbol),
            Kind::Guest if !forwards => None,
            Kind::Guest | Kind::Host | Kind::Builtin => return Ok(()),
        };
        let stack_pointer = if call.is_tail {
            i64::MAX
        } else {
            call.stack_pointer
        };
        self.require_checked(callee, call.block, stack_pointer)
    }

    pub(super) fn require_check_before_part(&mut self, activation: u32) -> Proof {
        let part = self.values.trace.activations[activation as usize];
        let block = part.caller.expect("it has been entered").block;
        let stack_pointer = part.stack_pointer + self.sandbox.convention.pushed();
        self.require_checked(Some(part.subject.code.symbol), block, stack_pointer)
    }

    fn require_checked(&mut self, callee: Option<Symbol>, at: Block, stack_pointer: i64) -> Proof {
        let owner = self.values.trace.owners[at as usize] as usize;
        // The limit also leaves room for the calls that are declared to be unchecked.
        let unchecked = self.values.trace.activations[owner].subject.unchecked;
        if callee.is_some_and(|callee| unchecked.includes(callee)) {
            return Ok(());
        }
        let checks = self.checks.take().unwrap_or_else(|| self.find_checks());
        let is_checked = !checks.is_open[at as usize] && checks.highest[owner] <= stack_pointer;
        self.checks = Some(checks);
        require(is_checked, "a call comes before the check of the stack")
    }

    fn find_checks(&mut self) -> Checks {
        let (graph, trace) = (self.graph, &self.values.trace);
        let mut checks = Checks {
            is_open: vec![false; graph.blocks.len()],
            highest: vec![i64::MIN; trace.activations.len()],
        };
        let callers = Vec::from_iter(trace.activations.iter().map(|it| it.caller));
        let calls = callers
            .iter()
            .flatten()
            .map(|it| graph.successors(it.block));
        let mut pending = Vec::from_iter(calls.flatten().copied());
        pending.push(0);
        while let Some(block) = pending.pop() {
            let owner = self.values.trace.owners[block as usize] as usize;
            if let Some(pointer) = self.checked_on_entering(block) {
                checks.highest[owner] = checks.highest[owner].max(pointer);
            } else if !std::mem::replace(&mut checks.is_open[block as usize], true) {
                // This goes past a part, and never out of one.
                pending.extend(graph.successors(block).iter().filter_map(|&next| {
                    match self.values.trace.owners[next as usize] as usize {
                        same if same == owner => Some(next),
                        other => callers[other].filter(|it| it.block == block)?.resumes,
                    }
                }));
            }
        }
        checks
    }

    /// The place in the frame that is known to lie above the limit.
    fn checked_on_entering(&mut self, block: Block) -> Option<i64> {
        if let Some(pointer) = self.values.trace.pauses.get(&block) {
            return Some(*pointer);
        }
        let (from, is_taken) = self.graph[block].way?;
        let (flags, cond) = self.values.trace.branches[from as usize]?;
        let Node::Compare(64, a, b) = self.node(flags) else {
            return None;
        };
        let (pointer, limit) = match if is_taken { cond } else { cond.negated() } {
            Cond::AtLeast | Cond::Above => (a, b),
            Cond::AtMost | Cond::Below => (b, a),
            _ => return None,
        };
        let Node::Frame(pointer) = self.node(pointer) else {
            return None;
        };
        let limit = self.values.form(limit);
        let is_limit = matches!(
            self.values.origin(&limit)?.1,
            Site::Field(Field::StackLimit)
        );
        let trace = &self.values.trace;
        let is_in_frame =
            pointer >= trace.activations[trace.owners[block as usize] as usize].bottom();
        (is_limit && is_in_frame).then_some(pointer)
    }
}
