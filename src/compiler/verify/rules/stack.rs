//! A function compares the stack pointer with its limit on every way to a call that could recurse.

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
    /// The highest stack pointer that one of them compares.
    highest: i64,
}

impl Rules<'_> {
    pub(super) fn require_stack_check(&mut self, call: u32, kind: Kind) -> Proof {
        let forwards = match self.subject.code.symbol {
            Symbol::Entry(_) => true,
            Symbol::Function(index) => {
                self.sandbox.module.body(index).is_none() && self.site_of(call).is_tail
            }
            _ => false,
        };
        // The limit leaves room for the host, and for the calls that are declared to be unchecked.
        let is_exempt = match kind {
            Kind::Direct(symbol) => self.subject.unchecked.includes(symbol),
            Kind::Guest => forwards,
            Kind::Host | Kind::Builtin => true,
        };
        if is_exempt {
            return Ok(());
        }
        let checks = self.checks.take().unwrap_or_else(|| self.find_checks());
        let call = self.site_of(call);
        let is_checked = !checks.is_open[call.block as usize]
            && (call.is_tail || checks.highest <= call.stack_pointer);
        self.checks = Some(checks);
        require(is_checked, "a call comes before the check of the stack")
    }

    fn find_checks(&mut self) -> Checks {
        let mut checks = Checks {
            is_open: vec![false; self.graph.blocks.len()],
            highest: i64::MIN,
        };
        let mut pending = vec![0];
        while let Some(block) = pending.pop() {
            if let Some(pointer) = self.checked_on_entering(block) {
                checks.highest = checks.highest.max(pointer);
            } else if !std::mem::replace(&mut checks.is_open[block as usize], true) {
                pending.extend(&self.graph[block].successors);
            }
        }
        checks
    }

    /// The place in the frame that is known to lie above the limit.
    fn checked_on_entering(&mut self, block: Block) -> Option<i64> {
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
        let is_in_frame = pointer >= -(self.subject.code.frame_bytes as i64);
        (is_limit && is_in_frame).then_some(pointer)
    }
}
