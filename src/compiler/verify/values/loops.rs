//! Indices that step through a loop together, and how often such a loop can repeat.

use super::ranges::MOST_WAYS;
use super::{Atom, AtomId, Linear, Values};
use crate::compiler::verify::flow::Block;
use crate::compiler::verify::op::Cond;

/// How many blocks before a loop's end its test is looked for.
const FARTHEST: usize = 16;

impl Values<'_> {
    /// For a loop with one way back, how many ways lead in. They come before that one.
    fn entries(&self, header: Block) -> Option<usize> {
        let (back, entries) = self.graph.predecessors(header).split_last()?;
        let is_loop = self.graph.dominates(header, *back) && entries.len() < MOST_WAYS;
        (is_loop && entries.iter().all(|it| *it < header)).then_some(entries.len())
    }

    /// A form as it is after some turns of a loop that was entered by this way, modulo 2⁶⁴. Each of
    /// its atoms must come from before the loop, or be a merge to which each turn adds a constant.
    fn after_turns(&mut self, form: &Linear, header: Block, way: usize) -> Option<Linear> {
        let mut sum = Linear::number(form.constant);
        for &(atom, factor) in &form.terms {
            let home = self.atoms[atom].home;
            let same = match *self.atom(atom) {
                _ if home != header && self.graph.dominates(home, header) => Linear::atom(atom),
                Atom::Opaque(merge) if home == header => {
                    let operands = self.trace.names.operands(merge);
                    let (first, next) = (*operands.get(way)?, *operands.last()?);
                    let (_, step) = self.form(next).as_offset().filter(|it| it.0 == atom)?;
                    let turns = self.intern(Atom::Turns(header, way));
                    self.form(first).add(step as i64, &turns)?
                }
                _ => return None,
            };
            sum = sum.add(factor, &same)?;
        }
        Some(sum.wrapped(64))
    }

    /// If a form steps through a loop: for each way in, the block that it leaves and the form in
    /// terms of what is known there and of the turns since.
    pub fn in_turns(&mut self, form: &Linear) -> Option<Vec<(Block, Linear)>> {
        let header = self.atoms.home(form);
        let ways = self.graph.predecessors(header).iter().enumerate();
        let ways = ways.take(self.entries(header)?);
        ways.map(|(way, from)| Some((*from, self.after_turns(form, header, way)?)))
            .collect()
    }

    pub(super) fn most_turns(&mut self, turns: AtomId) -> Option<Linear> {
        if !self.most_turns.contains_key(&turns) {
            let most = self.last_turn(turns);
            self.most_turns.insert(turns, most);
        }
        self.most_turns[&turns].clone()
    }

    /// A loop that goes on only while two values differ stops in the turn that makes them equal.
    fn last_turn(&mut self, turns: AtomId) -> Option<Linear> {
        let (&Atom::Turns(header, way), graph) = (self.atom(turns), self.graph) else {
            return None;
        };
        let ways = graph.predecessors(header);
        let inside = graph.upwards(*ways.last()?).take_while(|it| *it != header);
        inside.take(FARTHEST).find_map(|block| {
            let test = self.on_entering(block)?;
            ((test.cond, test.bits) == (Cond::Unequal, 64)).then_some(())?;
            let difference = self.atoms.distance(&test.sides[0], &test.sides[1], 64)?;
            let difference = self.after_turns(&difference, header, way)?;
            let step = Some(difference.factor(turns)).filter(|step| *step != 0)?;
            let last = (self.atoms).open(difference.without(turns), |it| it.divided(-step))?;
            let is_ahead = self.earlier(|it| it.at_most(&Linear::number(0), &last, ways[way]));
            is_ahead.then_some(last)
        })
    }
}
