//! What may have been written where: in each loop, and between two points of a function.

use cranelift_codegen::entity::{EntityRef, SecondaryMap};
use cranelift_codegen::ir::{Block, Function, Inst, InstructionData};
use cranelift_codegen::loop_analysis::{Loop, LoopAnalysis};

use super::Flow;
use crate::compiler::ir::Region;

/// Regions fall into these kinds, and the last stands for the registers that calls clobber.
const KINDS: usize = 9;
const CALLS: usize = KINDS - 1;
type Kinds = u16;

fn kind(region: Region) -> usize {
    match region {
        Region::Memory(_) => 0,
        Region::MemoryLength => 1,
        Region::Tables => 2,
        Region::Slots => 3,
        Region::Global(index) => 4 + index as usize % 4,
    }
}

fn written_by(func: &Function, inst: Inst) -> Kinds {
    const ALL_REGIONS: Kinds = (1 << CALLS) - 1;
    let data = &func.dfg.insts[inst];
    let opcode = data.opcode();
    match data {
        InstructionData::Load { .. } => 0,
        InstructionData::Store { .. } => {
            Region::of(func, inst).map_or(ALL_REGIONS, |it| 1 << kind(it))
        }
        _ if opcode.is_call() => ALL_REGIONS | 1 << CALLS,
        // An atomic access or a fence shows what other threads have written.
        _ if opcode.can_load() || opcode.can_store() || opcode.other_side_effects() => ALL_REGIONS,
        _ => 0,
    }
}

/// For each kind, a name of the last instruction or join that may have changed it.
#[derive(Clone, Copy, Default)]
pub struct Versions([u32; KINDS]);

impl Versions {
    pub fn calls(&self) -> u32 {
        self.0[CALLS]
    }

    /// Of what an access reaches. A constant only changes its version at a call.
    pub fn read_by(&self, func: &Function, inst: Inst) -> Option<u32> {
        match Region::of(func, inst) {
            Some(region) => Some(self.0[kind(region)]),
            None => {
                (func.dfg.insts[inst].memflags_data(&func.dfg)?.readonly()).then(|| self.calls())
            }
        }
    }

    pub fn step(&mut self, func: &Function, inst: Inst) {
        self.change(written_by(func, inst), 2 * inst.index() as u32 + 1);
    }

    fn change(&mut self, kinds: Kinds, name: u32) {
        for (kind, version) in self.0.iter_mut().enumerate().filter(|_| kinds != 0) {
            *version = if kinds & 1 << kind == 0 {
                *version
            } else {
                name
            };
        }
    }
}

pub struct Writes {
    pub loops: LoopAnalysis,
    in_loop: SecondaryMap<Loop, Kinds>,
}

impl Writes {
    pub fn new(func: &Function, flow: &Flow) -> Self {
        let (loops, mut in_loop) = (flow.loops(func), SecondaryMap::<Loop, Kinds>::new());
        for block in func.layout.blocks() {
            let mut outer = loops.innermost_loop(block);
            let insts = func
                .layout
                .block_insts(block)
                .take_while(|_| outer.is_some());
            let written = insts.fold(0, |all, inst| all | written_by(func, inst));
            while let Some(news) = outer.filter(|outer| written & !in_loop[*outer] != 0) {
                in_loop[news] |= written;
                outer = loops.loop_parent(news);
            }
        }
        Self { loops, in_loop }
    }

    pub fn calls_in(&self, outer: Loop) -> bool {
        self.in_loop[outer] & 1 << CALLS != 0
    }

    pub fn changes(&self, outer: Loop, region: Region) -> bool {
        self.in_loop[outer] & 1 << kind(region) != 0
    }

    /// `exits` has the versions at the ends of the blocks that have been walked so far.
    pub fn on_entry(
        &self,
        flow: &Flow,
        block: Block,
        exits: &SecondaryMap<Block, Option<Versions>>,
    ) -> Versions {
        let (mut agreed, mut changed): (Option<Versions>, Kinds) = (None, 0);
        for from in flow.cfg.pred_iter(block).map(|from| from.block) {
            changed |= match (exits[from], self.loops.is_loop_header(block)) {
                (Some(exit), _) => {
                    let first = agreed.get_or_insert(exit);
                    (0..KINDS).fold(0, |all, kind| {
                        all | Kinds::from(first.0[kind] != exit.0[kind]) << kind
                    })
                }
                (None, Some(own)) if flow.dominators.block_dominates(block, from) => {
                    self.in_loop[own]
                }
                (None, _) => Kinds::MAX,
            };
        }
        let mut versions = agreed.unwrap_or_default();
        versions.change(changed, 2 * block.index() as u32 + 2);
        versions
    }
}
