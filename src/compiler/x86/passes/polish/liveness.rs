//! Removes the moves and spills whose result nothing reads, and runs the peephole rules with
//! what is live at hand.

use cranelift_codegen::entity::PrimaryMap;

use super::peephole;
use crate::compiler::lower::Fallback;
use crate::compiler::x86::mir::*;

/// Deeply nested loops need more. Such a function counts everything as live between blocks.
const MOST_ROUNDS: usize = 10;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Live {
    registers: Registers,
    slots: Slots,
}

impl Live {
    const ALL: Self = Self {
        registers: Registers::MAX,
        slots: Slots::MAX,
    };

    pub fn any_of(&self, registers: Registers) -> bool {
        (self.registers | RESERVED) & registers != 0
    }

    pub fn dead(&self) -> Registers {
        !(self.registers | RESERVED)
    }

    fn needs(&self, inst: &Inst) -> bool {
        match inst.effects.moves {
            Move::Copy { to, .. } | Move::Extend { to, .. } | Move::Reload { to, .. } => {
                self.any_of(1 << to)
            }
            Move::Spill { .. } => self.slots & inst.effects.slots() != 0,
            Move::None => true,
        }
    }

    /// Steps back over an instruction that is needed.
    pub fn before(&mut self, inst: &Inst) {
        self.registers = self.registers & !inst.effects.defines | inst.effects.reads;
        match inst.effects.moves {
            Move::Spill { .. } => self.slots &= !inst.effects.slots(),
            _ => self.slots |= inst.effects.slots(),
        }
    }
}

/// What is live once a block's own branch, if any, has been taken or not.
fn after(body: &Body, block: BlockId, entries: &PrimaryMap<BlockId, Live>) -> Live {
    let mut live = Live::default();
    for next in body.successors(block) {
        live.registers |= entries[*next].registers;
        live.slots |= entries[*next].slots;
    }
    // No register survives into a handler.
    live.slots |= (body.blocks[block].handler).map_or(0, |handler| entries[handler].slots);
    live
}

fn with_branch(mut live: Live, block: &Block) -> Live {
    if let Exit::Branch(..) = block.exit {
        live.registers |= FLAGS;
    }
    live
}

fn solve(body: &Body, order: &[BlockId]) -> Result<PrimaryMap<BlockId, Live>, Fallback> {
    let mut entries = filled(body.blocks.len(), Live::default());
    let mut last_exits = filled(body.blocks.len(), None);
    for _ in 0..MOST_ROUNDS {
        let mut changed = false;
        for &block in order {
            let mut live = with_branch(after(body, block, &entries), &body.blocks[block]);
            if last_exits[block].replace(live) == Some(live) {
                continue;
            }
            for inst in body.blocks[block].insts.iter().rev() {
                if live.needs(inst) {
                    live.before(inst);
                }
            }
            changed |= std::mem::replace(&mut entries[block], live) != live;
        }
        if !changed {
            return Ok(entries);
        }
    }
    Err(Fallback::PolishLiveness)
}

/// What may be live after each block's last instruction.
pub fn at_ends(body: &Body) -> PrimaryMap<BlockId, Live> {
    let entries = solve(body, &body.post_order());
    let entries = entries.unwrap_or_else(|_| filled(body.blocks.len(), Live::ALL));
    let at_end = |(id, block)| with_branch(after(body, id, &entries), block);
    body.blocks.iter().map(at_end).collect()
}

pub fn sweep(body: &mut Body) {
    let order = body.post_order();
    let solved = body.or_fall_back(solve(body, &order));
    let entries = solved.unwrap_or_else(|| filled(body.blocks.len(), Live::ALL));
    let mut kept: Vec<(Inst, Live)> = Vec::new();
    for index in order {
        let exit = after(body, index, &entries);
        let block = &mut body.blocks[index];
        let mut live = with_branch(exit, block);
        for inst in block.insts.drain(..).rev() {
            if live.needs(&inst) {
                kept.push((inst, live));
                live.before(&inst);
            }
        }
        for (inst, live_after) in kept.drain(..).rev() {
            peephole::append(&mut block.insts, inst, live_after, &mut body.machine);
        }
        if !exit.any_of(FLAGS) {
            peephole::drop_final_test(block);
        }
    }
}
