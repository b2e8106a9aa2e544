//! Fixes every operand's place, and writes the moves that this takes. A piece gets its home
//! unless one without a home had to take that first.

use std::ops::Range;

use super::form::{
    ALLOCATABLE, Field, Form, Kind, Mask, Position, Value, clobbering, members, reading, writing,
};
use super::frame::Frame;
use super::homes::Homes;
use super::liveness::Liveness;
use super::moves::{Place, Step, sequence};
use super::residency::{Event, PieceId, Residency};
use super::variables::{Life, Variables};
use crate::compiler::x86::graph::{Edge, Graph};

/// Where each value is while it is in no register.
pub struct Slots {
    variables: Variables,
    offsets: Vec<Option<u32>>,
    /// Above all the others.
    pub scratch: u32,
}

impl Slots {
    /// The busiest variables get the short offsets. `None` if the frame would grow too large.
    pub fn new(
        mut variables: Variables,
        liveness: &Liveness,
        plan: &Residency,
        frame: &Frame,
    ) -> Option<Self> {
        let demand = &plan.slot_demand;
        let mut wanting: Vec<usize> = (0..demand.len()).filter(|it| demand[*it] > 0.0).collect();
        wanting.sort_by(|first, second| demand[*second].total_cmp(&demand[*first]));
        let (mut free, mut slots) = (frame.free_offsets(), Vec::<(u32, Life)>::new());
        let mut offsets = vec![None; demand.len()];
        for variable in wanting {
            let life = variables.take_life(liveness, variable as Value);
            let position = slots.iter().position(|(_, used)| !used.overlaps(&life));
            if position.is_none() {
                slots.push((free.next()?, Life::default()));
            }
            let position = position.unwrap_or(slots.len() - 1);
            offsets[variable] = Some(slots[position].0);
            slots[position].1.absorb(life);
        }
        Some(Self {
            variables,
            offsets,
            scratch: free.next()?,
        })
    }

    fn place(&self, form: &Form, value: Value) -> Place {
        form.constant(value)
            .map(Place::Constant)
            .unwrap_or_else(|| {
                Place::Slot(self.offsets[self.variables.of(value)].expect("a slot was demanded"))
            })
    }
}

#[derive(Default)]
pub struct Assignment {
    pub steps: Vec<Step>,
    /// Positions in `steps`, by block and by edge.
    pub blocks: Vec<Range<usize>>,
    pub edges: Vec<Range<usize>>,
    /// By operand.
    pub places: Vec<Place>,
    /// By block, all that it expects on entry.
    pub entries: Vec<Vec<(Place, Value)>>,
}

struct Assigner<'a> {
    form: &'a mut Form,
    plan: &'a Residency,
    homes: &'a Homes,
    slots: &'a Slots,
    done: Assignment,
    /// By piece.
    registers: Vec<u8>,
    busy_until: [Position; 16],
    moves: Vec<(Place, Place)>,
}

pub fn assign(
    form: &mut Form,
    graph: &Graph,
    liveness: &Liveness,
    plan: &Residency,
    homes: &Homes,
    slots: &Slots,
) -> Assignment {
    let mut assigner = Assigner {
        done: Assignment {
            places: vec![Place::Constant(0); form.operands.len()],
            steps: Vec::with_capacity(2 * form.ops.len()),
            ..Assignment::default()
        },
        form,
        plan,
        homes,
        slots,
        registers: vec![0; plan.pieces.len()],
        busy_until: [0; 16],
        moves: Vec::new(),
    };
    let mut events = &plan.events[..];
    for block in 0..graph.len() {
        assigner.enter(graph, liveness, block);
        let first = assigner.done.steps.len();
        for op in assigner.form.blocks[block].clone() {
            let count = events.iter().take_while(|(at, _)| *at == op).count();
            assigner.op(op, events.split_off(..count).expect("they were counted"));
        }
        assigner.done.blocks.push(first..assigner.done.steps.len());
    }
    graph.edges.iter().for_each(|edge| assigner.cross(edge));
    assigner.done
}

impl Assigner<'_> {
    fn free_at(&self, position: Position) -> Mask {
        let is_free = |register: &u8| self.busy_until[usize::from(*register)] <= position;
        (members(ALLOCATABLE).filter(is_free)).fold(0, |mask, register| mask | 1 << register)
    }

    fn home_among(&self, piece: PieceId, free: Mask) -> Option<u8> {
        self.homes.registers[piece as usize].filter(|home| free & 1 << home != 0)
    }

    fn occupy(&mut self, piece: PieceId, register: u8) -> Place {
        self.registers[piece as usize] = register;
        self.busy_until[usize::from(register)] = self.plan.pieces[piece as usize].to;
        Place::Register(register)
    }

    /// Its home, or else `second_choice`, or else the register that is left alone for longest.
    fn settle(&mut self, piece: PieceId, mut free: Mask, second_choice: Option<u8>) -> Place {
        let second_choice = second_choice.filter(|register| free & 1 << register != 0);
        let register = self
            .home_among(piece, free)
            .or(second_choice)
            .unwrap_or_else(|| {
                let piece = &self.plan.pieces[piece as usize];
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
                    free &= !(1 << self.registers[piece as usize]);
                }
            }
        }
    }

    fn register(&self, piece: PieceId) -> Place {
        Place::Register(self.registers[piece as usize])
    }

    fn slot(&self, value: Value) -> Place {
        self.slots.place(self.form, value)
    }

    fn enter(&mut self, graph: &Graph, liveness: &Liveness, block: usize) {
        let residents = &self.plan.entries[block];
        let edge = graph.edges_into(block).find(|edge| !edge.goes_back());
        let pieces: smallvec::SmallVec<[_; 16]> = (residents.iter())
            .map(|resident| {
                let is_homeless = self.homes.registers[resident.piece as usize].is_none();
                let edge = edge.filter(|_| is_homeless);
                let before = edge.and_then(|edge| self.piece_leaving(edge, resident.value));
                (resident.piece, before.map(|it| self.registers[it as usize]))
            })
            .collect();
        self.settle_all(&pieces, ALLOCATABLE);
        let mut expected = Vec::with_capacity(liveness.entries[block].len() + residents.len());
        expected.extend((residents.iter()).map(|it| (self.register(it.piece), it.value)));
        for &value in &liveness.entries[block] {
            if !residents.iter().any(|it| it.value == value && it.is_dirty)
                && self.form.constant(value).is_none()
            {
                expected.push((self.slot(value), value));
            }
        }
        self.done.entries.push(expected);
    }

    /// Where the source of `value` is at the start of `edge`, if in a register.
    fn piece_leaving(&self, edge: &Edge, value: Value) -> Option<PieceId> {
        let (source, exit) = (self.form.source(value, edge), &self.plan.exits[edge.from]);
        Some(exit.iter().find(|it| it.value == source)?.piece)
    }

    fn cross(&mut self, edge: &Edge) {
        for &(to, value) in &self.done.entries[edge.to] {
            let source = self.form.source(value, edge);
            let resident = self.plan.exits[edge.from]
                .iter()
                .find(|it| it.value == source);
            let from = match resident {
                Some(it) if it.is_dirty || self.slot(source) != to => self.register(it.piece),
                _ => self.slot(source),
            };
            if from != to || matches!(to, Place::Register(_)) {
                self.moves.push((to, from));
            }
        }
        let first = self.done.steps.len();
        self.flush_moves();
        self.done.edges.push(first..self.done.steps.len());
    }

    fn flush_moves(&mut self) {
        sequence(&mut self.moves, self.slots.scratch, &mut self.done.steps);
    }

    fn op(&mut self, op: usize, events: &[(usize, Event)]) {
        let value = |piece: PieceId| self.plan.pieces[piece as usize].value;
        // A load may take the register of any of these.
        for (_, event) in events {
            if let Event::Store(piece) = *event {
                let (to, from) = (self.slot(value(piece)), self.register(piece));
                self.done.steps.push(Step::Move { to, from });
            }
        }
        for (_, event) in events {
            if let Event::Load(piece) = *event {
                let to = self.settle(piece, self.free_at(reading(op)), None);
                let from = self.slot(value(piece));
                self.done.steps.push(Step::Move { to, from });
            }
        }
        for input in self.form.ops[op].inputs.clone() {
            self.done.places[input] = match self.plan.piece_of[input] {
                Some(piece) => self.register(piece),
                None => self.slot(self.form.operands[input].value),
            };
        }
        match self.form.ops[op].kind {
            Kind::Free => self.free_op(op),
            Kind::Pinned { blocked } => self.pinned_op(op, blocked, events),
            Kind::Constant => {}
        }
    }

    fn free_op(&mut self, op: usize) {
        if let Some(output) = self.form.ops[op].outputs.clone().next() {
            let piece = self.plan.piece_of[output].expect("an output has a piece");
            self.done.places[output] = match self.form.tied(op) {
                Some(_) => self.tie(op, piece),
                None => self.settle(piece, self.free_at(writing(op)), None),
            };
        }
        self.done.steps.push(Step::Op(op));
    }

    /// Puts the tied input where the output is to be.
    fn tie(&mut self, op: usize, output: PieceId) -> Place {
        let spent = |input: usize| {
            let piece = self.plan.piece_of[input]? as usize;
            (self.plan.pieces[piece].to == clobbering(op)).then(|| self.registers[piece])
        };
        let may_overwrite = self.plan.pieces[output as usize].from == writing(op);
        let home = self.homes.registers[output as usize];
        if let Some([_, other]) = self.form.commuting(op)
            && may_overwrite
            && home.is_some()
            && spent(other) == home
        {
            self.form.commute(op);
        }
        let tied = self.form.tied(op).expect("commuting keeps the tie");
        let own = spent(tied).filter(|_| may_overwrite);
        let free = self.free_at(reading(op)) | own.map_or(0, |own| 1 << own);
        let to = self.settle(output, free, own);
        let from = std::mem::replace(&mut self.done.places[tied], to);
        self.done
            .steps
            .extend((to != from).then_some(Step::Move { to, from }));
        to
    }

    fn pinned_op(&mut self, op: usize, blocked: Mask, events: &[(usize, Event)]) {
        let carries = events.iter().filter_map(|(_, event)| match *event {
            Event::Carry { from, to } => Some((from, to)),
            _ => None,
        });
        let carried: smallvec::SmallVec<[_; 16]> = (carries.clone())
            .map(|(from, to)| (to, Some(self.registers[from as usize])))
            .collect();
        self.settle_all(&carried, ALLOCATABLE & !blocked);
        for (from, to) in carries {
            self.moves.push((self.register(to), self.register(from)));
        }
        let (inputs, outputs) = (
            self.form.ops[op].inputs.clone(),
            self.form.ops[op].outputs.clone(),
        );
        let pinned = |form: &Form, operand: usize| match form.operands[operand].field {
            Field::Pinned(register) => register,
            _ => unreachable!("the op is pinned"),
        };
        for input in inputs {
            let to = Place::Register(pinned(self.form, input));
            let from = std::mem::replace(&mut self.done.places[input], to);
            self.moves.push((to, from));
        }
        self.flush_moves();
        self.done.steps.push(Step::Op(op));
        let piece = |output: usize| self.plan.piece_of[output].expect("an output has a piece");
        // Nothing may follow a call that ends its block, and nothing need move what is dead.
        let may_move =
            |output: usize| self.plan.pieces[piece(output) as usize].to > reading(op + 1);
        let mut moving = smallvec::SmallVec::<[_; 16]>::new();
        for output in outputs {
            let register = pinned(self.form, output);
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
