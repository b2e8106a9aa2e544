//! Which write of a register or of a word reaches a block.
//!
//! Registers are few and change all the time, so each block has a row of them. Words may be very
//! many and seldom change, so each has a list of its writes.

use smallvec::SmallVec;

use super::names::Variable;
use super::{Block, Graph, Location, Names, Node, Scopes, Value};
use crate::compiler::verify::op::{Reg, slot};

/// In a row, for what the register held at the start of the block's head.
const UNTOUCHED: Value = 0;

pub(super) struct Registers {
    width: usize,
    /// A row for the end of each block, and one for the start of each head.
    ends: Vec<Value>,
    starts: Vec<Value>,
    /// For each block, the first of the run without any meeting of ways that leads to it.
    heads: Vec<Block>,
    /// For each block, a bit for each register that it writes.
    written: Vec<u64>,
    /// The same for all the ways from its dominator to it, once tracing is over.
    written_between: Vec<u64>,
}

impl Registers {
    pub fn new(graph: &Graph, registers: Reg) -> Self {
        let (width, blocks) = (slot(registers), graph.blocks.len());
        Self {
            width,
            ends: vec![UNTOUCHED; blocks * width],
            starts: vec![UNTOUCHED; blocks * width],
            heads: vec![0; blocks],
            written: vec![0; blocks],
            written_between: Vec::new(),
        }
    }

    fn cell(&self, block: Block, register: Reg) -> usize {
        block as usize * self.width + slot(register)
    }
}

pub(super) struct Word {
    offset: i64,
    /// What each block that writes it leaves there, in order.
    writes: SmallVec<[(Block, Value); 2]>,
    /// What it held at the start of the block that read it last.
    inherited: Option<(Block, Value)>,
    /// Once looked for.
    reaching: Option<Box<Reaching>>,
}

/// The merge at a block's start if there is one, and the value at its end.
type Reaching = Scopes<(Option<Value>, Value)>;

impl Names<'_> {
    /// Blocks are started, read and written in ascending order, before anything is resolved.
    pub fn start(&mut self, block: Block) {
        let Registers {
            width, ends, heads, ..
        } = &mut self.registers;
        heads[block as usize] = block;
        if let &[only] = self.graph.predecessors(block) {
            let row = only as usize * *width;
            ends.copy_within(row..row + *width, block as usize * *width);
            heads[block as usize] = heads[only as usize];
        }
    }

    /// As the block has left it so far.
    #[inline(always)]
    pub fn register(&mut self, block: Block, register: Reg) -> Value {
        match self.registers.ends[self.registers.cell(block, register)] {
            UNTOUCHED => self.inherit(self.registers.heads[block as usize], register),
            value => value,
        }
    }

    fn inherit(&mut self, head: Block, register: Reg) -> Value {
        let cell = self.registers.cell(head, register);
        if self.registers.starts[cell] == UNTOUCHED {
            self.registers.starts[cell] = match head {
                0 => self.add(0, Node::Initial(Location::Register(register))),
                _ => self.add(head, Node::Inherited(Variable::Register(register))),
            };
        }
        self.registers.starts[cell]
    }

    #[inline(always)]
    pub fn write_register(&mut self, block: Block, register: Reg, value: Value) {
        let cell = self.registers.cell(block, register);
        self.registers.ends[cell] = value;
        self.registers.written[block as usize] |= 1 << slot(register);
    }

    pub fn count_words(&self) -> usize {
        self.words.len()
    }

    fn word_position(&mut self, offset: i64) -> u32 {
        *self.word_positions.entry(offset).or_insert_with(|| {
            self.words.push(Word {
                offset,
                writes: SmallVec::new(),
                inherited: None,
                reaching: None,
            });
            self.words.len() as u32 - 1
        })
    }

    pub fn word(&mut self, block: Block, offset: i64) -> Value {
        let position = self.word_position(offset);
        let word = &self.words[position as usize];
        match (word.writes.last(), word.inherited) {
            (Some(&(at, value)), _) | (_, Some((at, value))) if at == block => value,
            _ => {
                let value = self.add(block, Node::Inherited(Variable::Word(position)));
                self.words[position as usize].inherited = Some((block, value));
                value
            }
        }
    }

    pub fn write_word(&mut self, block: Block, offset: i64, value: Value) {
        let position = self.word_position(offset);
        let writes = &mut self.words[position as usize].writes;
        match writes.last_mut() {
            Some(last) if last.0 == block => last.1 = value,
            _ => writes.push((block, value)),
        }
    }

    /// Ends tracing. A way from a block's dominator runs through what that block and its earlier
    /// siblings dominate, and through its later ones only if some edge leads back from one of them.
    pub fn finish(&mut self) {
        let (graph, count) = (self.graph, self.graph.blocks.len());
        let (mut below, mut is_tangled) = (vec![0; count], vec![false; count]);
        let latest = |block: usize| {
            *graph
                .predecessors(block as Block)
                .last()
                .expect("it has one")
        };
        for (block, data) in graph.blocks.iter().enumerate().skip(1).rev() {
            below[data.dominator as usize] |= below[block] | self.registers.written[block];
            is_tangled[data.dominator as usize] |= latest(block) > data.last;
        }
        let (mut earlier, mut between) = (vec![0; count], vec![0; count]);
        for (block, data) in graph.blocks.iter().enumerate().skip(1) {
            let above = data.dominator as usize;
            let own = below[block] | self.registers.written[block];
            between[block] = match latest(block) < block as Block {
                _ if is_tangled[above] => below[above],
                true => earlier[above],
                false => earlier[above] | own,
            };
            earlier[above] |= own;
        }
        self.registers.written_between = between;
    }

    pub(super) fn at_end(&mut self, variable: Variable, block: Block) -> Value {
        match variable {
            Variable::Register(register) => self.register(block, register),
            Variable::Word(word) => self.reaching(word, block, false),
        }
    }

    /// What an inherited value comes from. That may be a new merge, or inherited in turn.
    pub(super) fn at_start(&mut self, variable: Variable, block: Block) -> Value {
        match variable {
            Variable::Register(register) => {
                match self.registers.written_between[block as usize] >> slot(register) & 1 {
                    0 => self.register(self.graph[block].dominator, register),
                    _ => self.add_merge(block, variable),
                }
            }
            Variable::Word(word) => self.reaching(word, block, true),
        }
    }

    /// What the word holds at the start or at the end of a block other than the first.
    fn reaching(&mut self, word: u32, block: Block, at_start: bool) -> Value {
        if self.words[word as usize].reaching.is_none() {
            self.words[word as usize].reaching = Some(Box::new(self.place_merges(word)));
        }
        let scopes = self.words[word as usize].reaching.as_ref();
        let mut above = scopes.expect("it was just made").at(self.graph, block);
        let found = above.find_map(|(at, (merge, last))| match at_start && at == block {
            true => *merge,
            false => Some(*last),
        });
        found.expect("the first block dominates all")
    }

    /// A word merges at the iterated dominance frontier of its writes.
    fn place_merges(&mut self, position: u32) -> Reaching {
        let (graph, word) = (self.graph, &mut self.words[position as usize]);
        let (location, writes) = (
            Location::Word(word.offset),
            std::mem::take(&mut word.writes),
        );
        let mut events = SmallVec::<[_; 16]>::new();
        events.push((0, false, self.add(0, Node::Initial(location))));
        events.extend(writes.iter().map(|(block, it)| (*block, true, *it)));
        self.merging.resize(graph.blocks.len(), u32::MAX);
        let mut next = 1;
        while let Some(&(block, ..)) = events.get(next) {
            next += 1;
            // Nothing but the entry leads to a prologue, so most frames need no frontiers.
            if block == 1 && graph.predecessors(1).len() == 1 {
                continue;
            }
            for &meeting in graph.frontier(block) {
                if std::mem::replace(&mut self.merging[meeting as usize], position) != position {
                    events.push((
                        meeting,
                        false,
                        self.add_merge(meeting, Variable::Word(position)),
                    ));
                }
            }
        }
        events.sort_unstable();
        let mut scopes = Scopes::default();
        for events in events.chunk_by(|a, b| a.0 == b.0) {
            let ((block, is_write, first), (_, _, last)) = (events[0], events[events.len() - 1]);
            scopes.push(graph, block, ((!is_write).then_some(first), last));
        }
        scopes
    }
}
