//! What a generator hands to the comparison.

use std::ops::Range;

use cargo_wasm_native::options::{Bounds, Options};

use crate::native::protocol::{Command, Linking, Value};
use crate::native::without_passes;

/// A module and what to do with it. Its imports get [`Linking::StandIns`], so their names must
/// differ. It must be deterministic: no NaN's payload may show, and memories and tables need maxima.
pub struct Case {
    /// Tells how to make it again, and names its file if it fails.
    pub name: String,
    pub wasm: Vec<u8>,
    pub calls: Vec<Call>,
    /// The exported memories, globals and tables to compare at the start and after every call.
    pub observed: Vec<String>,
    /// Bytes of each memory that may differ.
    pub ignored: Range<usize>,
    /// Each is compiled for every CPU variant.
    pub configurations: Vec<Options>,
    pub oracle: Oracle,
}

#[derive(Clone)]
pub struct Call {
    pub export: String,
    pub arguments: Vec<Value>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Oracle {
    /// Calls that it finds too long or too deep are left out.
    Wasmi,
    /// For proposals that wasmi lacks: all configurations must agree. Every call must end soon.
    FirstConfiguration,
}

/// Both bounds modes, with the passes on and off.
pub fn configurations(base: &Options) -> Vec<Options> {
    let with = |bounds| Options {
        bounds,
        ..base.clone()
    };
    [Bounds::Guard, Bounds::Explicit]
        .into_iter()
        .flat_map(|bounds| [without_passes(with(bounds)), with(bounds)])
        .collect()
}

impl Case {
    /// Instantiates the library and makes the calls, reading the state after each step.
    pub fn commands(&self, symbol: &str, calls: &[Call]) -> Vec<Command> {
        let calls =
            (calls.iter()).map(|it| Command::Call(0, it.export.clone(), it.arguments.clone()));
        let instantiate = Command::Instantiate(symbol.into(), Linking::StandIns);
        let mut commands = Vec::new();
        for (step, number) in [instantiate].into_iter().chain(calls).zip(0..) {
            let read = |name: &String| Command::Read(0, name.clone(), self.ignored.clone());
            commands.extend([step, Command::HostLog(0)]);
            if self.configurations[0].fuel {
                let fuel = crate::fuel::budget(self.wasm.len() as u64 + number);
                commands.push(Command::Refuel(0, fuel));
            }
            commands.extend(self.observed.iter().map(read));
        }
        commands
    }
}
