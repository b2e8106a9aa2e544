//! The measures of a function that its cost to compile depends on, besides its size.

use wasmparser::Operator;

use super::{Error, limits};

#[derive(Clone, Copy, Default)]
pub struct Shape {
    /// Branches, labels and calls: the places where every live value may have to move.
    pub junctions: usize,
    /// The depth in loops, summed over all instructions.
    pub loop_weight: usize,
    carried_operands: usize,
    nesting: usize,
    loop_nesting: usize,
}

/// How much is open after an instruction.
pub(super) struct Depths {
    pub operands: usize,
    pub frames: usize,
    pub loops: usize,
}

impl Shape {
    /// `operands` is the height of the stack before the instruction.
    pub(super) fn note(&mut self, operator: &Operator<'_>, operands: usize, after: &Depths) {
        use Operator::*;
        let (junctions, carried) = match operator {
            BrTable { targets } => (
                (targets.len() as usize + 1).min(after.frames),
                operands.saturating_sub(1),
            ),
            TryTable { try_table } => (try_table.catches.len(), operands),
            If { .. } | BrIf { .. } => (1, after.operands),
            Loop { .. }
            | Else
            | End
            | Catch { .. }
            | CatchAll
            | Delegate { .. }
            | Br { .. }
            | BrOnNull { .. }
            | BrOnNonNull { .. }
            | Return
            | Throw { .. }
            | Call { .. }
            | CallIndirect { .. }
            | CallRef { .. } => (1, operands.max(after.operands)),
            _ => (0, 0),
        };
        self.junctions += junctions;
        self.carried_operands += junctions * carried;
        self.loop_weight += after.loops;
        self.nesting = self.nesting.max(after.frames);
        self.loop_nesting = self.loop_nesting.max(after.loops);
    }

    pub(super) fn check(&self, function: u32) -> Result<(), Error> {
        [
            ("the nesting depth", self.nesting, limits::NESTING),
            (
                "the nesting depth of the loops",
                self.loop_nesting,
                limits::LOOP_NESTING,
            ),
            (
                "the number of operands carried by the branches and calls",
                self.carried_operands,
                limits::CARRIED_OPERANDS,
            ),
        ]
        .into_iter()
        .try_for_each(|(what, found, limit)| {
            limits::check(found, limit, || format!("{what} of function {function}"))
        })
    }
}
