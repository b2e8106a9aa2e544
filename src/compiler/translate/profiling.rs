//! Counting for a profile, and what a saved one says about the current instruction.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{InstBuilder, Value, types::I64};

use super::function::Translator;
use crate::compiler::ir::{POINTER, Region};

/// A side of a branch is rare if it is taken less often than once in this many times.
const RARE: u64 = 8;
/// An entry of a `br_table` competes with many others, so it must be rarer still.
const RARE_ENTRY: u64 = 2000;

impl Translator<'_> {
    /// Replaces the counter `number` with what `change` makes of it, and returns the old value.
    fn update_counter(
        &mut self,
        number: Value,
        change: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let counters = self.context_field(POINTER, self.env.layout.counters);
        let offset = self.ins().ishl_imm_u(number, 3);
        let address = self.ins().iadd(counters, offset);
        let flags = Region::Slots.trusted(self.builder.func);
        let old = self.ins().load(I64, flags, address, 0);
        let new = change(self, old);
        self.ins().store(flags, new, address, 0);
        old
    }

    fn add_one(&mut self, number: Value) {
        self.update_counter(number, |this, count| this.ins().iadd_imm_u(count, 1));
    }

    pub(super) fn count_run(&mut self, offset: u32) {
        if self.env.options.instrument {
            let number = self.word(offset);
            self.add_one(number);
        }
    }

    pub(super) fn count_branch(&mut self, condition: Value) {
        self.count_run(self.offset);
        if self.env.options.instrument {
            let (number, is_true) = (
                self.word(self.offset + 1),
                self.ins().icmp_imm_u(IntCC::NotEqual, condition, 0),
            );
            let is_true = self.widen(is_true);
            self.update_counter(number, |this, count| this.ins().iadd(count, is_true));
        }
    }

    pub(super) fn count_entry(&mut self, index: Value, entries: u32) {
        self.count_run(self.offset);
        if self.env.options.instrument {
            let index = self.widen(index);
            let inside = self
                .ins()
                .icmp_imm_u(IntCC::UnsignedLessThan, index, i64::from(entries));
            let (first, default) = (self.word(self.offset + 2), self.word(self.offset + 1));
            let entry = self.ins().iadd(first, index);
            let number = self.ins().select(inside, entry, default);
            self.add_one(number);
        }
    }

    /// Boyer and Moore's majority vote: each other index takes one from the candidate's lead.
    pub(super) fn count_callee(&mut self, index: Value) {
        self.count_run(self.offset);
        if self.env.options.instrument {
            let index = self.widen(index);
            let (candidate, lead) = (self.word(self.offset + 1), self.word(self.offset + 2));
            self.update_counter(lead, |this, lead| {
                let old =
                    this.update_counter(candidate, |this, old| this.ins().select(lead, old, index));
                let (same, vacant) = (
                    this.ins().icmp(IntCC::Equal, old, index),
                    this.is_zero(lead),
                );
                let (wins, up, down) = (
                    this.ins().bor(same, vacant),
                    this.word(1u32),
                    this.word(u64::MAX),
                );
                let step = this.ins().select(wins, up, down);
                this.ins().iadd(lead, step)
            });
        }
    }

    /// The counter this far into the current instruction, if the instruction ever ran.
    fn counted(&self, position: u32) -> Option<u64> {
        let profile = self.env.profile()?;
        (profile.count(self.offset) > 0).then(|| profile.count(self.offset + position))
    }

    /// Whether the current branch's condition is nearly always true or nearly always false.
    pub(super) fn likely_condition(&mut self) -> Option<bool> {
        let (Some(runs), Some(trues), Some(profile)) =
            (self.counted(0), self.counted(1), &self.env.options.profile)
        else {
            return self.env.module.branch_hints.get(&self.offset).copied();
        };
        let rarer = trues.min(runs.saturating_sub(trues));
        // A loop's exit is rare beside its other iterations, yet most calls go that way.
        let is_usual = 2 * rarer > profile.count(self.body.offset);
        (rarer * RARE < runs && !is_usual).then(|| {
            self.tally.profiled += 1;
            2 * trues > runs
        })
    }

    /// Whether the current `br_table` hardly ever takes these entries, with 0 for its default.
    pub(super) fn are_rare_entries(&self, entries: &[u32]) -> bool {
        let taken: Option<u64> = entries.iter().map(|entry| self.counted(1 + entry)).sum();
        taken
            .zip(self.counted(0))
            .is_some_and(|(taken, runs)| taken < runs.div_ceil(RARE_ENTRY))
    }

    /// The index that the current `call_indirect` has in at least three of four runs.
    pub(super) fn likely_callee(&self) -> Option<u64> {
        self.counted(1)
            .filter(|_| self.counted(2).map(|lead| 2 * lead) >= self.counted(0))
    }
}
