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
//! 4. [`check`] proves the result.
//!
//! Every instruction other than a copy stays, in its order, so traps and their sites do too.
//! Vector registers and their slots are left alone.
//!
//! Declines for a frame of 4 KiB or more, for results or tail calls on the stack, and where the
//! work would not be in proportion to the function's size.

mod assign;
mod check;
mod fields;
mod form;
mod frame;

mod homes;
mod lift;

mod liveness;
mod moves;
mod rebuild;
mod residency;
mod simplify;
mod variables;

use super::body::{Block, Body};
use super::graph::Graph;
use assign::Slots;
use frame::Frame;

use liveness::Liveness;
use moves::{Place, Step};
use variables::Variables;

const MOST_INSTRUCTIONS: usize = 100_000;
/// Live values times edges, for each instruction.
const MOST_WORK: usize = 40;

/// Returns 1 if it allocated the function anew.
pub fn reallocate(body: &mut Body) -> u64 {
    try_to_reallocate(body).is_some().into()
}

fn try_to_reallocate(body: &mut Body) -> Option<()> {
    let size = Some(body.instruction_count()).filter(|size| *size <= MOST_INSTRUCTIONS)?;
    let frame = Frame::new(body)?;
    add_landings(body);
    let graph = Graph::new(body)?;
    let mut form = lift::lift(body, &graph, &frame, MOST_WORK * size)?;
    let liveness = Liveness::new(&form, &graph, MOST_WORK * size)?;
    let variables = Variables::new(&form, &graph, &liveness);
    let plan = residency::plan(&mut form, &graph, &liveness, &variables);
    let homes = homes::choose(&form, &graph, &plan);
    let slots = Slots::new(variables, &liveness, &plan, &frame)?;
    let assignment = assign::assign(&mut form, &graph, &liveness, &plan, &homes, &slots);
    check::check(&form, &graph, &assignment, slots.scratch);
    let ends = assignment.steps.iter().map(|step| match step {
        Step::Move {
            to: Place::Slot(offset),
            ..
        } => offset + 8,
        _ => 0,
    });
    let frame_bytes = frame.bytes(ends.max().unwrap_or(0));
    body.has_old_spills = frame.holds_vectors();
    rebuild::rebuild(body, &graph, &form, &assignment, frame_bytes);
    Some(())
}

/// Gives each call a handler of its own, where moves can go.
fn add_landings(body: &mut Body) {
    for block in 0..body.blocks.len() {
        if let Some(handler) = body.blocks[block].handler {
            body.blocks[block].handler = Some(body.blocks.len());
            body.blocks.push(Block::jump(handler, true));
        }
    }
}
