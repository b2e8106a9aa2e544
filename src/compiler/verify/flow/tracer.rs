//! Runs through each block once with names for values, and keeps the stack and the frame in order.
//!
//! The stack pointer has one known offset at each instruction. Words below it count as lost, since
//! a callee or a signal may write there: none is read, and each is forgotten when it is taken again.

use super::{AREA, Access, Block, Call, Duty, Graph, Guesses, Location, Names, Node, Trace, Value};
use crate::compiler::verify::contract::{Contract, Place};
use crate::compiler::verify::convention::Convention;
use crate::compiler::verify::op::*;
use crate::compiler::verify::read::Listing;
use crate::compiler::verify::{Proof, Refusal, Sandbox, Subject, at, require};

/// Probes go by whole pages, so they may reach this far past the frame.
const PROBE_SLACK: i64 = 1 << 12;
/// In a frame of more words, which is a giant's locals, only whole words are followed.
const MANY_WORDS: usize = 1 << 10;

const STACK_LOST: &str = "the stack pointer is not at a known place in the frame";
const RETURN_LOST: &str = "the return address is not kept";
const CHAIN_LOST: &str = "the chain of frame pointers is not kept";

struct Tracer<'a, 'g> {
    sandbox: &'a Sandbox<'a>,
    convention: &'static Convention,
    subject: Subject<'a>,
    own: &'a Contract,
    guesses: &'a Guesses,
    trace: Trace<'g>,
    block: Block,
    offset: u32,
    /// How many accesses the instruction has made.
    accesses: u8,
    pointers: Pointers,
    temps: [Value; TEMPS.len()],
}

/// Offsets from the stack pointer on entry.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Pointers {
    stack: i64,
    frame: Option<i64>,
}

pub fn trace<'g>(
    sandbox: &Sandbox<'_>,
    subject: Subject<'_>,
    own: &Contract,
    listing: &Listing,
    graph: &'g Graph,
    guesses: &Guesses,
) -> Result<Trace<'g>, Refusal> {
    let mut tracer = Tracer {
        sandbox,
        convention: sandbox.convention,
        subject,
        own,
        guesses,
        trace: Trace {
            names: Names::new(graph, listing.ops.len() * 2),
            accesses: Vec::new(),
            calls: Vec::new(),
            duties: Vec::new(),
            branches: vec![None; graph.blocks.len()],
        },
        block: 0,
        offset: 0,
        accesses: 0,
        pointers: Pointers::default(),
        temps: [0; TEMPS.len()],
    };
    let mut starts = vec![None; graph.blocks.len()];
    starts[1] = Some(Pointers::default());
    for block in 1..graph.blocks.len() as Block {
        let start = starts[block as usize].expect("a predecessor comes earlier");
        (tracer.block, tracer.pointers) = (block, start);
        (tracer.run_block(listing, graph)).map_err(|reason| at(tracer.offset)(reason))?;
        for successor in &graph[block].successors {
            let expected = starts[*successor as usize].get_or_insert(tracer.pointers);
            require(*expected == tracer.pointers, STACK_LOST).map_err(at(tracer.offset))?;
        }
    }
    Ok(tracer.trace)
}

impl Tracer<'_, '_> {
    fn run_block(&mut self, listing: &Listing, graph: &Graph) -> Proof {
        let data = &graph[self.block];
        data.catch.map(|op| self.run(op)).transpose()?;
        for position in data.instructions.clone() {
            let instruction = &listing.instructions[position as usize];
            (self.offset, self.accesses) = (instruction.offset, 0);
            let ops = instruction.ops.start as usize..instruction.ops.end as usize;
            listing.ops[ops].iter().try_for_each(|op| self.run(*op))?;
            if let Exit::Branch(flags, cond, _) = instruction.exit {
                self.trace.branches[self.block as usize] = Some((self.get(flags), cond));
            }
        }
        Ok(())
    }

    fn add(&mut self, node: Node) -> Value {
        self.trace.names.add(self.block, node)
    }

    fn node(&self, value: Value) -> Node {
        self.trace.names.node(value)
    }

    fn unknown(&mut self) -> Value {
        self.add(Node::UpTo(u64::MAX))
    }

    fn owe(&mut self, duty: Duty) {
        self.trace.duties.push((self.block, self.offset, duty));
    }

    fn get(&mut self, register: Reg) -> Value {
        match self.pointers.frame {
            _ if TEMPS.contains(&register) => self.temps[usize::from(register - TEMPS[0])],
            _ if register == self.convention.stack => self.add(Node::Frame(self.pointers.stack)),
            Some(frame) if register == self.convention.frame => self.add(Node::Frame(frame)),
            _ => (self.trace.names).read(self.block, Location::Register(register)),
        }
    }

    fn arg(&mut self, arg: Arg) -> Value {
        match arg {
            Arg::Reg(register) => self.get(register),
            Arg::Imm(number) => self.add(Node::Constant(number)),
        }
    }

    fn set(&mut self, register: Reg, value: Value) -> Proof {
        if TEMPS.contains(&register) {
            self.temps[usize::from(register - TEMPS[0])] = value;
            return Ok(());
        }
        let in_frame = match self.node(value) {
            Node::Frame(offset) => Some(offset),
            _ => None,
        };
        if register == self.convention.stack {
            return self.move_stack(in_frame.ok_or(STACK_LOST)?);
        } else if register == self.convention.frame {
            self.pointers.frame = in_frame;
        }
        (self.trace.names).write(self.block, Location::Register(register), value);
        Ok(())
    }

    /// The end of the function's arguments, where its caller's frame starts.
    fn top(&self) -> i64 {
        self.convention.pushed() + self.own.stack_bytes
    }

    fn bottom(&self) -> i64 {
        -(self.subject.code.frame_bytes as i64)
    }

    fn move_stack(&mut self, to: i64) -> Proof {
        let is_inside = (self.bottom() - PROBE_SLACK..=self.top()).contains(&to);
        require(is_inside && to % 8 == 0, STACK_LOST)?;
        self.forget(to, self.pointers.stack - to);
        self.pointers.stack = to;
        Ok(())
    }

    fn word(&mut self, offset: i64) -> Value {
        self.trace.names.read(self.block, Location::Word(offset))
    }

    fn words(&mut self, start: i64, bytes: i64) -> Vec<Value> {
        let offsets = (start..start + bytes).step_by(8);
        offsets.map(|offset| self.word(offset)).collect()
    }

    fn forget(&mut self, start: i64, bytes: i64) {
        for offset in (start & -8..start + bytes).step_by(8) {
            let value = self.unknown();
            (self.trace.names).write(self.block, Location::Word(offset), value);
        }
    }

    fn require_in_frame(&self, start: i64, bytes: i64) -> Proof {
        let lent = self.own.area.map_or(0, |(_, bytes)| bytes);
        let is_within = |low: i64, high: i64| low <= start && start <= high - bytes;
        let is_inside = is_within(self.pointers.stack, self.top()) || is_within(AREA, AREA + lent);
        require(is_inside, "an access lies outside the frame")
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        use {Binary::*, Node::Constant, Node::Frame};
        let node = match (op, self.node(a), self.node(b)) {
            (Add | Sub | Or | ShiftRight, _, Constant(0)) | (Mul, _, Constant(1)) => return a,
            (Add | Or, Constant(0), _) => return b,
            (Add, Frame(x), Constant(y)) => Frame(x.wrapping_add(y)),
            (Sub, Frame(x), Constant(y)) => Frame(x.wrapping_sub(y)),
            (Add, Constant(x), Constant(y)) => Constant(x.wrapping_add(y)),
            (Sub, Constant(x), Constant(y)) => Constant(x.wrapping_sub(y)),
            (Mul, Constant(x), Constant(y)) => Constant(x.wrapping_mul(y)),
            (And, Constant(x), Constant(y)) => Constant(x & y),
            (Or, Constant(x), Constant(y)) => Constant(x | y),
            _ => Node::Binary(op, a, b),
        };
        self.add(node)
    }

    fn resize(&mut self, kind: Resize, bits: u8, value: Value) -> Value {
        let node = match (kind, self.node(value)) {
            _ if bits == 64 => return value,
            (Resize::Zero, Node::Resize(Resize::Zero, had, _)) if had <= bits => return value,
            (Resize::Zero, Node::Constant(x)) => Node::Constant(x & ones(bits) as i64),
            (Resize::Sign, Node::Constant(x)) => Node::Constant(x << (64 - bits) >> (64 - bits)),
            _ => Node::Resize(kind, bits, value),
        };
        self.add(node)
    }

    fn run(&mut self, op: Op) -> Proof {
        let (to, value) = match op {
            Op::Copy(to, from) => (to, self.arg(from)),
            Op::UpTo(to, most) => (to, self.add(Node::UpTo(most))),
            Op::Binary(to, op, a, b) => {
                let (a, b) = (self.arg(a), self.arg(b));
                (to, self.binary(op, a, b))
            }
            Op::Resize(to, kind, bits, from) => {
                let value = self.arg(from);
                (to, self.resize(kind, bits, value))
            }
            Op::Table(to, table) => (to, self.add(Node::Table(table))),
            Op::Label(to, offset) => (to, self.add(Node::Label(offset))),
            Op::Load(to, address, bytes) => (to, self.load(address, bytes)?),
            Op::Store(address, bytes, from) => return self.store(address, bytes, from),
            Op::Compare(to, bits, a, b) => {
                let node = Node::Compare(bits, self.arg(a), self.arg(b));
                (to, self.add(node))
            }
            Op::Test(bits, value) => {
                let node = Node::Test(bits, self.arg(value));
                (FLAGS, self.add(node))
            }
            Op::Select(to, cond, bits, arms) => (to, self.select(cond, bits, arms)),
            Op::Call(target, popped) => return self.call(target, popped.into()),
            Op::TailCall(target) => return self.tail_call(target),
            Op::Return(address) => return self.leave(address),
            Op::Dispatch(index, count) => {
                let index = self.get(index);
                self.owe(Duty::Below(index, count));
                return Ok(());
            }
            Op::Probe(bytes) => {
                let lowest = self.pointers.stack - i64::from(bytes);
                return require(lowest >= self.bottom() - PROBE_SLACK, STACK_LOST);
            }
            Op::Catch(call, frame_size) => return self.catch(call, frame_size),
        };
        self.set(to, value)
    }

    fn select(&mut self, cond: Cond, bits: u8, arms: [Arg; 2]) -> Value {
        let flags = self.get(FLAGS);
        let arms = [0, 1].map(|side| {
            let mut arm = self.arg(arms[side]);
            // What was selected on the same condition has gone the same way.
            if let Node::Select(earlier, same, inner) = self.node(arm)
                && (earlier, same) == (cond, flags)
                && cond != Cond::Unknown
            {
                arm = inner[side];
            }
            self.resize(Resize::Zero, bits, arm)
        });
        self.add(Node::Select(cond, flags, arms))
    }

    /// Lists the access unless it plainly goes to the frame. Returns where in the frame it goes.
    fn access(&mut self, address: Address, bytes: u8, stored: Option<Value>) -> Proof<Option<i64>> {
        let (base, index) = (self.arg(address.base), address.index.map(|it| self.get(it)));
        self.accesses += 1;
        let plainly = |start: i64| Some(start.wrapping_add(address.offset).min(AREA - 1));
        let in_frame = match (self.node(base), index.map(|it| self.node(it))) {
            (Node::Frame(start), None) => plainly(start),
            (Node::Frame(start), Some(Node::Constant(index))) => {
                plainly(start.wrapping_add(index << address.shift))
            }
            _ => {
                let access = Access {
                    base,
                    index,
                    shift: address.shift,
                    offset: address.offset,
                    bytes,
                    stored,
                    epoch: self.get(EPOCH),
                    block: self.block,
                    number: self.accesses,
                };
                self.owe(Duty::Access(self.trace.accesses.len() as u32));
                self.trace.accesses.push(access);
                let guess = (self.guesses.frame_accesses).get(&(self.offset, self.accesses));
                guess.copied()
            }
        };
        if let Some(start) = in_frame {
            self.require_in_frame(start, bytes.into())?;
        }
        Ok(in_frame)
    }

    fn load(&mut self, address: Address, bytes: u8) -> Proof<Value> {
        let is_followed = bytes == 8 || self.trace.names.words() < MANY_WORDS;
        let value = match self.access(address, bytes, None)? {
            _ if bytes > 8 => return Ok(self.unknown()),
            Some(start) if start % 8 == 0 && is_followed => self.word(start),
            Some(_) => self.unknown(),
            None => self.add(Node::Loaded(self.trace.accesses.len() as u32 - 1)),
        };
        Ok(self.resize(Resize::Zero, bytes * 8, value))
    }

    fn store(&mut self, address: Address, bytes: u8, from: Arg) -> Proof {
        let value = self.arg(from);
        match self.access(address, bytes, Some(value))? {
            Some(start) if start % 8 == 0 && bytes <= 8 => {
                let value = self.resize(Resize::Partial, bytes * 8, value);
                (self.trace.names).write(self.block, Location::Word(start), value);
            }
            Some(start) => self.forget(start, bytes.into()),
            None => {}
        }
        Ok(())
    }

    fn return_address(&self) -> Location {
        (self.convention.link).map_or(Location::Word(0), Location::Register)
    }

    fn record_call(&mut self, target: Target<Reg>, arguments: i64, bytes: i64) -> Proof<Call> {
        self.require_in_frame(arguments, bytes)?;
        self.owe(Duty::Call(self.trace.calls.len() as u32));
        let mut lent = Vec::new();
        if let Some(&(start, bytes)) = self.guesses.loans.get(&self.offset) {
            self.require_in_frame(start, bytes)?;
            lent = self.words(start, bytes);
        }
        let passing = self.convention.passing.iter();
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
            registers: passing.map(|register| self.get(*register)).collect(),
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

    fn call(&mut self, target: Target<Reg>, popped: i64) -> Proof {
        let (convention, stack) = (self.convention, self.pointers.stack);
        let (popped, keeps_context) = match target {
            Target::Direct(symbol) => {
                let callee = self.sandbox.contract(symbol, self.subject.parts)?;
                (callee.stack_bytes, callee.keeps_context)
            }
            Target::Indirect(callee) => (popped, !self.seems_to_lead_out(callee)),
        };
        let is_aligned = (stack - convention.pushed()) % 16 == 0;
        require(stack >= self.bottom() && is_aligned, STACK_LOST)?;
        // The runtime walks the frames, to find a handler or to write a backtrace.
        let frame = self.pointers.frame.ok_or(CHAIN_LOST)?;
        let is_safe = (stack + popped..=self.top() - 16).contains(&frame) && frame % 8 == 0;
        require(is_safe, CHAIN_LOST)?;
        let [saved, address] = [frame, frame + 8].map(|offset| self.word(offset));
        self.owe(Duty::Kept(
            saved,
            Location::Register(convention.frame),
            CHAIN_LOST,
        ));
        self.owe(Duty::Kept(address, self.return_address(), RETURN_LOST));

        let position = self.trace.calls.len() as u32;
        let call = self.record_call(target, stack, popped)?;
        self.trace.calls.push(Call {
            keeps_context,
            ..call
        });
        let kept = (keeps_context && convention.pins_context).then_some(convention.context);
        // No rule asks what a vector register holds, unless it is preserved.
        for register in 0..convention.registers.min(32) {
            let is_kept = register == convention.stack || Some(register) == kept;
            if !is_kept && !convention.preserved.contains(&register) {
                let value = self.add(Node::Returned(position, Place::Register(register)));
                self.set(register, value)?;
            }
        }
        if let Some(&(start, bytes)) = self.guesses.loans.get(&self.offset) {
            let is_apart = start >= stack + popped && (start + bytes <= frame || start >= AREA);
            require(is_apart, "a callee is lent the wrong part of the frame")?;
            for offset in (0..bytes).step_by(8) {
                let value = self.add(Node::Returned(position, Place::Area(offset)));
                (self.trace.names).write(self.block, Location::Word(start + offset), value);
            }
        }
        self.run(Op::unknown(FLAGS))?;
        self.run(Op::unknown(EPOCH))?;
        self.move_stack(stack + popped)
    }

    fn catch(&mut self, call: u32, frame_size: u32) -> Proof {
        let convention = self.convention;
        self.offset = call;
        let frame = self.pointers.frame.ok_or(CHAIN_LOST)?;
        self.move_stack(frame - i64::from(frame_size))?;
        if let Some(&(start, bytes)) = self.guesses.loans.get(&call) {
            self.forget(start, bytes);
        }
        let kept = [convention.stack, convention.frame];
        for register in (0..convention.registers).filter(|it| !kept.contains(it)) {
            self.run(Op::unknown(register))?;
        }
        let thrown = self.add(Node::Thrown);
        self.set(convention.thrown, thrown)
    }

    fn require_kept(&mut self, registers: &[Reg], otherwise: &'static str) {
        for &register in registers {
            let value = self.get(register);
            self.owe(Duty::Kept(value, Location::Register(register), otherwise));
        }
    }

    fn hand_back(&mut self, address: Value) -> Proof {
        self.owe(Duty::Kept(address, self.return_address(), RETURN_LOST));
        self.require_kept(self.convention.preserved, "a caller's register is not kept");
        require(!self.own.never_returns, "a stub returns")
    }

    fn tail_call(&mut self, target: Target<Reg>) -> Proof {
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

    fn leave(&mut self, address: Reg) -> Proof {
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
        let address = self.get(address);
        self.hand_back(address)
    }
}
