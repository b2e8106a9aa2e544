//! Allocates the general registers a second time.
//!
//! Cranelift's allocator splits a value's life where it first meets a conflict, and knows little
//! of which paths are hot, so a quarter of what a large function executes is copies, spills and
//! reloads. It also saves every callee-saved register on entry. Here the function is lifted back
//! into values, and allocated by how soon and how likely each value is needed:
//!
//! 1. [`residency`] decides what is in a register at each point,
//! 2. [`homes`] chooses the registers,
//! 3. [`assign`] writes the moves, and
//! 4. [`check`] proves those three right, though not [`lift`] before them or [`rebuild`] after.
//!
//! Every instruction other than a copy stays, in its order, so traps and their sites do too.
//! Vector registers and their slots are left alone.
//!
//! Declines for a frame of 4 KiB or more, for tail calls with arguments on the stack, and where the
//! work would not be in proportion to the function's size.

mod assign;
mod check;
mod fields;
mod frame;
mod homes;
mod lift;
mod liveness;
mod moves;
mod rebuild;
mod residency;
mod simplify;
mod ssa;
mod sums;
mod variables;

use super::mir::{Block, Body, Exit, Graph};
use crate::compiler::lower::Fallback;

const MOST_INSTRUCTIONS: usize = 100_000;
/// Live values times edges, for each instruction.
const MOST_WORK: usize = 40;

/// Returns 1 if it allocated the function anew.
pub fn reallocate(body: &mut Body) -> u64 {
    let result = try_to_reallocate(body);
    body.is_reallocated = body.or_fall_back(result).is_some();
    body.is_reallocated.into()
}

fn try_to_reallocate(body: &mut Body) -> Result<(), Fallback> {
    let size = body.instruction_count();
    if size > MOST_INSTRUCTIONS {
        return Err(Fallback::ReallocateTooLong);
    }
    let frame = frame::Frame::new(body)?;
    add_landings(body);
    let graph = Graph::new(body)?;
    let mut ssa = lift::lift(body, &graph, &frame, MOST_WORK * size)?;
    sums::fold_into_addresses(&mut ssa, &graph, body);
    sums::reuse_parts(&mut ssa, &graph);
    let liveness = liveness::Liveness::new(&ssa, &graph, MOST_WORK * size)?;
    let variables = variables::Variables::new(&ssa, &graph, &liveness);
    let plan = residency::plan(&mut ssa, &graph, &liveness, &variables);
    let homes = homes::choose(&ssa, &graph, &plan);
    let slots = assign::SlotMap::new(variables, &liveness, &plan, &frame)?;
    let assignment = assign::assign(&mut ssa, &graph, &liveness, &plan, &homes, &slots);
    check::check(&ssa, &graph, &assignment, slots.scratch);
    let frame_bytes = frame.bytes(&assignment.actions)?;
    body.has_old_spills = frame.holds_vectors();
    rebuild::rebuild(body, &graph, &ssa, &assignment, frame_bytes);
    Ok(())
}

/// Gives each call a handler of its own, where moves can go.
fn add_landings(body: &mut Body) {
    for block in body.blocks.keys() {
        if let Some(handler) = body.blocks[block].handler {
            let landing = body.blocks.push(Block::new(Exit::Jump(handler), true));
            body.blocks[block].handler = Some(landing);
        }
    }
}
