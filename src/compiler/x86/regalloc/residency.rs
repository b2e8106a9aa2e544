//! Decides which values are in registers where, without saying in which.
//!
//! Within a block it is Belady's rule: the value that is needed last gives way. A value is stored
//! only when it gives way, so a path that needs few registers stores nothing, not even the
//! caller's. At a join, the predecessors vote by their frequency. With loops, a first round
//! guesses what the back edges will say, and a second one knows.
//!
//! A live value that is not in a register is in its slot, or is a constant.

use cranelift_codegen::entity::{PrimaryMap, entity_impl};
use smallvec::SmallVec;

use super::fields;
use super::liveness::{Liveness, distance};
use super::ssa::*;
use super::variables::Variables;
use crate::compiler::x86::mir::{Graph, Node, filled};

/// The resident with the greatest [`distance`] gives way. One that would have to be stored counts
/// as this much nearer, and a constant, which needs no load either, as this much further.
const STORE: f32 = 0.25;
/// At this distance a value has about an even chance of lasting to its next use. One that is
/// further is read from its slot by the op at hand, and not loaded.
const FAR: f32 = 0.7;
/// The cost of a load at a use, where it may become an operand. One on an edge, or a store, is 1.
const LOAD_AT_USE: f32 = 0.8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct PieceId(u32);
entity_impl!(PieceId, "piece");

/// A value's stay in one register, within a block and between pinned ops.
pub struct Piece {
    pub value: Value,
    pub block: Node,
    pub from: Position,
    pub to: Position,
}

#[derive(Clone, Copy)]
pub struct Resident {
    pub value: Value,
    pub piece: PieceId,
    /// Whether its slot is out of date.
    pub is_dirty: bool,
    next_use: f32,
}

pub type Residents = SmallVec<[Resident; CAPACITY]>;

/// Happens before an op.
#[derive(Clone, Copy)]
pub enum Event {
    Store(PieceId),
    Load(PieceId),
    /// A value outlives a pinned op, moving from the first piece to the second.
    Carry(PieceId, PieceId),
}

#[derive(Default)]
pub struct Residency {
    pub pieces: PrimaryMap<PieceId, Piece>,
    pub entries: PrimaryMap<Node, Residents>,
    pub exits: PrimaryMap<Node, Residents>,
    /// By operand. An input without one is read from its slot, or is a constant.
    pub piece_of: Vec<Option<PieceId>>,
    /// By ascending op.
    pub events: Vec<(usize, Event)>,
    /// By variable, how often it must be in its slot.
    pub slot_demand: PrimaryMap<Value, f32>,
}

impl Residency {
    /// `None` if `value` is in no register at the end of `block`.
    pub fn exit(&self, block: Node, value: Value) -> Option<&Resident> {
        self.exits[block].iter().find(|it| it.value == value)
    }
}

struct Planner<'a> {
    ssa: &'a mut Ssa,
    graph: &'a Graph,
    liveness: &'a Liveness,
    variables: &'a Variables,
    plan: Residency,
    previous_round: Option<Residency>,
    is_final: bool,
    block: Node,
    residents: Residents,
    /// By value, while one predecessor is looked at: whether it is dirty, if it is resident.
    held: PrimaryMap<Value, Option<bool>>,
}

pub fn plan(ssa: &mut Ssa, graph: &Graph, liveness: &Liveness, variables: &Variables) -> Residency {
    let mut planner = Planner {
        held: filled(ssa.values.len(), None),
        ssa,
        graph,
        liveness,
        variables,
        plan: Residency::default(),
        previous_round: None,
        is_final: true,
        block: Node::ENTRY,
        residents: Residents::new(),
    };
    if graph.has_loops() {
        planner.is_final = false;
        planner.previous_round = Some(planner.round());
        planner.is_final = true;
    }
    planner.round()
}

impl Planner<'_> {
    fn round(&mut self) -> Residency {
        self.plan.piece_of = vec![None; self.ssa.operands.len()];
        self.plan.slot_demand = filled(self.ssa.values.len(), 0.0);
        (self.plan.pieces).reserve(self.ssa.ops.len() + CAPACITY * self.graph.len());
        self.plan.entries.reserve(self.graph.len());
        self.plan.exits.reserve(self.graph.len());
        for block in self.graph.nodes() {
            self.block = block;
            match self.graph.only_predecessor(block) {
                Some(from) if self.graph.landings[from] == Some(block) => {}
                Some(from) => self.inherit(from),
                None => self.join(),
            }
            self.plan.entries.push(self.residents.clone());
            for op in self.ssa.blocks[block].clone() {
                match self.ssa.ops[op].kind {
                    Kind::Free => self.free_op(op),
                    Kind::Pinned { blocked } => self.pinned_op(op, blocked),
                    Kind::Constant => {}
                }
            }
            self.plan.exits.push(std::mem::take(&mut self.residents));
        }
        std::mem::take(&mut self.plan)
    }

    fn admit(&mut self, value: Value, from: Position, next_use: f32, is_dirty: bool) -> PieceId {
        let piece = self.plan.pieces.push(Piece {
            value,
            block: self.block,
            from,
            to: self.ssa.span(self.block).end,
        });
        self.residents.push(Resident {
            value,
            piece,
            is_dirty,
            next_use,
        });
        piece
    }

    fn admit_on_entry(&mut self, value: Value, chance: f32, is_dirty: bool) {
        let start = self.ssa.span(self.block).start;
        self.admit(value, start, distance(chance), is_dirty);
    }

    fn inherit(&mut self, from: Node) {
        for resident in self.plan.exits[from].clone() {
            if let Some(chance) = self.liveness.chance(self.block, resident.value) {
                self.admit_on_entry(resident.value, chance, resident.is_dirty);
            }
        }
    }

    /// For each value that is live on entry, the shares of the arrivals on which it is in no
    /// register, and on which its slot is out of date.
    fn votes(&mut self) -> Vec<(f32, f32)> {
        let values = &self.liveness.entries[self.block];
        let mut votes = vec![(0.0, 0.0); values.len()];
        let edges = self.graph.edges_into(self.block);
        let total: f32 = edges.clone().map(|edge| self.graph.weight(edge)).sum();
        for edge in edges.filter(|_| !values.is_empty()) {
            let earlier = || Some(&self.previous_round.as_ref()?.exits[edge.from]);
            let Some(exit) = self.plan.exits.get(edge.from).or_else(earlier) else {
                continue;
            };
            let share = (self.graph.weight(edge) / total).max(1e-9);
            for resident in exit {
                self.held[resident.value] = Some(resident.is_dirty);
            }
            for (&value, (missing, dirty)) in values.iter().zip(&mut votes) {
                let source = self.ssa.source(value, edge);
                let is_copied = self.variables.of(source) != self.variables.of(value);
                match self.held[source] {
                    _ if is_copied => *dirty += share,
                    Some(true) => *dirty += share,
                    Some(false) => {}
                    None => *missing += share,
                }
            }
            exit.iter().for_each(|it| self.held[it.value] = None);
        }
        votes
    }

    /// A value that starts in a register costs a load on the arrivals where it is in none. If it
    /// lasts to its use, it saves a load there, and a store on the arrivals where it is dirty.
    /// Those that gain most get the registers.
    fn join(&mut self) {
        let (votes, liveness) = (self.votes(), self.liveness);
        let frequency = self.graph.frequency[self.block];
        let mut candidates: Vec<(f32, usize, f32)> =
            (liveness.entries.range(self.block).zip(votes))
                .map(|(entry, (missing, dirty))| {
                    let worth = liveness.chances[entry].max(1e-6) * (LOAD_AT_USE + dirty);
                    (worth - missing, entry, dirty)
                })
                .collect();
        candidates.sort_by(|first, second| second.0.total_cmp(&first.0));
        for (gain, entry, dirty) in candidates {
            let value = liveness.entries.items[entry];
            let demand = match &self.previous_round {
                None if !self.is_final => f32::MAX,
                round => round.as_ref().unwrap_or(&self.plan).slot_demand[self.variables.of(value)],
            };
            let stays = gain > 0.0 && self.residents.len() < CAPACITY;
            // Storing on the edges must be cheaper than storing when it gives way.
            let is_dirty = dirty > 0.5 || demand == 0.0 || dirty * frequency > demand;
            let is_dirty = is_dirty && self.ssa.constant(value).is_none();
            if !stays {
                self.demand_slot(value, dirty * frequency);
                continue;
            }
            self.admit_on_entry(value, liveness.chances[entry], is_dirty);
            if !is_dirty && self.is_final {
                self.demand_slot(value, 0.0);
            }
        }
    }

    fn demand_slot(&mut self, value: Value, frequency: f32) {
        if self.ssa.constant(value).is_none() {
            self.plan.slot_demand[self.variables.of(value)] += frequency.max(1e-12);
        }
    }

    fn find(&self, value: Value) -> Option<usize> {
        self.residents.iter().position(|it| it.value == value)
    }

    fn store(&mut self, op: usize, resident: usize) {
        let Resident { value, piece, .. } = self.residents[resident];
        self.demand_slot(value, self.graph.frequency[self.block]);
        if std::mem::take(&mut self.residents[resident].is_dirty) {
            self.plan.events.push((op, Event::Store(piece)));
        }
    }

    fn release(&mut self, resident: usize, end: Position) -> Resident {
        let resident = self.residents.remove(resident);
        self.plan.pieces[resident.piece].to = end;
        resident
    }

    /// The resident that is cheapest to lose, and its distance.
    fn victim(&self, may_go: impl Fn(Value) -> bool) -> (usize, f32) {
        let cheapness = |resident: &Resident| match resident.is_dirty {
            true => resident.next_use - STORE,
            false if self.ssa.constant(resident.value).is_some() => resident.next_use + STORE,
            false => resident.next_use,
        };
        (self.residents.iter().enumerate())
            .filter(|(_, resident)| may_go(resident.value))
            .map(|(position, resident)| (position, cheapness(resident)))
            .max_by(|first, second| first.1.total_cmp(&second.1))
            .expect("no op has as many operands as there are registers")
    }

    fn evict(&mut self, op: usize, resident: usize, end: Position) {
        self.store(op, resident);
        self.release(resident, end);
    }

    fn is_input(&self, op: usize, value: Value) -> bool {
        self.ssa.inputs(op).iter().any(|it| it.value == value)
    }

    fn is_full(&self) -> bool {
        self.residents.len() == CAPACITY
    }

    fn is_last_use(&self, input: usize) -> bool {
        self.liveness.next_use[input].is_infinite()
    }

    /// Notes where the inputs are, and then lets go of those that die.
    fn consume_inputs(&mut self, op: usize) {
        for input in self.ssa.ops[op].inputs.clone() {
            if let Some(resident) = self.find(self.ssa.operands[input].value) {
                self.residents[resident].next_use = self.liveness.next_use[input];
                self.plan.piece_of[input] = Some(self.residents[resident].piece);
            }
        }
    }

    fn release_dead(&mut self, end: Position) {
        while let Some(dead) = (self.residents.iter()).position(|it| it.next_use.is_infinite()) {
            self.release(dead, end);
        }
    }

    fn define_outputs(&mut self, op: usize, from: Position) {
        for output in self.ssa.ops[op].outputs.clone() {
            let value = self.ssa.operands[output].value;
            let next_use = self.liveness.next_use[output];
            self.plan.piece_of[output] = Some(self.admit(value, from, next_use, true));
        }
        self.release_dead(reading(op + 1));
    }

    /// Overwriting an operand that dies in its register saves a copy.
    fn commute_if_better(&mut self, op: usize) {
        let is_spent =
            |input| self.is_last_use(input) && self.find(self.ssa.operands[input].value).is_some();
        if let Some([tied, other]) = self.ssa.commuting(op)
            && !is_spent(tied)
            && is_spent(other)
        {
            self.ssa.commute(op);
        }
    }

    fn should_read_slot(&self, op: usize, input: usize) -> bool {
        let (operand, next_use) = (self.ssa.operands[input], self.liveness.next_use[input]);
        let inst = self.ssa.ops[op].inst.as_ref().expect("it has inputs");
        let inputs = self.ssa.inputs(op).iter();
        (next_use - self.liveness.clock[op] > FAR
            || self.is_full() && next_use >= self.victim(|it| !self.is_input(op, it)).1)
            && self.ssa.constant(operand.value).is_none()
            && inputs.filter(|it| it.value == operand.value).count() == 1
            && fields::may_read_slot(&inst.x86, operand.field)
    }

    fn free_op(&mut self, op: usize) {
        self.commute_if_better(op);
        let tied = self.ssa.tied(op);
        let (mut reads_slot, mut loaded_tied) = (false, false);
        for input in self.ssa.ops[op].inputs.clone() {
            let value = self.ssa.operands[input].value;
            if self.find(value).is_some() {
                continue;
            }
            if !reads_slot && tied != Some(input) && self.should_read_slot(op, input) {
                reads_slot = true;
                continue;
            }
            if self.is_full() {
                self.evict(op, self.victim(|it| !self.is_input(op, it)).0, reading(op));
            }
            let piece = self.admit(value, reading(op), 0.0, false);
            self.plan.events.push((op, Event::Load(piece)));
            loaded_tied |= tied == Some(input);
        }
        self.consume_inputs(op);
        let mut start = writing(op);
        if let Some(tied) = tied.filter(|tied| !self.is_last_use(*tied)) {
            let value = self.ssa.operands[tied].value;
            let own = self.find(value).expect("it was loaded");
            // It lives on, so either it gives way itself or the result starts as a copy.
            let victim = match () {
                () if loaded_tied => Some(own),
                () if self.is_full() => {
                    Some(self.victim(|it| it == value || !self.is_input(op, it)).0)
                }
                () => None,
            };
            if victim == Some(own) {
                self.evict(op, own, clobbering(op));
            } else {
                victim.inspect(|victim| self.evict(op, *victim, reading(op)));
                start = reading(op);
            }
        }
        self.release_dead(clobbering(op));
        if !self.ssa.outputs(op).is_empty() && self.is_full() {
            self.evict(op, self.victim(|_| true).0, clobbering(op));
        }
        self.define_outputs(op, start);
    }

    fn pinned_op(&mut self, op: usize, blocked: Mask) {
        self.consume_inputs(op);
        self.release_dead(clobbering(op));
        if let Some(landing) = self.graph.landings[self.block]
            && op + 1 == self.ssa.blocks[self.block].end
        {
            for resident in 0..self.residents.len() {
                let value = self.residents[resident].value;
                if self.liveness.chance(landing, value).is_some() {
                    self.store(op, resident);
                }
            }
        }
        while self.residents.len() > (ALLOCATABLE & !blocked).count_ones() as usize {
            self.evict(op, self.victim(|_| true).0, clobbering(op));
        }
        for _ in 0..self.residents.len() {
            let old = self.release(0, clobbering(op));
            let to = self.admit(old.value, clobbering(op), old.next_use, old.is_dirty);
            self.plan.events.push((op, Event::Carry(old.piece, to)));
        }
        self.define_outputs(op, writing(op));
    }
}
