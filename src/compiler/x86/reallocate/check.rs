//! Proves an assignment right, knowing nothing of how it was found: given what a block expects
//! on entry, every operand is where its op looks for it, and every edge leaves what the next block
//! expects. The sandbox rests on each value reaching its users, so this always runs.

use super::assign::Assignment;
use super::form::{Field, Form, Kind, Value, members};
use super::moves::{Place, Step};
use crate::compiler::x86::graph::Graph;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Content {
    Unknown,
    Value(Value),
    Constant(u64),
}

struct Machine<'a> {
    form: &'a Form,
    assignment: &'a Assignment,
    /// The registers, then the slots.
    contents: Vec<Content>,
    undo: Vec<(usize, Content)>,
}

/// Panics otherwise, which the pipeline reports as a failure of the compiler.
pub fn check(form: &Form, graph: &Graph, assignment: &Assignment, scratch: u32) {
    let mut machine = Machine {
        form,
        assignment,
        contents: vec![Content::Unknown; 17 + scratch as usize / 8],
        undo: Vec::new(),
    };
    assert!(
        assignment.entries[0].is_empty(),
        "nothing comes before the entry"
    );
    for block in 0..graph.len() {
        for &(place, value) in &assignment.entries[block] {
            machine.set(place, machine.content(value));
        }
        machine.run(&assignment.steps[assignment.blocks[block].clone()]);
        let at_exit = machine.undo.len();
        for position in graph.outgoing(block) {
            let edge = &graph.edges[position];
            let steps = &assignment.steps[assignment.edges[position].clone()];
            if graph.landings[block] == Some(edge.to) {
                assert!(steps.is_empty(), "an exception takes no steps");
                (0..16)
                    .for_each(|register| machine.set(Place::Register(register), Content::Unknown));
            }
            machine.run(steps);
            for &(place, value) in &assignment.entries[edge.to] {
                machine.expect(place, form.source(value, edge));
            }
            machine.rewind(at_exit);
        }
        machine.rewind(0);
    }
}

fn index(place: Place) -> usize {
    match place {
        Place::Register(register) => register.into(),
        Place::Slot(offset) => 16 + offset as usize / 8,
        Place::Constant(_) => unreachable!("a constant holds nothing else"),
    }
}

impl Machine<'_> {
    fn content(&self, value: Value) -> Content {
        (self.form.constant(value)).map_or(Content::Value(value), Content::Constant)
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

    fn run(&mut self, steps: &[Step]) {
        for step in steps {
            match *step {
                Step::Move { to, from } => self.set(to, self.get(from)),
                Step::Swap(first, second) => {
                    let [first, second] = [first, second].map(Place::Register);
                    let held = self.get(first);
                    self.set(first, self.get(second));
                    self.set(second, held);
                }
                Step::Op(op) => self.execute(op),
            }
        }
    }

    fn execute(&mut self, position: usize) {
        let (form, places) = (self.form, &self.assignment.places);
        let op = &form.ops[position];
        for operand in op.inputs.clone().chain(op.outputs.clone()) {
            if let Field::Pinned(register) = form.operands[operand].field {
                assert_eq!(places[operand], Place::Register(register));
            }
        }
        for input in op.inputs.clone() {
            self.expect(places[input], form.operands[input].value);
        }
        if let Kind::Pinned { blocked } = op.kind {
            members(blocked).for_each(|it| self.set(Place::Register(it), Content::Unknown));
        } else if let Some(tied) = form.tied(position) {
            assert_eq!(places[tied], places[op.outputs.start]);
        }
        for output in op.outputs.clone() {
            self.set(places[output], Content::Value(form.operands[output].value));
        }
    }
}
