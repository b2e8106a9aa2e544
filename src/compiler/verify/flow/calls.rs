//! What calls, returns and caught exceptions do to the registers and the frame.

use super::stack::{CHAIN_LOST, RETURN_LOST, STACK_LOST};
use super::tracer::Tracer;
use super::{AREA, Call, Caller, Duty, Location, Node, Value};
use crate::compiler::verify::contract::Place;
use crate::compiler::verify::op::{EPOCH, FLAGS, Op, Reg, SEGMENT, Target};
use crate::compiler::verify::sandbox::Field;
use crate::compiler::verify::{Proof, require};

impl Tracer<'_, '_> {
    fn record_call(&mut self, target: Target<Reg>, arguments: i64, bytes: i64) -> Proof<Call> {
        self.require_in_frame(arguments, bytes)?;
        self.owe(Duty::Call(self.trace.calls.len() as u32));
        let mut lent = Vec::new();
        if let Some(&(start, bytes)) = self.guesses.loans.get(&self.offset) {
            self.require_in_frame(start, bytes)?;
            lent = self.words(start, bytes);
        }
        let passing = self.convention.passing;
        let registers = std::array::from_fn(|it| passing.get(it).map_or(0, |it| self.get(*it)));
        Ok(Call {
            target: match target {
                Target::Direct(symbol) => Target::Direct(symbol),
                Target::Indirect(register) => Target::Indirect(self.get(register)),
            },
            block: self.block,
            offset: self.offset,
            is_tail: false,
            stack_pointer: self.pointers.stack,
            frame_pointer: self.pointers.frame,
            registers,
            stack: self.words(arguments, bytes),
            lent,
            keeps_context: false,
        })
    }

    /// Whether an indirect call looks like one that may come back with another context.
    fn seems_to_lead_out(&mut self, callee: Reg) -> bool {
        let (callee, context) = (self.get(callee), self.get(self.convention.context));
        let leads_out = |value| match self.node(value) {
            Node::Table(table) => {
                let table = self.sandbox.constant_tables.get(&table);
                table.is_some_and(|table| !table.keeps_context)
            }
            _ => false,
        };
        let from_table = match self.node(callee) {
            Node::Loaded(access) => leads_out(self.trace.accesses[access as usize].base),
            _ => false,
        };
        from_table
            || matches!(self.node(context), Node::Loaded(_))
            || self.guesses.leading_out.contains(&self.offset)
    }

    /// Returns the frame pointer. The callee may overwrite the bytes that it pops.
    fn before_call(&mut self, popped: i64) -> Proof<i64> {
        let stack = self.pointers.stack;
        let is_aligned = (stack - self.convention.pushed()) % 16 == 0;
        require(
            stack >= self.activation().bottom() && is_aligned,
            STACK_LOST,
        )?;
        self.require_chain()?;
        (self.own_frame().filter(|frame| stack + popped <= *frame)).ok_or(CHAIN_LOST)
    }

    /// Does what the call itself does. The part's own instructions follow.
    pub fn enter(&mut self, position: u32) -> Proof {
        let frame_pointer = self.before_call(0)?;
        let stack = self.pointers.stack - self.convention.pushed();
        let part = &mut self.trace.activations[position as usize];
        (part.stack_pointer, part.return_address) = (stack, Node::ReturnAddress(position));
        part.caller = Some(Caller {
            activation: std::mem::replace(&mut self.pointers.activation, position),
            frame_pointer,
            block: self.block,
            resumes: None,
        });
        self.owe(Duty::Enter(position));
        let address = self.add(Node::ReturnAddress(position));
        self.move_stack(stack)?;
        match self.convention.link {
            Some(link) => self.set(link, address)?,
            None => self.write_word(stack, address),
        }
        let mut lost = self.convention.linkers.iter().chain([&FLAGS]);
        lost.try_for_each(|register| self.run(Op::unknown(*register)))
    }

    fn leave_part(&mut self, address: Value, mut caller: Caller) -> Proof {
        let (part, frame) = (*self.activation(), self.convention.frame);
        let pointer = self.get(frame);
        self.owe(Duty::Kept(pointer, self.outer_frame(&part), CHAIN_LOST));
        self.owe(Duty::Kept(address, part.return_address, RETURN_LOST));
        caller.resumes = self.graph.successors(self.block).first().copied();
        self.trace.activations[self.pointers.activation as usize].caller = Some(caller);
        self.pointers.activation = caller.activation;
        let pointer = self.add(Node::Frame(caller.frame_pointer));
        self.set(frame, pointer)
    }

    pub fn call(&mut self, target: Target<Reg>, popped: i64) -> Proof {
        if let Some(base) = self.pause_base(target) {
            return self.pause(base);
        }
        let (convention, stack) = (self.convention, self.pointers.stack);
        let (popped, keeps_context) = match target {
            Target::Direct(symbol) => {
                let callee = self.sandbox.contract(symbol)?;
                (callee.stack_bytes, callee.keeps_context)
            }
            Target::Indirect(callee) => (popped, !self.seems_to_lead_out(callee)),
        };
        let frame = self.before_call(popped)?;
        let position = self.trace.calls.len() as u32;
        let call = self.record_call(target, stack, popped)?;
        self.trace.calls.push(Call {
            keeps_context,
            ..call
        });
        let kept = (keeps_context && convention.pins_context).then_some(convention.context);
        for &register in convention.scratch.iter().filter(|it| Some(**it) != kept) {
            let value = self.add(Node::Returned(position, Place::Register(register)));
            (self.trace.names).write_register(self.block, register, value);
        }
        if let Some(&(start, bytes)) = self.guesses.loans.get(&self.offset) {
            let is_apart = start >= stack + popped && self.spares_chain(frame, start, bytes);
            require(is_apart, "a callee is lent the wrong part of the frame")?;
            for offset in (0..bytes).step_by(8) {
                let value = self.add(Node::Returned(position, Place::Area(offset)));
                self.write_word(start + offset, value);
            }
        }
        for register in [FLAGS, EPOCH, SEGMENT] {
            self.run(Op::unknown(register))?;
        }
        self.move_stack(stack + popped)
    }

    /// If the callee was read from where a context has the routine that pauses, that pointer.
    fn pause_base(&mut self, target: Target<Reg>) -> Option<Value> {
        let Target::Indirect(callee) = target else {
            return None;
        };
        let callee = self.get(callee);
        let Node::Loaded(access) = self.node(callee) else {
            return None;
        };
        let access = self.trace.accesses[access as usize];
        let is_routine = self.sandbox.field(access.offset.into()) == Some(Field::Pause);
        (is_routine && access.index.is_none() && access.bytes == 8).then_some(access.base)
    }

    /// That routine changes no register, nothing at or above the stack pointer, and no memory or
    /// table. It returns only if the stack pointer lies above the limit.
    fn pause(&mut self, base: Value) -> Proof {
        const NO_PAUSE: &str = "a pause does not go through the function's own context";
        require(self.own.takes_context, NO_PAUSE)?;
        let context = Node::Initial(Location::Register(self.convention.context));
        self.owe(Duty::Kept(base, context, NO_PAUSE));
        require(
            self.pointers.stack >= self.activation().bottom(),
            STACK_LOST,
        )?;
        self.require_chain()?;
        if (self.trace.calls.last()).is_none_or(|call| call.block != self.block) {
            self.trace
                .pauses
                .entry(self.block)
                .or_insert(self.pointers.stack);
        }
        let mut lost = self.convention.link.into_iter().chain([FLAGS]);
        lost.try_for_each(|register| self.run(Op::unknown(register)))
    }

    /// The runtime's routine puts the context in `gs`, and keeps the flag set only while it is there.
    /// It changes no register, and nothing at or above the stack pointer.
    pub fn claim(&mut self, flag: i32, routine: i32) -> Proof {
        const NO_CLAIM: &str = "`gs` is not claimed as the runtime expects";
        let is_link = self.sandbox.segment_link == Some((flag, routine));
        require(is_link && self.own.takes_context, NO_CLAIM)?;
        let context = self.convention.context;
        self.require_kept(&[context], NO_CLAIM);
        let context = self.trace.names.register(0, context);
        self.set(SEGMENT, context)?;
        self.run(Op::unknown(FLAGS))
    }

    pub fn catch(&mut self, call: u32, frame_size: u32) -> Proof {
        let convention = self.convention;
        self.offset = call;
        let frame = self.pointers.frame.ok_or(CHAIN_LOST)?;
        self.move_stack(frame - i64::from(frame_size))?;
        if let Some(&(start, bytes)) = self.guesses.loans.get(&call) {
            self.forget(start, bytes);
        }
        let kept = [convention.stack, convention.frame];
        let lost = (0..convention.registers).filter(|it| !kept.contains(it));
        for register in lost.chain([FLAGS, SEGMENT]) {
            self.run(Op::unknown(register))?;
        }
        let thrown = self.add(Node::Thrown);
        self.set(EPOCH, thrown)?;
        self.set(convention.thrown, thrown)
    }

    fn require_kept(&mut self, registers: &[Reg], otherwise: &'static str) {
        for &register in registers {
            let value = self.get(register);
            let initial = Node::Initial(Location::Register(register));
            self.owe(Duty::Kept(value, initial, otherwise));
        }
    }

    fn hand_back(&mut self, address: Value) -> Proof {
        self.owe(Duty::Kept(
            address,
            self.activation().return_address,
            RETURN_LOST,
        ));
        self.require_kept(self.convention.preserved, "a caller's register is not kept");
        require(!self.own.never_returns, "a stub returns")
    }

    pub fn tail_call(&mut self, target: Target<Reg>) -> Proof {
        let stack = self.pointers.stack;
        let arguments = stack + self.convention.pushed();
        let call = self.record_call(target, arguments, (self.top() - arguments).max(0))?;
        self.trace.calls.push(Call {
            is_tail: true,
            ..call
        });
        let address = match self.convention.link {
            Some(link) => self.get(link),
            None => self.word(stack),
        };
        self.hand_back(address)
    }

    pub fn leave(&mut self, address: Reg) -> Proof {
        let address = self.get(address);
        if let Some(caller) = self.activation().caller {
            return self.leave_part(address, caller);
        }
        require(self.pointers.stack == self.top(), STACK_LOST)?;
        if self.own.keeps_context && self.convention.pins_context {
            self.require_kept(&[self.convention.context], "the context is not kept");
        }
        for &(place, heap) in &self.own.results {
            let value = match place {
                Place::Register(register) => self.get(register),
                Place::Area(offset) => self.word(AREA + offset),
                Place::Stack(_) => unreachable!("no result lies among the arguments"),
            };
            self.owe(Duty::Reference(value, heap));
        }
        self.hand_back(address)
    }
}
