//! Proves an assignment right, knowing nothing of how it was found: given what a block expects
//! on entry, every operand is where its op looks for it, and every edge leaves what the next block
//! expects. The sandbox rests on each value reaching its users, so this always runs.
//!
//! It compares the assignment with the lifted code, and sees no instruction. So it does not show
//! that lifting read the original rightly, nor that rebuilding writes what was assigned.

use super::assign::Assignment;
use super::moves::{Action, Place};
use super::ssa::{Field, Kind, Ssa, Value};
use crate::compiler::x86::mir::{Graph, Node, members};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Content {
    Unknown,
    Value(Value),
    Constant(u64),
}

struct Checker<'a> {
    ssa: &'a Ssa,
    assignment: &'a Assignment,
    /// The registers, then the slots.
    contents: Vec<Content>,
    undo: Vec<(usize, Content)>,
}

/// Panics otherwise, which the pipeline reports as a failure of the compiler.
pub fn check(ssa: &Ssa, graph: &Graph, assignment: &Assignment, scratch: u32) {
    let mut checker = Checker {
        ssa,
        assignment,
        contents: vec![Content::Unknown; 17 + scratch as usize / 8],
        undo: Vec::new(),
    };
    let expected = &assignment.entries[Node::ENTRY];
    assert!(expected.is_empty(), "nothing comes before the entry");
    for block in graph.nodes() {
        for &(place, value) in &assignment.entries[block] {
            checker.set(place, checker.content(value));
        }
        checker.run(&assignment.actions[assignment.blocks[block].clone()]);
        let at_exit = checker.undo.len();
        for position in graph.edges.range(block) {
            let edge = &graph.edges.items[position];
            let actions = &assignment.actions[assignment.edges[position].clone()];
            if graph.landings[block] == Some(edge.to) {
                assert!(actions.is_empty(), "an exception takes no actions");
                (0..16).for_each(|it| checker.set(Place::Register(it), Content::Unknown));
            }
            checker.run(actions);
            for &(place, value) in &assignment.entries[edge.to] {
                checker.expect(place, ssa.source(value, edge));
            }
            checker.rewind(at_exit);
        }
        checker.rewind(0);
    }
}

fn index(place: Place) -> usize {
    match place {
        Place::Register(register) => register.into(),
        Place::Slot(offset) => 16 + offset as usize / 8,
        Place::Constant(_) => unreachable!("a constant holds nothing else"),
    }
}

impl Checker<'_> {
    fn content(&self, value: Value) -> Content {
        (self.ssa.constant(value)).map_or(Content::Value(value), Content::Constant)
    }

    fn get(&self, place: Place) -> Content {
        match place {
            Place::Constant(bits) => Content::Constant(bits),
            _ => self.contents[index(place)],
        }
    }

    fn set(&mut self, place: Place, content: Content) {
        let old = std::mem::replace(&mut self.contents[index(place)], content);
        self.undo.push((index(place), old));
    }

    fn rewind(&mut self, length: usize) {
        for (index, old) in self.undo.drain(length..).rev() {
            self.contents[index] = old;
        }
    }

    fn expect(&self, place: Place, value: Value) {
        assert_eq!(self.get(place), self.content(value), "in {place:?}");
    }

    fn run(&mut self, actions: &[Action]) {
        for action in actions {
            match *action {
                Action::Move(to, from) => self.set(to, self.get(from)),
                Action::Swap(first, second) => {
                    let [first, second] = [first, second].map(Place::Register);
                    let held = self.get(first);
                    self.set(first, self.get(second));
                    self.set(second, held);
                }
                Action::Op(op) => self.execute(op),
            }
        }
    }

    fn execute(&mut self, position: usize) {
        let (ssa, places) = (self.ssa, &self.assignment.places);
        let op = &ssa.ops[position];
        for operand in op.operands() {
            if let Field::Pinned(register) = ssa.operands[operand].field {
                assert_eq!(places[operand], Place::Register(register));
            }
        }
        for input in op.inputs.clone() {
            self.expect(places[input], ssa.operands[input].value);
        }
        if let Kind::Pinned { blocked } = op.kind {
            members(blocked).for_each(|it| self.set(Place::Register(it), Content::Unknown));
        } else if let Some(tied) = ssa.tied(position) {
            assert_eq!(places[tied], places[op.outputs.start]);
        }
        for output in op.outputs.clone() {
            self.set(places[output], Content::Value(ssa.operands[output].value));
        }
    }
}
