//! Compiles all that a module's references lead to, in parallel.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use super::table::planned_rewrites;
use super::timings::Timings;
use super::{Error, Report, proof};
use crate::compiler::ir::{Env, Symbol};
use crate::compiler::lower::{Backend, Code, stack};
use crate::compiler::object::Variant;
use crate::compiler::translate::Tally;
use crate::compiler::verify::Sandbox;

struct Work<'a> {
    env: &'a Env<'a>,
    backend: &'a Backend,
    sandbox: Option<Sandbox<'a>>,
    progress: &'a (dyn Fn(usize) + Sync),
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    claimed: BTreeSet<Symbol>,
    done: BTreeMap<Symbol, (Code, stack::Unchecked)>,
    errors: BTreeMap<Symbol, Error>,
    report: Report,
    timings: Timings,
}

/// `progress` hears how many of the module's bodies are done.
pub fn compile_variant(
    env: &Env<'_>,
    backend: &Backend,
    progress: &(dyn Fn(usize) + Sync),
    timings: &mut Timings,
) -> Result<(Variant, Report), Error> {
    let module = env.module;
    let referenced = env.plan.references.keys().copied();
    let entry = |function| Symbol::Entry(module.functions[function as usize]);
    let kept = (0..module.functions.len() as u32).filter(|_| !env.plan.drop_dead_functions);
    let functions = referenced.clone().chain(kept).map(Symbol::Function);
    let work = Work {
        env,
        backend,
        sandbox: env.options.prove.then(|| Sandbox::new(env, backend.cpu)),
        progress,
        state: Mutex::default(),
    };
    rayon::scope(|scope| work.claim(scope, functions.chain(referenced.map(entry)).collect()));
    let mut state = std::mem::take(&mut *work.state());
    if let Some((_, first)) = state.errors.pop_first() {
        return Err(first);
    }
    progress(module.bodies.len());
    timings.add(state.timings.sorted());
    let mut report = state.report;
    report.dropped_functions = module.bodies.len() - report.functions;
    report.count_rewrites(planned_rewrites(&Tally {
        dropped_functions: report.dropped_functions as u64,
        ..Tally::default()
    }));
    report.code_bytes = state.done.values().map(|(code, _)| code.bytes.len()).sum();
    let stack_slack = stack::slack(&state.done);
    let mut code: Vec<Code> = state.done.into_values().map(|(code, _)| code).collect();
    if let Some(profile) = env.plan.profile(env.options) {
        // What ran then shares pages and cache lines.
        code.sort_by_key(|code| code.body_offset != 0 && profile.count(code.body_offset) == 0);
    }
    let variant = Variant {
        cpu: backend.cpu,
        code,
        stack_slack,
    };
    Ok((variant, report))
}

impl Work<'_> {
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
                Symbol::Table(index) => {
                    let entries = self.env.plan.constant_tables[&index].iter().flatten();
                    self.claim(scope, entries.copied().map(Symbol::Function).collect());
                }
                _ => scope.spawn(move |scope| self.compile(scope, symbol)),
            }
        }
    }

    fn compile<'s>(&'s self, scope: &rayon::Scope<'s>, symbol: Symbol) {
        let (compiled, refusal) =
            match proof::compile(self.env, self.backend, self.sandbox.as_ref(), symbol) {
                Ok(proved) => (proved.compiled, proved.refusal),
                Err(error) => return drop(self.state().errors.insert(symbol, error)),
            };
        let relocations = compiled.code.iter().flat_map(|(code, _)| &code.relocations);
        self.claim(scope, relocations.map(|it| it.target).collect());
        let mut state = self.state();
        (state.done).extend(compiled.code.into_iter().map(|code| (code.0.symbol, code)));
        state.report.count_rewrites(compiled.rewrites);
        for fallback in compiled.fallbacks {
            *state.report.fallbacks.entry(fallback).or_default() += 1;
        }
        state.timings.add(compiled.laps);
        if matches!(symbol, Symbol::Function(index) if self.env.module.body(index).is_some()) {
            state.report.functions += 1;
            match refusal {
                None => state.report.verified.proved += usize::from(self.env.options.prove),
                Some(_) => state.report.verified.recompiled += 1,
            }
            (self.progress)(state.report.functions);
        }
    }
}
