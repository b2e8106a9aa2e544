//! A hash of all that a function's code and its proof depend on, and of as little else as can be.
//!
//! An edit to a program's source moves and renumbers functions, so a key holds neither an offset nor
//! a function's index. Functions are numbered in the order in which this one meets them, and of a
//! callee there is only what its caller may know. Types, tables and the values of globals count
//! where an instruction names them.
//!
//! **Whatever else the translator, a pass or the verifier comes to read from an `Env` belongs here.**
//! The plan and the facts are taken apart field by field, so that a new one does not compile unseen.

use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHashSet};
use wasmparser::{BlockType, Operator};

use crate::abi::info::Element;
use crate::compiler::driver::Request;
use crate::compiler::ir::{Callees, Env, HalfTablePlan, Plan, Symbol};
use crate::compiler::lower::stack;
use crate::wasm::{CallGraph, Facts, Module};

pub type Key = [u8; blake3::OUT_LEN];

/// Gathers what `Hash` writes, since BLAKE3 is far quicker on one long input.
#[derive(Default)]
struct Input(Vec<u8>);

impl Hasher for Input {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("a key has more bits")
    }
}

impl Input {
    fn add(&mut self, value: impl Hash) {
        value.hash(self);
    }

    fn key(self) -> Key {
        blake3::hash(&self.0).into()
    }
}

pub struct Keys<'a> {
    env: Env<'a>,
    /// Of what holds for every function.
    common: Key,
    /// By index.
    tables: Vec<Key>,
    /// For each element segment, of the types that it holds.
    segments: Vec<Key>,
}

/// What a key's numbers stand for in the module at hand.
pub struct Scope<'a> {
    pub module: &'a Module<'a>,
    /// The function itself, and then all that it names.
    pub functions: Vec<u32>,
    pub numbers: FxHashMap<u32, u32>,
    /// Those of them whose bodies its code is made of.
    pub bodies: Vec<u32>,
}

impl<'a> Keys<'a> {
    pub fn new(request: &Request<'_>, env: Env<'a>) -> Self {
        let Plan {
            constant_tables_lead_out,
            inline_copy_bytes,
            thread_dispatch,
            half_tables:
                HalfTablePlan {
                    tables: half_tables,
                    watched_stores: _,
                },
            // These count for the functions that they concern.
            constant_globals: _,
            constant_tables,
            callees: _,
            dead_params: _,
            inlined_calls: _,
            glue: _,
            references: _,
            // These shape no code that is reused.
            follow_profile: _,
            drop_dead_functions: _,
        } = env.plan;
        let Facts {
            c_stack_pointer,
            // See `Walk::callee`. A function's own facts follow from its body.
            functions: _,
            graph:
                CallGraph {
                    level: _,
                    may_throw: _,
                    // Only module passes read these.
                    bottom_up: _,
                    call_sites: _,
                },
        } = env.facts;
        let (module, layout, mut common) = (env.module, env.layout, Input::default());
        common.add((
            request.options,
            request.target,
            request.cpus,
            c_stack_pointer,
        ));
        common.add((
            constant_tables_lead_out,
            inline_copy_bytes,
            thread_dispatch,
            half_tables,
        ));
        common.add((
            &module.memories,
            module.imported_memories,
            module.imported_tags,
        ));
        common.add((layout.holds_memory, &layout.globals));
        common.add([
            layout.memory(0),
            layout.table(0),
            layout.tag(0),
            layout.segment,
        ]);
        common.add([module.globals.len(), module.tags.len(), module.tables.len()]);
        (module.globals.iter()).for_each(|it| common.add((it.ty, it.value.is_some())));
        (0..module.tags.len() as u32).for_each(|tag| common.add(module.tag_type(tag)));
        let tables = (0..).zip(&module.tables).map(|(index, table)| {
            let (mut input, entries) = (Input::default(), constant_tables.get(&index));
            input.add((table.ty, table.fill.is_some(), entries.is_some()));
            for entry in entries.into_iter().flatten() {
                input.add(entry.map(|function| module.functions[function as usize]));
            }
            input.key()
        });
        let segments = module.elements.iter().map(|segment| {
            let mut input = Input::default();
            for element in &segment.contents {
                match *element {
                    Element::Null => {}
                    Element::Func(it) => input.add(module.function_type(it)),
                    Element::Global(it) => input.add(module.globals[it as usize].ty),
                }
            }
            input.key()
        });
        Self {
            env,
            common: common.key(),
            tables: tables.collect(),
            segments: segments.collect(),
        }
    }

    /// For a defined function.
    pub fn of(&self, index: u32) -> (Key, Scope<'a>) {
        let mut walk = Walk {
            keys: self,
            env: &self.env,
            root: index,
            input: Input::default(),
            scope: Scope {
                module: self.env.module,
                functions: Vec::new(),
                numbers: FxHashMap::default(),
                bodies: vec![index],
            },
            is_walked: [index].into_iter().collect(),
        };
        walk.input
            .add((self.common, self.env.plan.glue.get(&index)));
        walk.callee(index);
        let mut next = 0;
        while let Some(&function) = walk.scope.bodies.get(next) {
            walk.body(function).expect("the body was validated");
            next += 1;
        }
        (walk.input.key(), walk.scope)
    }
}

struct Walk<'w, 'a> {
    keys: &'w Keys<'a>,
    env: &'w Env<'a>,
    root: u32,
    input: Input,
    scope: Scope<'a>,
    is_walked: FxHashSet<u32>,
}

impl Walk<'_, '_> {
    fn body(&mut self, function: u32) -> wasmparser::Result<()> {
        let (module, plan) = (self.env.module, self.env.plan);
        let body = module.body(function).expect("it is defined");
        let (start, end) = (body.range().start as u32, body.range().end as u32);
        self.input.add(end - start);
        let hints = module.branch_hints.range(start..end);
        self.input
            .add(Vec::from_iter(hints.map(|(at, hint)| (at - start, hint))));
        let watched = plan.half_tables.watched_stores.range(start..end);
        self.input.add(Vec::from_iter(watched.map(|at| at - start)));

        let (mut operators, mut copied) = (body.get_operators_reader()?, start as usize);
        while !operators.eof() {
            let (operator, offset) = operators.read_with_offset()?;
            if self.instruction(&operator, offset as u32) {
                // The opcode stays.
                self.input.add(&module.bytes[copied..=offset as usize]);
                copied = operators.original_position() as usize;
                self.input.add(copied - offset as usize);
            }
        }
        self.input.add(&module.bytes[copied..end as usize]);
        Ok(())
    }

    /// Adds what its operands stand for. Returns whether that takes their place.
    fn instruction(&mut self, operator: &Operator<'_>, offset: u32) -> bool {
        use Operator::*;
        let (module, plan) = (self.env.module, self.env.plan);
        match *operator {
            Call { function_index } | ReturnCall { function_index } => {
                let is_inlined = plan.inlined_calls.contains(&offset);
                self.input.add(is_inlined);
                self.callee(function_index);
                if is_inlined && self.is_walked.insert(function_index) {
                    self.scope.bodies.push(function_index);
                }
                return true;
            }
            CallIndirect {
                type_index,
                table_index,
            }
            | ReturnCallIndirect {
                type_index,
                table_index,
            } => {
                self.indirect_call(table_index, type_index);
                return true;
            }
            RefFunc { function_index } => {
                self.input
                    .add(self.env.layout.reference(plan.references[&function_index]));
                self.ty(module.functions[function_index as usize]);
                return true;
            }
            CallRef { type_index } | ReturnCallRef { type_index } => self.named_type(type_index),
            Block { blockty } | Loop { blockty } | If { blockty } | Try { blockty } => {
                self.block_type(blockty)
            }
            TryTable { ref try_table } => self.block_type(try_table.ty),
            GlobalGet { global_index } => self.input.add(plan.constant_globals.get(&global_index)),
            TableGet { table }
            | TableSet { table }
            | TableSize { table }
            | TableGrow { table }
            | TableFill { table } => self.table(table),
            TableInit { table, elem_index } => {
                self.table(table);
                self.input.add(self.keys.segments[elem_index as usize]);
            }
            TableCopy {
                dst_table,
                src_table,
            } => {
                self.table(dst_table);
                self.table(src_table);
            }
            _ => {}
        }
        false
    }

    /// Its number and, the first time, all that a caller may know of it.
    fn callee(&mut self, function: u32) {
        let (env, new) = (self.env, self.scope.functions.len() as u32);
        let number = *self.scope.numbers.entry(function).or_insert(new);
        self.input.add(number);
        if number < new {
            return;
        }
        self.scope.functions.push(function);
        self.ty(env.module.functions[function as usize]);
        let facts = &env.facts.functions[function as usize];
        self.input.add(env.plan.dropped_params(function));
        self.input.add([
            env.module.body(function).is_some(),
            env.facts.graph.may_throw[function as usize],
            env.plan.references.contains_key(&function),
            facts.never_returns,
            facts.has_tail_call,
            stack::is_risky(env, Symbol::Function(self.root), Symbol::Function(function)),
        ]);
    }

    fn indirect_call(&mut self, table: u32, ty: u32) {
        let (plan, position) = (self.env.plan, self.env.module.type_positions[ty as usize]);
        self.table(table);
        self.ty(position);
        // A constant table's entries are tagged with it, and the way to a closure is named by it.
        let names_position = plan.constant_tables.contains_key(&table) || self.env.options.closures;
        self.input.add(names_position.then_some(position));
        let callees = plan.callees.get(&(table, position));
        self.input
            .add(callees.map(|Callees { run, only }| (run, only.is_some())));
        if let Some(only) = callees.and_then(|it| it.only) {
            self.callee(only);
        }
    }

    fn table(&mut self, index: u32) {
        self.input.add((index, self.keys.tables[index as usize]));
    }

    fn block_type(&mut self, ty: BlockType) {
        if let BlockType::FuncType(index) = ty {
            self.named_type(index);
        }
    }

    fn named_type(&mut self, index: u32) {
        self.ty(self.env.module.type_positions[index as usize]);
    }

    fn ty(&mut self, position: u32) {
        let ty = &self.env.module.types[position as usize];
        self.input.add((ty.id, &ty.ty));
    }
}
