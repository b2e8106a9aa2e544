//! Chooses the loops in which addresses may go through `gs`, and claims it on the way into them.
//! `reallocate` then folds their sums.
//!
//! before: `loop { lea t, [a + b]; mov x, [r15 + t] }`    after: `claim gs; loop { the same }`
//!
//! A claim asks the runtime to put the context in `gs`, unless a flag in the context says that it
//! is there. Only a call can take it away again: to the host, which gets its own back, or to
//! another instance. So it holds in a set of blocks without calls if every edge into that claims.
//!
//! Declines outside loops and where claims would be frequent beside the sums that they save, since
//! the first one in each call from the host is slow.

use std::mem::offset_of;

use cranelift_codegen::entity::{EntityRef, PrimaryMap};
use iced_x86::{Code, Instruction, MemoryOperand, Mnemonic, Register};
use target_lexicon::OperatingSystem;

use crate::abi::context::SegmentLink;
use crate::compiler::ir::Env;
use crate::compiler::x86::mir::*;

/// A loop must save this many instructions for each claim, and one in this many of its own.
const SAVED_FOR_A_CLAIM: f32 = 3.0;
const LEAST_SHARE: f32 = 40.0;

/// For [`Body::segment_link`].
pub fn segment_link(env: &Env<'_>) -> Option<i32> {
    let is_linux = env.isa.triple().operating_system == OperatingSystem::Linux;
    let fits = is_linux && env.layout.holds_memory && env.uses_signals();
    (fits && !env.memory(0).is_64 && env.memory(0).can_be_guarded()).then_some(env.layout.segment)
}

/// Returns the number of loops that it chose.
pub fn segment(body: &mut Body) -> u64 {
    let Some(link) = body.segment_link.filter(|_| may_gain(body)) else {
        return 0;
    };
    let Some(graph) = body.or_fall_back(Graph::new(body)) else {
        return 0;
    };
    let block = |node: Node| &body.blocks[graph.blocks[node]];
    let mut may_hold: PrimaryMap<Node, bool> =
        graph.nodes().map(|it| keeps_segment(block(it))).collect();
    (graph.landings.values().flatten()).for_each(|landing| may_hold[*landing] = false);
    let needs_flags = needs_flags(body, &graph);
    let (mut holds, mut candidate) = (filled(graph.len(), false), filled(graph.len(), false));
    let mut chosen = 0;
    for members in graph.loops.iter().rev() {
        if members.iter().any(|it| holds[*it]) {
            continue;
        }
        members.iter().for_each(|it| candidate[*it] = may_hold[*it]);
        let (mut saved, mut length, mut claims) = (0.0, 0.0, 0.0);
        for &node in members {
            let ways_in = || graph.edges_into(node).filter(|edge| !candidate[edge.from]);
            // A claim changes the flags.
            let is_inside = candidate[node] && !(needs_flags[node] && ways_in().next().is_some());
            length += graph.frequency[node] * block(node).insts.iter().filter(stays).count() as f32;
            if is_inside {
                saved += graph.frequency[node] * foldable_sums(block(node)) as f32;
                claims += ways_in().map(|edge| graph.weight(edge)).sum::<f32>();
            }
            candidate[node] = is_inside;
        }
        let pays = saved >= SAVED_FOR_A_CLAIM * claims && LEAST_SHARE * saved >= length;
        chosen += u64::from(pays);
        for &node in members {
            holds[node] = std::mem::take(&mut candidate[node]) && pays;
        }
    }
    if chosen > 0 {
        insert_claims(body, &graph, &holds, link);
    }
    chosen
}

/// Spares most functions the graph. Cranelift's blocks are in an order in which loops go back.
fn may_gain(body: &Body) -> bool {
    let goes_back = |(id, block): (BlockId, &Block)| {
        !block.is_cold && body.successors(id).iter().any(|to| *to <= id)
    };
    body.blocks.iter().any(goes_back) && body.blocks.values().any(|it| foldable_sums(it) > 0)
}

/// Cranelift's copies, spills and reloads say little of those that `reallocate` will leave.
fn stays(inst: &&Inst) -> bool {
    !matches!(inst.effects.moves, Move::Copy { .. }) && inst.x86.memory_base() != Register::RSP
}

fn keeps_segment(block: &Block) -> bool {
    (block.insts.iter()).all(|it| !it.effects.is_transfer && it.effects.changes & 1 << R15 == 0)
}

/// Whether each block's start lies between the setting of flags and their use, as in the branches
/// that compare floats. No loop goes round there.
fn needs_flags(body: &Body, graph: &Graph) -> PrimaryMap<Node, bool> {
    let mut needs = filled(graph.len(), false);
    for node in graph.nodes().rev() {
        let block = &body.blocks[graph.blocks[node]];
        let mut effects = block.insts.iter().map(|it| it.effects);
        needs[node] = match effects.find(|it| (it.reads | it.defines) & FLAGS != 0) {
            Some(first) => first.reads & FLAGS != 0,
            None => {
                matches!(block.exit, Exit::Branch(..))
                    || graph.edges[node].iter().any(|it| needs[it.to])
            }
        };
    }
    needs
}

/// About how many 32-bit sums only make an address. `reallocate` will know.
fn foldable_sums(block: &Block) -> usize {
    let (mut sums, mut addresses, mut count): (Registers, Registers, usize) = (0, 0, 0);
    for inst in &block.insts {
        let (x86, effects) = (&inst.x86, &inst.effects);
        let set_of = |register| number(register).map_or(0, |it| 1 << it);
        let mut other_reads = effects.reads;
        if inst.site.is_some() && x86.memory_displacement64() == 0 && x86.memory_index_scale() == 1
        {
            let index = (set_of(x86.memory_base()) | set_of(x86.memory_index())) & sums;
            (addresses, other_reads) = (addresses | index, other_reads & !index);
        }
        let is_extension = matches!(effects.moves, Move::Extend { .. });
        let is_sum = match x86.mnemonic() {
            Mnemonic::Lea => true,
            Mnemonic::Add | Mnemonic::Shl => x86.memory_base() == Register::None,
            _ => is_extension && effects.reads & sums != 0,
        };
        (sums, addresses) = (sums & !other_reads, addresses & !other_reads);
        count += (addresses & effects.changes).count_ones() as usize;
        (sums, addresses) = (sums & !effects.changes, addresses & !effects.changes);
        if is_sum && x86.op0_register().is_gpr32() {
            sums |= set_of(x86.op0_register());
        }
    }
    count + addresses.count_ones() as usize
}

fn insert_claims(body: &mut Body, graph: &Graph, holds: &PrimaryMap<Node, bool>, link: i32) {
    let flag = link + offset_of!(SegmentLink, is_held) as i32;
    let flag = MemoryOperand::with_base_displ(Register::R15, flag.into());
    let test = Instruction::with2(Code::Cmp_rm8_imm8, flag, 0).expect("the operands fit");
    let claim = Inst {
        refers_to: Some(Reference::Claim(
            link + offset_of!(SegmentLink, claim) as i32,
        )),
        ..body.machine.inst(test)
    };
    // Each new block goes after its source.
    let mut sources: Vec<BlockId> = body.blocks.keys().collect();
    for edge in (graph.edges.items.iter()).filter(|edge| holds[edge.to] && !holds[edge.from]) {
        let (from, to) = (graph.blocks[edge.from], graph.blocks[edge.to]);
        let is_cold = body.blocks[from].is_cold || body.blocks[to].is_cold;
        let mut between = Block::new(Exit::Jump(to), is_cold);
        between.insts.push(claim);
        sources.push(from);
        let between = body.blocks.push(between);
        body.redirect(from, to, between);
    }
    for (node, id) in &graph.blocks {
        body.blocks[*id].has_segment = holds[node];
    }
    let mut order: Vec<BlockId> = body.blocks.keys().collect();
    order.sort_by_key(|block| sources[block.index()]);
    body.reorder(&order);
}
