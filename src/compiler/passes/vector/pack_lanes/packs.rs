//! Groups values into packs: four that the same operation makes, each from operands that can be
//! grouped in turn. A value is in one pack at most, so where it is wanted in other company its lanes
//! are shuffled.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, Function, Opcode, Value, types::I32};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::Lanes;
use super::memory::Run;
use crate::compiler::ir::analysis::LoadOrStore;
use crate::compiler::ir::matching::{constant, definition, home, shifted};

const MOST_PACKS: usize = 2048;
const MOST_TERMS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Operation {
    Add,
    Subtract,
    Xor,
    And,
    Or,
    RotateRight(u32),
    ShiftLeft(u32),
    ShiftRight(u32),
}

pub struct Pack {
    pub lanes: Lanes,
    pub operation: Operation,
    pub operands: Vec<Lanes>,
}

#[derive(Default)]
pub struct Packs {
    packs: Vec<Pack>,
    /// Positions in `packs`, each after those of its operands.
    order: Vec<usize>,
    homes: FxHashMap<Value, usize>,
    /// The operands that are in no pack.
    inputs: FxHashSet<Value>,
}

type Terms = SmallVec<[Value; 4]>;

struct Reader<'a> {
    func: &'a Function,
    uses: &'a SecondaryMap<Value, u32>,
    block: Block,
}

impl Reader<'_> {
    /// The guest's compiler groups each strand's terms in its own way, so those that nothing else
    /// needs are taken apart.
    fn read(&self, value: Value) -> Option<(Operation, Terms)> {
        let (inst, data) = definition(self.func, value)?;
        if self.func.dfg.value_type(value) != I32 || home(self.func, value) != self.block {
            return None;
        }
        let opcode = data.opcode();
        let shift = |operation: fn(u32) -> Operation| {
            let (operand, by) = shifted(self.func, value, opcode).filter(|(_, by)| *by > 0)?;
            Some((operation(by), smallvec![operand]))
        };
        let mut terms = Terms::from_slice(self.func.dfg.inst_args(inst));
        let operation = match opcode {
            Opcode::Rotr => return shift(Operation::RotateRight),
            Opcode::Rotl => return shift(|by| Operation::RotateRight(32 - by)),
            Opcode::Ishl => return shift(Operation::ShiftLeft),
            Opcode::Ushr => return shift(Operation::ShiftRight),
            Opcode::Isub => return Some((Operation::Subtract, terms)),
            Opcode::Iadd => Operation::Add,
            Opcode::Bxor => Operation::Xor,
            Opcode::Band => Operation::And,
            Opcode::Bor => Operation::Or,
            _ => return None,
        };
        let parts = |term: Value| {
            let (inst, data) = definition(self.func, term)?;
            let is_private = self.uses[term] == 1 && home(self.func, term) == self.block;
            (is_private && data.opcode() == opcode).then(|| self.func.dfg.inst_args(inst))
        };
        let mut next = 0;
        while next < terms.len() && terms.len() < MOST_TERMS {
            match parts(terms[next]) {
                Some(&[x, y]) => {
                    terms[next] = x;
                    terms.push(y);
                }
                _ => next += 1,
            }
        }
        Some((operation, terms))
    }

    /// Sorting each lane's terms by this lines up the like ones.
    fn likeness(&self, value: Value) -> impl Ord + use<> {
        let func = self.func;
        let made = self
            .read(value)
            .map(|(operation, terms)| (operation, terms.len()));
        let loaded = definition(func, value).and_then(|(inst, _)| LoadOrStore::of(func, inst));
        let place = loaded.map(|it| (it.address, it.offset));
        (
            made.is_none(),
            made,
            place,
            constant(func, value).is_some(),
            value,
        )
    }

    fn pack(&self, lanes: Lanes) -> Option<Pack> {
        let [a, b, c, d] = lanes.map(|value| self.read(value));
        let mut strands = [a?, b?, c?, d?];
        let (operation, count) = (strands[0].0, strands[0].1.len());
        for (own, terms) in &mut strands {
            if *own != operation || terms.len() != count {
                return None;
            } else if operation != Operation::Subtract {
                terms.sort_by_cached_key(|term| self.likeness(*term));
            }
        }
        let operand = |position| strands.each_ref().map(|(_, terms)| terms[position]);
        Some(Pack {
            lanes,
            operation,
            operands: (0..count).map(operand).collect(),
        })
    }
}

impl Packs {
    /// `None` if they cannot all be computed before the run.
    pub fn grow(
        func: &Function,
        uses: &SecondaryMap<Value, u32>,
        block: Block,
        run: &Run,
    ) -> Option<Self> {
        let (reader, mut this) = (Reader { func, uses, block }, Self::default());
        let stored = || run.groups.iter().map(|group| group.values);
        let mut pending = Vec::from_iter(stored());
        while let Some(lanes) = pending.pop() {
            let is_new = |lane: usize| {
                !this.homes.contains_key(&lanes[lane]) && !lanes[..lane].contains(&lanes[lane])
            };
            if (0..4).all(is_new)
                && this.packs.len() < MOST_PACKS
                && let Some(pack) = reader.pack(lanes)
            {
                this.homes
                    .extend(lanes.map(|value| (value, this.packs.len())));
                pending.extend(&pack.operands);
                this.packs.push(pack);
            }
        }
        let operands = this
            .packs
            .iter()
            .flat_map(|pack| pack.operands.iter().copied());
        let wanted = operands.chain(stored()).flatten();
        this.inputs = wanted.filter(|it| !this.homes.contains_key(it)).collect();
        let is_in_time = |value: &Value| {
            let made = definition(func, *value)
                .filter(|_| home(func, *value) == block && constant(func, *value).is_none());
            made.is_none_or(|(inst, _)| func.layout.pp_cmp(inst, run.first).is_lt())
        };
        this.inputs.iter().all(is_in_time).then_some(())?;
        let mut is_done = vec![None; this.packs.len()];
        (stored().flatten()).try_for_each(|value| this.put_in_order(value, &mut is_done))?;
        this.orient();
        Some(this)
    }

    /// `None` if a pack needs itself, as when one lane feeds another.
    fn put_in_order(&mut self, value: Value, is_done: &mut [Option<bool>]) -> Option<()> {
        let Some(&pack) = self.homes.get(&value) else {
            return Some(());
        };
        if let Some(is_done) = is_done[pack] {
            return is_done.then_some(());
        }
        is_done[pack] = Some(false);
        for operand in self.packs[pack].operands.concat() {
            self.put_in_order(operand, is_done)?;
        }
        is_done[pack] = Some(true);
        self.order.push(pack);
        Some(())
    }

    /// Gives each pack's lanes the order in which its first user wants them. The others wait for
    /// that user anyway, so their shuffles delay nothing.
    fn orient(&mut self) {
        let mut wishes: Vec<Option<Lanes>> = vec![None; self.packs.len()];
        for &position in self.order.iter().rev() {
            let pack = &mut self.packs[position];
            if let Some(wish) = wishes[position] {
                let from = wish.map(|value| {
                    pack.lanes
                        .iter()
                        .position(|it| *it == value)
                        .expect("it is its lane")
                });
                for lanes in pack.operands.iter_mut().chain([&mut pack.lanes]) {
                    *lanes = from.map(|lane| lanes[lane]);
                }
            }
            for operand in &self.packs[position].operands {
                if let Some(&home) = self.homes.get(&operand[0])
                    && self.packs[home].lanes.iter().all(|it| operand.contains(it))
                {
                    wishes[home] = Some(*operand);
                }
            }
        }
    }

    pub fn in_order(&self) -> impl Iterator<Item = &Pack> {
        self.order.iter().map(|position| &self.packs[*position])
    }

    /// The lanes of the pack that computes a value.
    pub fn holding(&self, value: Value) -> Option<Lanes> {
        self.homes.get(&value).map(|home| self.packs[*home].lanes)
    }

    pub fn is_input(&self, value: Value) -> bool {
        self.inputs.contains(&value)
    }
}
