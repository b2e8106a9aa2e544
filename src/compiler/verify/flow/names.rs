//! Values in single-assignment form. What a block inherits is only looked up when a proof asks.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Block, Graph, Scopes};
use crate::compiler::verify::contract::Place;
use crate::compiler::verify::op::{Binary, Cond, REGISTERS, Reg, Resize};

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
    /// What the variable held at the start of the block. [`Names::resolve`] never gives one.
    Inherited(u32),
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

pub struct Merge {
    variable: u32,
    /// For each predecessor.
    operands: Vec<Value>,
    /// Whether it always lies below 2³².
    is_narrow: bool,
}

struct Variable {
    location: Location,
    /// What each block that writes it leaves there, in order.
    writes: Vec<(Block, Value)>,
    /// What it held at the start of the block that read it last.
    inherited: Option<(Block, Value)>,
    /// Once looked for: the merge at a block's start if there is one, and the value at its end.
    reaching: Option<Scopes<(Option<Value>, Value)>>,
}

pub struct Names<'a> {
    graph: &'a Graph,
    nodes: Vec<(Node, Block)>,
    /// What each value has turned out to be.
    same: Vec<Value>,
    merges: Vec<Merge>,
    variables: Vec<Variable>,
    words: FxHashMap<i64, u32>,
    /// Constants and addresses, so that a merge of two equal ones is none.
    shared: FxHashMap<(u8, i64), Value>,
    /// For each block, the last variable that was found to merge there.
    merging: Vec<u32>,
}

const UNDECIDED: Value = Value::MAX;
/// After this many rounds, merges are taken to be real and wide.
const MOST_ROUNDS: usize = 24;

impl<'a> Names<'a> {
    pub fn new(graph: &'a Graph, capacity: usize) -> Self {
        let registers = (0..REGISTERS as Reg).map(|it| Variable::new(Location::Register(it)));
        Self {
            graph,
            nodes: Vec::with_capacity(capacity),
            same: Vec::with_capacity(capacity),
            merges: Vec::new(),
            variables: registers.collect(),
            words: FxHashMap::default(),
            shared: FxHashMap::default(),
            merging: vec![u32::MAX; graph.blocks.len()],
        }
    }

    pub fn node(&self, value: Value) -> Node {
        self.nodes[value as usize].0
    }

    pub fn home(&self, value: Value) -> Block {
        self.nodes[value as usize].1
    }

    pub fn add(&mut self, block: Block, node: Node) -> Value {
        let value = self.nodes.len() as Value;
        let key = match node {
            Node::Constant(number) => Some((0, number)),
            Node::Frame(offset) => Some((1, offset)),
            Node::Table(table) => Some((2, table.into())),
            _ => None,
        };
        let known = key.map_or(value, |key| *self.shared.entry(key).or_insert(value));
        if known == value {
            self.nodes.push((node, key.map_or(block, |_| 0)));
            self.same.push(value);
        }
        known
    }

    fn variable(&mut self, location: Location) -> usize {
        match location {
            Location::Register(register) => register.into(),
            Location::Word(offset) => *self.words.entry(offset).or_insert_with(|| {
                self.variables.push(Variable::new(location));
                self.variables.len() as u32 - 1
            }) as usize,
        }
    }

    pub fn words(&self) -> usize {
        self.words.len()
    }

    /// Blocks are read and written in ascending order, before anything is resolved.
    pub fn read(&mut self, block: Block, location: Location) -> Value {
        let index = self.variable(location);
        let variable = &self.variables[index];
        match (variable.writes.last(), variable.inherited) {
            (Some(&(at, value)), _) | (_, Some((at, value))) if at == block => value,
            _ => {
                let value = self.add(block, Node::Inherited(index as u32));
                self.variables[index].inherited = Some((block, value));
                value
            }
        }
    }

    pub fn write(&mut self, block: Block, location: Location, value: Value) {
        let index = self.variable(location);
        let writes = &mut self.variables[index].writes;
        writes.pop_if(|(at, _)| *at == block);
        writes.push((block, value));
    }

    /// Looks through copies, spills, and merges of one value with itself.
    pub fn resolve(&mut self, value: Value) -> Value {
        let value = self.source(value);
        if self.is_unsettled(value) {
            self.settle(value);
        }
        self.same[value as usize]
    }

    /// Those of a resolved merge.
    pub fn operands(&self, value: Value) -> &[Value] {
        match self.node(value) {
            Node::Merge(merge) => &self.merges[merge as usize].operands,
            _ => &[],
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

    fn is_unsettled(&self, value: Value) -> bool {
        matches!(self.node(value), Node::Merge(_)) && self.operands(value).is_empty()
    }

    fn source(&mut self, mut value: Value) -> Value {
        let mut path = SmallVec::<[Value; 8]>::new();
        while let Node::Inherited(variable) = self.node(value) {
            path.push(value);
            value = match self.same[value as usize] {
                known if known != value => known,
                _ => self.reaching(variable, self.home(value), true),
            };
        }
        path.iter().for_each(|it| self.same[*it as usize] = value);
        value
    }

    /// What the variable holds at the start or at the end of a block other than the first.
    fn reaching(&mut self, variable: u32, block: Block, at_start: bool) -> Value {
        if self.variables[variable as usize].reaching.is_none() {
            self.variables[variable as usize].reaching = Some(self.place_merges(variable));
        }
        let scopes = self.variables[variable as usize].reaching.iter();
        let mut above = scopes.flat_map(|scopes| scopes.at(self.graph, block));
        let found = above.find_map(|(at, (merge, last))| match at_start && at == block {
            true => *merge,
            false => Some(*last),
        });
        found.expect("the first block dominates all")
    }

    /// A variable merges at the iterated dominance frontier of its writes.
    fn place_merges(&mut self, index: u32) -> Scopes<(Option<Value>, Value)> {
        let (graph, variable) = (self.graph, &mut self.variables[index as usize]);
        let (location, writes) = (variable.location, std::mem::take(&mut variable.writes));
        let mut pending = Vec::from_iter(writes.iter().map(|(block, _)| *block));
        let mut events = Vec::from_iter(writes.iter().map(|(block, it)| (*block, true, *it)));
        events.push((0, false, self.add(0, Node::Initial(location))));
        while let Some(block) = pending.pop() {
            for &meeting in &graph[block].frontier {
                if std::mem::replace(&mut self.merging[meeting as usize], index) != index {
                    let merge = self.add(meeting, Node::Merge(self.merges.len() as u32));
                    self.merges.push(Merge {
                        variable: index,
                        operands: Vec::new(),
                        is_narrow: true,
                    });
                    events.push((meeting, false, merge));
                    pending.push(meeting);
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

    fn merge_mut(&mut self, value: Value) -> &mut Merge {
        let Node::Merge(merge) = self.node(value) else {
            unreachable!("only merges are settled")
        };
        &mut self.merges[merge as usize]
    }

    /// Finds the operands of `first` and of the merges behind it, and which of them are real.
    fn settle(&mut self, first: Value) {
        let (graph, mut web, mut pending) = (self.graph, Vec::new(), vec![first]);
        while let Some(merge) = pending.pop() {
            if self.is_unsettled(merge) {
                let variable = self.merge_mut(merge).variable;
                let operands = graph[self.home(merge)].predecessors.iter().map(|from| {
                    let value = self.reaching(variable, *from, false);
                    self.source(value)
                });
                let operands = Vec::from_iter(operands);
                pending.extend(&operands);
                self.merge_mut(merge).operands = operands;
                self.same[merge as usize] = UNDECIDED;
                web.push(merge);
            }
        }
        web.sort_unstable_by_key(|merge| self.home(*merge));
        if !self.converges(&web, Self::find_same) {
            web.iter().for_each(|it| self.same[*it as usize] = *it);
        }
        if !self.converges(&web, Self::find_width) {
            (web.iter()).for_each(|it| self.merge_mut(*it).is_narrow = false);
        }
    }

    /// Whether hopeful assumptions, corrected by `step` in rounds, come to bear each other out.
    fn converges(&mut self, web: &[Value], step: fn(&mut Self, Value) -> bool) -> bool {
        (0..MOST_ROUNDS).any(|_| web.iter().filter(|merge| step(self, **merge)).count() == 0)
    }

    fn find_same(&mut self, merge: Value) -> bool {
        let known = self
            .operands(merge)
            .iter()
            .map(|it| self.same[*it as usize]);
        let mut others = known.filter(|it| *it != UNDECIDED && *it != merge);
        let only = others.next().filter(|first| others.all(|it| it == *first));
        let found = only.unwrap_or(merge);
        std::mem::replace(&mut self.same[merge as usize], found) != found
    }

    fn find_width(&mut self, merge: Value) -> bool {
        let is_narrow = self.operands(merge).iter().all(|it| self.is_narrow(*it));
        std::mem::replace(&mut self.merge_mut(merge).is_narrow, is_narrow) != is_narrow
    }
}

impl Variable {
    fn new(location: Location) -> Self {
        Self {
            location,
            writes: Vec::new(),
            inherited: None,
            reaching: None,
        }
    }
}
