//! Takes one function from WebAssembly to machine code.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use cranelift_codegen::print_errors::pretty_error;
use cranelift_codegen::{CodegenError, CodegenResult, Context};

use super::Error;
use super::table::{Mess, PASSES, Stage};
use crate::compiler::ir::{Env, Symbol};
use crate::compiler::lower::stack;
use crate::compiler::lower::{self, Backend, Code};
use crate::compiler::passes::scalar::simplify;
use crate::compiler::passes::{Parts, Unit};
use crate::compiler::translate::{glue, translate, traps};
use crate::compiler::x86;
use crate::target::Arch;

pub const TRANSLATE: &str = "translate";
pub const OPTIMIZE: &str = "optimize";
/// What is lowered: the last pass's output, with the stack checks.
pub const FINAL: &str = "lower";

/// A function and the parts that were split off it.
pub struct Compiled {
    pub code: Vec<(Code, stack::Unchecked)>,
    /// By position in the pass table.
    pub rewrites: [u64; PASSES.len()],
}

/// Sees the IR after each step, whether or not that step is enabled.
pub type Observer<'a> = &'a mut dyn FnMut(&'static str, &Function);

pub fn compile(
    env: &Env<'_>,
    backend: &Backend,
    symbol: Symbol,
    observe: Observer<'_>,
) -> Result<Compiled, Error> {
    thread_local!(static CONTEXT: RefCell<Option<Context>> = const { RefCell::new(None) });
    let step = Cell::new(TRANSLATE);
    let context = CONTEXT.take().unwrap_or_else(Context::new);
    let compiled = Compiled {
        code: Vec::new(),
        rewrites: [0; PASSES.len()],
    };
    let mut pipeline = Pipeline {
        env,
        backend,
        observe,
        step: &step,
        context,
        parts: Parts::default(),
        compiled,
    };
    let function = || match symbol {
        Symbol::Function(index) => format!("function {index}"),
        other => format!("{other:?}"),
    };
    let cause = match catch_unwind(AssertUnwindSafe(|| pipeline.run(symbol))) {
        Ok(Ok(())) => {
            CONTEXT.set(Some(pipeline.context));
            return Ok(pipeline.compiled);
        }
        Ok(Err(error @ (CodegenError::ImplLimitExceeded | CodegenError::CodeTooLarge))) => {
            return Err(Error::TooLarge {
                function: function(),
                cause: error.to_string(),
            });
        }
        Ok(Err(error)) => pretty_error(&pipeline.context.func, error),
        Err(panic) => {
            let text = panic
                .downcast_ref::<String>()
                .map(String::as_str)
                .or(panic.downcast_ref().copied());
            text.unwrap_or("a panic").to_owned()
        }
    };
    Err(Error::Internal {
        function: function(),
        step: step.get(),
        cause,
    })
}

struct Pipeline<'a> {
    env: &'a Env<'a>,
    backend: &'a Backend,
    observe: Observer<'a>,
    step: &'a Cell<&'static str>,
    context: Context,
    parts: Parts,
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
            Symbol::Helper(position) => lower::helpers::define(env.isa, position),
            Symbol::Part { .. } | Symbol::Table(_) => {
                unreachable!("{symbol:?} is not compiled by itself")
            }
        };
        self.start(glue);
        self.lower(symbol)
    }

    fn start(&mut self, func: Function) {
        self.context.clear();
        self.context.func = func;
    }

    fn run_on_body(&mut self, index: u32) -> CodegenResult<()> {
        let (func, tally) = translate(self.env, index);
        for (rewrites, pass) in self.compiled.rewrites.iter_mut().zip(PASSES) {
            if let Stage::Module { count, .. } = pass.stage {
                *rewrites = count(&tally);
            }
        }
        let first_late = PASSES
            .iter()
            .position(|pass| matches!(pass.stage, Stage::Late(_)));
        let mut pending = vec![(Symbol::Function(index), func, 0)];
        while let Some((symbol, func, first_pass)) = pending.pop() {
            self.start(func);
            self.tidy()?;
            if first_pass == 0 {
                (self.observe)(TRANSLATE, &self.context.func);
            }
            let mut optimized = false;
            for (position, pass) in PASSES.iter().enumerate().skip(first_pass) {
                if Some(position) == first_late {
                    self.step.set(OPTIMIZE);
                    optimized = simplify::leaves_to_cranelift(self.env, index, &self.context.func);
                    if optimized {
                        self.optimize()?;
                    } else if self.env.facts.functions[index as usize].loops > 0 {
                        self.context.remove_constant_phis(self.env.isa)?;
                        self.context.func.dfg.resolve_all_aliases();
                    }
                    (self.observe)(OPTIMIZE, &self.context.func);
                }
                self.step.set(pass.name);
                if let (Stage::Early(run) | Stage::Late(run), true) =
                    (&pass.stage, pass.runs_on(self.env, index))
                {
                    let (func, parts) = (&mut self.context.func, &mut self.parts);
                    let rewrites = run(&mut Unit {
                        env: self.env,
                        cpu: self.backend.cpu,
                        index,
                        optimized,
                        func,
                        parts,
                    });
                    self.compiled.rewrites[position] += rewrites;
                    match pass.leaves {
                        Mess::UnreachableBlocks if rewrites > 0 => self.tidy()?,
                        Mess::Aliases if rewrites > 0 => {
                            self.context.func.dfg.resolve_all_aliases()
                        }
                        _ => {}
                    }
                }
                (self.observe)(pass.name, &self.context.func);
                for (symbol, func) in self.parts.pending.drain(..) {
                    (self.observe)(pass.name, &func);
                    pending.push((symbol, func, position + 1));
                }
            }
            self.lower(symbol)?;
        }
        Ok(())
    }

    /// Restores what [`Unit`] promises.
    fn tidy(&mut self) -> CodegenResult<()> {
        self.context.func.dfg.resolve_all_aliases();
        self.context.flowgraph();
        self.context.eliminate_unreachable_code(self.env.isa)
    }

    fn optimize(&mut self) -> CodegenResult<()> {
        self.context.loop_analysis.clear();
        self.context
            .optimize(self.env.isa, &mut ControlPlane::default())?;
        self.tidy()
    }

    fn lower(&mut self, symbol: Symbol) -> CodegenResult<()> {
        self.step.set(FINAL);
        let func = &mut self.context.func;
        let unchecked = stack::insert_checks(self.env, symbol, func);
        if !self.env.uses_signals() {
            traps::replace_with_calls(func);
        }
        (self.observe)(FINAL, func);
        let is_x86 = self.backend.cpu.arch() == Arch::X86_64;
        if is_x86 {
            x86::pin_context(self.env, func);
        }
        // The verifier compares these with the function, if they are there.
        self.context.cfg.clear();
        self.context.domtree.clear();
        let (env, step, rewrites) = (self.env, self.step, &mut self.compiled.rewrites);
        let mut passes = (rewrites.iter_mut().zip(PASSES))
            .filter(|(_, pass)| match symbol {
                Symbol::Function(index) | Symbol::Part { parent: index, .. } => {
                    pass.runs_on(env, index)
                }
                _ => pass.is_enabled(env.options),
            })
            .filter_map(|(rewrites, pass)| match pass.stage {
                Stage::Machine(run) => Some((rewrites, pass.name, run)),
                _ => None,
            })
            .peekable();
        let (mut code, compiled) = Code::lower(env, self.backend, symbol, &mut self.context)?;
        if is_x86 && passes.peek().is_some() {
            let (func, cpu) = (&self.context.func, self.backend.cpu);
            x86::rewrite(&mut code, func, &compiled, cpu, |body| {
                for (rewrites, name, run) in passes {
                    step.set(name);
                    *rewrites += run(body);
                }
            });
        }
        self.compiled.code.push((code, unchecked));
        Ok(())
    }
}
