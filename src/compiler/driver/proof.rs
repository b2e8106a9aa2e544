//! Lets no function out of the compiler that the verifier has not proved.

use std::fmt;
use std::ops::AddAssign;

use rayon::prelude::*;
use smallvec::SmallVec;

use super::pipeline::{self, Compiled};
use super::table::{Effort, VERIFY};
use super::timings::Stopwatch;
use super::{Error, Prepared, Request};
use crate::compiler::ir::{Env, Symbol};
use crate::compiler::lower::{Backend, Code, stack::Unchecked};
use crate::compiler::verify::{Refusal, Sandbox, Scope, Subject, verify};

/// Counts a module's own functions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Verified {
    /// As they were first compiled.
    pub proved: usize,
    /// Proved only with plainer passes.
    pub recompiled: usize,
}

impl AddAssign for Verified {
    fn add_assign(&mut self, other: Self) {
        self.proved += other.proved;
        self.recompiled += other.recompiled;
    }
}

impl fmt::Display for Verified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { proved, recompiled } = self;
        write!(f, "{proved} functions proved, {recompiled} recompiled")
    }
}

pub struct Proved {
    pub compiled: Compiled,
    pub effort: Effort,
    pub scope: Scope,
    /// Why the first attempt was not kept.
    pub refusal: Option<Refusal>,
}

pub fn compile(
    env: &Env<'_>,
    backend: &Backend,
    sandbox: &Sandbox<'_>,
    symbol: Symbol,
) -> Result<Proved, Error> {
    let (mut refusals, mut laps) = (Vec::new(), Vec::new());
    let mut first_rewrites = None;
    for &effort in efforts(env) {
        let mut compiled = pipeline::compile(env, backend, symbol, effort, &mut |_, _, _| {})?;
        let watch = Stopwatch::start(VERIFY);
        let verdict = check(sandbox, &compiled.code);
        laps.extend(compiled.laps.drain(..).chain(watch.stop()));
        let rewrites = first_rewrites.get_or_insert(std::mem::take(&mut compiled.rewrites));
        match verdict {
            Err(refusal) => refusals.push(refusal),
            Ok(scope) => {
                return Ok(Proved {
                    compiled: Compiled {
                        laps,
                        rewrites: std::mem::take(rewrites),
                        ..compiled
                    },
                    effort,
                    scope,
                    refusal: refusals.first().copied(),
                });
            }
        }
    }
    let name = match symbol {
        Symbol::Function(index) => env.module.readable_names().remove(&index),
        _ => None,
    };
    let name = name.map_or(String::new(), |name| {
        format!(" (`{}`)", name.escape_debug())
    });
    Err(Error::Unproved {
        function: pipeline::describe(symbol) + &name,
        refusal: refusals.pop().expect("each attempt has left one"),
    })
}

fn efforts(env: &Env<'_>) -> &'static [Effort] {
    match env.options.plainest {
        true => &[Effort::Least],
        false => &[Effort::Full, Effort::Plain, Effort::Least],
    }
}

pub fn check(sandbox: &Sandbox<'_>, code: &[(Code, Unchecked)]) -> Result<Scope, Refusal> {
    verify(sandbox, &subjects(code))
}

fn subjects(code: &[(Code, Unchecked)]) -> SmallVec<[Subject<'_>; 1]> {
    let all = code.iter();
    all.map(|(code, unchecked)| Subject { code, unchecked })
        .collect()
}

/// Sees a function and its parts.
pub type Examiner<'a> = &'a (dyn Fn(&Sandbox<'_>, &[Subject<'_>]) + Sync);

/// Shows `visit` each function and import as first compiled, for tests of the verifier itself.
pub fn examine(request: &Request<'_>, visit: Examiner<'_>) -> Result<(), Error> {
    let prepared = Prepared::new(request)?;
    request.cpus.iter().try_for_each(|cpu| {
        let backend = Backend::new(request.target, *cpu, false);
        let env = prepared.env(request, &backend);
        let sandbox = Sandbox::new(&env, *cpu);
        let functions = (0..env.module.functions.len() as u32).into_par_iter();
        functions.map(Symbol::Function).try_for_each(|symbol| {
            let compiled =
                pipeline::compile(&env, &backend, symbol, efforts(&env)[0], &mut |_, _, _| {})?;
            visit(&sandbox, &subjects(&compiled.code));
            Ok(())
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compiler::ir::planted::{Bug, PLANTED};
    use crate::options::{Bounds, Options};
    use crate::target::{Cpu, Target};
    use crate::wasm::Module;

    const X86: &str = "x86_64-unknown-linux-gnu";
    const BOTH: [&str; 2] = [X86, "aarch64-unknown-linux-gnu"];

    /// Compiles a function of two parameters, with the first bounds, and verifies it for the second.
    fn attempt(body: &str, triple: &str, bounds: [Bounds; 2]) -> Result<Proved, Error> {
        attempt_and(body, triple, bounds, |_, proved| proved)
    }

    fn attempt_and<T>(
        body: &str,
        triple: &str,
        bounds: [Bounds; 2],
        then: impl FnOnce(&Sandbox<'_>, Proved) -> T,
    ) -> Result<T, Error> {
        let text = format!("(module (memory 1) (func $f (export \"f\") (param i32 i32) {body}))");
        let bytes = wat::parse_str(text).unwrap();
        let (target, module): (Target, _) =
            (triple.parse().unwrap(), Module::parse(&bytes).unwrap());
        let [compiled, verified] = bounds.map(|bounds| Options {
            bounds,
            outline_eagerly: body.contains("$outlined"),
            ..Options::default()
        });
        let request = Request {
            module: &module,
            options: &compiled,
            target: &target,
            cpus: &Cpu::all(target.arch())[..1],
            symbol: "test",
        };
        let (prepared, cpu) = (Prepared::new(&request)?, request.cpus[0]);
        let backend = Backend::new(&target, cpu, true);
        let env = prepared.env(&request, &backend);
        let options = &verified;
        let sandbox = Sandbox::new(&Env { options, ..env }, cpu);
        compile(&env, &backend, &sandbox, Symbol::Function(0)).map(|it| then(&sandbox, it))
    }

    /// The function is proved at once without the bug, and with it only at this effort.
    fn assert_refused(bug: Bug, body: &str, triple: &str, bounds: Bounds, effort: Effort) {
        let outcome = |bug| {
            PLANTED.set(bug);
            let proved = attempt(body, triple, [bounds; 2]).unwrap();
            (proved.effort, proved.refusal.map(|it| it.reason))
        };
        assert_eq!(outcome(None), (Effort::Full, None), "{triple}");
        let reason = "an access may lie outside its memory";
        assert_eq!(outcome(Some(bug)), (effort, Some(reason)), "{triple}");
    }

    #[test]
    fn a_scale_that_ignores_wrapping_is_refused() {
        let body = "(i32.store (i32.shl (local.get 0) (i32.const 2)) (local.get 1))";
        for triple in BOTH {
            assert_refused(
                Bug::NothingWraps,
                body,
                triple,
                Bounds::Guard,
                Effort::Plain,
            );
        }
    }

    #[test]
    fn a_check_that_covers_too_little_is_refused() {
        let body =
            "(i32.store8 (local.get 0) (local.get 1)) (i32.store (local.get 0) (local.get 1))";
        for triple in BOTH {
            assert_refused(
                Bug::AccessesHaveNoSize,
                body,
                triple,
                Bounds::Explicit,
                Effort::Plain,
            );
        }
    }

    #[test]
    fn a_loop_that_outruns_its_guard_is_refused() {
        let body = "(loop $next
            (i32.store (local.get 0) (i32.add (i32.load (local.get 0)) (i32.const 1)))
            (local.set 0 (i32.add (local.get 0) (i32.const 4)))
            (br_if $next (local.tee 1 (i32.sub (local.get 1) (i32.const 1)))))";
        for (triple, bounds) in BOTH.into_iter().zip([Bounds::Guard, Bounds::Explicit]) {
            assert_refused(
                Bug::OnlyTheStartIsChecked,
                body,
                triple,
                bounds,
                Effort::Plain,
            );
        }
    }

    #[test]
    fn an_extension_that_the_allocator_drops_is_refused() {
        let body = "(i32.store (i32.wrap_i64 (i64.load (local.get 0))) (local.get 1))";
        assert_refused(
            Bug::ExtensionsAreIdle,
            body,
            X86,
            Bounds::Guard,
            Effort::Least,
        );
    }

    /// Why a function is refused once `change` has been made to its code.
    fn refusal_after(
        body: &str,
        triple: &str,
        change: impl FnOnce(&mut [(Code, Unchecked)]),
    ) -> Option<&'static str> {
        let verdict = attempt_and(body, triple, [Bounds::Guard; 2], |sandbox, mut proved| {
            change(&mut proved.compiled.code);
            check(sandbox, &proved.compiled.code)
        });
        verdict.unwrap().err().map(|it| it.reason)
    }

    /// Some systems change that register at any time.
    #[test]
    fn a_base_in_x18_is_refused() {
        const STORE: u32 = 0xb820_4800;
        const COPY: u32 = 0xaa00_03e0;
        let body =
            "(i32.store (local.get 0) (local.get 1)) (i32.store (local.get 1) (local.get 0))";
        let through = |register: u32| {
            refusal_after(body, BOTH[1], |code| {
                let words = code[0].0.bytes.as_chunks_mut::<4>().0.iter_mut();
                let mut stores = words.filter(|it| u32::from_le_bytes(**it) & 0xffe0_fc00 == STORE);
                let (first, second) = (stores.next().unwrap(), stores.next().unwrap());
                let store = u32::from_le_bytes(*second);
                *first = (COPY | (store >> 5 & 31) << 16 | register).to_le_bytes();
                *second = (store & !(31 << 5) | register << 5).to_le_bytes();
            })
        };
        assert_eq!(through(15), None);
        assert!(through(18).is_some());
    }

    #[test]
    fn a_part_that_another_function_could_call_is_refused() {
        let body = "(i32.store (local.get 0) (local.get 1))".repeat(12)
            + "(loop $outlined (i32.store (local.get 0) (local.get 1))
                 (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))";
        let refusal = refusal_after(&body, X86, |code| {
            for (code, _) in code {
                let targets = code.relocations.iter_mut().map(|it| &mut it.target);
                for symbol in targets.chain([&mut code.symbol]) {
                    if let Symbol::Part { parent, .. } = symbol {
                        *parent = 1;
                    }
                }
            }
        });
        assert_eq!(refusal, Some("it has another's part"));
    }

    #[test]
    fn a_function_that_is_never_proved_is_an_error_that_names_it() {
        let body = "(i32.store (local.get 0) (local.get 1))";
        let error = attempt(body, X86, [Bounds::Guard, Bounds::Explicit])
            .err()
            .unwrap();
        let expected = "the code for function 0 (`f`) cannot be proved to stay in its sandbox: \
                        an access may lie outside its memory, at offset 0x";
        assert!(error.to_string().starts_with(expected), "{error}");
    }
}
