//! Which of its parameters a function reads.

use wasmparser::Operator;

/// Positions among a function's parameters. It never holds one past the 64th.
#[derive(Clone, Copy, Debug, Default, Hash)]
pub struct ParamSet(u64);

fn bit(position: usize) -> u64 {
    1u64.unbounded_shl(position as u32)
}

impl ParamSet {
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn contains(self, position: usize) -> bool {
        self.0 & bit(position) != 0
    }

    /// Of one item for each parameter, those that are not in the set.
    pub fn omit_from<T>(self, items: Vec<T>) -> impl Iterator<Item = T> {
        (items.into_iter().enumerate())
            .filter_map(move |(position, item)| (!self.contains(position)).then_some(item))
    }
}

/// Follows a body's instructions. Compilers reuse an idle parameter as a local, so a read does not
/// count after a write in the same arm of a block that is still open: no path avoids that write.
pub(super) struct ParamReads {
    unread: u64,
    overwritten: u64,
    /// Each of those, with the number of frames that were open at its write.
    writes: Vec<(u64, u32)>,
}

impl ParamReads {
    pub fn new(params: usize) -> Self {
        Self {
            unread: bit(params).wrapping_sub(1),
            overwritten: 0,
            writes: Vec::new(),
        }
    }

    /// `frames` are open before the instruction.
    pub fn note(&mut self, operator: &Operator<'_>, frames: u32) {
        use Operator::*;
        match *operator {
            LocalGet { local_index } => {
                self.unread &= !bit(local_index as usize) | self.overwritten
            }
            LocalSet { local_index } | LocalTee { local_index } => {
                let param = bit(local_index as usize) & self.unread & !self.overwritten;
                if param != 0 {
                    self.overwritten |= param;
                    self.writes.push((param, frames));
                }
            }
            End | Else | Catch { .. } | CatchAll | Delegate { .. } => {
                while let Some((param, _)) = self.writes.pop_if(|(_, open)| *open >= frames) {
                    self.overwritten &= !param;
                }
            }
            _ => {}
        }
    }

    pub fn unread(&self) -> ParamSet {
        ParamSet(self.unread)
    }
}
