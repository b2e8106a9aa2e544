//! The fast loop on vectors, for `out[i] = f(a[i], b[i], ..)` however far it was unrolled.
//!
//! The stores must tile one stream, and each must store the same expression of invariants and of
//! loads that lie equally far from it. Every lane then computes what the scalar did: no float
//! operation is reordered or fused. The guard requires the other streams to lie apart from the
//! stored one, and in that one an element may read only itself.
//!
//! Declines when the loop carries anything but counters, walks downwards, mixes widths, or has any
//! other effect, or when an operation has no exact vector form.

use cranelift_codegen::ir::{
    Function, Inst, InstBuilder, MemFlagsData, Opcode, Type, Value, types::*,
};

use super::deferral::{defer, rank};
use super::guard::{Builder, Span, Version};
use super::streams::{Member, Walk};
use crate::compiler::ir::analysis::{Carried, has_vectors};
use crate::compiler::ir::build::Build;
use crate::compiler::ir::matching::{constant, definition, is_pure};

/// One iteration of the fast loop stores this much.
const CHUNK: i64 = 64;
const LARGEST_EXPRESSION: usize = 32;

/// The expression that gives an element, in postfix order.
#[derive(Clone, Copy, PartialEq)]
enum ElementOp {
    Invariant(Value),
    /// An integer constant, of which the optimiser may have made several copies.
    Number(u64),
    /// At this displacement for the first element. In a stream that stands still, for all.
    Load {
        stream: usize,
        displacement: i64,
    },
    Unary(Opcode),
    Binary(Opcode),
    Shift(Opcode, u64),
}

pub struct Vectorized {
    ty: Type,
    stream: usize,
    displacement: i64,
    stride: i64,
    flags: MemFlagsData,
    steps: Vec<ElementOp>,
}

impl Vectorized {
    pub fn plan(func: &Function, walk: &Walk) -> Option<Self> {
        let is_covered = |inst: &Inst| {
            walk.is_invariant(func, *inst)
                || is_pure(func, *inst)
                || walk.members.contains_key(inst)
        };
        if has_vectors(func, walk.counted.block)
            || !walk.counted.body.iter().all(is_covered)
            || walk
                .counted
                .carried
                .iter()
                .any(|carried| carried.step.is_none())
        {
            return None;
        }
        let members = walk
            .counted
            .body
            .iter()
            .filter_map(|inst| walk.members.get(inst));
        let mut stores: Vec<(Member, Value)> = members
            .filter_map(|member| Some((*member, member.access?.stored()?)))
            .collect();
        stores.sort_by_key(|(member, _)| member.displacement);
        let (first, value) = *stores.first()?;
        let (access, stride) = (first.access?, walk.streams[first.stream].stride);
        let scalar = func.dfg.value_type(value);
        let lane = if scalar.is_int() {
            Type::int_with_byte_size(access.bytes as u16)?
        } else {
            scalar
        };
        let width = i64::from(access.bytes);
        if ![I8, I16, I32, I64, F32, F64].contains(&lane)
            || stride != width * stores.len() as i64
            || CHUNK % stride != 0
        {
            return None;
        }
        let mut plan = Self {
            ty: lane.by(16 / lane.bytes())?,
            stream: first.stream,
            displacement: first.displacement,
            stride,
            flags: access.flags,
            steps: Vec::new(),
        };
        for ((member, value), shift) in stores.into_iter().zip((0..).step_by(width as usize)) {
            let mut steps = Vec::new();
            plan.describe(func, walk, value, shift, &mut steps, 0)?;
            let tiles = (member.stream, member.displacement, member.access?.bytes)
                == (plan.stream, plan.displacement + shift, access.bytes);
            if !tiles || func.dfg.value_type(value) != scalar || (shift > 0 && steps != plan.steps)
            {
                return None;
            }
            plan.steps = steps;
        }
        Some(plan)
    }

    /// Adds the steps that give `value` for the element `shift` bytes past the first. A lane
    /// narrower than `value` holds its low bits, which is all that the operations below depend on.
    fn describe(
        &self,
        func: &Function,
        walk: &Walk,
        value: Value,
        shift: i64,
        steps: &mut Vec<ElementOp>,
        depth: usize,
    ) -> Option<()> {
        let (lane, scalar) = (self.ty.lane_type(), func.dfg.value_type(value));
        if steps.len() + depth > LARGEST_EXPRESSION
            || !(scalar == lane || scalar.is_int() && lane.is_int() && scalar.bits() > lane.bits())
        {
            return None;
        }
        if walk.counted.is_invariant(func, value) {
            steps
                .push(constant(func, value).map_or(ElementOp::Invariant(value), ElementOp::Number));
            return Some(());
        }
        let (inst, data) = definition(func, value)?;
        if let Some(Member {
            stream,
            displacement,
            access,
        }) = walk.members.get(&inst).copied()
        {
            let stride = walk.streams[stream].stride;
            let displacement = if stride == 0 {
                displacement
            } else {
                displacement - shift
            };
            let fits = access?.bytes == lane.bytes()
                && (stride == 0 || stride == self.stride)
                && (stream != self.stream || displacement == self.displacement);
            steps.push(ElementOp::Load {
                stream,
                displacement,
            });
            return fits.then_some(());
        }
        use Opcode::*;
        let (opcode, operands, whole) = (data.opcode(), func.dfg.inst_args(inst), scalar == lane);
        let (step, count) = match opcode {
            Fneg | Fabs | Sqrt | Bnot | Ineg => (ElementOp::Unary(opcode), 1),
            Fadd | Fsub | Fmul | Fdiv | Iadd | Isub | Band | Bor | Bxor => {
                (ElementOp::Binary(opcode), 2)
            }
            Imul if lane == I16 || lane == I32 => (ElementOp::Binary(opcode), 2),
            Smin | Smax | Umin | Umax if whole && lane == I32 => (ElementOp::Binary(opcode), 2),
            Ishl | Ushr | Sshr if whole && (lane == I32 || opcode != Sshr) => {
                (ElementOp::Shift(opcode, constant(func, operands[1])?), 1)
            }
            _ => return None,
        };
        operands[..count]
            .iter()
            .try_for_each(|operand| self.describe(func, walk, *operand, shift, steps, depth + 1))?;
        steps.push(step);
        Some(())
    }

    /// The vector for a step that is the same throughout the loop.
    fn splat(&self, builder: &mut Builder<'_>, spans: &[Span], step: ElementOp) -> Option<Value> {
        let lane = self.ty.lane_type();
        let scalar = match step {
            ElementOp::Invariant(value) => builder.before_loop(value),
            ElementOp::Number(bits) => builder.cursor.constant(I64, bits),
            ElementOp::Load {
                stream,
                displacement,
            } if builder.walk.streams[stream].stride == 0 => {
                let address = builder.cursor.ins().iadd(builder.base, spans[stream].first);
                builder
                    .cursor
                    .ins()
                    .load(lane, self.flags, address, displacement as i32)
            }
            _ => return None,
        };
        let scalar = builder.cursor.resize(scalar, lane, false);
        Some(builder.cursor.ins().splat(self.ty, scalar))
    }

    fn require_apart(
        &self,
        builder: &mut Builder<'_>,
        spans: &[Span],
        stream: usize,
        displacement: i64,
    ) {
        let width = if builder.walk.streams[stream].stride == 0 {
            self.ty.lane_type().bytes().into()
        } else {
            self.stride
        };
        let stored = self.displacement..self.displacement + self.stride;
        let read = displacement..displacement + width;
        builder.require_apart([spans[self.stream], spans[stream]], [stored, read]);
    }
}

impl Version for Vectorized {
    /// A splat for each step that has one.
    type Prepared = Vec<Option<Value>>;

    fn only_copies(&self) -> bool {
        matches!(self.steps[..], [ElementOp::Load { .. }])
    }

    fn iterations(&self) -> i64 {
        CHUNK / self.stride
    }

    fn has_vectors(&self) -> bool {
        true
    }

    fn carries(&self, _: &Carried) -> bool {
        false
    }

    fn prepare(&self, builder: &mut Builder<'_>, spans: &[Span]) -> Self::Prepared {
        for step in &self.steps {
            if let ElementOp::Load {
                stream,
                displacement,
            } = *step
                && stream != self.stream
            {
                self.require_apart(builder, spans, stream, displacement);
            }
        }

        self.steps
            .iter()
            .map(|step| self.splat(builder, spans, *step))
            .collect()
    }

    fn body(&self, builder: &mut Builder<'_>, splats: Self::Prepared, indices: &[Value]) {
        const POSTFIX: &str = "operands come before their operation";
        let addresses = Vec::from_iter(indices.iter().map(|index| builder.address(*index)));
        let cursor = &mut builder.cursor;
        let mut stores = Vec::new();
        for shift in (0..CHUNK).step_by(16) {
            let mut stack: Vec<Value> = Vec::new();
            for (step, splat) in self.steps.iter().zip(&splats) {
                let (opcode, right) = match (*step, *splat) {
                    (_, Some(splat)) => {
                        stack.push(splat);
                        continue;
                    }
                    (
                        ElementOp::Load {
                            stream,
                            displacement,
                        },
                        _,
                    ) => {
                        stack.push(cursor.ins().load(
                            self.ty,
                            self.flags,
                            addresses[stream],
                            (displacement + shift) as i32,
                        ));
                        continue;
                    }
                    (ElementOp::Unary(opcode), _) => (opcode, None),
                    (ElementOp::Binary(opcode), _) => (opcode, stack.pop()),
                    (ElementOp::Shift(opcode, amount), _) => {
                        (opcode, Some(cursor.ins().iconst(I32, (amount % 64) as i64)))
                    }
                    (ElementOp::Invariant(_) | ElementOp::Number(_), None) => {
                        unreachable!("these have a splat")
                    }
                };
                let left = stack.pop().expect(POSTFIX);
                let (inst, dfg) = match right {
                    Some(right) => cursor.ins().Binary(opcode, self.ty, left, right),
                    None => cursor.ins().Unary(opcode, self.ty, left),
                };
                stack.push(dfg.first_result(inst));
            }
            let (value, offset) = (stack.pop().expect(POSTFIX), self.displacement + shift);
            let store =
                (cursor.ins()).store(self.flags, value, addresses[self.stream], offset as i32);
            stores.push((rank(self.stream, shift), store));
        }
        if builder.walk.is_widened {
            defer(builder, stores);
        }
    }
}
