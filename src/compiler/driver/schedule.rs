//! Compiles all that a module's references lead to, in parallel.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use super::reuse::Shelf;
use super::table::planned_rewrites;
use super::timings::Timings;
use super::variants::{self, Finished, Variant};
use super::{Error, Report};
use crate::compiler::ir::{Env, Symbol};
use crate::compiler::lower::{Code, stack};
use crate::compiler::object;
use crate::compiler::translate::Tally;

struct Work<'a, 'r> {
    env: &'a Env<'a>,
    variants: &'a [Variant<'a>],
    shelf: Option<&'a Shelf<'r>>,
    progress: &'a (dyn Fn(usize) + Sync),
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    claimed: BTreeSet<Symbol>,
    done: BTreeMap<Symbol, Finished>,
    errors: BTreeMap<Symbol, Error>,
    bodies: usize,
    timings: Timings,
}

/// `progress` hears how many of the module's bodies are done.
pub fn compile_all(
    variants: &[Variant<'_>],
    shelf: Option<&Shelf<'_>>,
    progress: &(dyn Fn(usize) + Sync),
    timings: &mut Timings,
) -> Result<(Vec<object::Variant>, Report), Error> {
    let env = &variants[0].env;
    let work = Work {
        env,
        variants,
        shelf,
        progress,
        state: Mutex::default(),
    };
    rayon::scope(|scope| work.claim(scope, roots(env)));
    let mut state = std::mem::take(&mut *work.state());
    if let Some((_, first)) = state.errors.pop_first() {
        return Err(first);
    }
    progress(env.module.bodies.len());
    timings.add(state.timings.sorted());
    let mut report = Report::default();
    let each = (0..variants.len()).map(|it| collect(variants, it, &mut state.done, &mut report));
    Ok((each.collect(), report))
}

fn roots(env: &Env<'_>) -> Vec<Symbol> {
    let module = env.module;
    let referenced = env.plan.references.keys().copied();
    let entry = |function| Symbol::Entry(module.functions[function as usize]);
    let kept = (0..module.functions.len() as u32).filter(|_| !env.plan.drop_dead_functions);
    let functions = referenced.clone().chain(kept).map(Symbol::Function);
    functions.chain(referenced.map(entry)).collect()
}

fn functions_in(env: &Env<'_>, table: u32) -> impl Iterator<Item = Symbol> {
    let entries = env.plan.constant_tables[&table].iter().flatten();
    entries.copied().map(Symbol::Function)
}

fn targets(code: &[(Code, stack::Unchecked)]) -> impl Iterator<Item = Symbol> {
    let relocations = code.iter().flat_map(|(code, _)| &code.relocations);
    relocations.map(|it| it.target)
}

fn has_body(env: &Env<'_>, symbol: Symbol) -> bool {
    matches!(symbol, Symbol::Function(index) if env.module.body(index).is_some())
}

/// Takes out the code that one variant reaches, which need not be all that another does.
fn collect(
    variants: &[Variant<'_>],
    position: usize,
    done: &mut BTreeMap<Symbol, Finished>,
    report: &mut Report,
) -> object::Variant {
    let env = &variants[position].env;
    let (mut pending, mut seen, mut reached) = (roots(env), BTreeSet::new(), BTreeMap::new());
    while let Some(symbol) = pending.pop() {
        match symbol {
            _ if !seen.insert(symbol) => {}
            Symbol::Part { .. } => {}
            Symbol::Table(index) => pending.extend(functions_in(env, index)),
            _ => {
                let finished = done
                    .get_mut(&symbol)
                    .expect("all that is named is compiled");
                let code = std::mem::take(&mut finished.code[position]);
                pending.extend(targets(&code));
                reached.extend(code.into_iter().map(|code| (code.0.symbol, code)));
                if position == 0 {
                    count(report, finished, has_body(env, symbol));
                }
            }
        }
    }
    if position == 0 {
        report.dropped_functions = env.module.bodies.len() - report.functions;
        report.count_rewrites(planned_rewrites(&Tally {
            dropped_functions: report.dropped_functions as u64,
            ..Tally::default()
        }));
        report.code_bytes = reached.values().map(|(code, _)| code.bytes.len()).sum();
    }
    let stack_slack = stack::slack(&reached);
    let mut code: Vec<Code> = reached.into_values().map(|(code, _)| code).collect();
    if let Some(profile) = env.plan.profile(env.options) {
        // What ran then shares pages and cache lines.
        code.sort_by_key(|code| code.body_offset != 0 && profile.count(code.body_offset) == 0);
    }
    object::Variant {
        cpu: variants[position].backend.cpu,
        code,
        stack_slack,
    }
}

fn count(report: &mut Report, finished: &Finished, has_body: bool) {
    report.count_rewrites(finished.rewrites.iter().copied());
    for fallback in &finished.fallbacks {
        *report.fallbacks.entry(*fallback).or_default() += 1;
    }
    if has_body {
        let variants = finished.code.len();
        report.functions += 1;
        report.verified.recompiled += finished.recompiled;
        report.verified.proved += variants - finished.recompiled;
        if variants > 1 {
            *report.baseline.entry(finished.origin).or_default() += 1;
        }
    }
}

impl Work<'_, '_> {
    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().expect("no thread panics with the lock")
    }

    fn claim<'s>(&'s self, scope: &rayon::Scope<'s>, mut symbols: Vec<Symbol>) {
        let mut state = self.state();
        symbols.retain(|symbol| state.claimed.insert(*symbol));
        drop(state);
        for symbol in symbols {
            match symbol {
                Symbol::Part { .. } => {}
                Symbol::Table(index) => self.claim(scope, functions_in(self.env, index).collect()),
                _ => scope.spawn(move |scope| self.compile(scope, symbol)),
            }
        }
    }

    fn compile<'s>(&'s self, scope: &rayon::Scope<'s>, symbol: Symbol) {
        let mut laps = Vec::new();
        let afresh = |laps: &mut Vec<_>| variants::compile(self.variants, symbol, laps);
        let finished = match (self.shelf, symbol) {
            (Some(shelf), Symbol::Function(index)) if has_body(self.env, symbol) => {
                shelf.function(index, &mut laps, afresh)
            }
            _ => afresh(&mut laps),
        };
        let finished = match finished {
            Ok(finished) => finished,
            Err(error) => return drop(self.state().errors.insert(symbol, error)),
        };
        self.claim(
            scope,
            finished.code.iter().flat_map(|it| targets(it)).collect(),
        );
        let mut state = self.state();
        state.done.insert(symbol, finished);
        state.timings.add(laps);
        if has_body(self.env, symbol) {
            state.bodies += 1;
            (self.progress)(state.bodies);
        }
    }
}
