//! The wide values that could stand for narrow ones, and the cheapest way to compute each.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Function, Opcode, Type, types::*};
use iced_x86::Code;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::codes::{self, *};
use super::graph::{Graph, Kind, NodeId, distance};
use super::read::zip;
use crate::compiler::ir::Env;
use crate::compiler::ir::analysis::Access;
use crate::compiler::ir::build::Half;
use crate::compiler::ir::matching::opcode_of;
use crate::compiler::ir::wide::{self, Constant, Op};

/// In instructions that keep a vector unit busy.
pub type Cost = f32;
pub const LOAD: Cost = 0.5;
/// An instruction that moves bits between the halves also delays its result.
pub const CROSSING: Cost = 1.25;
/// A move between registers takes no vector unit.
pub const COPY: Cost = 0.25;

const SWAP: Op = Op::with(PICK_QUARTERS, 0b01_00_11_10);

/// How many forms may be looked at for each node, which keeps the pass linear.
const FORMS_PER_NODE: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    /// The low half and the high half.
    Pair(NodeId, NodeId),
    /// Two halves whose sum by this instruction is the node.
    Spread(NodeId, Code),
    Constant(Constant),
}

impl Form {
    fn swapped(self) -> Option<Self> {
        match self {
            Self::Pair(a, b) if a != b => Some(Self::Pair(b, a)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Input {
    Wide(Form),
    Narrow(NodeId),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Make {
    /// One instruction on the inputs, and perhaps another on its result.
    Ops(Op, Option<Op>),
    /// An instruction that reads from the address of the first of these loads, and replaces both.
    Load(Code, [NodeId; 2]),
    /// Of a scalar in a register.
    Broadcast(Code),
    /// Interleaves the two halves, in lanes of this many bytes.
    Zip(u32),
    /// Folds two spread values at once.
    Folds(Code),
    Sum(Code),
    /// A parameter of the loop. Its input is what it will be in the next iteration.
    Carried,
    Constant,
}

#[derive(Clone)]
pub struct Way {
    pub make: Make,
    pub inputs: SmallVec<[Input; 3]>,
    pub cost: Cost,
}

impl Way {
    pub fn new(make: Make, inputs: impl IntoIterator<Item = Input>, cost: Cost) -> Self {
        Self {
            make,
            inputs: inputs.into_iter().collect(),
            cost,
        }
    }

    pub fn op(op: Op, inputs: impl IntoIterator<Item = Input>, cost: Cost) -> Self {
        Self::new(Make::Ops(op, None), inputs, cost)
    }

    fn swap(other: Form) -> Self {
        Self::op(SWAP, [Input::Wide(other)], CROSSING)
    }

    pub fn swaps(&self) -> bool {
        self.make == Make::Ops(SWAP, None)
    }

    pub fn wide_inputs(&self) -> impl Iterator<Item = Form> {
        self.inputs.iter().filter_map(|input| match input {
            Input::Wide(form) => Some(*form),
            Input::Narrow(_) => None,
        })
    }

    /// Whether it does the work of the narrow instructions, rather than taking their results.
    pub fn replaces(&self) -> bool {
        !matches!(
            self.make,
            Make::Ops(wide::JOIN | wide::PAD, _) | Make::Constant
        )
    }
}

pub struct Ways<'a> {
    pub env: &'a Env<'a>,
    pub func: &'a Function,
    pub graph: &'a Graph,
    /// Those that have been settled on, which cost nothing more to use again.
    pub chosen: FxHashMap<Form, Way>,
    /// The nodes that those replace.
    pub covered: SecondaryMap<NodeId, bool>,
    /// With its estimate. `None` for what cannot be made.
    cheapest: FxHashMap<Form, Option<(Way, Cost)>>,
    direct: FxHashMap<Form, Option<(Way, Cost)>>,
    narrow_estimates: SecondaryMap<NodeId, Cost>,
    budget: usize,
}

impl<'a> Ways<'a> {
    pub fn new(env: &'a Env<'a>, func: &'a Function, graph: &'a Graph) -> Self {
        let mut ways = Self {
            env,
            func,
            graph,
            chosen: FxHashMap::default(),
            covered: SecondaryMap::new(),
            cheapest: FxHashMap::default(),
            direct: FxHashMap::default(),
            narrow_estimates: SecondaryMap::new(),
            budget: FORMS_PER_NODE * graph.nodes.len(),
        };
        ways.estimate_narrow();
        ways
    }

    /// Of the node's own instruction, as it is.
    pub fn narrow_cost(&self, id: NodeId) -> Cost {
        let node = &self.graph.nodes[id];
        match node.kind {
            Kind::Load(access) if self.extension_of(id, &access).is_some() => LOAD + 1.0,
            Kind::Load(_) => LOAD,
            Kind::Splat(code) => match self.scalar_load(id, code) {
                Some(_) => broadcast_cost(code),
                None => 2.0,
            },
            Kind::Extend(..) | Kind::Op(_) => 1.0,
            Kind::Outside | Kind::Carried | Kind::Constant(_) | Kind::Other => 0.0,
        }
    }

    /// An *estimate* includes a share of each input's, by how many others use that input.
    pub fn narrow_estimate(&self, id: NodeId) -> Cost {
        self.narrow_estimates[id]
    }

    fn estimate_narrow(&mut self) {
        for (id, node) in self.graph.nodes.iter() {
            let inputs = node.operands.iter().map(|it| self.narrow_share(*it));
            self.narrow_estimates[id] = match self.covered[id] {
                true => CROSSING,
                false => self.narrow_cost(id) + inputs.sum::<Cost>(),
            };
        }
    }

    fn narrow_share(&self, id: NodeId) -> Cost {
        self.narrow_estimates[id] / self.graph.nodes[id].uses.max(1) as Cost
    }

    pub fn estimate(&mut self, form: Form) -> Option<Cost> {
        if self.chosen.contains_key(&form) {
            return Some(0.0);
        }
        if !self.cheapest.contains_key(&form) {
            let direct = self.direct(form);
            let swapped = form.swapped().and_then(|other| {
                let (way, cost) = match self.chosen.get(&other) {
                    Some(way) => (way.clone(), 0.0),
                    None => self.direct(other)?,
                };
                (way.replaces() && !way.swaps()).then(|| (Way::swap(other), cost + CROSSING))
            });
            let best = (direct.into_iter().chain(swapped)).min_by(|a, b| a.1.total_cmp(&b.1));
            self.cheapest.insert(form, best);
        }
        self.cheapest[&form].as_ref().map(|it| it.1)
    }

    /// The cheapest way but for swapping the halves of another form.
    fn direct(&mut self, form: Form) -> Option<(Way, Cost)> {
        if !self.direct.contains_key(&form) {
            self.budget = self.budget.saturating_sub(1);
            let ways = self.ways(form).into_iter();
            let costed = ways.filter_map(|way| self.estimate_way(&way).map(|cost| (way, cost)));
            let best = costed.min_by(|a, b| a.1.total_cmp(&b.1));
            self.direct.insert(form, best);
        }
        self.direct[&form].clone()
    }

    /// Whether the cheapest way to make `form` replaces its nodes.
    pub fn replaces(&mut self, form: Form) -> bool {
        self.estimate(form);
        let cheapest = || self.cheapest[&form].as_ref().map(|it| &it.0);
        (self.chosen.get(&form).or_else(cheapest)).is_some_and(Way::replaces)
    }

    fn estimate_way(&mut self, way: &Way) -> Option<Cost> {
        let uses = |id: NodeId| self.graph.nodes[id].uses.max(1) as Cost;
        let mut total = way.cost;
        for input in way.inputs.iter().filter(|_| way.make != Make::Carried) {
            total += match *input {
                Input::Narrow(id) => {
                    let node = &self.graph.nodes[id];
                    let is_given = node.value.is_some() || matches!(node.kind, Kind::Constant(_));
                    // Where the form only holds the node, it is the form that is shared.
                    let is_twice = way.inputs[..] == [*input; 2];
                    is_given.then(|| match way.replaces() {
                        true => self.narrow_share(id),
                        false => self.narrow_estimate(id) / if is_twice { 2.0 } else { 1.0 },
                    })?
                }
                Input::Wide(form) => {
                    let sharers = match form {
                        Form::Pair(a, b) if a == b => (uses(a) / 2.0).max(1.0),
                        Form::Pair(a, b) => uses(a).min(uses(b)),
                        Form::Spread(id, _) => uses(id),
                        Form::Constant(_) => 1.0,
                    };
                    self.estimate(form)? / sharers
                }
            };
        }
        Some(total)
    }

    /// Settles on the cheapest way to make `form` and its inputs. That needs an estimate.
    pub fn choose(&mut self, form: Form) {
        let mut pending = vec![form];
        let mut replaced = Vec::new();
        while let Some(form) = pending.pop() {
            if self.chosen.contains_key(&form) {
                continue;
            }
            self.estimate(form);
            let (mut way, _) = self.cheapest[&form].clone().expect("it has an estimate");
            let is_made = |other: &Form| {
                self.chosen
                    .get(other)
                    .is_some_and(|it| it.replaces() && !it.swaps())
            };
            if let Some(other) = form.swapped().filter(is_made) {
                way = Way::swap(other);
            }
            pending.extend(way.wide_inputs());
            match form {
                Form::Pair(a, b) if way.replaces() => replaced.extend([a, b]),
                Form::Spread(id, code) if way.replaces() => {
                    replaced.push(id);
                    replaced.extend(self.addends(id, code).1);
                }
                _ => {}
            }
            self.chosen.insert(form, way);
        }
        replaced.into_iter().for_each(|id| self.covered[id] = true);
        self.cheapest.clear();
        self.direct.clear();
        self.estimate_narrow();
    }

    pub fn pair(&self, a: NodeId, b: NodeId) -> Form {
        match [a, b].map(|it| self.graph.nodes[it].kind) {
            [Kind::Constant(low), Kind::Constant(high)] => Form::Constant([low, high]),
            _ => Form::Pair(a, b),
        }
    }

    /// Whether one instruction might do the work of both.
    pub fn are_alike(&self, a: NodeId, b: NodeId) -> bool {
        let [x, y] = [a, b].map(|it| &self.graph.nodes[it]);
        let is_same_kind = match (x.kind, y.kind) {
            (Kind::Op(x), Kind::Op(y)) => x.code == y.code || zipped_bytes(x, y).is_some(),
            (Kind::Splat(x), Kind::Splat(y)) | (Kind::Extend(x, _), Kind::Extend(y, _)) => x == y,
            (Kind::Load(_), Kind::Load(_)) | (Kind::Carried, Kind::Carried) => true,
            _ => false,
        };
        is_same_kind && x.level == y.level
    }

    pub fn may_explore(&self, nodes: &[NodeId]) -> bool {
        self.budget > 0 && !nodes.iter().any(|it| self.covered[*it])
    }

    fn ways(&mut self, form: Form) -> Vec<Way> {
        match form {
            Form::Constant(_) => vec![Way::new(Make::Constant, [], 0.0)],
            Form::Spread(id, code) => self.ways_to_spread(id, code),
            Form::Pair(a, b) => {
                let mut ways = Vec::new();
                if self.are_alike(a, b) && self.may_explore(&[a, b]) {
                    ways = self.ways_to_pair(a, b);
                }
                let cost = match [a, b].map(|it| self.graph.nodes[it].kind) {
                    [
                        Kind::Outside | Kind::Constant(_),
                        Kind::Outside | Kind::Constant(_),
                    ] if self.graph.is_loop => 0.0,
                    [_, Kind::Load(_)] => 1.0,
                    _ => 1.5 * CROSSING,
                };
                ways.push(Way::op(wide::JOIN, [a, b].map(Input::Narrow), cost));
                ways
            }
        }
    }

    fn ways_to_pair(&mut self, a: NodeId, b: NodeId) -> Vec<Way> {
        let graph = self.graph;
        let (x, y) = (&graph.nodes[a], &graph.nodes[b]);
        match (x.kind, y.kind) {
            (Kind::Op(low), Kind::Op(high)) => {
                let mut ways = self.lanewise(low, high, &x.operands, &y.operands);
                ways.extend(self.folds(a, b));
                ways
            }
            (Kind::Load(low), Kind::Load(high)) => Vec::from_iter(self.loads([a, b], &low, &high)),
            (Kind::Splat(code), _) if a == b => vec![match self.scalar_load(a, code) {
                Some(load) => {
                    Way::new(Make::Load(code, [load; 2]), [], LOAD + broadcast_cost(code))
                }
                None => Way::new(Make::Broadcast(code), [Input::Narrow(x.operands[0])], 2.0),
            }],
            (Kind::Splat(_), _) => {
                let both = [a, b].map(|it| Form::Pair(it, it));
                let blend = Way::op(Op::with(BLEND, 0xf0), both.map(Input::Wide), 1.0);
                Vec::from_iter(
                    both.into_iter()
                        .all(|it| self.replaces(it))
                        .then_some(blend),
                )
            }
            (Kind::Extend(code, low), Kind::Extend(_, high)) => {
                self.extensions(code, [(x.operands[0], low), (y.operands[0], high)])
            }
            _ => {
                let [x, y] = [a, b].map(|it| graph.next(it));
                let next = Input::Wide(self.pair(x, y));
                let is_wide = a != b && self.are_alike(x, y);
                Vec::from_iter(is_wide.then(|| Way::new(Make::Carried, [next], 0.0)))
            }
        }
    }

    fn lanewise(&self, low: Op, high: Op, x: &[NodeId], y: &[NodeId]) -> Vec<Way> {
        let inputs = |y: &[NodeId]| -> SmallVec<[Input; 3]> {
            let pairs = x.iter().zip(y).map(|(a, b)| self.pair(*a, *b));
            pairs.map(Input::Wide).collect()
        };
        if let Some(bytes) = zipped_bytes(low, high) {
            let both = Input::Wide(self.pair(x[0], x[1]));
            return Vec::from_iter(
                (x == y).then(|| Way::new(Make::Zip(bytes), [both], 1.0 + CROSSING)),
            );
        }
        if low != high {
            let each = shift_of_each(low.code).map(|(code, bytes)| {
                let lane = u128::MAX / (u128::MAX >> (128 - 8 * bytes));
                let amounts = [low, high].map(|it| lane * u128::from(it.immediate.unwrap_or(0)));
                let amounts = Input::Wide(Form::Constant(amounts));
                Way::op(Op::new(code), [inputs(y)[0], amounts], 1.0)
            });
            return Vec::from_iter(each);
        }
        if low.code == TO_HALVES {
            let spread_out = Some(Op::with(PICK_QUARTERS, 0b01_01_00_00));
            return vec![Way::new(
                Make::Ops(low, spread_out),
                inputs(y),
                1.0 + CROSSING,
            )];
        }
        let mut ways = vec![Way::op(low, inputs(y), 1.0)];
        if codes::commutes(low.code) {
            let mut swapped: SmallVec<[NodeId; 3]> = y.into();
            swapped.swap(0, 1);
            ways.push(Way::op(low, inputs(&swapped), 1.0));
        }
        ways
    }

    fn loads(&self, [a, b]: [NodeId; 2], low: &Access, high: &Access) -> Option<Way> {
        let extension = self.extension_of(a, low);
        let (code, cost) = match extension {
            None if a == b => (Code::VEX_Vbroadcasti128_ymm_m128, LOAD),
            _ if extension != self.extension_of(b, high) || !self.are_neighbours(low, high) => {
                return None;
            }
            Some(code) => (code, LOAD + CROSSING),
            None => (wide::MOVE, LOAD),
        };
        Some(Way::new(Make::Load(code, [a, b]), [], cost))
    }

    fn extensions(&self, code: Code, [(x, low), (y, high)]: [(NodeId, Half); 2]) -> Vec<Way> {
        let extend = Op::new(code);
        if (x, low, high) == (y, Half::Low, Half::High) {
            return vec![Way::op(extend, [Input::Narrow(x)], CROSSING)];
        }
        if let Some(((a, first), (b, second))) = self.low_load(x).zip(self.low_load(y))
            && (low, high) == (Half::Low, Half::Low)
            && self.graph.nodes[a].level == self.graph.nodes[b].level
            && self.are_neighbours(&first, &second)
        {
            return vec![Way::new(Make::Load(code, [a, b]), [], LOAD + CROSSING)];
        }
        let both = Input::Wide(self.pair(x, y));
        let quarters = u8::from(low == Half::High) | (2 + u8::from(high == Half::High)) << 2;
        let gather = Make::Ops(Op::with(PICK_QUARTERS, quarters), Some(extend));
        let mut ways = vec![Way::new(gather, [both], 2.0 * CROSSING)];
        if let Some(bytes) = EXTEND_UNSIGNED.lane_bytes(code).filter(|_| low == high)
            && let Some(code) =
                Type::int_with_byte_size(bytes as u16).and_then(|it| zip(low).of(it))
        {
            let zeros = Input::Wide(Form::Constant([0; 2]));
            ways.push(Way::op(Op::new(code), [both, zeros], 1.0));
        }
        ways
    }

    fn are_neighbours(&self, low: &Access, high: &Access) -> bool {
        distance(self.env, self.func, low, high) == Some(low.bytes.into())
    }

    /// The instruction that does for 16 bytes what a load does for 8.
    fn extension_of(&self, id: NodeId, access: &Access) -> Option<Code> {
        let ty = self.func.dfg.value_type(self.graph.nodes[id].value?);
        let lane = Some(ty).filter(|ty| ty.is_vector() && access.bytes == 8)?;
        match access.signed {
            true => EXTEND_SIGNED.of(lane.half_width()?),
            false => EXTEND_UNSIGNED.of(lane.half_width()?),
        }
    }

    /// The load of the operand of `id`, if nothing else uses that.
    fn only_load(&self, id: NodeId) -> Option<(NodeId, Access)> {
        let load = *self.graph.nodes[id].operands.first()?;
        match self.graph.nodes[load].kind {
            Kind::Load(access) if self.graph.nodes[load].uses == 1 => Some((load, access)),
            _ => None,
        }
    }

    fn scalar_load(&self, splat: NodeId, code: Code) -> Option<NodeId> {
        let (load, access) = self.only_load(splat)?;
        (BROADCAST.lane_bytes(code) == Some(access.bytes)).then_some(load)
    }

    /// The load that gives the low half of a vector.
    fn low_load(&self, id: NodeId) -> Option<(NodeId, Access)> {
        let node = &self.graph.nodes[id];
        let is_scalar = opcode_of(self.func, node.value?) == Some(Opcode::ScalarToVector);
        (self.only_load(id)).filter(|it| is_scalar && node.uses == 1 && it.1.bytes == I64.bytes())
    }
}

/// Of one from memory, besides the load.
fn broadcast_cost(code: Code) -> Cost {
    match BROADCAST.lane_bytes(code) {
        Some(4..) => 0.0,
        _ => 1.0,
    }
}

/// The bytes in a lane, if the two interleave the low and the high halves of their operands.
fn zipped_bytes(low: Op, high: Op) -> Option<u32> {
    (ZIP_LOW.lane_bytes(low.code)).filter(|bytes| ZIP_HIGH.lane_bytes(high.code) == Some(*bytes))
}
