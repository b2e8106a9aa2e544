//! The edges between blocks, and an estimate of how often each is taken.

use cranelift_codegen::entity::{Keys, PrimaryMap, entity_impl};

use super::{BlockId, Body, Lists, filled, guess};
use crate::compiler::lower::Fallback;

/// Beside an ordinary edge, one into cold code is taken this often.
const COLD: f32 = 0.002;
/// The same for a loop's only exit. With more, each is rarer, down to that of one of six.
const EXIT: f32 = 0.125;
/// No loop is thought to go round more often than this.
const MOST_ITERATIONS: f32 = 30.0;
/// Deeply nested loops list each block many times.
const MOST_MEMBERSHIPS_PER_BLOCK: usize = 12;

/// A reachable block. It comes before its successors, except along an edge that closes a cycle.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(u32);
entity_impl!(Node, "node");

impl Node {
    pub const ENTRY: Self = Self(0);
}

/// A snapshot: a pass that adds a block or redirects an edge makes it out of date.
pub struct Graph {
    pub blocks: PrimaryMap<Node, BlockId>,
    /// Each pair of blocks once, by source.
    pub edges: Lists<Node, Edge>,
    /// Positions in `edges.items`, by target.
    pub incoming: Lists<Node, u32>,
    /// How often each block runs in one call.
    pub frequency: PrimaryMap<Node, f32>,
    /// How many loops lie around each block.
    pub depth: PrimaryMap<Node, u32>,
    /// The blocks of each loop in order, so its header first. Inner loops come before outer ones.
    pub loops: Vec<Vec<Node>>,
    /// Whether every loop is entered only through its header.
    pub is_reducible: bool,
    /// Where the call that ends each block catches.
    pub landings: PrimaryMap<Node, Option<Node>>,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: Node,
    pub to: Node,
    /// Its position among those that come into `to`.
    pub rank: u32,
    pub probability: f32,
}

impl Edge {
    pub fn goes_back(&self) -> bool {
        self.to <= self.from
    }
}

impl Graph {
    pub fn new(body: &Body) -> Result<Self, Fallback> {
        let mut order = body.post_order();
        order.reverse();
        let (node, count) = (body.positions::<Node>(&order), order.len());
        let blocks = PrimaryMap::<Node, _>::from(order);
        let (mut edges, mut incoming) = (Vec::new(), Vec::new());
        let (mut last_source, mut ranks) = (filled(count, None), filled(count, 0));
        for (from, &block) in &blocks {
            for next in body.targets(block) {
                let to = node[next];
                if last_source[to].replace(from) != Some(from) {
                    let turns_cold = body.blocks[next].is_cold && !body.blocks[block].is_cold;
                    let edge = Edge {
                        from,
                        to,
                        rank: ranks[to],
                        probability: if turns_cold { COLD } else { 1.0 },
                    };
                    ranks[to] += 1;
                    incoming.push((to, edges.len() as u32));
                    edges.push((from, edge));
                }
            }
        }
        let landing = |block: &BlockId| Some(node[body.blocks[*block].handler?]);
        let mut graph = Self {
            edges: Lists::new(count, &edges),
            incoming: Lists::new(count, &incoming),
            frequency: filled(count, 0.0),
            depth: filled(count, 0),
            loops: Vec::new(),
            is_reducible: true,
            landings: blocks.values().map(landing).collect(),
            blocks,
        };
        let loops = graph.find_loops().ok_or(Fallback::DeepLoops)?;
        (loops.iter().flatten()).for_each(|block| graph.depth[*block] += 1);
        graph.weigh_edges(body, &loops);
        graph.spread_frequencies(&loops);
        graph.loops = loops;
        Ok(graph)
    }

    pub fn has_loops(&self) -> bool {
        self.edges.items.iter().any(Edge::goes_back)
    }

    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    pub fn nodes(&self) -> Keys<Node> {
        self.blocks.keys()
    }

    pub fn edges_into(&self, block: Node) -> impl Iterator<Item = &Edge> + Clone {
        (self.incoming[block].iter()).map(|edge| &self.edges.items[*edge as usize])
    }

    pub fn only_predecessor(&self, block: Node) -> Option<Node> {
        match self.incoming[block] {
            [edge] => Some(self.edges.items[edge as usize].from),
            _ => None,
        }
    }

    /// How often it is taken in one call.
    pub fn weight(&self, edge: &Edge) -> f32 {
        self.frequency[edge.from] * edge.probability
    }

    fn find_loops(&mut self) -> Option<Vec<Vec<Node>>> {
        let mut spare = MOST_MEMBERSHIPS_PER_BLOCK * self.len();
        let (mut loops, mut found_for) = (Vec::new(), filled(self.len(), None));
        for header in self.nodes().rev() {
            let latches = self.edges_into(header).filter(|edge| edge.goes_back());
            let mut pending: Vec<Node> = latches.map(|edge| edge.from).collect();
            if pending.is_empty() {
                continue;
            }
            let mut members = vec![header];
            while let Some(block) = pending.pop() {
                self.is_reducible &= block >= header;
                if block > header && found_for[block].replace(header) != Some(header) {
                    members.push(block);
                    pending.extend(self.edges_into(block).map(|edge| edge.from));
                }
            }
            spare = spare.checked_sub(members.len())?;
            members.sort_unstable();
            loops.push(members);
        }
        Some(loops)
    }

    /// A loop's exits are unlikely, the more so the more it has. Other branches are guessed.
    fn weigh_edges(&mut self, body: &Body, loops: &[Vec<Node>]) {
        for members in loops {
            let leaves =
                |it: &Edge| it.probability == 1.0 && members.binary_search(&it.to).is_err();
            let own = members.iter().flat_map(|block| self.edges.range(*block));
            let exits: Vec<usize> = own.filter(|it| leaves(&self.edges.items[*it])).collect();
            for edge in &exits {
                self.edges.items[*edge].probability = 2.0 * EXIT / (1 + exits.len().min(6)) as f32;
            }
        }
        for block in self.nodes() {
            let range = self.edges.range(block);
            if let [taken, next] = self.edges[block]
                && (taken.probability, next.probability) == (1.0, 1.0)
            {
                let odds = guess::odds(body, self, block, [taken.to, next.to]);
                self.edges.items[range.start].probability = odds;
            }
            let edges = &mut self.edges.items[range];
            let sum: f32 = edges.iter().map(|edge| edge.probability).sum();
            edges.iter_mut().for_each(|edge| edge.probability /= sum);
        }
    }

    /// Wu and Larus's method: what flows back to a header, of one entry, gives its iterations.
    fn spread_frequencies(&mut self, loops: &[Vec<Node>]) {
        let mut iterations = filled(self.len(), 1.0);
        for members in loops.iter().chain([&self.nodes().collect()]) {
            let (header, mut returning) = (members[0], 0.0);
            members.iter().for_each(|it| self.frequency[*it] = 0.0);
            self.frequency[header] = 1.0;
            for &block in members {
                let frequency = (self.frequency[block] * iterations[block]).clamp(1e-9, 1e9);
                self.frequency[block] = frequency;
                for edge in &self.edges[block] {
                    if edge.to == header {
                        returning += frequency * edge.probability;
                    } else if !edge.goes_back() {
                        self.frequency[edge.to] += frequency * edge.probability;
                    }
                }
            }
            iterations[header] = 1.0 / (1.0 - returning).max(1.0 / MOST_ITERATIONS);
        }
    }
}
