//! Turns a state machine's "set the next state and go round again" into a direct jump.
//!
//! Go has no `goto` to compile to, so each function is `loop { br_table $state }` and each jump in
//! it is `$state = k; br $loop`. Where the loop does nothing before its `br_table`, that branch
//! may as well go straight to the table's entry `k`.

use cranelift_codegen::ir::Block;
use wasmparser::{BlockType, Operator};

use super::control::Kind;
use super::function::Translator;

/// What the instructions so far in the current block have been.
#[derive(Clone, Copy, Default)]
pub(super) enum Prefix {
    #[default]
    Other,
    /// The loop with this frame, then only `block`s.
    Loop(usize),
    /// That, then a read of this local.
    Selector(usize, u32),
    /// A constant was just put in this local.
    State(u32, u64),
}

/// The `br_table` at the start of a loop.
pub(super) struct Dispatch {
    local: u32,
    /// The default, then each entry. They stay unsealed until the loop ends.
    pub edges: Vec<Block>,
}

impl Translator<'_> {
    /// The prefix that `operator`, which is about to be translated, will leave.
    pub(super) fn next_prefix(&self, operator: &Operator<'_>) -> Prefix {
        match (operator, self.prefix) {
            _ if !self.env.plan.thread_dispatch => Prefix::Other,
            (
                Operator::Loop {
                    blockty: BlockType::Empty,
                },
                _,
            ) => Prefix::Loop(self.frames.len()),
            (
                Operator::Block {
                    blockty: BlockType::Empty,
                },
                Prefix::Loop(_),
            ) => self.prefix,
            (Operator::LocalGet { local_index }, Prefix::Loop(frame)) => {
                Prefix::Selector(frame, *local_index)
            }
            (Operator::LocalSet { local_index }, _) => {
                let value = self
                    .stack
                    .last()
                    .filter(|value| self.type_of(**value).is_int());
                value
                    .and_then(|value| self.known(*value))
                    .map_or(Prefix::Other, |state| Prefix::State(*local_index, state))
            }
            _ => Prefix::Other,
        }
    }

    /// Returns whether the current `br_table` is a loop's dispatch, which then keeps its `edges`.
    pub(super) fn keep_dispatch(&mut self, edges: Vec<Block>) -> bool {
        let Prefix::Selector(frame, local) = self.prefix else {
            return false;
        };
        let Kind::Loop { dispatch, .. } = &mut self.frames[frame].kind else {
            unreachable!("the prefix names a loop")
        };
        *dispatch = Some(Dispatch { local, edges });
        true
    }

    /// Where the current branch to the start of `frame` is bound to end up.
    pub(super) fn threaded(&mut self, frame: usize) -> Option<Block> {
        let (
            Prefix::State(local, state),
            Kind::Loop {
                dispatch: Some(dispatch),
                ..
            },
        ) = (self.prefix, &self.frames[frame].kind)
        else {
            return None;
        };
        let edge = *dispatch.edges[1..]
            .get(state as usize)
            .unwrap_or(&dispatch.edges[0]);
        (local == dispatch.local).then(|| {
            self.tally.threaded_jumps += 1;
            edge
        })
    }
}
