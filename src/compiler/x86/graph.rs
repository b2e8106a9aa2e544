//! The edges between blocks, and an estimate of how often each is taken.

use std::ops::Range;

use super::body::{BlockId, Body};
use super::lists::Lists;

/// Beside an ordinary edge, one into cold code is taken this often.
const COLD: f32 = 0.002;
/// No loop is thought to go round more often than this.
const MOST_ITERATIONS: f32 = 30.0;
/// Deeply nested loops list each block many times.
const MOST_MEMBERSHIPS_PER_BLOCK: usize = 12;

/// Blocks are numbered by their position in `blocks` here, and in all that builds on this.
pub struct Graph {
    /// The reachable ones, each before its successors except along an edge that closes a cycle.
    pub blocks: Vec<BlockId>,
    /// Each pair of blocks once, by ascending source.
    pub edges: Vec<Edge>,
    first_edges: Vec<usize>,
    /// Positions in `edges`.
    pub incoming: Lists<u32>,
    pub frequency: Vec<f32>,
    /// How many loops lie around each block.
    pub depth: Vec<u32>,
    /// Whether every loop is entered only through its header.
    pub is_reducible: bool,
    /// Where the call that ends each block catches.
    pub landings: Vec<Option<usize>>,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// Its position among those that come into `to`.
    pub rank: usize,
    pub probability: f32,
}

impl Edge {
    pub fn goes_back(&self) -> bool {
        self.to <= self.from
    }
}

impl Graph {
    pub fn new(body: &Body) -> Option<Self> {
        let mut blocks = body.post_order();
        blocks.reverse();
        let mut position = vec![0; body.blocks.len()];
        for (index, block) in blocks.iter().enumerate() {
            position[*block] = index;
        }
        let (mut edges, mut first_edges) = (Vec::new(), Vec::new());
        let mut last_source = vec![usize::MAX; blocks.len()];
        let mut ranks = vec![0; blocks.len()];
        for (from, &block) in blocks.iter().enumerate() {
            first_edges.push(edges.len());
            let handler = body.blocks[block].handler;
            for next in body.successors(block).chain(handler) {
                let to = position[next];
                if std::mem::replace(&mut last_source[to], from) != from {
                    let turns_cold = body.blocks[next].is_cold && !body.blocks[block].is_cold;
                    edges.push(Edge {
                        from,
                        to,
                        rank: ranks[to],
                        probability: if turns_cold { COLD } else { 1.0 },
                    });
                    ranks[to] += 1;
                }
            }
        }
        first_edges.push(edges.len());
        let targets = (0..).zip(&edges).map(|(at, edge)| (edge.to as u32, at));
        let mut graph = Self {
            incoming: Lists::new(blocks.len(), &targets.collect::<Vec<_>>()),
            frequency: vec![0.0; blocks.len()],
            depth: vec![0; blocks.len()],
            is_reducible: true,
            landings: (blocks.iter())
                .map(|block| Some(position[body.blocks[*block].handler?]))
                .collect(),
            blocks,
            edges,
            first_edges,
        };
        let loops = graph.loops()?;
        loops
            .iter()
            .flatten()
            .for_each(|block| graph.depth[*block] += 1);
        graph.weigh_edges(&loops);
        graph.spread_frequencies(&loops);
        Some(graph)
    }

    pub fn has_loops(&self) -> bool {
        self.edges.iter().any(Edge::goes_back)
    }

    pub fn len(&self) -> usize {
        self.blocks.len()
    }

    /// Positions in `edges`.
    pub fn outgoing(&self, block: usize) -> Range<usize> {
        self.first_edges[block]..self.first_edges[block + 1]
    }

    pub fn edges_from(&self, block: usize) -> &[Edge] {
        &self.edges[self.outgoing(block)]
    }

    pub fn edges_into(&self, block: usize) -> impl Iterator<Item = &Edge> + Clone {
        (self.incoming[block].iter()).map(|edge| &self.edges[*edge as usize])
    }

    pub fn only_predecessor(&self, block: usize) -> Option<usize> {
        match self.incoming[block] {
            [edge] => Some(self.edges[edge as usize].from),
            _ => None,
        }
    }

    pub fn weight(&self, edge: &Edge) -> f32 {
        self.frequency[edge.from] * edge.probability
    }

    /// The blocks of each loop in order, so its header first. Inner loops come before outer ones.
    fn loops(&mut self) -> Option<Vec<Vec<usize>>> {
        let mut spare = MOST_MEMBERSHIPS_PER_BLOCK * self.len();
        let (mut loops, mut found_for) = (Vec::new(), vec![usize::MAX; self.len()]);
        for header in (0..self.len()).rev() {
            let latches = self.edges_into(header).filter(|edge| edge.goes_back());
            let mut pending: Vec<usize> = latches.map(|edge| edge.from).collect();
            if pending.is_empty() {
                continue;
            }
            let mut members = vec![header];
            while let Some(block) = pending.pop() {
                self.is_reducible &= block >= header;
                if block > header && std::mem::replace(&mut found_for[block], header) != header {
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

    /// A loop's exits are unlikely, the more so the more it has. All else is a toss-up.
    fn weigh_edges(&mut self, loops: &[Vec<usize>]) {
        for members in loops {
            let exits: Vec<usize> = (members.iter())
                .flat_map(|block| self.outgoing(*block))
                .filter(|edge| self.edges[*edge].probability == 1.0)
                .filter(|edge| members.binary_search(&self.edges[*edge].to).is_err())
                .collect();
            for edge in &exits {
                self.edges[*edge].probability = 0.25 / (1 + exits.len().min(6)) as f32;
            }
        }
        for block in 0..self.len() {
            let range = self.outgoing(block);
            let edges = &mut self.edges[range];
            let sum: f32 = edges.iter().map(|edge| edge.probability).sum();
            edges.iter_mut().for_each(|edge| edge.probability /= sum);
        }
    }

    /// Wu and Larus's method: what flows back to a header, of one entry, gives its iterations.
    fn spread_frequencies(&mut self, loops: &[Vec<usize>]) {
        let mut iterations = vec![1.0; self.len()];
        let whole: Vec<usize> = (0..self.len()).collect();
        for members in loops.iter().chain([&whole]) {
            let (header, mut returning) = (members[0], 0.0);
            members.iter().for_each(|it| self.frequency[*it] = 0.0);
            self.frequency[header] = 1.0;
            for &block in members {
                let frequency = (self.frequency[block] * iterations[block]).clamp(1e-9, 1e9);
                self.frequency[block] = frequency;
                for edge in &self.edges[self.outgoing(block)] {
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
