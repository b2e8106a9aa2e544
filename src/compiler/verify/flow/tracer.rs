//! Runs through each block once with names for values. `stack` and `calls` hold the rest.

use super::stack::{Pointers, STACK_LOST};
use super::{AREA, Access, Activation, Block, Duty, Graph, Guesses, Location, Names, Node};
use super::{Trace, Value};
use crate::compiler::verify::contract::Contract;
use crate::compiler::verify::convention::Convention;
use crate::compiler::verify::op::*;
use crate::compiler::verify::read::Listing;
use crate::compiler::verify::{Failure, Proof, Sandbox, at, require};

/// In a frame of more words, which is a giant's locals, only whole words are followed.
const MANY_WORDS: usize = 1 << 10;

pub(super) struct Tracer<'a, 'g> {
    pub sandbox: &'a Sandbox<'a>,
    pub convention: &'static Convention,
    pub graph: &'g Graph,
    pub own: &'a Contract,
    pub guesses: &'a Guesses,
    pub trace: Trace<'g>,
    pub block: Block,
    pub offset: u32,
    /// How many accesses the instruction has made.
    accesses: u8,
    pub pointers: Pointers,
    /// Whether the chain of frames has been vouched for since it last could have changed.
    pub is_chained: bool,
}

pub fn trace<'g>(
    sandbox: &Sandbox<'_>,
    own: &Contract,
    listing: &Listing<'g>,
    graph: &'g Graph,
    guesses: &Guesses,
) -> Result<Trace<'g>, Failure> {
    let link = (sandbox.convention.link).map_or(Location::Word(0), Location::Register);
    let activations = listing.pieces.iter().map(|piece| Activation {
        subject: piece.subject,
        stack_pointer: 0,
        return_address: Node::Initial(link),
        caller: None,
    });
    let mut tracer = Tracer {
        sandbox,
        convention: sandbox.convention,
        graph,
        own,
        guesses,
        trace: Trace {
            activations: activations.collect(),
            owners: vec![0; graph.blocks.len()],
            names: Names::new(graph, sandbox.convention.registers, listing.ops.len() * 2),
            accesses: Vec::with_capacity(listing.instructions.len() / 4),
            calls: Vec::new(),
            duties: Vec::with_capacity(listing.instructions.len() / 2),
            branches: vec![None; graph.blocks.len()],
            pauses: Default::default(),
        },
        block: 0,
        offset: 0,
        accesses: 0,
        pointers: Pointers::default(),
        is_chained: true,
    };
    let mut starts = vec![None; graph.blocks.len()];
    starts[1] = Some(Pointers::default());
    for block in 1..graph.blocks.len() as Block {
        let start = starts[block as usize].expect("a predecessor comes earlier");
        (tracer.block, tracer.pointers, tracer.is_chained) = (block, start, true);
        tracer.trace.owners[block as usize] = start.activation;
        (tracer.run_block(listing)).map_err(|reason| at(tracer.offset)(reason))?;
        for successor in graph.successors(block) {
            let expected = starts[*successor as usize].get_or_insert(tracer.pointers);
            require(*expected == tracer.pointers, STACK_LOST).map_err(at(tracer.offset))?;
        }
    }
    tracer.trace.names.finish();
    Ok(tracer.trace)
}

impl Tracer<'_, '_> {
    fn run_block(&mut self, listing: &Listing<'_>) -> Proof {
        let data = &self.graph[self.block];
        self.trace.names.start(self.block);
        if let Some(call) = data.catches {
            self.catch(call, listing.handlers[&call].frame_size)?;
        }
        for position in data.instructions.clone() {
            let instruction = &listing.instructions[position as usize];
            (self.offset, self.accesses) = (instruction.offset, 0);
            let ops = instruction.ops.start as usize..instruction.ops.end as usize;
            listing.ops[ops].iter().try_for_each(|op| self.run(*op))?;
            match instruction.exit {
                Exit::Branch(flags, cond, _) => {
                    self.trace.branches[self.block as usize] = Some((self.get(flags), cond));
                }
                Exit::Leave => return Ok(()),
                _ => {}
            }
        }
        self.require_chain()
    }

    #[inline(always)]
    pub fn add(&mut self, node: Node) -> Value {
        self.trace.names.add(self.block, node)
    }

    pub fn node(&self, value: Value) -> Node {
        self.trace.names.node(value)
    }

    pub fn unknown(&mut self) -> Value {
        self.add(Node::UpTo(u64::MAX))
    }

    pub fn owe(&mut self, duty: Duty) {
        self.trace.duties.push((self.block, self.offset, duty));
    }

    #[inline(always)]
    pub fn get(&mut self, register: Reg) -> Value {
        match self.pointers.frame {
            _ if register == self.convention.stack => self.add(Node::Frame(self.pointers.stack)),
            Some(frame) if register == self.convention.frame => self.add(Node::Frame(frame)),
            _ => self.trace.names.register(self.block, register),
        }
    }

    #[inline(always)]
    fn arg(&mut self, arg: Arg) -> Value {
        match arg {
            Arg::Reg(register) => self.get(register),
            Arg::Imm(number) => self.add(Node::Constant(number)),
        }
    }

    #[inline(always)]
    pub fn set(&mut self, register: Reg, value: Value) -> Proof {
        if register == self.convention.stack || register == self.convention.frame {
            return self.set_pointer(register, value);
        }
        (self.trace.names).write_register(self.block, register, value);
        Ok(())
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

    #[inline(always)]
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

    pub fn run(&mut self, op: Op) -> Proof {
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
            Op::Label(to, offset) => (to, self.add(Node::Label(self.pointers.activation, offset))),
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
            Op::Enter(activation) => return self.enter(activation),
            Op::Claim(flag, routine) => return self.claim(flag, routine),
            Op::MayTrap => return self.require_chain(),
            Op::Probe(bytes) => return self.require_reach(self.pointers.stack - i64::from(bytes)),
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
        self.accesses += 1;
        let offset = i64::from(address.offset);
        let base = match address.base {
            Some(base) if base == self.convention.stack && address.index.is_none() => {
                let start = self.pointers.stack + offset;
                return self
                    .require_in_frame(start, bytes.into())
                    .map(|()| Some(start));
            }
            Some(base) => self.get(base),
            None => self.add(Node::Constant(0)),
        };
        let index = address.index.map(|it| self.get(it));
        let plainly = |start: i64| Some(start.wrapping_add(offset).min(AREA - 1));
        let in_frame = match (self.node(base), index.map(|it| self.node(it))) {
            (Node::Frame(start), None) => plainly(start),
            (Node::Frame(start), Some(Node::Constant(index))) => {
                plainly(start.wrapping_add(index << address.shift))
            }
            _ => {
                self.require_chain()?;
                let access = Access {
                    base,
                    index,
                    shift: address.shift,
                    offset,
                    bytes,
                    stored,
                    is_data: false,
                    epoch: self.get(EPOCH),
                    stack_pointer: self.pointers.stack,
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
        let is_followed = bytes == 8 || self.trace.names.count_words() < MANY_WORDS;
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
                self.write_word(start, value);
            }
            Some(start) => self.forget(start, bytes.into()),
            None => {}
        }
        Ok(())
    }
}
