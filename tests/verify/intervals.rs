//! What each register and slot may hold before each instruction, by running the code on intervals.
//! Like `listing`, it owes nothing to the verifier.

use std::collections::{BTreeMap, BTreeSet};

use cargo_wasm_native::abi::context::MEMORY_LENGTH;
use iced_x86::{ConditionCode, Instruction, Mnemonic, OpKind, Register};

use crate::listing::{Holder, Listing, holder, written};

/// After this many visits, a bound that still moves goes to the next number that is compared with.
const PATIENCE: u32 = 3;
/// After this many, it is given up.
const MOST_VISITS: u32 = 12;

/// Includes both ends.
#[derive(Clone, Copy, PartialEq)]
pub struct Interval(pub i128, pub i128);

impl Interval {
    fn any(bits: u32) -> Self {
        Self(0, (1 << bits) - 1)
    }

    fn cut(self, bits: u32) -> Self {
        match self.0 >= 0 && self.1 >> bits == 0 {
            true => self,
            false if self.0 == self.1 => {
                Self(self.0 & ((1 << bits) - 1), self.0 & ((1 << bits) - 1))
            }
            false => Self::any(bits),
        }
    }

    fn union(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct State {
    known: BTreeMap<Holder, Interval>,
    /// The instruction that set the flags, if it compared what is still there.
    comparison: Option<Instruction>,
}

/// By offset. An instruction without one can never run.
pub type States = BTreeMap<u64, State>;

fn bits(inst: &Instruction, operand: u32) -> u32 {
    match inst.op_kind(operand) {
        OpKind::Register => 8 * inst.op_register(operand).size().min(8) as u32,
        OpKind::Memory => 8 * inst.memory_size().size().min(8) as u32,
        _ => 64,
    }
}

impl State {
    pub fn of(&self, place: Holder) -> Interval {
        self.known.get(&place).copied().unwrap_or(Interval::any(64))
    }

    fn operand(&self, inst: &Instruction, which: u32) -> Interval {
        match inst.try_immediate(which) {
            Ok(number) => Interval(number.into(), number.into()).cut(bits(inst, 0)),
            _ => (holder(inst, which).map_or(Interval::any(64), |it| self.of(it)))
                .cut(bits(inst, which)),
        }
    }

    /// The memory operand's address, but for a register that is known to hold the context.
    pub fn address(&self, inst: &Instruction, is_context: impl Fn(Register) -> bool) -> Interval {
        let [base, index] = [inst.memory_base(), inst.memory_index()].map(|it| match it {
            _ if it == Register::None || is_context(it) => Interval(0, 0),
            _ => self.of(Holder::Register(it.full_register())),
        });
        let (scale, offset) = (
            inst.memory_index_scale(),
            inst.memory_displacement32() as i32,
        );
        let sum = |base, index| base + index * i128::from(scale) + i128::from(offset);
        Interval(sum(base.0, index.0), sum(base.1, index.1))
    }

    fn result(&self, inst: &Instruction) -> Option<Interval> {
        use Mnemonic::*;
        let last = inst.op_count().checked_sub(1).filter(|it| *it > 0)?;
        let (a, b) = (self.operand(inst, last - 1), self.operand(inst, last));
        let shift = Some(b.0).filter(|it| *it == b.1 && *it < 32);
        Some(match inst.mnemonic() {
            Mov | Movzx => b,
            Lea => self.address(inst, |_| false),
            Xor if holder(inst, 0) == holder(inst, 1) => Interval(0, 0),
            Or | Xor => Interval::any(128 - (a.1 | b.1).leading_zeros()),
            And => Interval(0, a.1.min(b.1)),
            Add => Interval(a.0 + b.0, a.1 + b.1),
            Sub => Interval(a.0 - b.1, a.1 - b.0),
            Imul => Interval(a.0.checked_mul(b.0)?, a.1.checked_mul(b.1)?),
            Shl => Interval(a.0 << shift?, a.1 << shift?),
            Shr | Shrx => shift.map_or(Interval(0, a.1), |by| Interval(a.0 >> by, a.1 >> by)),
            Lzcnt | Tzcnt | Popcnt => Interval(0, bits(inst, 0).into()),
            _ if inst.condition_code() != ConditionCode::None => a.union(b),
            _ => return None,
        })
    }

    fn run(&mut self, inst: &Instruction, length: Option<Interval>) {
        let is_length = (inst.memory_base(), inst.memory_index())
            == (Register::R15, Register::None)
            && (inst.mnemonic(), inst.op1_kind()) == (Mnemonic::Mov, OpKind::Memory)
            && inst.memory_displacement32() as i32 == MEMORY_LENGTH;
        let result = if is_length { length } else { self.result(inst) };
        let (changed, to) = (written(inst), holder(inst, 0));
        for place in &changed {
            let overlaps = |other: &Holder| match (*place, *other) {
                (Holder::Register(Register::RSP), Holder::Slot(_)) => {
                    inst.mnemonic() != Mnemonic::Call
                }
                (Holder::Slot(start), Holder::Slot(other)) => {
                    other + 8 > start && other < start + inst.memory_size().size() as u64
                }
                (place, other) => place == other,
            };
            self.known.retain(|other, _| !overlaps(other));
            (self.comparison).take_if(|it| {
                [0, 1]
                    .iter()
                    .flat_map(|side| holder(it, *side))
                    .any(|it| overlaps(&it))
            });
        }
        let is_whole = inst.op0_register().is_gpr32()
            || inst.op0_register().is_gpr64()
            || inst.op0_kind() == OpKind::Memory && inst.memory_size().size() == 8;
        if let Some(to) = to.filter(|it| is_whole && changed.contains(it)) {
            let result = result.unwrap_or(Interval::any(64));
            self.known.insert(to, result.cut(bits(inst, 0)));
        }
        let tests_itself = inst.mnemonic() == Mnemonic::Test
            && inst.op1_kind() == OpKind::Register
            && to == holder(inst, 1);
        if inst.mnemonic() == Mnemonic::Cmp || tests_itself {
            self.comparison = Some(*inst);
        } else if inst.rflags_modified() != 0 || inst.mnemonic() == Mnemonic::Call {
            self.comparison = None;
        }
    }

    /// `None` if the branch cannot go that way.
    fn after_branch(mut self, mut branch: Instruction, is_taken: bool) -> Option<Self> {
        use ConditionCode::*;
        let Some(inst) = self.comparison else {
            return Some(self);
        };
        if !is_taken {
            branch.negate_condition_code();
        }
        let is_test = inst.mnemonic() == Mnemonic::Test;
        let mut sides = [0, 1].map(|it| self.operand(&inst, it));
        sides[1] = if is_test { Interval(0, 0) } else { sides[1] };
        let are_positive = sides.iter().all(|it| it.1 >> (bits(&inst, 0) - 1) == 0);
        let orders: &[(usize, i128)] = match branch.condition_code() {
            l | le | g | ge if !are_positive => &[],
            b | l => &[(0, 1)],
            be | le => &[(0, 0)],
            a | g => &[(1, 1)],
            ae | ge => &[(1, 0)],
            e => &[(0, 0), (1, 0)],
            ne if sides[1].1 <= sides[0].0 => &[(1, 1)],
            ne if sides[0].1 <= sides[1].0 => &[(0, 1)],
            _ => &[],
        };
        for &(lesser, gap) in orders {
            sides[lesser].1 = sides[lesser].1.min(sides[1 - lesser].1 - gap);
            sides[1 - lesser].0 = sides[1 - lesser].0.max(sides[lesser].0 + gap);
        }
        for (side, which) in sides.into_iter().zip(0..2 - u32::from(is_test)) {
            let is_whole = |it: &Holder| self.of(*it).1 >> bits(&inst, which) == 0;
            let place = holder(&inst, which).filter(is_whole);
            self.known.extend(place.map(|it| (it, side)));
        }
        sides.iter().all(|it| it.0 <= it.1).then_some(self)
    }

    /// Returns whether it changed. A bound that moves goes on to where `stop` says.
    fn join(&mut self, other: &Self, stop: impl Fn(Interval, Interval) -> Interval) -> bool {
        let before = self.clone();
        (self.comparison)
            .take_if(|it| other.comparison.is_none_or(|other| !it.eq_all_bits(&other)));
        for (place, old) in &mut self.known {
            *old = stop(*old, old.union(other.of(*place)));
        }
        *self != before
    }
}

/// `length` is that of the memory whose base the context is.
pub fn states(listing: &Listing<'_>, length: Option<Interval>) -> States {
    let compared = (listing.instructions.values()).filter(|it| it.mnemonic() == Mnemonic::Cmp);
    let stops = BTreeSet::from_iter(compared.flat_map(|it| it.try_immediate(1)).map(i128::from));
    let mut states = States::from([(0, State::default())]);
    let (mut pending, mut visits) = (BTreeSet::from([0]), BTreeMap::<u64, u32>::new());
    while let Some(at) = pending.pop_first() {
        let (inst, mut state) = (&listing.instructions[&at], states[&at].clone());
        state.run(inst, length);
        let successors = listing.successors(inst).expect("it was followed");
        for (&next, is_first) in successors.iter().zip([true, false]) {
            let state = match successors.len() {
                2 => state.clone().after_branch(*inst, is_first),
                _ => Some(state.clone()),
            };
            let Some(state) = state else { continue };
            let count = visits.entry(next).or_default();
            *count += u32::from(next <= at);
            let stop = |old: Interval, new: Interval| {
                if next > at || *count <= PATIENCE {
                    return new;
                }
                let near = stops.range(new.1..).next().filter(|_| *count < MOST_VISITS);
                let far = Interval::any(if new.1 >> 32 == 0 { 32 } else { 64 }).1;
                let max = near.map_or(far, |it| far.min(*it));
                Interval(
                    if new.0 < old.0 { 0 } else { old.0 },
                    if new.1 > old.1 { max } else { old.1 },
                )
            };
            let changed = match states.get_mut(&next) {
                Some(known) => known.join(&state, stop),
                None => states.insert(next, state).is_none(),
            };
            pending.extend(changed.then_some(next));
        }
    }
    states
}
