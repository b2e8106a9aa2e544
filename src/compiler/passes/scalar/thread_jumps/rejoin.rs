//! Restores SSA form after blocks have been copied.
//!
//! A use gets the definition of the nearest version that dominates it, unless a block in the
//! iterated dominance frontier of the versions is nearer. That block then gets a parameter.

use std::collections::VecDeque;

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, Function, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::compiler::ir::analysis::{Flow, edges};
use crate::compiler::ir::build::{Copier, append_arguments};
use crate::compiler::ir::matching::home;

/// The steps that it may take for each instruction of the function.
const STEPS: usize = 400;

/// By their original.
pub type Copies = FxHashMap<Block, Vec<(Block, Copier)>>;

#[derive(Clone, Copy)]
enum Source {
    Original,
    Copy(usize),
    Parameter,
}

struct Joiner<'a> {
    copies: &'a Copies,
    flow: &'a Flow,
    frontiers: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// Where the values of each original are defined.
    sources: FxHashMap<Block, Vec<(Block, Source)>>,
    parameters: FxHashMap<(Value, Block), Value>,
    /// The parameters that still lack their arguments, in the order in which they were added.
    unfilled: VecDeque<(Value, Block)>,
    steps: usize,
}

/// `None` if that takes too long, which leaves `func` broken.
pub fn rejoin(func: &mut Function, copies: &Copies) -> Option<()> {
    if copies.is_empty() {
        return Some(());
    }
    let flow = &Flow::new(func);
    let mut joiner = Joiner {
        copies,
        flow,
        frontiers: SecondaryMap::new(),
        sources: FxHashMap::default(),
        parameters: FxHashMap::default(),
        unfilled: VecDeque::new(),
        steps: STEPS * func.dfg.num_insts(),
    };
    joiner.find_frontiers()?;
    let mut is_copied = SecondaryMap::<Value, bool>::new();
    for value in copies.values().flat_map(|it| it[0].1.values.keys()) {
        is_copied[*value] = true;
    }
    for block in flow.forward() {
        let mut next = func.layout.first_inst(block);
        while let Some(inst) = next {
            next = func.layout.next_inst(inst);
            if func.dfg.inst_values(inst).any(|value| is_copied[value]) {
                let mut values = Vec::from_iter(func.dfg.inst_values(inst));
                for value in values.iter_mut().filter(|value| is_copied[**value]) {
                    *value = joiner.value_in(func, *value, block)?;
                }
                func.dfg.overwrite_inst_values(inst, values.into_iter());
            }
        }
    }
    while let Some((value, block)) = joiner.unfilled.pop_front() {
        joiner.fill(func, value, block)?;
    }
    Some(())
}

impl Joiner<'_> {
    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps = self.steps.checked_sub(steps)?;
        Some(())
    }

    fn find_frontiers(&mut self) -> Option<()> {
        let Flow { cfg, dominators } = self.flow;
        for block in self.flow.forward() {
            for from in cfg
                .pred_iter(block)
                .filter(|it| dominators.is_reachable(it.block))
            {
                let mut above = from.block;
                while Some(above) != dominators.idom(block)
                    && self.frontiers[above].last() != Some(&block)
                {
                    self.spend(1)?;
                    self.frontiers[above].push(block);
                    above = dominators
                        .idom(above)
                        .expect("the block's dominator is above");
                }
            }
        }
        Some(())
    }

    fn find_sources(&mut self, original: Block) -> Option<()> {
        let copies = self.copies[&original].iter().enumerate();
        let mut sources = Vec::from_iter(copies.map(|(it, (block, _))| (*block, Source::Copy(it))));
        sources.push((original, Source::Original));
        sources.retain(|(block, _)| self.flow.dominators.is_reachable(*block));
        let mut seen = FxHashSet::from_iter(sources.iter().map(|(block, _)| *block));
        let mut done = 0;
        while let Some(&(block, _)) = sources.get(done) {
            self.spend(self.frontiers[block].len())?;
            let new = self.frontiers[block].iter().filter(|it| seen.insert(**it));
            sources.extend(new.map(|block| (*block, Source::Parameter)));
            done += 1;
        }
        self.sources.insert(original, sources);
        Some(())
    }

    /// What stands for an original's `value` by the end of `block`.
    fn value_in(&mut self, func: &mut Function, value: Value, block: Block) -> Option<Value> {
        let (original, dominators) = (home(func, value), &self.flow.dominators);
        if original == block {
            return Some(value);
        }
        if !self.sources.contains_key(&original) {
            self.find_sources(original)?;
        }
        self.spend(self.sources[&original].len())?;
        let (nearest, source) = *(self.sources[&original].iter())
            .filter(|(source, _)| dominators.block_dominates(*source, block))
            .reduce(|x, y| {
                if dominators.block_dominates(x.0, y.0) {
                    y
                } else {
                    x
                }
            })
            .expect("every path to a use passes a version");
        Some(match source {
            Source::Original => value,
            Source::Copy(position) => self.copies[&original][position].1.value(value),
            Source::Parameter => *self.parameters.entry((value, nearest)).or_insert_with(|| {
                self.unfilled.push_back((value, nearest));
                let ty = func.dfg.value_type(value);
                func.dfg.append_block_param(nearest, ty)
            }),
        })
    }

    fn fill(&mut self, func: &mut Function, value: Value, block: Block) -> Option<()> {
        /// An argument costs the register allocator far more than a step costs here.
        const ARGUMENT: usize = 100;
        let Flow { cfg, dominators } = self.flow;
        for from in cfg
            .pred_iter(block)
            .filter(|it| dominators.is_reachable(it.block))
        {
            let argument = self.value_in(func, value, from.block)?;
            self.spend(ARGUMENT + edges(func, from.inst).len())?;
            append_arguments(func, from.inst, block, &[argument]);
        }
        Some(())
    }
}
