//! Removes the moves and spills whose result nothing reads, and runs the peephole rules with
//! what is live at hand.

use super::body::{Block, Body, Exit, Inst};
use super::effects::{FLAGS, Form, RESERVED, Registers, Slots};
use super::peephole;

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

    fn needs(&self, inst: &Inst) -> bool {
        match inst.effects.form {
            Form::Copy { to, .. } | Form::Extend { to, .. } | Form::Reload { to, .. } => {
                self.any_of(1 << to)
            }
            Form::Spill { .. } => self.slots & inst.effects.slots() != 0,
            Form::Other => true,
        }
    }

    /// Steps back over an instruction that is needed.
    fn before(&mut self, inst: &Inst) {
        self.registers = self.registers & !inst.effects.defines | inst.effects.reads;
        match inst.effects.form {
            Form::Spill { .. } => self.slots &= !inst.effects.slots(),
            _ => self.slots |= inst.effects.slots(),
        }
    }
}

/// What is live once a block's own branch, if any, has been taken or not.
fn after(body: &Body, block: usize, entries: &[Live]) -> Live {
    // No register survives into a handler.
    let caught = body.blocks[block]
        .handler
        .map_or(0, |handler| entries[handler].slots);
    body.successors(block).fold(
        Live {
            registers: 0,
            slots: caught,
        },
        |live, next| Live {
            registers: live.registers | entries[next].registers,
            slots: live.slots | entries[next].slots,
        },
    )
}

fn with_branch(mut live: Live, block: &Block) -> Live {
    live.registers |= if matches!(block.exit, Exit::Branch { .. }) {
        FLAGS
    } else {
        0
    };
    live
}

fn solve(body: &Body, order: &[usize]) -> Option<Vec<Live>> {
    let mut entries = vec![Live::default(); body.blocks.len()];
    let mut last_exits = vec![None; body.blocks.len()];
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
            return Some(entries);
        }
    }
    None
}

pub fn sweep(body: &mut Body) {
    let order = body.post_order();
    let entries = solve(body, &order).unwrap_or_else(|| vec![Live::ALL; body.blocks.len()]);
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
