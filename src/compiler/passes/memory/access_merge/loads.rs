//! Widens loads that are put together, and narrows those that are taken apart.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Function, Inst, InstBuilder, InstructionData, Opcode, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::scan::Placed;
use crate::compiler::ir::analysis::{instructions, use_counts};
use crate::compiler::ir::build::{Build, before, type_of_size};
use crate::compiler::ir::matching::{definition, operands, shifted, uncast, with_constant};

/// Sixteen lanes, each with a load, a cut, an insertion and a cast.
const MOST_VALUES: usize = 64;

/// One byte of an integer that is made of loads.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Byte {
    Zero,
    /// From this distance to the anchor.
    At(i64),
    /// Copies of the top bit of that one.
    SignOf(i64),
}

/// An expression over loads of one anchor and one run.
#[derive(Default)]
struct Tree {
    /// Without the root. All go away, so nothing else may use them.
    values: SmallVec<[Value; 16]>,
    loads: SmallVec<[Placed; 4]>,
}

struct Merger<'a> {
    func: &'a mut Function,
    loads: &'a FxHashMap<Value, Placed>,
    /// As they were before any rewrite. Most functions never need them.
    uses: Option<SecondaryMap<Value, u32>>,
}

pub fn merge(func: &mut Function, loads: &FxHashMap<Value, Placed>) -> u64 {
    use Opcode::*;
    let is_root = |inst: &Inst| match func.dfg.insts[*inst].opcode() {
        Bor | Bxor | Insertlane | Extractlane => true,
        // Most sums are addresses.
        Iadd => func
            .dfg
            .inst_args(*inst)
            .iter()
            .any(|x| operands::<2>(func, *x, Ishl).is_some() || loads.contains_key(x)),
        _ => false,
    };
    let roots: Vec<Inst> = instructions(func).filter(is_root).collect();
    let mut merger = Merger {
        func,
        loads,
        uses: None,
    };
    // Backwards, so that a whole expression comes before its parts.
    let merged = roots.into_iter().rev().filter_map(|root| {
        merger.func.layout.inst_block(root)?;
        match merger.func.dfg.insts[root].opcode() {
            Insertlane => merger.vector(root),
            Extractlane => merger.lane(root),
            _ => merger.integer(root),
        }
    });
    merged.count() as u64
}

impl Merger<'_> {
    fn integer(&mut self, root: Inst) -> Option<()> {
        let result = self.func.dfg.first_result(root);
        let (ty, mut tree) = (self.func.dfg.value_type(result), Tree::default());
        let bytes = self.bytes(result, &mut tree)?;
        let bytes = &bytes[..ty.bytes() as usize];
        let shift = bytes.iter().take_while(|byte| **byte == Byte::Zero).count();
        let (start, width) = tree.span()?;
        let (number, above) = bytes[shift..].split_at_checked(width as usize)?;
        let ascending = (start..start + i64::from(width)).map(Byte::At);
        let swapped = !number.iter().copied().eq(ascending.clone());
        let top = if swapped { 0 } else { i64::from(width) - 1 };
        let signed = above.first() == Some(&Byte::SignOf(start + top));
        let filler = if signed { above[0] } else { Byte::Zero };
        if tree.loads.len() < 2
            || (swapped && !number.iter().copied().eq(ascending.rev()))
            || above.iter().any(|byte| *byte != filler)
        {
            return None;
        }
        tree.values.retain(|value| *value != result);
        let last = self.claim(&tree)?;
        let cursor = &mut before(self.func, last.access.inst);
        let (flags, offset) = (last.access.flags, start as i32);
        let mut value = (cursor.ins()).load(type_of_size(width), flags, last.address, offset);
        if swapped {
            value = cursor.ins().bswap(value);
        }
        value = cursor.resize(value, ty, signed);
        if shift > 0 {
            value = cursor.ins().ishl_imm_u(value, 8 * shift as i64);
        }
        self.replace(root, &tree, value)
    }

    /// Least significant first, and zero beyond the value's type.
    fn bytes(&self, value: Value, tree: &mut Tree) -> Option<[Byte; 8]> {
        let func = &*self.func;
        let ty = Some(func.dfg.value_type(value)).filter(|ty| ty.is_int())?;
        let mut bytes = if let Some(load) = self.load(value, tree) {
            std::array::from_fn(|position| match load.start + position as i64 {
                at if at < load.end() => Byte::At(at),
                _ if load.access.signed => Byte::SignOf(load.end() - 1),
                _ => Byte::Zero,
            })
        } else {
            tree.add(value)?;
            let (inst, data) = definition(func, value)?;
            let arguments = func.dfg.inst_args(inst);
            match data.opcode() {
                Opcode::Bor | Opcode::Bxor | Opcode::Iadd => {
                    let mut bytes = self.bytes(arguments[0], tree)?;
                    for (byte, other) in bytes.iter_mut().zip(self.bytes(arguments[1], tree)?) {
                        *byte = match (*byte, other) {
                            (Byte::Zero, only) | (only, Byte::Zero) => only,
                            _ => return None,
                        };
                    }
                    bytes
                }
                Opcode::Ishl => {
                    let (inner, bits) =
                        shifted(func, value, Opcode::Ishl).filter(|it| it.1 % 8 == 0)?;
                    let mut bytes = self.bytes(inner, tree)?;
                    bytes.rotate_right(bits as usize / 8);
                    bytes[..bits as usize / 8].fill(Byte::Zero);
                    bytes
                }
                Opcode::Band => {
                    let (inner, mask) = with_constant(func, value, Opcode::Band)?;
                    let mut bytes = self.bytes(inner, tree)?;
                    for (byte, kept) in bytes.iter_mut().zip(mask.to_le_bytes()) {
                        match kept {
                            0 => *byte = Byte::Zero,
                            0xff => {}
                            _ => return None,
                        }
                    }
                    bytes
                }
                Opcode::Uextend => self.bytes(arguments[0], tree)?,
                _ => return None,
            }
        };
        bytes.get_mut(ty.bytes() as usize..)?.fill(Byte::Zero);
        Some(bytes)
    }

    fn vector(&mut self, root: Inst) -> Option<()> {
        let result = self.func.dfg.first_result(root);
        let (ty, mut tree) = (self.func.dfg.value_type(result), Tree::default());
        let lanes = self.lanes(result, &mut tree)?;
        let (start, width) = tree.span()?;
        let Placed { access, .. } = lanes[0];
        let widened = access.bytes < ty.lane_type().bytes();
        let in_order = (0..).zip(&lanes).all(|(position, lane)| {
            lane.start == start + position * i64::from(access.bytes)
                && lane.access.bytes == access.bytes
                && (!widened || lane.access.signed == access.signed)
        });
        if !in_order
            || width != if widened { 8 } else { 16 }
            || (widened && ty.lane_type().is_float())
        {
            return None;
        }
        let last = self.claim(&tree)?;
        let (flags, address, offset) = (last.access.flags, last.address, start as i32);
        let mut cursor = before(self.func, last.access.inst);
        let value = match (widened, access.bytes, access.signed) {
            (false, ..) => cursor.ins().load(ty, flags, address, offset),
            (_, 1, false) => cursor.ins().uload8x8(flags, address, offset),
            (_, 1, true) => cursor.ins().sload8x8(flags, address, offset),
            (_, 2, false) => cursor.ins().uload16x4(flags, address, offset),
            (_, 2, true) => cursor.ins().sload16x4(flags, address, offset),
            (_, _, false) => cursor.ins().uload32x2(flags, address, offset),
            (_, _, true) => cursor.ins().sload32x2(flags, address, offset),
        };
        self.replace(root, &tree, value)
    }

    /// The load in each lane of `vector`.
    fn lanes(&self, mut vector: Value, tree: &mut Tree) -> Option<SmallVec<[Placed; 4]>> {
        let func = &*self.func;
        let count = func.dfg.value_type(vector).lane_count() as usize;
        let mut lanes = SmallVec::<[Option<Placed>; 4]>::from_elem(None, count);
        let mut missing = count;
        loop {
            let (inst, data) = definition(func, vector)?;
            let arguments = func.dfg.inst_args(inst);
            let is_alike = func.dfg.value_type(vector).lane_count() as usize == count;
            let (lane, mut scalar) = match (data, data.opcode()) {
                (_, Opcode::Bitcast) => {
                    vector = arguments[0];
                    tree.add(vector)?;
                    continue;
                }
                _ if !is_alike => return None,
                (InstructionData::TernaryImm8 { imm, .. }, Opcode::Insertlane) => {
                    (usize::from(imm), arguments[1])
                }
                (_, Opcode::ScalarToVector) if missing == 1 => (0, arguments[0]),
                (_, Opcode::Splat) if missing == 1 => {
                    (lanes.iter().position(Option::is_none)?, arguments[0])
                }
                _ => return None,
            };
            if let Some([wider]) = operands(func, scalar, Opcode::Ireduce) {
                tree.add(scalar)?;
                scalar = wider;
            }
            if lanes[lane].replace(self.load(scalar, tree)?).is_some() {
                return None;
            }
            missing -= 1;
            if missing == 0 {
                return lanes.into_iter().collect();
            }
            vector = arguments[0];
            tree.add(vector)?;
        }
    }

    fn lane(&mut self, root: Inst) -> Option<()> {
        let InstructionData::BinaryImm8 { mut arg, imm, .. } = self.func.dfg.insts[root] else {
            return None;
        };
        let ty: Type = self.func.dfg.value_type(arg).lane_type();
        let mut tree = Tree::default();
        if let Some(whole) = uncast(self.func, arg) {
            tree.add(arg)?;
            arg = whole;
        }
        let load = *self.loads.get(&arg).filter(|it| it.access.bytes == 16)?;
        tree.add(arg)?;
        let start = load.start + i64::from(imm) * i64::from(ty.bytes());
        let traps_alike = load.end() <= load.proven.max(start + i64::from(ty.bytes()));
        (traps_alike && self.are_private(&tree)).then_some(())?;
        let cursor = &mut before(self.func, load.access.inst);
        let value = (cursor.ins()).load(ty, load.access.flags, load.address, start as i32);
        self.replace(root, &tree, value)
    }

    /// Adds `value` to the tree, if it is a load that can be merged with those in it.
    fn load(&self, value: Value, tree: &mut Tree) -> Option<Placed> {
        let load = *self.loads.get(&value).filter(|it| !it.must_stay_whole())?;
        let fits = |first: &Placed| (first.anchor, first.run) == (load.anchor, load.run);
        tree.loads.first().is_none_or(fits).then_some(())?;
        tree.add(value)?;
        tree.loads.push(load);
        Some(load)
    }

    fn are_private(&mut self, tree: &Tree) -> bool {
        let uses = self.uses.get_or_insert_with(|| use_counts(self.func));
        tree.values.iter().all(|value| uses[*value] == 1)
    }

    /// The last of the tree's loads, if all of them may go. One load in its place can fault if any
    /// of them could.
    fn claim(&mut self, tree: &Tree) -> Option<Placed> {
        let last = *tree.loads.iter().max_by_key(|load| load.position)?;
        let alike = (tree.loads.iter()).all(|load| load.access.flags == last.access.flags);
        (alike && self.are_private(tree)).then_some(last)
    }

    fn replace(&mut self, root: Inst, tree: &Tree, value: Value) -> Option<()> {
        let result = self.func.dfg.first_result(root);
        before(self.func, root).supersede(result, value);
        for value in &tree.values {
            let (inst, _) = definition(self.func, *value).expect("the tree holds results");
            self.func.layout.remove_inst(inst);
        }
        Some(())
    }
}

impl Tree {
    fn add(&mut self, value: Value) -> Option<()> {
        self.values.push(value);
        (self.values.len() <= MOST_VALUES).then_some(())
    }

    /// Where the loads start and how far they reach, if one access can be that wide.
    fn span(&self) -> Option<(i64, u32)> {
        let start = self.loads.iter().map(|load| load.start).min()?;
        let width = self.loads.iter().map(Placed::end).max()? - start;
        matches!(width, 2 | 4 | 8 | 16).then_some((start, width as u32))
    }
}
