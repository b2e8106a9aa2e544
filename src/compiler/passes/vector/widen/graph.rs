//! One block as a graph of x86 vector instructions, in which like trees can be compared.

use cranelift_codegen::entity::{PrimaryMap, entity_impl};
use cranelift_codegen::ir::{
    Block, Function, Inst, InstructionData, Opcode, Value, ValueDef, types,
};
use iced_x86::Code;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::order::{Role, runs};
use crate::compiler::ir::Env;
use crate::compiler::ir::analysis::{Access, Users, argument, edges, successors, terminator};
use crate::compiler::ir::build::Half;
use crate::compiler::ir::matching::{constant_bytes, home, source, split_constant};
use crate::compiler::ir::wide::Op;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(u32);
entity_impl!(NodeId);

#[derive(Clone, Copy)]
pub enum Kind {
    /// Known when the block starts, and the same in every iteration.
    Outside,
    /// A parameter of a loop.
    Carried,
    Constant(u128),
    Load(Access),
    /// Its operand is a scalar, and this instruction fills a wide register with it.
    Splat(Code),
    /// One half of its operand at twice the width. The instruction does so for a whole vector.
    Extend(Code, Half),
    /// An instruction that works on each half of wide registers as on narrow ones.
    Op(Op),
    Other,
}

/// Grows along every dependence that leads to a vector instruction, through memory too. So two
/// nodes of one level are independent, and pairing only such nodes can never close a cycle.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Level {
    run: u32,
    depth: u32,
}

pub struct Node {
    pub kind: Kind,
    pub operands: SmallVec<[NodeId; 3]>,
    /// There is none for a step in the middle of one IR instruction.
    pub value: Option<Value>,
    pub level: Level,
    pub uses: u32,
    /// Such users can read the low half of a wide register as it is.
    pub is_only_added: bool,
}

pub struct Store {
    pub access: Access,
    pub node: NodeId,
}

pub struct Graph {
    pub block: Block,
    pub is_loop: bool,
    pub nodes: PrimaryMap<NodeId, Node>,
    /// What effects other than `stores` take.
    pub needed: Vec<NodeId>,
    pub needed_later: Vec<NodeId>,
    /// Of whole vectors.
    pub stores: Vec<Store>,
    /// The positions in `stores` of those that can be one, with the lower address first.
    pub neighbours: Vec<[usize; 2]>,
    /// Each parameter of a loop, with what it is in the next iteration.
    pub carried: Vec<(NodeId, NodeId)>,
}

impl Graph {
    pub fn new(env: &Env<'_>, func: &Function, users: &Users, block: Block) -> Self {
        let branch = terminator(func, block);
        let is_loop = matches!(func.dfg.insts[branch], InstructionData::Brif { .. })
            && successors(func, block).filter(|it| *it == block).count() == 1;
        let mut reader = Reader {
            func,
            users,
            regroups_floats: env.options.fast_math,
            splats: FxHashMap::default(),
            known: FxHashMap::default(),
            graph: Self {
                block,
                is_loop,
                nodes: PrimaryMap::new(),
                needed: Vec::new(),
                needed_later: Vec::new(),
                stores: Vec::new(),
                neighbours: Vec::new(),
                carried: Vec::new(),
            },
        };
        reader.read_effects(env);
        reader.read_results(branch);
        reader.graph
    }

    pub fn next(&self, param: NodeId) -> NodeId {
        let found = self.carried.iter().find(|it| it.0 == param);
        found.expect("it is a loop's parameter").1
    }

    pub fn op(&self, id: NodeId) -> Option<Op> {
        match self.nodes[id].kind {
            Kind::Op(op) => Some(op),
            _ => None,
        }
    }
}

/// How far `high` starts behind `low`, given that `low` is accessible.
pub fn distance(env: &Env<'_>, func: &Function, low: &Access, high: &Access) -> Option<i64> {
    // Past the end of a smaller memory, an index does not yet wrap.
    let ty = env.memory(low.memory);
    let cannot_wrap = ty.is_64 || ty.maximum_bytes() < u64::from(u32::MAX) - 0xff;
    let [(low_index, low_added), (high_index, high_added)] = [low, high].map(|it| match it.index {
        Some(index) if cannot_wrap => {
            let (index, added) = split_constant(func, index);
            (Some(index), added)
        }
        index => (index, 0),
    });
    let added = Some(high_added.wrapping_sub(low_added)).filter(|added| *added < 0x80)?;
    let apart = high.offset.wrapping_sub(low.offset);
    ((low.memory, low_index) == (high.memory, high_index)).then(|| apart.wrapping_add(added as i64))
}

pub struct Reader<'a> {
    pub func: &'a Function,
    pub users: &'a Users,
    pub regroups_floats: bool,
    /// The broadcasts of the words whose bytes are splatted.
    pub splats: FxHashMap<Value, NodeId>,
    known: FxHashMap<Value, NodeId>,
    graph: Graph,
}

impl Reader<'_> {
    fn read_effects(&mut self, env: &Env<'_>) {
        let func = self.func;
        // What any load must wait for.
        let mut floor = Level::default();
        let (mut loaded, mut last_store) = (Vec::new(), None);
        for (inst, role, run) in runs(func, self.graph.block) {
            floor = floor.max(Level { run, depth: 0 });
            let access = Access::of(env, func, inst);
            let stored = access.and_then(|it| it.stored());
            if role == Role::Pure {
                continue;
            } else if let Some((access, stored)) = access.zip(stored)
                && func.dfg.value_type(stored).is_vector()
            {
                let (address, node) = (self.node(access.spelled.address), self.node(stored));
                self.graph.nodes[node].uses += 1;
                self.graph.needed.push(address);
                self.graph.stores.push(Store { access, node });
                let this = self.graph.stores.len() - 1;
                let pair = last_store.and_then(|last| self.join_stores(env, [last, this], &loaded));
                last_store = pair.is_none().then_some(this);
                self.graph.neighbours.extend(pair);
                continue;
            }
            last_store = None;
            let operands = self.operands(inst);
            self.graph.needed.extend(&operands);
            let levels = operands.iter().map(|it| self.graph.nodes[*it].level);
            let mut level = levels.fold(floor, Level::max);
            match role {
                Role::Check => floor = level,
                Role::Effect => level.run += 1,
                _ => {}
            }
            loaded.extend(access.filter(|_| role == Role::Read));
            for &result in func.dfg.inst_results(inst) {
                let is_vector = func.dfg.value_type(result).is_vector();
                let id = self.graph.nodes.push(Node {
                    kind: access.map_or(Kind::Other, Kind::Load),
                    operands: SmallVec::new(),
                    value: Some(result),
                    level: Level {
                        depth: level.depth + u32::from(is_vector),
                        ..level
                    },
                    uses: 0,
                    is_only_added: false,
                });
                self.known.insert(result, id);
            }
            operands
                .iter()
                .for_each(|it| self.graph.nodes[*it].uses += 1);
        }
    }

    /// A wide store that faults writes nothing, so the first of the two may not succeed alone.
    fn join_stores(
        &self,
        env: &Env<'_>,
        [first, second]: [usize; 2],
        loaded: &[Access],
    ) -> Option<[usize; 2]> {
        let [a, b] = [first, second].map(|it| &self.graph.stores[it].access);
        let is_same_index = (a.memory, a.index) == (b.memory, b.index);
        if is_same_index && a.offset == b.end() {
            return Some([second, first]);
        }
        let reaches =
            |it: &Access| (it.memory, it.index) == (b.memory, b.index) && it.end() >= b.end();
        let is_accessible = b.flags.notrap() || loaded.iter().any(reaches);
        (is_accessible && distance(env, self.func, a, b) == Some(16)).then_some([first, second])
    }

    fn read_results(&mut self, branch: Inst) {
        let (func, block) = (self.func, self.graph.block);
        let params = func.dfg.block_params(block);
        let mut needed = func.dfg.inst_args(branch).to_vec();
        let mut later = Vec::new();
        for edge in edges(func, branch) {
            if !self.graph.is_loop || edge.block(&func.dfg.value_lists) != block {
                later.extend((edge.args(&func.dfg.value_lists)).filter_map(|it| it.as_value()));
            }
        }
        for (position, &param) in params
            .iter()
            .enumerate()
            .filter(|_| self.graph.is_loop)
            .collect::<Vec<_>>()
        {
            let next = argument(func, branch, block, position).expect("one edge leads back");
            if func.dfg.value_type(param).is_vector() {
                let (param, next) = (self.node(param), self.node(next));
                self.graph.nodes[next].uses += 1;
                self.graph.carried.push((param, next));
            } else {
                needed.push(next);
            }
        }
        let results = func.layout.block_insts(block).filter(|it| *it != branch);
        let defined = results
            .flat_map(|it| func.dfg.inst_results(it))
            .chain(params);
        let is_outside = |user: &Inst| func.layout.inst_block(*user) != Some(block);
        later.extend(defined.filter(|it| self.users.of(**it).iter().any(is_outside)));
        for value in needed {
            let node = self.node(value);
            self.graph.nodes[node].uses += 1;
            self.graph.needed.push(node);
        }
        for value in later {
            let node = self.node(value);
            // After a loop, a value costs nothing to have twice.
            self.graph.nodes[node].uses += u32::from(!self.graph.is_loop);
            self.graph.needed_later.push(node);
        }
    }

    fn operands(&mut self, inst: Inst) -> SmallVec<[NodeId; 3]> {
        let args = self.func.dfg.inst_args(inst);
        args.iter().map(|arg| self.node(*arg)).collect()
    }

    pub fn node(&mut self, value: Value) -> NodeId {
        let (func, value) = (self.func, source(self.func, value));
        if let Some(id) = self.known.get(&value) {
            return *id;
        }
        let is_vector = func.dfg.value_type(value).is_vector();
        let constant = constant_bytes(func, value).filter(|_| is_vector);
        let id = match (func.dfg.value_def(value), constant) {
            (_, Some(bytes)) => self.add(Kind::Constant(u128::from_le_bytes(bytes)), &[]),
            _ if home(func, value) != self.graph.block => self.add(Kind::Outside, &[]),
            (ValueDef::Result(inst, _), _) => {
                let read = is_vector.then(|| self.read(inst, value)).flatten();
                read.unwrap_or_else(|| {
                    let operands = self.operands(inst);
                    self.add(Kind::Other, &operands)
                })
            }
            _ if !self.graph.is_loop => self.add(Kind::Outside, &[]),
            _ if is_vector => self.add(Kind::Carried, &[]),
            _ => self.add(Kind::Other, &[]),
        };
        let adds = |it: &Inst| matches!(func.dfg.insts[*it].opcode(), Opcode::Iadd | Opcode::Fadd);
        self.graph.nodes[id].is_only_added = self.users.of(value).iter().all(adds);
        self.graph.nodes[id].value = Some(value);
        self.known.insert(value, id);
        id
    }

    pub fn add(&mut self, kind: Kind, operands: &[NodeId]) -> NodeId {
        let nodes = &mut self.graph.nodes;
        let levels = operands.iter().map(|it| nodes[*it].level);
        let mut level = levels.max().unwrap_or_default();
        level.depth += u32::from(matches!(
            kind,
            Kind::Splat(_) | Kind::Extend(..) | Kind::Op(_)
        ));
        operands.iter().for_each(|it| nodes[*it].uses += 1);
        nodes.push(Node {
            kind,
            operands: operands.into(),
            value: None,
            level,
            uses: 0,
            is_only_added: false,
        })
    }

    /// With `bits` in every lane of the type `lane`.
    pub fn constant(&mut self, lane: types::Type, bits: u64) -> NodeId {
        let ones = u128::MAX >> (128 - lane.bits());
        let all = (u128::from(bits) & ones) * (u128::MAX / ones);
        self.add(Kind::Constant(all), &[])
    }
}
