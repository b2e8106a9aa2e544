//! Decides which wide values a block gets, if any.

use std::cmp::Reverse;

use cranelift_codegen::entity::{EntitySet, SecondaryMap};
use cranelift_codegen::ir::Function;
use iced_x86::Code;
use rustc_hash::FxHashMap;

use super::graph::{Graph, Kind, NodeId};
use super::ways::{COPY, CROSSING, Cost, Form, Input, Make, Way, Ways};
use crate::compiler::ir::Env;

/// How many of the like nodes after it each is tried with.
const MOST_PARTNERS: usize = 6;
/// Leaving out a seed takes another count of the whole block.
const MOST_DOUBTED: usize = 24;
/// What an instruction before or after a loop counts for, beside one inside.
const OUTSIDE: Cost = 0.125;
/// Wide code must save this share, and pay for a `vzeroupper`.
const WORTHWHILE: Cost = 0.9;
const OVERHEAD: Cost = 3.0;
const STORE: Cost = 1.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Low,
    High,
    /// The sum of the two, by this instruction.
    Both(Code),
}

pub struct Plan {
    pub ways: FxHashMap<Form, Way>,
    /// Where each node that has been replaced is found.
    pub homes: FxHashMap<NodeId, (Form, Part)>,
    /// How often each form is used. The others are not made.
    pub uses: FxHashMap<Form, u32>,
    /// How often each node is used as a narrow value.
    pub narrow_uses: SecondaryMap<NodeId, u32>,
    /// In the order of their first uses.
    pub made: Vec<Form>,
    /// For each of [`Graph::neighbours`], what is stored there at once.
    pub stored: Vec<Option<Form>>,
}

pub fn plan(env: &Env<'_>, func: &Function, graph: &Graph) -> Option<Plan> {
    let mut ways = Ways::new(env, func, graph);
    let mut seeds = seeds(&mut ways);
    let cost = |seeds: &[Form]| Count::of(&ways, seeds).cost;
    let mut least = cost(seeds.first().map(|_| &seeds[..])?);
    for position in (0..seeds.len()).rev().take(MOST_DOUBTED) {
        let seed = seeds.remove(position);
        match cost(&seeds) {
            less if less < least => least = less,
            _ => seeds.insert(position, seed),
        }
    }
    let overhead = OVERHEAD * if graph.is_loop { OUTSIDE } else { 1.0 };
    let plan = Count::of(&ways, &seeds).plan;
    (least + overhead < WORTHWHILE * cost(&[])).then_some(Plan {
        ways: ways.chosen,
        ..plan
    })
}

/// The forms that look as if they pay, from the results towards the inputs.
fn seeds(ways: &mut Ways<'_>) -> Vec<Form> {
    let (graph, mut seeds) = (ways.graph, Vec::new());
    for pair in &graph.neighbours {
        let [a, b] = pair.map(|it| graph.stores[it].node);
        let form = ways.pair(a, b);
        if gain(ways, form).is_some_and(|gain| gain + STORE > 0.0) {
            ways.choose(form);
            seeds.push(form);
        }
    }
    let is_seed = |id: &NodeId| {
        let node = &graph.nodes[*id];
        matches!(node.kind, Kind::Op(_) | Kind::Extend(..)) && node.value.is_some()
    };
    let mut nodes = Vec::from_iter(graph.nodes.keys().filter(is_seed));
    nodes.sort_by_key(|id| Reverse(graph.nodes[*id].level));
    for (position, &a) in nodes.iter().enumerate() {
        if !ways.may_explore(&[a]) {
            continue;
        }
        let level = graph.nodes[a].level;
        let others = nodes[position + 1..].iter().copied();
        let partners = (others.take_while(|b| graph.nodes[*b].level == level))
            .filter(|b| !ways.covered[*b] && ways.are_alike(a, *b))
            .take(MOST_PARTNERS);
        let mut forms = Vec::from_iter(partners.flat_map(|b| [Form::Pair(a, b), Form::Pair(b, a)]));
        forms.extend(ways.sum_of(a).map(|add| Form::Spread(a, add)));
        let mut best = (0.0, None);
        for form in forms {
            // A spread value serves one node where a pair serves two.
            let (nodes, taking_apart) = match form {
                Form::Spread(..) => (1.0, 1.0 + CROSSING),
                _ => (2.0, CROSSING),
            };
            let is_carried = graph.carried.iter().any(|it| it.1 == a);
            let taking_apart = if is_carried { 0.0 } else { taking_apart };
            if let Some(gain) = gain(ways, form).map(|gain| (gain - taking_apart) / nodes)
                && gain > best.0
                && ways.replaces(form)
            {
                best = (gain, Some(form));
            }
        }
        if let Some(form) = best.1 {
            ways.choose(form);
            seeds.push(form);
        }
    }
    seeds
}

fn gain(ways: &mut Ways<'_>, form: Form) -> Option<Cost> {
    let narrow = match form {
        Form::Pair(a, b) if a != b => ways.narrow_estimate(a) + ways.narrow_estimate(b),
        Form::Pair(id, _) | Form::Spread(id, _) => ways.narrow_estimate(id),
        Form::Constant(_) => 0.0,
    };
    Some(narrow - ways.estimate(form)?)
}

/// What the block would cost with some of the seeds.
struct Count<'a> {
    ways: &'a Ways<'a>,
    plan: Plan,
    loaded: EntitySet<NodeId>,
    cost: Cost,
}

impl<'a> Count<'a> {
    fn of(ways: &'a Ways<'a>, seeds: &[Form]) -> Self {
        let graph = ways.graph;
        let mut count = Self {
            ways,
            plan: Plan {
                ways: FxHashMap::default(),
                homes: homes(ways, seeds),
                uses: FxHashMap::default(),
                narrow_uses: SecondaryMap::new(),
                made: Vec::new(),
                stored: Vec::new(),
            },
            loaded: EntitySet::new(),
            cost: 0.0,
        };
        let mut alone = vec![true; graph.stores.len()];
        for pair in &graph.neighbours {
            let [a, b] = pair.map(|it| graph.stores[it].node);
            let form = Some(ways.pair(a, b)).filter(|form| {
                let is_home = count.plan.homes.get(&a).is_some_and(|it| it.0 == *form);
                is_home || seeds.contains(form)
            });
            if let Some(form) = form {
                pair.iter().for_each(|it| alone[*it] = false);
                count.cost += STORE;
                count.need_wide(form);
            }
            count.plan.stored.push(form);
        }
        for (store, _) in graph.stores.iter().zip(alone).filter(|it| it.1) {
            count.cost += STORE;
            match count.plan.homes.get(&store.node) {
                Some(&(form, Part::High)) => {
                    count.cost += COPY;
                    count.need_wide(form);
                }
                _ => count.need_narrow(store.node, 1.0),
            }
        }
        (graph.needed.iter()).for_each(|id| count.need_narrow(*id, 1.0));
        for (param, next) in &graph.carried {
            if !count.plan.homes.contains_key(param) {
                count.need_narrow(*next, 1.0);
            }
        }
        let weight = if graph.is_loop { OUTSIDE } else { 1.0 };
        (graph.needed_later.iter()).for_each(|id| count.need_narrow(*id, weight));
        count
    }

    fn need_narrow(&mut self, id: NodeId, weight: Cost) {
        self.plan.narrow_uses[id] += 1;
        if self.plan.narrow_uses[id] > 1 {
            return;
        }
        let Some(&(form, part)) = self.plan.homes.get(&id) else {
            self.cost += weight * self.ways.narrow_cost(id);
            let operands = self.ways.graph.nodes[id].operands.iter();
            return operands.for_each(|it| self.need_narrow(*it, weight));
        };
        self.cost += weight
            * match part {
                Part::Low => COPY,
                Part::High => CROSSING,
                Part::Both(_) => CROSSING + 1.0,
            };
        self.need_wide(form);
    }

    fn need_wide(&mut self, form: Form) {
        let uses = self.plan.uses.entry(form).or_default();
        *uses += 1;
        if *uses > 1 {
            return;
        }
        self.plan.made.push(form);
        let (graph, way) = (self.ways.graph, &self.ways.chosen[&form]);
        self.cost += way.cost;
        match way.make {
            Make::Carried => self.cost += OUTSIDE * CROSSING,
            Make::Load(_, [a, b]) => {
                let is_again = !self.loaded.insert(a) | (a != b && !self.loaded.insert(b));
                // Another thread may write between two reads of what the module reads once.
                if let Kind::Load(access) = graph.nodes[a].kind
                    && is_again
                    && self.ways.env.memory(access.memory).shared
                {
                    self.cost = Cost::INFINITY;
                }
            }
            _ => {}
        }
        for input in &way.inputs {
            match *input {
                Input::Wide(form) => self.need_wide(form),
                Input::Narrow(id) => self.need_narrow(id, 1.0),
            }
        }
    }
}

fn homes(ways: &Ways<'_>, seeds: &[Form]) -> FxHashMap<NodeId, (Form, Part)> {
    let (mut homes, mut seen) = (FxHashMap::default(), rustc_hash::FxHashSet::default());
    let mut pending = Vec::from_iter(seeds.iter().rev().copied());
    while let Some(form) = pending.pop() {
        if !seen.insert(form) {
            continue;
        }
        let way = &ways.chosen[&form];
        let parts = match form {
            _ if way.swaps() => Vec::new(),
            Form::Pair(a, b) if way.replaces() => vec![(a, Part::Low), (b, Part::High)],
            Form::Spread(id, add) if way.replaces() => vec![(id, Part::Both(add))],
            _ => Vec::new(),
        };
        for (id, part) in parts {
            homes.entry(id).or_insert((form, part));
        }
        pending.extend(way.wide_inputs());
    }
    homes
}
