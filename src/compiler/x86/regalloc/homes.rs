//! Gives each piece a register, the most frequent code first.
//!
//! Pieces that a move would otherwise connect are linked. A piece takes the register that can
//! spread along the heaviest links, and then spreads it. So moves end up where they are rare.
//! Every weight and gain here is a number of moves in one call of the function.

use std::collections::BinaryHeap;

use cranelift_codegen::entity::{EntityRef, PrimaryMap};
use smallvec::SmallVec;

use super::residency::{Event, Piece, PieceId, Residency};
use super::ssa::{ALLOCATABLE, Field, Kind, Mask, Ssa, clobbering};
use crate::compiler::x86::mir::convention::CALLEE_SAVED;
use crate::compiler::x86::mir::{Graph, Lists, Node, filled, members};

/// How many linked pieces have a say in a choice.
const MOST_CONSULTED: usize = 40;
/// The moves that it is thought to cost, in each run, to take what another piece wishes for.
const IN_THE_WAY: f32 = 1.0 / 16.0;
/// All else being equal: first those that no call wants, last those that it preserves.
const PREFERENCE: [u8; 13] = [0, 1, 2, 10, 11, 9, 8, 6, 7, 3, 12, 13, 14];

pub struct Homes {
    /// A piece has none if no register is free for all of it.
    pub registers: PrimaryMap<PieceId, Option<u8>>,
    /// By position.
    pub taken: Vec<Mask>,
}

struct Chooser<'a> {
    pieces: &'a PrimaryMap<PieceId, Piece>,
    homes: Homes,
    links: Lists<PieceId, (PieceId, f32)>,
    /// The registers in which pinned ops take or leave each piece.
    wishes: Lists<PieceId, (u8, f32)>,
    /// By position, all that is wished for.
    wanted: Vec<Mask>,
    consulted_for: PrimaryMap<PieceId, Option<PieceId>>,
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

pub fn choose(ssa: &Ssa, graph: &Graph, plan: &Residency) -> Homes {
    let (pieces, positions) = (&plan.pieces, 3 * ssa.ops.len());
    let mut chooser = Chooser {
        pieces,
        homes: Homes {
            registers: filled(pieces.len(), None),
            taken: vec![0; positions],
        },
        links: links(ssa, graph, plan),
        wishes: Lists::new(0, &[]),
        wanted: vec![0; positions],
        consulted_for: filled(pieces.len(), None),
        pending: Vec::new(),
        spreading: BinaryHeap::new(),
    };
    let mut wishes = Vec::new();
    for (position, op) in ssa.ops.iter().enumerate() {
        let Kind::Pinned { blocked } = op.kind else {
            continue;
        };
        chooser.homes.taken[clobbering(position) as usize] = blocked;
        for operand in op.operands() {
            if let (Some(id), Field::Pinned(register)) =
                (plan.piece_of[operand], ssa.operands[operand].field)
            {
                let piece = &pieces[id];
                wishes.push((id, (register, graph.frequency[piece.block])));
                mark(&mut chooser.wanted, piece, register);
            }
        }
    }
    chooser.wishes = Lists::new(pieces.len(), &wishes);
    chooser.keep_callers_values(ssa);

    let mut blocks: Vec<Node> = graph.nodes().collect();
    blocks.sort_by(|first, second| graph.frequency[*second].total_cmp(&graph.frequency[*first]));
    for block in blocks {
        let span = ssa.span(block);
        let first = (pieces.as_values_slice()).partition_point(|piece| piece.block < block);
        let later = (first..pieces.len()).map(PieceId::new);
        let own = later.take_while(|id| pieces[*id].block == block);
        // Those with neighbours have the most to lose.
        for turn in 0..3 {
            for id in own.clone() {
                let is_due = match turn {
                    0 => pieces[id].from == span.start || pieces[id].to == span.end,
                    1 => !chooser.wishes[id].is_empty(),
                    _ => true,
                };
                if is_due && chooser.homes.registers[id].is_none() {
                    chooser.settle(id, graph.frequency[block]);
                }
            }
        }
    }
    chooser.homes
}

fn links(ssa: &Ssa, graph: &Graph, plan: &Residency) -> Lists<PieceId, (PieceId, f32)> {
    let mut links = Vec::with_capacity(2 * plan.pieces.len());
    let mut link = |first: PieceId, second: PieceId, weight: f32| {
        links.extend([(first, (second, weight)), (second, (first, weight))]);
    };
    let frequency = |piece: PieceId| graph.frequency[plan.pieces[piece].block];
    for edge in &graph.edges.items {
        for resident in &plan.entries[edge.to] {
            if let Some(before) = plan.exit(edge.from, ssa.source(resident.value, edge)) {
                link(before.piece, resident.piece, graph.weight(edge));
            }
        }
    }
    for (_, event) in &plan.events {
        if let Event::Carry(from, to) = *event {
            link(from, to, frequency(to));
        }
    }
    for (position, op) in ssa.ops.iter().enumerate() {
        let Some(tied) = ssa.tied(position).filter(|_| op.kind == Kind::Free) else {
            continue;
        };
        let output = plan.piece_of[op.outputs.start].expect("an output has a piece");
        let inputs = ssa.commuting(position).unwrap_or([tied; 2]);
        for input in inputs[..1 + usize::from(inputs[0] != inputs[1])].iter() {
            if let Some(input) = plan.piece_of[*input]
                && plan.pieces[input].to <= plan.pieces[output].from
            {
                link(input, output, frequency(output));
            }
        }
    }
    Lists::new(plan.pieces.len(), &links)
}

impl Chooser<'_> {
    fn free_for(&self, piece: PieceId) -> Mask {
        ALLOCATABLE & !union(&self.homes.taken, &self.pieces[piece])
    }

    fn take(&mut self, piece: PieceId, register: u8) -> bool {
        let fits =
            self.homes.registers[piece].is_none() && self.free_for(piece) & 1 << register != 0;
        if fits {
            self.homes.registers[piece] = Some(register);
            mark(&mut self.homes.taken, &self.pieces[piece], register);
        }
        fits
    }

    /// What a callee-saved register held on entry is only ever needed there again.
    fn keep_callers_values(&mut self, ssa: &Ssa) {
        let saved = ssa.outputs(1).iter().filter_map(|it| match it.field {
            Field::Pinned(own) if CALLEE_SAVED & 1 << own != 0 => Some((it.value, own)),
            _ => None,
        });
        let saved: SmallVec<[_; 4]> = saved.collect();
        for (id, piece) in self.pieces {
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
        for register in members(union(&self.wanted, &self.pieces[seed])) {
            gains[usize::from(register)] -= frequency * IN_THE_WAY;
        }
        let candidates = PREFERENCE.iter().rev().filter(|it| free & 1 << **it != 0);
        let gain = |register: &&u8| gains[usize::from(**register)];
        let Some(&register) = candidates.max_by(|a, b| gain(a).total_cmp(&gain(b))) else {
            return;
        };
        self.spreading.push((0, seed));
        while let Some((_, piece)) = self.spreading.pop() {
            if self.take(piece, register) {
                let links = self.links[piece].iter();
                let open = links.filter(|(next, _)| self.homes.registers[*next].is_none());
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
        self.consulted_for[seed] = Some(seed);
        self.pending.clear();
        self.pending.push((seed, free, 0.0));
        for turn in 0..MOST_CONSULTED {
            let Some(&(piece, offered, weight)) = self.pending.get(turn) else {
                break;
            };
            let reaching = offered & self.free_for(piece);
            // Only differences count, and few registers stop here.
            credit(offered & !reaching, -weight);
            for &(register, weight) in &self.wishes[piece] {
                credit(reaching & 1 << register, weight);
            }
            for &(next, weight) in self.links[piece].iter().filter(|_| reaching != 0) {
                if let Some(register) = self.homes.registers[next] {
                    credit(reaching & 1 << register, weight);
                } else if self.consulted_for[next].replace(seed) != Some(seed) {
                    self.pending.push((next, reaching, weight));
                }
            }
        }
        gains
    }
}
