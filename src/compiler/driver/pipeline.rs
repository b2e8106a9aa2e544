//! Takes one function from WebAssembly to machine code.

use std::cell::RefCell;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use cranelift_codegen::print_errors::pretty_error;
use cranelift_codegen::{CodegenError, CodegenResult, CompiledCode, Context};

use super::table::*;
use super::timings::{Lap, Stopwatch};
use super::{Error, Origin};
use crate::compiler::ir::wide::Template;
use crate::compiler::ir::{Env, Symbol};
use crate::compiler::lower::{self, Allocator, Backend, Code, Fallback, stack};
use crate::compiler::passes::scalar::simplify;
use crate::compiler::passes::{Parts, Unit};
use crate::compiler::translate::{Indices, can_optimize, glue, translate_as, traps};
use crate::compiler::x86;
use crate::target::Arch;

/// A function and the parts that were split off it.
#[derive(Default)]
pub struct Compiled {
    pub code: Vec<(Code, stack::Unchecked)>,
    /// With the passes' names.
    pub rewrites: Vec<(&'static str, u64)>,
    pub fallbacks: Vec<Fallback>,
    pub laps: Vec<Lap>,
    pub knows_table_entry: bool,
    /// If the backend has a baseline, and nothing in the function has suited only its own CPU.
    pub twin: Option<Twin>,
}

/// The same functions for the baseline variant.
pub struct Twin {
    pub code: Vec<(Code, stack::Unchecked)>,
    /// The costliest among them.
    pub origin: Origin,
}

/// Sees the code after each step, whether or not that step is enabled.
pub type Observer<'a> = &'a mut dyn FnMut(&'static str, Symbol, &dyn Display);

pub fn compile(
    env: &Env<'_>,
    backend: &Backend,
    symbol: Symbol,
    effort: Effort,
    observe: Observer<'_>,
) -> Result<Compiled, Error> {
    thread_local!(static CONTEXT: RefCell<Option<Context>> = const { RefCell::new(None) });
    let mut pipeline = Pipeline {
        env,
        backend,
        effort,
        observe,
        watch: Stopwatch::start(TRANSLATE),
        context: CONTEXT.take().unwrap_or_else(Context::new),
        parts: Parts::default(),
        templates: Vec::new(),
        is_for_one_cpu: false,
        compiled: Compiled {
            twin: backend.baseline.as_ref().map(|_| Twin {
                code: Vec::new(),
                origin: Origin::Shared,
            }),
            ..Compiled::default()
        },
    };
    let cause = match catch_unwind(AssertUnwindSafe(|| pipeline.run(symbol))) {
        Ok(Ok(())) if pipeline.compiled.fallbacks.contains(&Fallback::NotWidened) => {
            let mut compiled = compile(env, backend, symbol, Effort::Plain, pipeline.observe)?;
            compiled.fallbacks.push(Fallback::NotWidened);
            return Ok(compiled);
        }
        Ok(Ok(())) => {
            CONTEXT.set(Some(pipeline.context));
            pipeline.compiled.laps = pipeline.watch.stop();
            return Ok(pipeline.compiled);
        }
        Ok(Err(error @ (CodegenError::ImplLimitExceeded | CodegenError::CodeTooLarge))) => {
            let (function, cause) = (describe(symbol), error.to_string());
            return Err(Error::TooLarge { function, cause });
        }
        Ok(Err(error)) => pretty_error(&pipeline.context.func, error),
        Err(panic) => (panic.downcast_ref().map(String::as_str))
            .or(panic.downcast_ref().copied())
            .unwrap_or("a panic")
            .to_owned(),
    };
    Err(Error::Internal {
        function: describe(symbol),
        step: pipeline.watch.step,
        cause,
    })
}

pub fn describe(symbol: Symbol) -> String {
    match symbol {
        Symbol::Function(index) => format!("function {index}"),
        other => format!("{other:?}"),
    }
}

struct Pipeline<'a> {
    env: &'a Env<'a>,
    backend: &'a Backend,
    effort: Effort,
    observe: Observer<'a>,
    watch: Stopwatch,
    context: Context,
    parts: Parts,
    templates: Vec<Template>,
    /// Whether anything so far may suit only this CPU variant.
    is_for_one_cpu: bool,
    compiled: Compiled,
}

impl Pipeline<'_> {
    fn run(&mut self, symbol: Symbol) -> CodegenResult<()> {
        let env = self.env;
        let glue = match symbol {
            Symbol::Function(index) if env.module.body(index).is_some() => {
                return self.run_on_body(index);
            }
            Symbol::Function(index) => glue::import(env, index),
            Symbol::Entry(ty) => glue::entry(env, ty),
            Symbol::Stub(stub) => glue::stub(env, stub),
            Symbol::Closure(ty) => glue::closure(env, ty),
            Symbol::Helper(position) => lower::helpers::define(env.isa, position),
            Symbol::Part { .. } | Symbol::Table(_) => {
                unreachable!("{symbol:?} is not compiled by itself")
            }
        };
        self.start(glue);
        self.lower(symbol)?;
        // These would drown the counts of the module's own functions.
        self.compiled.fallbacks.truncate(1);
        self.compiled.fallbacks.fill(Fallback::Trampoline);
        Ok(())
    }

    fn runs(&self, pass: &Pass, symbol: Symbol) -> bool {
        pass.effort <= self.effort
            && !(pass.is_costly && self.backend.is_hurried)
            && pass.runs_on(self.env, symbol)
    }

    fn start(&mut self, func: Function) {
        self.context.clear();
        self.context.func = func;
    }

    fn run_on_body(&mut self, index: u32) -> CodegenResult<()> {
        let indices = match self.effort {
            Effort::Least => Indices::Hidden,
            Effort::Plain | Effort::Full => Indices::Direct,
        };
        let (func, tally) = translate_as(self.env, index, indices);
        self.compiled.rewrites.extend(planned_rewrites(&tally));
        if tally.has_locals_in_frame {
            self.compiled.fallbacks.push(Fallback::LocalsInFrame);
        }
        self.compiled.knows_table_entry = tally.knows_table_entry;
        // Within one variant, a relaxed instruction must give the same results everywhere.
        self.is_for_one_cpu = tally.has_relaxed;
        if !can_optimize(self.env, index) {
            self.compiled.fallbacks.push(Fallback::Unoptimized);
        }
        let first_late = (PASSES.iter()).position(|pass| matches!(pass.stage, Stage::Late(_)));
        let mut pending = vec![(Symbol::Function(index), func, 0)];
        while let Some((symbol, func, first_pass)) = pending.pop() {
            self.watch.switch(TRANSLATE);
            self.start(func);
            self.tidy()?;
            if first_pass == 0 {
                (self.observe)(TRANSLATE, symbol, &self.context.func);
            }
            let mut optimized = false;
            for (position, pass) in PASSES.iter().enumerate().skip(first_pass) {
                if Some(position) == first_late {
                    optimized = self.optimize(index)?;
                    (self.observe)(OPTIMIZE, symbol, &self.context.func);
                }
                match pass.stage {
                    Stage::Machine(_) => break,
                    Stage::Early(run) | Stage::Late(run) if self.runs(pass, symbol) => {
                        self.watch.switch(pass.name);
                        let rewrites = run(&mut Unit {
                            env: self.env,
                            cpu: self.backend.cpu,
                            index,
                            optimized,
                            func: &mut self.context.func,
                            parts: &mut self.parts,
                            templates: &mut self.templates,
                        });
                        self.count(pass, rewrites);
                        match (pass.leaves, rewrites) {
                            (Mess::Nothing, _) | (_, 0) => {}
                            (Mess::Aliases, _) => self.context.func.dfg.resolve_all_aliases(),
                            (Mess::UnreachableBlocks, _) => self.tidy()?,
                        }
                    }
                    _ => {}
                }
                (self.observe)(pass.name, symbol, &self.context.func);
                for (symbol, func) in self.parts.pending.drain(..) {
                    (self.observe)(pass.name, symbol, &func);
                    pending.push((symbol, func, position + 1));
                }
            }
            self.lower(symbol)?;
        }
        Ok(())
    }

    fn count(&mut self, pass: &Pass, rewrites: u64) {
        self.compiled.rewrites.push((pass.name, rewrites));
        self.is_for_one_cpu |= pass.is_for_one_cpu && rewrites > 0;
    }

    /// Restores what [`Unit`] promises.
    fn tidy(&mut self) -> CodegenResult<()> {
        self.context.func.dfg.resolve_all_aliases();
        self.context.flowgraph();
        self.context.eliminate_unreachable_code(self.env.isa)
    }

    /// Runs Cranelift's optimiser, unless `simplify` takes its place or it is not worth its time.
    /// Returns whether it did.
    fn optimize(&mut self, index: u32) -> CodegenResult<bool> {
        self.watch.switch(OPTIMIZE);
        let (env, context) = (self.env, &mut self.context);
        let optimizes =
            self.effort > Effort::Least && simplify::leaves_to_cranelift(env, index, &context.func);
        if optimizes {
            context.loop_analysis.clear();
            context.optimize(env.isa, &mut ControlPlane::default())?;
            self.tidy()?;
        } else if env.facts.functions[index as usize].loops > 0 {
            context.remove_constant_phis(env.isa)?;
            context.func.dfg.resolve_all_aliases();
        }
        Ok(optimizes)
    }

    fn lower(&mut self, symbol: Symbol) -> CodegenResult<()> {
        self.watch.switch(LOWER);
        let (env, context) = (self.env, &mut self.context);
        if env.options.verify
            && env.options.mask_addresses
            && let Some(access) = lower::masks::first_unmasked(env, symbol, &context.func)
        {
            panic!("{access} has lost its mask in\n{}", context.func);
        }
        let unchecked = stack::insert_checks(env, symbol, &mut context.func);
        if env.options.fuel {
            lower::pauses::finish_fuel_checks(env, symbol, &mut context.func);
        }
        if !env.uses_signals() {
            traps::replace_with_calls(&mut context.func);
        }
        (self.observe)(LOWER, symbol, &context.func);
        let is_x86 = self.backend.cpu.arch() == Arch::X86_64;
        if is_x86 {
            x86::pin_context(env, &mut context.func);
        }
        // The verifier compares these with the function, if they are there.
        context.cfg.clear();
        context.domtree.clear();
        let sketched = self.sketch(symbol)?;
        let (lowered, body) = match sketched {
            Some((lowered, body)) => (lowered, Some(body)),
            None => self.lower_with(Allocator::Backtracking, symbol)?,
        };
        let (mut code, decoded) = match body {
            Some(mut body) => {
                self.watch.switch(ENCODE);
                (x86::encode(&mut body, &lowered), Some((body, lowered)))
            }
            None => (lowered, None),
        };
        if let Some(mut twin) = self.compiled.twin.take().filter(|_| !self.is_for_one_cpu) {
            self.watch.switch(BASELINE);
            let (mut own, origin) = self.for_baseline(&code, decoded)?;
            lower::pauses::make_calls(self.backend.cpu.arch(), &mut own);
            twin.code.push((own, unchecked.clone()));
            twin.origin = twin.origin.max(origin);
            self.compiled.twin = Some(twin);
        }
        lower::pauses::make_calls(self.backend.cpu.arch(), &mut code);
        self.compiled.code.push((code, unchecked));
        Ok(())
    }

    /// Lowers with the quick allocator, if `reallocate` then replaces all that it has done.
    fn sketch(&mut self, symbol: Symbol) -> CodegenResult<Option<(Code, x86::Body)>> {
        let is_reallocated =
            |(pass, _): (&Pass, _)| pass.name == REALLOCATE && self.runs(pass, symbol);
        if self.backend.cpu.arch() != Arch::X86_64
            || self.is_for_one_cpu
            || !machine_passes().any(is_reallocated)
            || !lower::can_sketch(&self.context.func)
        {
            return Ok(None);
        }
        let (rewrites, fallbacks) = (self.compiled.rewrites.len(), self.compiled.fallbacks.len());
        let (code, body) = self.lower_with(Allocator::SinglePass, symbol)?;
        if let Some(body) = body.filter(|it| it.is_reallocated) {
            return Ok(Some((code, body)));
        }
        self.compiled.rewrites.truncate(rewrites);
        self.compiled.fallbacks.truncate(fallbacks);
        self.watch.switch(LOWER);
        Ok(None)
    }

    /// Cranelift's code, and what the machine passes have made of it.
    fn lower_with(
        &mut self,
        allocator: Allocator,
        symbol: Symbol,
    ) -> CodegenResult<(Code, Option<x86::Body>)> {
        let (context, fallbacks) = (&mut self.context, &mut self.compiled.fallbacks);
        let (mut code, compiled) = Code::lower(
            self.env,
            self.backend,
            allocator,
            symbol,
            context,
            fallbacks,
        )?;
        let templates = std::mem::take(&mut self.templates);
        let is_decoded = self.backend.cpu.arch() == Arch::X86_64
            && (!templates.is_empty() || machine_passes().any(|(pass, _)| self.runs(pass, symbol)));
        let body = is_decoded.then(|| self.run_machine_passes(&code, &compiled, allocator));
        let mut body = body.flatten();
        if !templates.is_empty() {
            self.watch.switch(ENCODE);
            let widen = |body| x86::widen(body, &mut code, &compiled, &templates);
            if body.as_mut().and_then(widen).is_none() {
                self.compiled.fallbacks.push(Fallback::NotWidened);
                body = None;
            }
        }
        Ok((code, body))
    }

    /// `decoded` is the body that `code` was encoded from, with the code that it was decoded from.
    fn for_baseline(
        &mut self,
        code: &Code,
        decoded: Option<(x86::Body, Code)>,
    ) -> CodegenResult<(Code, Origin)> {
        if let Some((mut body, lowered)) = decoded {
            if x86::is_baseline(&body) {
                return Ok((code.clone(), Origin::Shared));
            } else if x86::rewrite_for_baseline(&mut body).is_some() {
                return Ok((x86::encode(&mut body, &lowered), Origin::Rewritten));
            }
        } else if self.backend.lowers_as_baseline(&self.context.func) {
            return Ok((code.clone(), Origin::Shared));
        }
        let backend = self.backend.baseline.as_ref().expect("a twin needs one");
        let context = &mut self.context;
        let (code, _) = Code::lower(
            self.env,
            backend,
            Allocator::Backtracking,
            code.symbol,
            context,
            &mut Vec::new(),
        )?;
        Ok((code, Origin::Lowered))
    }

    fn run_machine_passes(
        &mut self,
        code: &Code,
        compiled: &CompiledCode,
        allocator: Allocator,
    ) -> Option<x86::Body> {
        self.watch.switch(DECODE);
        let body = x86::decode(
            code,
            &self.context.func,
            compiled,
            self.backend.cpu,
            allocator,
        );
        let mut body = body.map_err(|why| self.compiled.fallbacks.push(why)).ok()?;
        body.segment_link = x86::segment_link(self.env);
        (self.observe)(DECODE, code.symbol, &body.display(code));
        for (pass, run) in machine_passes() {
            if self.runs(pass, code.symbol) {
                self.watch.switch(pass.name);
                self.count(pass, run(&mut body));
            }
            (self.observe)(pass.name, code.symbol, &body.display(code));
        }
        self.compiled.fallbacks.extend(&body.fallbacks);
        Some(body)
    }
}
