//! What the runtime promises a host that embeds it. Each scenario is a process of its own, since
//! many change signal handlers or resource limits, and some must die.

#[macro_use]
#[path = "../programs/scenarios/list.rs"]
mod list;

mod ending;
mod guests;
#[path = "../native/mod.rs"]
mod native;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use cargo_wasm_native::options::Bounds;
use libtest_mimic::{Arguments, Completion, Trial};

use ending::Ending;
use native::platform::Means;
use native::{Platform, SharedObject};

enum Modes {
    Guard,
    Explicit,
    Both,
}

/// `tests/programs/scenarios/main.rs` leaves out those that its system cannot compile.
enum Machine {
    Any,
    /// It looks at the process or limits it, which under qemu would mean the emulator.
    Native,
    /// It uses signals, or switches stacks by itself.
    Unix,
    /// Native, and it forks or reads `/proc`.
    Linux,
    /// Linux on that architecture.
    X86_64,
    /// Linux with a C library that unloads, and whose frames gdb and perf can follow.
    Glibc,
    Windows,
    /// Its guest is built from C, by a clang that has wasi-libc.
    WithWasiClang,
}

impl Machine {
    fn is(&self, means: Means) -> bool {
        let is_linux = matches!(means, Means::Native | Means::Musl);
        cfg!(all(target_os = "linux", target_env = "gnu"))
            && match self {
                Self::Any => true,
                Self::Native => !matches!(means, Means::Qemu(_)),
                Self::Unix => means != Means::Wine,
                Self::Linux => is_linux,
                Self::X86_64 => is_linux && cfg!(target_arch = "x86_64"),
                Self::Glibc => means == Means::Native,
                Self::Windows => means == Means::Wine,
                Self::WithWasiClang => guests::from_c().is_some(),
            }
    }
}

macro_rules! table {
    ($($file:ident::$name:ident: $modes:ident, $machine:ident, $ending:ident;)*) => {
        [$((
            concat!(stringify!($file), "::", stringify!($name)),
            Modes::$modes,
            Machine::$machine,
            Ending::$ending,
        )),*]
    };
}

struct Suite {
    platform: &'static Platform,
    built: OnceLock<Result<(PathBuf, SharedObject<'static>)>>,
}

impl Suite {
    fn run(&self, name: &str, bounds: Bounds, ending: Ending) -> Result<Completion> {
        let build = || {
            self.platform.build_plugin("plugin")?;
            Ok((
                self.platform.build("scenarios")?,
                guests::link(self.platform)?,
            ))
        };
        let built = self.built.get_or_init(build).as_ref();
        let (program, guests) = built.map_err(|error| anyhow!("{error:#}"))?;
        let mut command = self.platform.command(program);
        command.arg(guests.path());
        command.args([&format!("{bounds:?}"), name]);
        ending.check(command, self.platform.means)
    }
}

fn main() -> Result<ExitCode> {
    let platform = Box::leak(Box::new(Platform::from_env()?));
    let suite = Arc::new(Suite {
        platform,
        built: OnceLock::new(),
    });
    let mut trials = Vec::new();
    for (name, modes, machine, ending) in scenarios!(table) {
        let modes: &[Bounds] = match modes {
            Modes::Guard => &[Bounds::Guard],
            Modes::Explicit => &[Bounds::Explicit],
            Modes::Both => &[Bounds::Guard, Bounds::Explicit],
        };
        let cannot_run = !machine.is(suite.platform.means);
        for &bounds in modes {
            let suite = suite.clone();
            let run =
                move || Ok((suite.run(name, bounds, ending)).map_err(|it| format!("{it:#}"))?);
            let trial = Trial::ignorable_test(format!("{name}::{bounds:?}").to_lowercase(), run);
            trials.push(trial.with_ignored_flag(cannot_run));
        }
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}
