//! Gives each piece a register, the most frequent code first.
//!
//! Pieces that a move would otherwise connect are linked. A piece takes the register that can
//! spread along the heaviest links, and then spreads it. So moves end up where they are rare.

use std::collections::BinaryHeap;

use super::form::{ALLOCATABLE, Field, Form, Kind, Mask, clobbering, members};
use super::residency::{Event, Piece, PieceId, Residency};
use crate::compiler::x86::convention::CALLEE_SAVED;
use crate::compiler::x86::graph::Graph;
use crate::compiler::x86::lists::Lists;

/// How many linked pieces have a say in a choice.
const MOST_CONSULTED: usize = 40;
/// All else being equal: first those that no call wants, last those that it preserves.
const PREFERENCE: [u8; 13] = [0, 1, 2, 10, 11, 9, 8, 6, 7, 3, 12, 13, 14];

pub struct Homes {
    /// A piece has none if no register is free for all of it.
    pub registers: Vec<Option<u8>>,
    /// By position.
    pub taken: Vec<Mask>,
}

struct Chooser<'a> {
    pieces: &'a [Piece],
    homes: Homes,
    links: Lists<(PieceId, f32)>,
    /// The registers in which pinned ops take or leave each piece.
    wishes: Lists<(u8, f32)>,
    /// By position, all that is wished for.
    wanted: Vec<Mask>,
    consulted_for: Vec<PieceId>,
    pending: Vec<(PieceId, Mask, f32)>,
    spreading: BinaryHeap<(u32, PieceId)>,
}

fn union(masks: &[Mask], piece: &Piece) -> Mask {
    (masks[piece.from as usize..piece.to as usize].iter()).fold(0, |all, mask| all | mask)
}

fn mark(masks: &mut [Mask], piece: &Piece, register: u8) {
    for mask in &mut masks[piece.from as usize..piece.to as usize] {
        *mask |= 1 << register;
    }
}

pub fn choose(form: &Form, graph: &Graph, plan: &Residency) -> Homes {
    let (pieces, positions) = (&plan.pieces[..], 3 * form.ops.len());
    let mut chooser = Chooser {
        pieces,
        homes: Homes {
            registers: vec![None; pieces.len()],
            taken: vec![0; positions],
        },
        links: links(form, graph, plan),
        wishes: Lists::new(0, &[]),
        wanted: vec![0; positions],
        consulted_for: vec![PieceId::MAX; pieces.len()],
        pending: Vec::new(),
        spreading: BinaryHeap::new(),
    };
    let mut wishes = Vec::new();
    for (position, op) in form.ops.iter().enumerate() {
        let Kind::Pinned { blocked } = op.kind else {
            continue;
        };
        chooser.homes.taken[clobbering(position) as usize] = blocked;
        for operand in op.inputs.clone().chain(op.outputs.clone()) {
            if let (Some(id), Field::Pinned(register)) =
                (plan.piece_of[operand], form.operands[operand].field)
            {
                let piece = &pieces[id as usize];
                wishes.push((id, (register, graph.frequency[piece.block])));
                mark(&mut chooser.wanted, piece, register);
            }
        }
    }
    chooser.wishes = Lists::new(pieces.len(), &wishes);
    chooser.keep_callers_values(form);

    let mut blocks: Vec<usize> = (0..graph.len()).collect();
    blocks.sort_by(|first, second| graph.frequency[*second].total_cmp(&graph.frequency[*first]));
    for block in blocks {
        let span = form.span(block);
        let first = pieces.partition_point(|piece| piece.block < block);
        let own = pieces[first..].iter().take_while(|it| it.block == block);
        // Those with neighbours have the most to lose.
        for turn in 0..3 {
            for (id, piece) in (first..).zip(own.clone()) {
                let is_due = match turn {
                    0 => piece.from == span.start || piece.to == span.end,
                    1 => !chooser.wishes[id].is_empty(),
                    _ => true,
                };
                if is_due && chooser.homes.registers[id].is_none() {
                    chooser.settle(id as PieceId, graph.frequency[block]);
                }
            }
        }
    }
    chooser.homes
}

fn links(form: &Form, graph: &Graph, plan: &Residency) -> Lists<(PieceId, f32)> {
    let mut links = Vec::with_capacity(2 * plan.pieces.len());
    let mut link = |first: PieceId, second: PieceId, weight: f32| {
        links.extend([(first, (second, weight)), (second, (first, weight))]);
    };
    let frequency = |piece: PieceId| graph.frequency[plan.pieces[piece as usize].block];
    for edge in &graph.edges {
        for resident in &plan.entries[edge.to] {
            let source = form.source(resident.value, edge);
            if let Some(before) = plan.exits[edge.from].iter().find(|it| it.value == source) {
                link(before.piece, resident.piece, graph.weight(edge));
            }
        }
    }
    for (_, event) in &plan.events {
        if let Event::Carry { from, to } = *event {
            link(from, to, frequency(to));
        }
    }
    for (position, op) in form.ops.iter().enumerate() {
        let Some(tied) = form.tied(position).filter(|_| op.kind == Kind::Free) else {
            continue;
        };
        let output = plan.piece_of[op.outputs.start].expect("an output has a piece");
        let inputs = form.commuting(position).unwrap_or([tied; 2]);
        for input in inputs[..1 + usize::from(inputs[0] != inputs[1])].iter() {
            if let Some(input) = plan.piece_of[*input]
                && plan.pieces[input as usize].to <= plan.pieces[output as usize].from
            {
                link(input, output, frequency(output));
            }
        }
    }
    Lists::new(plan.pieces.len(), &links)
}

impl Chooser<'_> {
    fn free_for(&self, piece: PieceId) -> Mask {
        ALLOCATABLE & !union(&self.homes.taken, &self.pieces[piece as usize])
    }

    fn take(&mut self, piece: PieceId, register: u8) -> bool {
        let fits = self.homes.registers[piece as usize].is_none()
            && self.free_for(piece) & 1 << register != 0;
        if fits {
            self.homes.registers[piece as usize] = Some(register);
            mark(
                &mut self.homes.taken,
                &self.pieces[piece as usize],
                register,
            );
        }
        fits
    }

    /// What a callee-saved register held on entry is only ever needed there again.
    fn keep_callers_values(&mut self, form: &Form) {
        let saved = form
            .outputs(1)
            .iter()
            .filter_map(|output| match output.field {
                Field::Pinned(register) if CALLEE_SAVED & 1 << register != 0 => {
                    Some((output.value, register))
                }
                _ => None,
            });
        let saved: smallvec::SmallVec<[_; 4]> = saved.collect();
        for (id, piece) in (0..).zip(self.pieces) {
            if let Some((_, register)) = saved.iter().find(|(value, _)| *value == piece.value) {
                self.take(id, *register);
            }
        }
    }

    fn settle(&mut self, seed: PieceId, frequency: f32) {
        let free = self.free_for(seed);
        if free == 0 {
            return;
        }
        let mut gains = self.gains(seed, free);
        for register in members(union(&self.wanted, &self.pieces[seed as usize])) {
            gains[usize::from(register)] -= frequency / 16.0;
        }
        let candidates = PREFERENCE.iter().rev().filter(|it| free & 1 << **it != 0);
        let gain = |register: &&u8| gains[usize::from(**register)];
        let Some(&register) = candidates.max_by(|a, b| gain(a).total_cmp(&gain(b))) else {
            return;
        };
        self.spreading.push((0, seed));
        while let Some((_, piece)) = self.spreading.pop() {
            if self.take(piece, register) {
                let links = self.links[piece as usize].iter();
                let open = links.filter(|(next, _)| self.homes.registers[*next as usize].is_none());
                // The bits of positive floats are in the same order as the floats.
                (self.spreading).extend(open.map(|(next, weight)| (weight.to_bits(), *next)));
            }
        }
    }

    /// The weight of the moves that each register would save, as far as it could spread.
    fn gains(&mut self, seed: PieceId, free: Mask) -> [f32; 16] {
        let mut gains = [0.0; 16];
        let mut credit = |registers: Mask, weight: f32| {
            members(registers).for_each(|register| gains[usize::from(register)] += weight);
        };
        self.consulted_for[seed as usize] = seed;
        self.pending.clear();
        self.pending.push((seed, free, 0.0));
        for turn in 0..MOST_CONSULTED {
            let Some(&(piece, offered, weight)) = self.pending.get(turn) else {
                break;
            };
            let reaching = offered & self.free_for(piece);
            // Only differences count, and few registers stop here.
            credit(offered & !reaching, -weight);
            for &(register, weight) in &self.wishes[piece as usize] {
                credit(reaching & 1 << register, weight);
            }
            for &(next, weight) in self.links[piece as usize].iter().filter(|_| reaching != 0) {
                if let Some(register) = self.homes.registers[next as usize] {
                    credit(reaching & 1 << register, weight);
                } else if std::mem::replace(&mut self.consulted_for[next as usize], seed) != seed {
                    self.pending.push((next, reaching, weight));
                }
            }
        }
        gains
    }
}
