//! Chooses where 32-bit sums are computed: in the address that needs them, or from a part that is
//! at hand.
//!
//! before: `lea t, [a + b*4 + 8]; mov x, [r15 + t]`    after: `mov x, gs:[a + b*4 + 8]`
//!
//! Sound because in a block that `segment` has chosen, `gs` holds what `r15` does, and an address made of 32-bit registers wraps as the
//! sum did before the segment's base is added. A static offset does not wrap, so an access that
//! has one keeps its form.
//!
//! Declines unless the sum then goes, since an address with a segment takes a cycle longer.

use cranelift_codegen::entity::PrimaryMap;
use iced_x86::{Mnemonic, Register};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::ssa::{Field, Kind, Operand, Origin, Ssa, Value};
use crate::compiler::x86::mir::{Body, FLAGS, Graph, Node, filled};

/// How far back, along blocks with one way in, a sum counts as near.
const MOST_BLOCKS: usize = 3;

/// `base + index * scale + constant`, modulo 2³².
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Sum {
    base: Option<Value>,
    index: Option<(Value, u32)>,
    constant: u32,
}

impl Sum {
    const ZERO: Self = Self {
        base: None,
        index: None,
        constant: 0,
    };

    fn terms(self) -> impl Iterator<Item = (Value, u32)> {
        self.base
            .map(|base| (base, 1))
            .into_iter()
            .chain(self.index)
    }

    /// `None` if no address has room for it.
    fn plus(mut self, ssa: &Ssa, value: Value, scale: u32) -> Option<Self> {
        match (ssa.constant(value), self.base, self.index) {
            (Some(bits), ..) => return Some(self.offset((bits as u32).wrapping_mul(scale))),
            _ if scale > 8 => return None,
            // Equal sums are spelled alike.
            (_, None, Some((other, 1))) | (_, Some(other), None) if scale == 1 => {
                (self.base, self.index) = (Some(value.min(other)), Some((value.max(other), 1)));
            }
            (_, None, _) if scale == 1 => self.base = Some(value),
            (.., None) => self.index = Some((value, scale)),
            _ => return None,
        }
        Some(self)
    }

    fn offset(mut self, by: u32) -> Self {
        self.constant = self.constant.wrapping_add(by);
        self
    }

    /// What an op computes, if that is a sum.
    fn of(ssa: &Ssa, position: usize) -> Option<Self> {
        use Mnemonic::*;
        let (op, inputs) = (&ssa.ops[position], ssa.inputs(position));
        let x86 = &op.inst.as_ref()?.x86;
        if op.kind != Kind::Free || !x86.op0_register().is_gpr32() {
            return None;
        }
        let add = |scale: &dyn Fn(Field) -> u32, constant: u32| {
            let plus = |sum: Self, it: &Operand| sum.plus(ssa, it.value, scale(it.field));
            inputs.iter().try_fold(Self::ZERO.offset(constant), plus)
        };
        let immediate = x86.try_immediate(1).ok().map(|it| it as u32);
        let registers = [x86.memory_base(), x86.memory_index()];
        match (x86.mnemonic(), immediate, inputs.len()) {
            (Lea, _, count)
                if registers.iter().filter(|it| **it != Register::None).count() == count =>
            {
                let scale = |field| match field {
                    Field::Index => x86.memory_index_scale(),
                    _ => 1,
                };
                add(&scale, x86.memory_displacement32())
            }
            (Add, None, 2) if x86.op1_register().is_gpr32() => add(&|_| 1, 0),
            (Mov, None, 1) if x86.op1_register().is_gpr32() => add(&|_| 1, 0),
            (Add, Some(constant), 1) => add(&|_| 1, constant),
            (Sub, Some(constant), 1) => add(&|_| 1, constant.wrapping_neg()),
            (Shl, Some(by @ 1..=3), 1) => add(&|_| 1 << by, 0),
            _ => None,
        }
    }

    /// Makes it the memory operand of an op, in registers as wide as `like`.
    fn put(self, ssa: &mut Ssa, position: usize, like: Register) {
        let is_address = |it: &&Operand| matches!(it.field, Field::Base | Field::Index);
        let others = ssa.inputs(position).iter().filter(|it| !is_address(it));
        let mut inputs: SmallVec<[Operand; 4]> = others.copied().collect();
        let mut register = |value: Option<Value>, field| {
            inputs.extend(value.map(|value| Operand { value, field }));
            value.map_or(Register::None, |_| like)
        };
        let op = &mut ssa.ops[position];
        let x86 = &mut op.inst.as_mut().expect("it has an address").x86;
        x86.set_memory_base(register(self.base, Field::Base));
        x86.set_memory_index(register(self.index.map(|it| it.0), Field::Index));
        x86.set_memory_index_scale(self.index.map_or(1, |it| it.1));
        x86.set_memory_displacement64(match like.is_gpr32() {
            true => self.constant.into(),
            false => self.constant as i32 as u64,
        });
        x86.set_memory_displ_size(match self.base {
            Some(_) => u32::from(self.constant != 0),
            None => like.size() as u32,
        });
        op.inputs = ssa.operands.len()..ssa.operands.len() + inputs.len();
        ssa.operands.extend(inputs);
    }
}

struct Definition {
    sum: Sum,
    op: usize,
    block: Node,
}

/// Whether a value that is made in `from` is still near in `to`.
fn is_near(graph: &Graph, from: Node, to: Node) -> bool {
    let earlier = std::iter::successors(Some(to), |block| graph.only_predecessor(*block));
    earlier.take(MOST_BLOCKS).any(|block| block == from)
}

/// The index of an access at exactly `r15 + index`.
fn plain_index(ssa: &Ssa, position: usize) -> Option<Value> {
    let op = &ssa.ops[position];
    let inst = op.inst.as_ref().filter(|_| op.kind == Kind::Free)?;
    let x86 = &inst.x86;
    let field = match (x86.memory_base(), x86.memory_index()) {
        (Register::R15, _) => Field::Index,
        (_, Register::R15) => Field::Base,
        _ => return None,
    };
    let is_plain =
        inst.site.is_some() && x86.memory_index_scale() == 1 && x86.memory_displacement64() == 0;
    let index = ssa.inputs(position).iter().find(|it| it.field == field)?;
    is_plain.then_some(index.value)
}

pub fn fold_into_addresses(ssa: &mut Ssa, graph: &Graph, body: &Body) {
    if !body.blocks.values().any(|block| block.has_segment) {
        return;
    }
    let mut sums: PrimaryMap<Value, Option<Definition>> = ssa.values.keys().map(|_| None).collect();
    // An address that could take in the value's sum does not count.
    let mut other_uses = filled(ssa.values.len(), 0u32);
    let mut accesses = Vec::new();
    for (block, ops) in &ssa.blocks {
        let has_segment = body.blocks[graph.blocks[block]].has_segment;
        let mut are_flags_needed = graph.edges[block].len() > 1;
        for op in ops.clone().rev() {
            let Some(inst) = &ssa.ops[op].inst else {
                continue;
            };
            let sets_flags = inst.effects.defines & FLAGS != 0;
            if !(sets_flags && are_flags_needed)
                && let Some(sum) = Sum::of(ssa, op).filter(|sum| sum.terms().count() > 0)
            {
                sums[ssa.outputs(op)[0].value] = Some(Definition { sum, op, block });
            }
            are_flags_needed = are_flags_needed && !sets_flags || inst.effects.reads & FLAGS != 0;
            (ssa.inputs(op).iter()).for_each(|input| other_uses[input.value] += 1);
            let index = plain_index(ssa, op).filter(|_| has_segment);
            accesses.extend(index.map(|index| (op, block, index)));
        }
    }
    for (phi, block) in ssa.phis() {
        (graph.edges_into(block)).for_each(|edge| other_uses[ssa.source(phi, edge)] += 1);
    }
    let uses = other_uses.clone();
    // Two values would stay alive in place of one.
    let may_sink =
        |it: &Definition, to| it.sum.terms().count() == 1 || is_near(graph, it.block, to);
    accesses
        .retain(|(_, block, index)| sums[*index].as_ref().is_some_and(|it| may_sink(it, *block)));
    accesses
        .iter()
        .for_each(|(.., index)| other_uses[*index] -= 1);
    accesses.retain(|(.., index)| other_uses[*index] == 0);

    let mut spent = Vec::new();
    for &(op, block, index) in &accesses {
        let mut sum = sums[index].as_ref().expect("it was retained").sum;
        spent.push(index);
        // A term that nothing else needs may fit as well.
        for (term, scale) in sum.terms().filter(|(term, _)| uses[*term] == 1) {
            let Some(inner) = sums[term].as_ref().filter(|it| may_sink(it, block)) else {
                continue;
            };
            let rest = sum.terms().filter(|it| it.0 != term);
            let mut terms = rest.chain(inner.sum.terms().map(|(value, by)| (value, by * scale)));
            let start = Sum::ZERO
                .offset(sum.constant)
                .offset(inner.sum.constant.wrapping_mul(scale));
            if uses[index] == 1
                && let Some(whole) =
                    terms.try_fold(start, |sum, (value, by)| sum.plus(ssa, value, by))
            {
                sum = whole;
                spent.push(term);
                break;
            }
        }
        sum.put(ssa, op, Register::EAX);
        let inst = ssa.ops[op].inst.as_mut().expect("it is an access");
        inst.x86.set_segment_prefix(Register::GS);
    }
    for value in spent {
        let op = &mut ssa.ops[sums[value].as_ref().expect("it was folded").op];
        (op.inst, op.inputs, op.outputs) = (None, 0..0, 0..0);
        ssa.values[value] = Origin::Unused;
    }
}

/// Cranelift makes `(a + b) + 8` one `lea` of three parts even where `a + b` is computed anyway.
/// That takes two cycles, and keeps `a` and `b` alive.
pub fn reuse_parts(ssa: &mut Ssa, graph: &Graph) {
    let mut known: FxHashMap<Sum, (Value, Node)> = FxHashMap::default();
    for block in graph.nodes() {
        for op in ssa.blocks[block].clone() {
            let Some(sum) = Sum::of(ssa, op) else {
                continue;
            };
            known.insert(sum, (ssa.outputs(op)[0].value, block));
            // Only a `lea` has all three.
            let (Some(base), Some((index, scale)), 1..) = (sum.base, sum.index, sum.constant)
            else {
                continue;
            };
            let only = |value| Sum {
                base: Some(value),
                index: None,
                ..sum
            };
            let splits = [
                Some((Sum { constant: 0, ..sum }, Sum::ZERO.offset(sum.constant))),
                Some((
                    only(base),
                    Sum {
                        base: None,
                        constant: 0,
                        ..sum
                    },
                )),
                (scale == 1).then(|| {
                    (
                        only(index),
                        Sum {
                            base: Some(base),
                            ..Sum::ZERO
                        },
                    )
                }),
            ];
            let shorter = splits.into_iter().flatten().find_map(|(part, rest)| {
                let (value, _) = known.get(&part).filter(|it| is_near(graph, it.1, block))?;
                rest.plus(ssa, *value, 1)
            });
            if let Some(shorter) = shorter {
                shorter.put(ssa, op, Register::RAX);
            }
        }
    }
}
