//! Values in single-assignment form. What a block inherits is only looked up when a proof asks.

use rustc_hash::FxHashMap;

use super::merges::Merge;
use super::reaching::{Registers, Word};
use super::{Block, Graph};
use crate::compiler::verify::contract::Place;
use crate::compiler::verify::op::{Binary, Cond, Reg, Resize};

pub type Value = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Register(Reg),
    /// The eight bytes at this multiple of eight from the stack pointer on entry.
    Word(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Constant(i64),
    /// This far from the stack pointer on entry.
    Frame(i64),
    Table(u32),
    /// This far into the code of this activation.
    Label(u32, i32),
    /// Where the part of this activation returns to.
    ReturnAddress(u32),
    /// What was there on entry.
    Initial(Location),
    /// What was there at the start of the block. [`Names::resolve`] never gives one.
    Inherited(Variable),
    /// A position in [`Names::merges`].
    Merge(u32),
    UpTo(u64),
    Binary(Binary, Value, Value),
    Resize(Resize, u8, Value),
    /// By the access at this position.
    Loaded(u32),
    /// By the call at this position.
    Returned(u32, Place),
    /// Points to the exception that was caught.
    Thrown,
    Compare(u8, Value, Value),
    Test(u8, Value),
    /// The flags, and the values for when the condition holds and for when it does not.
    Select(Cond, Value, [Value; 2]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variable {
    Register(Reg),
    /// A position in [`Names::words`].
    Word(u32),
}

pub(super) struct Entry {
    pub node: Node,
    pub home: Block,
    /// What the value has turned out to be.
    pub same: Value,
}

pub struct Names<'a> {
    pub(super) graph: &'a Graph,
    /// The first stands for no value.
    pub(super) entries: Vec<Entry>,
    pub(super) merges: Vec<Merge>,
    /// Those of all merges.
    pub(super) operands: Vec<Value>,
    pub(super) registers: Registers,
    pub(super) words: Vec<Word>,
    pub(super) word_positions: FxHashMap<i64, u32>,
    /// For each block, the last word that was found to merge there.
    pub(super) merging: Vec<u32>,
    /// Constants and addresses, so that a merge of two equal ones is none.
    shared: [FxHashMap<i64, Value>; 3],
}

impl<'a> Names<'a> {
    /// For a machine with so many `registers`.
    pub fn new(graph: &'a Graph, registers: Reg, capacity: usize) -> Self {
        let mut names = Self {
            graph,
            entries: Vec::with_capacity(capacity),
            merges: Vec::new(),
            operands: Vec::new(),
            registers: Registers::new(graph, registers),
            words: Vec::new(),
            word_positions: FxHashMap::default(),
            merging: Vec::new(),
            shared: Default::default(),
        };
        names.shared[0].reserve(capacity / 32);
        names.add(0, Node::UpTo(u64::MAX));
        names
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn node(&self, value: Value) -> Node {
        self.entries[value as usize].node
    }

    pub fn home(&self, value: Value) -> Block {
        self.entries[value as usize].home
    }

    #[inline(always)]
    pub fn add(&mut self, block: Block, node: Node) -> Value {
        match node {
            Node::Constant(number) => self.share(0, number, node),
            Node::Frame(offset) => self.share(1, offset, node),
            Node::Table(table) => self.share(2, table.into(), node),
            _ => self.push(block, node),
        }
    }

    #[inline(always)]
    fn push(&mut self, home: Block, node: Node) -> Value {
        let same = self.entries.len() as Value;
        self.entries.push(Entry { node, home, same });
        same
    }

    fn share(&mut self, kind: usize, key: i64, node: Node) -> Value {
        let next = self.entries.len() as Value;
        match *self.shared[kind].entry(key).or_insert(next) {
            known if known == next => self.push(0, node),
            known => known,
        }
    }

    /// Looks through copies, spills, and merges of one value with itself. Tracing must be over.
    #[inline]
    pub fn resolve(&mut self, value: Value) -> Value {
        match self.node(value) {
            Node::Inherited(_) | Node::Merge(_) => self.look_through(value),
            _ => value,
        }
    }

    /// Whether the value lies below 2³² on its face.
    pub fn is_narrow(&self, value: Value) -> bool {
        match self.node(value) {
            Node::Constant(number) => u32::try_from(number).is_ok(),
            Node::UpTo(most) => most >> 32 == 0,
            Node::Resize(Resize::Zero, bits, _) => bits <= 32,
            Node::Merge(merge) => self.merges[merge as usize].is_narrow,
            _ => false,
        }
    }
}
