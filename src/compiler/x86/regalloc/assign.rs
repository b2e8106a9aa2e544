//! Fixes every operand's place, and writes the moves that this takes. A piece gets its home
//! unless one without a home had to take that first.

use std::ops::Range;

use cranelift_codegen::entity::PrimaryMap;
use smallvec::SmallVec;

use super::frame::Frame;
use super::homes::Homes;
use super::liveness::Liveness;
use super::moves::{Action, Place, sequence};
use super::residency::{Event, PieceId, Residency};
use super::ssa::*;
use super::variables::{Life, Variables};
use crate::compiler::lower::Fallback::{self, ReallocateTooManySlots};
use crate::compiler::x86::mir::{Edge, Graph, Node, filled, members};

/// Where each value is while it is in no register.
pub struct SlotMap {
    variables: Variables,
    offsets: PrimaryMap<Value, Option<u32>>,
    /// Above all the others.
    pub scratch: u32,
}

impl SlotMap {
    /// The busiest variables get the short offsets.
    pub fn new(
        mut variables: Variables,
        liveness: &Liveness,
        plan: &Residency,
        frame: &Frame,
    ) -> Result<Self, Fallback> {
        let demand = &plan.slot_demand;
        let mut wanting: Vec<Value> = demand.keys().filter(|it| demand[*it] > 0.0).collect();
        wanting.sort_by(|first, second| demand[*second].total_cmp(&demand[*first]));
        let (mut free, mut slots) = (frame.free_offsets(), Vec::<(u32, Life)>::new());
        let mut offsets = filled(demand.len(), None);
        for variable in wanting {
            let life = variables.take_life(liveness, variable);
            let position = slots.iter().position(|(_, used)| !used.overlaps(&life));
            if position.is_none() {
                slots.push((free.next().ok_or(ReallocateTooManySlots)?, Life::default()));
            }
            let position = position.unwrap_or(slots.len() - 1);
            offsets[variable] = Some(slots[position].0);
            slots[position].1.absorb(life);
        }
        Ok(Self {
            variables,
            offsets,
            scratch: free.next().ok_or(ReallocateTooManySlots)?,
        })
    }

    fn place(&self, ssa: &Ssa, value: Value) -> Place {
        match ssa.constant(value) {
            Some(bits) => Place::Constant(bits),
            None => Place::Slot(self.offsets[self.variables.of(value)].expect("it was demanded")),
        }
    }
}

#[derive(Default)]
pub struct Assignment {
    pub actions: Vec<Action>,
    /// Positions in `actions`, by block and by edge.
    pub blocks: PrimaryMap<Node, Range<usize>>,
    pub edges: Vec<Range<usize>>,
    /// By operand.
    pub places: Vec<Place>,
    /// All that each block expects on entry.
    pub entries: PrimaryMap<Node, Vec<(Place, Value)>>,
}

struct Assigner<'a> {
    ssa: &'a mut Ssa,
    plan: &'a Residency,
    homes: &'a Homes,
    slots: &'a SlotMap,
    done: Assignment,
    registers: PrimaryMap<PieceId, u8>,
    busy_until: [Position; 16],
    moves: Vec<(Place, Place)>,
}

pub fn assign(
    ssa: &mut Ssa,
    graph: &Graph,
    liveness: &Liveness,
    plan: &Residency,
    homes: &Homes,
    slots: &SlotMap,
) -> Assignment {
    let mut assigner = Assigner {
        done: Assignment {
            places: vec![Place::Constant(0); ssa.operands.len()],
            actions: Vec::with_capacity(2 * ssa.ops.len()),
            ..Assignment::default()
        },
        ssa,
        plan,
        homes,
        slots,
        registers: filled(plan.pieces.len(), 0),
        busy_until: [0; 16],
        moves: Vec::new(),
    };
    let mut events = &plan.events[..];
    for block in graph.nodes() {
        assigner.enter(graph, liveness, block);
        let first = assigner.done.actions.len();
        for op in assigner.ssa.blocks[block].clone() {
            let count = events.iter().take_while(|(at, _)| *at == op).count();
            assigner.op(op, events.split_off(..count).expect("they were counted"));
        }
        let done = &mut assigner.done;
        done.blocks.push(first..done.actions.len());
    }
    graph.edges.items.iter().for_each(|it| assigner.cross(it));
    assigner.done
}

impl Assigner<'_> {
    fn free_at(&self, position: Position) -> Mask {
        let is_free = |register: &u8| self.busy_until[usize::from(*register)] <= position;
        (members(ALLOCATABLE).filter(is_free)).fold(0, |mask, register| mask | 1 << register)
    }

    fn home_among(&self, piece: PieceId, free: Mask) -> Option<u8> {
        self.homes.registers[piece].filter(|home| free & 1 << home != 0)
    }

    fn occupy(&mut self, piece: PieceId, register: u8) -> Place {
        self.registers[piece] = register;
        self.busy_until[usize::from(register)] = self.plan.pieces[piece].to;
        Place::Register(register)
    }

    /// Its home, or else `second_choice`, or else the register that is left alone for longest.
    fn settle(&mut self, piece: PieceId, mut free: Mask, second_choice: Option<u8>) -> Place {
        let second_choice = second_choice.filter(|register| free & 1 << register != 0);
        let register = self
            .home_among(piece, free)
            .or(second_choice)
            .unwrap_or_else(|| {
                let piece = &self.plan.pieces[piece];
                for taken in &self.homes.taken[piece.from as usize..piece.to as usize] {
                    free &= if free & !taken == 0 { free } else { !taken };
                }
                members(free).next().expect("the plan leaves room")
            });
        self.occupy(piece, register)
    }

    /// Settles pieces that start together, those with a free home first.
    fn settle_all(&mut self, pieces: &[(PieceId, Option<u8>)], mut free: Mask) {
        let at_first = free;
        for has_home in [true, false] {
            for &(piece, second_choice) in pieces {
                if self.home_among(piece, at_first).is_some() == has_home {
                    self.settle(piece, free, second_choice);
                    free &= !(1 << self.registers[piece]);
                }
            }
        }
    }

    fn register(&self, piece: PieceId) -> Place {
        Place::Register(self.registers[piece])
    }

    fn slot(&self, value: Value) -> Place {
        self.slots.place(self.ssa, value)
    }

    fn enter(&mut self, graph: &Graph, liveness: &Liveness, block: Node) {
        let residents = &self.plan.entries[block];
        let edge = graph.edges_into(block).find(|edge| !edge.goes_back());
        let pieces: SmallVec<[_; 16]> = (residents.iter())
            .map(|resident| {
                let is_homeless = self.homes.registers[resident.piece].is_none();
                let edge = edge.filter(|_| is_homeless);
                let source = |edge| self.ssa.source(resident.value, edge);
                let before = edge.and_then(|edge| self.plan.exit(edge.from, source(edge)));
                (resident.piece, before.map(|it| self.registers[it.piece]))
            })
            .collect();
        self.settle_all(&pieces, ALLOCATABLE);
        let mut expected = Vec::with_capacity(liveness.entries[block].len() + residents.len());
        expected.extend((residents.iter()).map(|it| (self.register(it.piece), it.value)));
        for &value in &liveness.entries[block] {
            if !residents.iter().any(|it| it.value == value && it.is_dirty)
                && self.ssa.constant(value).is_none()
            {
                expected.push((self.slot(value), value));
            }
        }
        self.done.entries.push(expected);
    }

    fn cross(&mut self, edge: &Edge) {
        for &(to, value) in &self.done.entries[edge.to] {
            let source = self.ssa.source(value, edge);
            let from = match self.plan.exit(edge.from, source) {
                Some(it) if it.is_dirty || self.slot(source) != to => self.register(it.piece),
                _ => self.slot(source),
            };
            if from != to || matches!(to, Place::Register(_)) {
                self.moves.push((to, from));
            }
        }
        let first = self.done.actions.len();
        self.flush_moves();
        self.done.edges.push(first..self.done.actions.len());
    }

    fn flush_moves(&mut self) {
        sequence(&mut self.moves, self.slots.scratch, &mut self.done.actions);
    }

    fn op(&mut self, op: usize, events: &[(usize, Event)]) {
        let value = |piece: PieceId| self.plan.pieces[piece].value;
        // A load may take the register of any of these.
        for (_, event) in events {
            if let Event::Store(piece) = *event {
                let (to, from) = (self.slot(value(piece)), self.register(piece));
                self.done.actions.push(Action::Move(to, from));
            }
        }
        for (_, event) in events {
            if let Event::Load(piece) = *event {
                let to = self.settle(piece, self.free_at(reading(op)), None);
                let from = self.slot(value(piece));
                self.done.actions.push(Action::Move(to, from));
            }
        }
        for input in self.ssa.ops[op].inputs.clone() {
            self.done.places[input] = match self.plan.piece_of[input] {
                Some(piece) => self.register(piece),
                None => self.slot(self.ssa.operands[input].value),
            };
        }
        match self.ssa.ops[op].kind {
            Kind::Free => self.free_op(op),
            Kind::Pinned { blocked } => self.pinned_op(op, blocked, events),
            Kind::Constant => {}
        }
    }

    fn free_op(&mut self, op: usize) {
        if let Some(output) = self.ssa.ops[op].outputs.clone().next() {
            let piece = self.plan.piece_of[output].expect("an output has a piece");
            self.done.places[output] = match self.ssa.tied(op) {
                Some(_) => self.tie(op, piece),
                None => self.settle(piece, self.free_at(writing(op)), None),
            };
        }
        self.done.actions.push(Action::Op(op));
    }

    /// Puts the tied input where the output is to be.
    fn tie(&mut self, op: usize, output: PieceId) -> Place {
        let spent = |input: usize| {
            let piece = self.plan.piece_of[input]?;
            (self.plan.pieces[piece].to == clobbering(op)).then(|| self.registers[piece])
        };
        let may_overwrite = self.plan.pieces[output].from == writing(op);
        let home = self.homes.registers[output];
        if let Some([_, other]) = self.ssa.commuting(op)
            && may_overwrite
            && home.is_some()
            && spent(other) == home
        {
            self.ssa.commute(op);
        }
        let tied = self.ssa.tied(op).expect("commuting keeps the tie");
        let own = spent(tied).filter(|_| may_overwrite);
        let free = self.free_at(reading(op)) | own.map_or(0, |own| 1 << own);
        let to = self.settle(output, free, own);
        let from = std::mem::replace(&mut self.done.places[tied], to);
        (self.done.actions).extend((to != from).then_some(Action::Move(to, from)));
        to
    }

    fn pinned_op(&mut self, op: usize, blocked: Mask, events: &[(usize, Event)]) {
        let carries = events.iter().filter_map(|(_, event)| match *event {
            Event::Carry(from, to) => Some((from, to)),
            _ => None,
        });
        let carried: SmallVec<[_; 16]> = (carries.clone())
            .map(|(from, to)| (to, Some(self.registers[from])))
            .collect();
        self.settle_all(&carried, ALLOCATABLE & !blocked);
        for (from, to) in carries {
            self.moves.push((self.register(to), self.register(from)));
        }
        let pinned = |ssa: &Ssa, operand: usize| match ssa.operands[operand].field {
            Field::Pinned(register) => register,
            _ => unreachable!("the op is pinned"),
        };
        for input in self.ssa.ops[op].inputs.clone() {
            let to = Place::Register(pinned(self.ssa, input));
            let from = std::mem::replace(&mut self.done.places[input], to);
            self.moves.push((to, from));
        }
        self.flush_moves();
        self.done.actions.push(Action::Op(op));
        let piece = |output: usize| self.plan.piece_of[output].expect("an output has a piece");
        // Nothing may follow a call that ends its block, and nothing need move what is dead.
        let may_move = |output: usize| self.plan.pieces[piece(output)].to > reading(op + 1);
        let mut moving = SmallVec::<[_; 16]>::new();
        for output in self.ssa.ops[op].outputs.clone() {
            let register = pinned(self.ssa, output);
            self.done.places[output] = Place::Register(register);
            match may_move(output) {
                true => moving.push((piece(output), Some(register))),
                false => drop(self.occupy(piece(output), register)),
            }
        }
        self.settle_all(&moving, self.free_at(writing(op)));
        for (piece, from) in moving {
            let from = from.map(Place::Register);
            self.moves
                .extend(from.map(|from| (self.register(piece), from)));
        }
        self.flush_moves();
    }
}
