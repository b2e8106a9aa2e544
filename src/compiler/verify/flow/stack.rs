//! Keeps the stack pointer, the frame and the chain of frames in order.
//!
//! The stack pointer has one known offset at each instruction. Words below it count as lost, since
//! a callee or a signal may write there: none is read, and each is forgotten when it is taken again.

use super::tracer::Tracer;
use super::{AREA, Activation, Duty, Location, Node, Value};
use crate::compiler::verify::op::Reg;
use crate::compiler::verify::{Proof, require};

/// Probes go by whole pages, so they may reach this far past the frame.
const PROBE_SLACK: i64 = 1 << 12;

pub const STACK_LOST: &str = "the stack pointer is not at a known place in the frame";
pub const RETURN_LOST: &str = "the return address is not kept";
pub const CHAIN_LOST: &str = "the chain of frame pointers is not kept";

/// Offsets from the function's stack pointer on entry, in a part too.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Pointers {
    pub stack: i64,
    pub frame: Option<i64>,
    pub activation: u32,
}

impl<'g> Tracer<'_, 'g> {
    pub fn activation(&self) -> &Activation<'g> {
        &self.trace.activations[self.pointers.activation as usize]
    }

    /// The end of the function's arguments, where its caller's frame starts.
    pub fn top(&self) -> i64 {
        self.convention.pushed() + self.own.stack_bytes
    }

    pub fn require_reach(&self, to: i64) -> Proof {
        let lowest = self.activation().bottom() - PROBE_SLACK;
        require((lowest..=self.top()).contains(&to), STACK_LOST)
    }

    /// The stack pointer or the frame pointer.
    pub fn set_pointer(&mut self, register: Reg, value: Value) -> Proof {
        let in_frame = match self.node(value) {
            Node::Frame(offset) => Some(offset),
            _ => None,
        };
        if register == self.convention.stack {
            return self.move_stack(in_frame.ok_or(STACK_LOST)?);
        }
        (self.pointers.frame, self.is_chained) = (in_frame, false);
        (self.trace.names).write_register(self.block, register, value);
        Ok(())
    }

    pub fn move_stack(&mut self, to: i64) -> Proof {
        self.require_reach(to)?;
        require(to % 8 == 0, STACK_LOST)?;
        self.forget(to, self.pointers.stack - to);
        self.pointers.stack = to;
        self.is_chained &= self.pointers.frame.is_none_or(|frame| to <= frame);
        self.is_chained &= to <= self.activation().stack_pointer;
        Ok(())
    }

    pub fn word(&mut self, offset: i64) -> Value {
        self.trace.names.word(self.block, offset)
    }

    pub fn words(&mut self, start: i64, bytes: i64) -> Vec<Value> {
        let offsets = (start..start + bytes).step_by(8);
        offsets.map(|offset| self.word(offset)).collect()
    }

    pub fn write_word(&mut self, offset: i64, value: Value) {
        self.is_chained &= self.pointers.frame.is_some_and(|frame| offset < frame);
        self.trace.names.write_word(self.block, offset, value);
    }

    pub fn forget(&mut self, start: i64, bytes: i64) {
        for offset in (start & -8..start + bytes).step_by(8) {
            let value = self.unknown();
            self.write_word(offset, value);
        }
    }

    pub fn require_in_frame(&self, start: i64, bytes: i64) -> Proof {
        let lent = self.own.area.map_or(0, |(_, bytes)| bytes);
        let is_within = |low: i64, high: i64| low <= start && start <= high - bytes;
        let is_inside = is_within(self.pointers.stack, self.top()) || is_within(AREA, AREA + lent);
        require(is_inside, "an access lies outside the frame")
    }

    /// The frame pointer of an activation's caller.
    pub fn outer_frame(&self, activation: &Activation<'_>) -> Node {
        let initial = Node::Initial(Location::Register(self.convention.frame));
        (activation.caller).map_or(initial, |it| Node::Frame(it.frame_pointer))
    }

    /// The frame pointer, unless it is still or again the caller's.
    pub fn own_frame(&self) -> Option<i64> {
        let outer = self.outer_frame(self.activation());
        self.pointers.frame.filter(|it| Node::Frame(*it) != outer)
    }

    /// The runtime walks the frames from each call and trap, for a handler or a backtrace. So
    /// there, and between blocks, the frame pointer must lead to the return addresses.
    #[inline]
    pub fn require_chain(&mut self) -> Proof {
        match std::mem::replace(&mut self.is_chained, true) {
            true => Ok(()),
            false => self.require_records(),
        }
    }

    fn require_records(&mut self) -> Proof {
        let mut activation = *self.activation();
        match self.own_frame() {
            Some(frame) => self.require_record(frame, &activation)?,
            None => {
                let pointer = self.get(self.convention.frame);
                self.owe(Duty::Kept(
                    pointer,
                    self.outer_frame(&activation),
                    CHAIN_LOST,
                ));
            }
        }
        while let Some(caller) = activation.caller {
            // This keeps each record above the one before, which `write_word` relies on.
            let frame = self.pointers.frame.unwrap_or(caller.frame_pointer);
            require(frame <= caller.frame_pointer, CHAIN_LOST)?;
            activation = self.trace.activations[caller.activation as usize];
            self.require_record(caller.frame_pointer, &activation)?;
        }
        Ok(())
    }

    fn require_record(&mut self, frame: i64, of: &Activation<'_>) -> Proof {
        let is_safe = (self.pointers.stack..=self.top() - 16).contains(&frame) && frame % 8 == 0;
        require(is_safe, CHAIN_LOST)?;
        let [saved, address] = [frame, frame + 8].map(|offset| self.word(offset));
        self.owe(Duty::Kept(saved, self.outer_frame(of), CHAIN_LOST));
        self.owe(Duty::Kept(address, of.return_address, RETURN_LOST));
        Ok(())
    }

    /// Whether these bytes lie apart from every record in the chain, which starts at `frame`.
    pub fn spares_chain(&self, frame: i64, start: i64, bytes: i64) -> bool {
        let above = |it: &super::Caller| self.trace.activations[it.activation as usize].caller;
        let callers = std::iter::successors(self.activation().caller, above);
        let mut records = callers.map(|it| it.frame_pointer).chain([frame]);
        records.all(|record| start + bytes <= record || record + 16 <= start)
    }
}
