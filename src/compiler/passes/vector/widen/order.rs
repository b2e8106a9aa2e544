//! Which instructions of a block may trade places, and the order that they get after a rewrite.
//!
//! A block is a series of *runs*. Each has loads and bounds checks, and then either stores or one
//! other effect. Within a run a load only has to follow the checks before it: whichever of them
//! fails first, the trap is the same and nothing has been written.

use std::cmp::Reverse;

use cranelift_codegen::ir::{Block, Function, Inst, Opcode, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::compiler::ir::analysis::{LoadOrStore, is_bounds_trap, only_reads, terminator};
use crate::compiler::ir::matching::{is_pure, opcode_of, source};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Pure,
    Read,
    Check,
    Store,
    Effect,
}

/// The block's instructions but the last, with the numbers of their runs.
pub fn runs(func: &Function, block: Block) -> Vec<(Inst, Role, u32)> {
    let (mut run, mut last) = (0, Role::Read);
    let body = func.layout.block_insts(block);
    let body = body.take_while(|inst| *inst != terminator(func, block));
    Vec::from_iter(body.map(|inst| {
        let role = match LoadOrStore::of(func, inst) {
            Some(access) if access.stored.is_some() => Role::Store,
            _ if is_pure(func, inst) || reads_constant(func, inst) => {
                return (inst, Role::Pure, run);
            }
            _ if is_bounds_trap(func, inst) => Role::Check,
            _ if only_reads(func, inst) => Role::Read,
            _ => Role::Effect,
        };
        run += u32::from(last == Role::Effect || (last == Role::Store && role != Role::Store));
        last = role;
        (inst, role, run)
    }))
}

fn reads_constant(func: &Function, inst: Inst) -> bool {
    let flags = func.dfg.insts[inst].memflags_data(&func.dfg);
    flags.is_some_and(|it| it.can_move())
}

/// Puts each instruction just before its first user, which keeps few values alive. If the block is
/// a loop, what it computes only for afterwards moves to its `exit`.
pub fn schedule(func: &mut Function, block: Block, exit: Option<Block>) {
    let body = runs(func, block);
    let mut scheduler = Scheduler::new(func, &body);
    let branch = terminator(func, block);
    let wanted = scheduler.wanted(&body, exit.map(|_| branch));
    let mut by_run: Vec<Vec<Inst>> =
        vec![Vec::new(); body.last().map_or(0, |it| it.2) as usize + 1];
    // A run's loads are best followed at once by all that can be made of them.
    for inst in scheduler.last_of_runs(&body, &wanted) {
        let run = scheduler.place(inst).run.expect("it needs a load");
        let last = by_run.len() - 1;
        by_run[last.min(run as usize)].push(inst);
    }
    for (members, results) in body.chunk_by(|a, b| a.2 == b.2).zip(by_run) {
        let with = |roles: [Role; 2]| {
            let members = members.iter().filter(move |it| roles.contains(&it.1));
            members.map(|it| it.0)
        };
        let effects = || with([Role::Store, Role::Effect]);
        effects().for_each(|inst| scheduler.add_inputs(inst));
        let all = results.into_iter().chain(with([Role::Read, Role::Check]));
        all.chain(effects()).for_each(|inst| scheduler.add(inst));
    }
    let (inside, afterwards): (Vec<Inst>, Vec<Inst>) =
        (body.iter().map(|it| it.0)).partition(|inst| wanted.contains(inst));
    inside.into_iter().for_each(|inst| scheduler.add(inst));
    let staying = scheduler.order.len();
    afterwards.into_iter().for_each(|inst| scheduler.add(inst));

    let end_of_exit = exit.map_or(branch, |exit| terminator(func, exit));
    for (position, inst) in scheduler.order.into_iter().enumerate() {
        func.layout.remove_inst(inst);
        let next = if position < staying {
            branch
        } else {
            end_of_exit
        };
        func.layout.insert_inst(inst, next);
    }
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// The last run that it needs a load or a result of.
    run: Option<u32>,
    depth: u32,
}

struct Scheduler<'a> {
    func: &'a Function,
    roles: FxHashMap<Inst, (Role, u32)>,
    /// The last check before a load or a check.
    checked_by: FxHashMap<Inst, Inst>,
    places: FxHashMap<Inst, Place>,
    added: FxHashSet<Inst>,
    order: Vec<Inst>,
}

impl<'a> Scheduler<'a> {
    fn new(func: &'a Function, body: &[(Inst, Role, u32)]) -> Self {
        let (mut checked_by, mut last_check) = (FxHashMap::default(), None);
        for &(inst, role, _) in body {
            if matches!(role, Role::Read | Role::Check) {
                checked_by.extend(last_check.map(|check| (inst, check)));
            }
            if role == Role::Check {
                last_check = Some(inst);
            }
        }
        Self {
            func,
            roles: body.iter().map(|it| (it.0, (it.1, it.2))).collect(),
            checked_by,
            places: FxHashMap::default(),
            added: FxHashSet::default(),
            order: Vec::new(),
        }
    }

    /// The instructions of the block that must come before `inst`.
    fn inputs(&self, inst: Inst) -> Vec<Inst> {
        let inside = |value: Value| {
            let source = self.func.dfg.value_def(value).inst();
            source.filter(|it| self.roles.contains_key(it))
        };
        let operands = self.func.dfg.inst_values(inst).filter_map(inside);
        let check = self.checked_by.get(&inst).copied();
        check.into_iter().chain(operands).collect()
    }

    fn place(&mut self, inst: Inst) -> Place {
        if let Some(place) = self.places.get(&inst) {
            return *place;
        }
        let mut place = Place::default();
        for input in self.inputs(inst) {
            let input = self.place(input);
            place.run = place.run.max(input.run);
            place.depth = place.depth.max(input.depth + 1);
        }
        match self.roles[&inst] {
            (Role::Pure, _) => {}
            (role, run) => {
                assert!(place.run <= Some(run), "{inst} needs what comes after it");
                place.run = Some(run + u32::from(role == Role::Effect));
            }
        }
        self.places.insert(inst, place);
        place
    }

    /// What the effects and the `branch` of a loop need, or else everything.
    fn wanted(&self, body: &[(Inst, Role, u32)], branch: Option<Inst>) -> FxHashSet<Inst> {
        let roots = body
            .iter()
            .filter(|it| branch.is_none() || it.1 != Role::Pure);
        let mut pending = Vec::from_iter(roots.map(|it| it.0).chain(branch));
        let mut wanted = FxHashSet::default();
        while let Some(inst) = pending.pop() {
            if wanted.insert(inst) {
                pending.extend(self.inputs(inst));
            }
        }
        wanted
    }

    /// The arithmetic on loaded values whose results no more arithmetic of the same run takes.
    fn last_of_runs(&mut self, body: &[(Inst, Role, u32)], wanted: &FxHashSet<Inst>) -> Vec<Inst> {
        let (mut found, mut taken) = (Vec::new(), FxHashSet::default());
        for &(inst, role, _) in body.iter().filter(|it| wanted.contains(&it.0)) {
            let run = self.place(inst).run;
            let inputs = self.inputs(inst).into_iter();
            taken.extend(inputs.filter(|it| self.place(*it).run == run));
            found.extend(run.filter(|_| role == Role::Pure).map(|_| inst));
        }
        found.retain(|inst| !taken.contains(inst));
        found
    }

    fn add_inputs(&mut self, inst: Inst) {
        let mut inputs = self.inputs(inst);
        // A load that comes last becomes a memory operand.
        let is_load = |it: &Inst| {
            let mut results = self.func.dfg.inst_results(*it).iter();
            results.any(|it| opcode_of(self.func, source(self.func, *it)) == Some(Opcode::Load))
        };
        let last = inputs.pop_if(|it| is_load(it));
        inputs.sort_by_cached_key(|it| Reverse(self.place(*it).depth));
        inputs.into_iter().chain(last).for_each(|it| self.add(it));
    }

    fn add(&mut self, inst: Inst) {
        if self.added.insert(inst) {
            self.add_inputs(inst);
            self.order.push(inst);
        }
    }
}
