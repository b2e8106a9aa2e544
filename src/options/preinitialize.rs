//! What to run at build time. With the module, it decides the state that is compiled in.

use serde::{Deserialize, Serialize};

/// Exports go by the module's own names for them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Recipe {
    /// In order, after the start function.
    pub calls: Vec<Call>,
    /// One for each imported function.
    pub imports: Vec<Import>,
    /// The memory that the imports' addresses point into.
    pub memory: u32,
    /// How many it may take, at about one for each instruction.
    pub steps: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub export: String,
    /// The exports that return its arguments.
    pub arguments: Vec<String>,
}

impl Call {
    pub fn of(export: &str) -> Self {
        Self {
            export: export.to_owned(),
            arguments: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Import {
    /// How messages name it.
    pub title: String,
    /// How `frozen-imports` does, if it can.
    pub key: Option<String>,
    pub answer: Answer,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Answer {
    /// The build fails.
    Refusal,
    /// It does nothing, and returns this as an `i32` and zero as anything else.
    Constant(i32),
    /// It calls that in its place.
    Export(String),
    /// Emscripten's `invoke_*`, with the export that joins the halves of its `i64`s.
    Invoke {
        joiner: Option<String>,
    },
    ResizeHeap,
    Memcpy,
    /// It stores these nanoseconds through its last argument.
    Time(u64),
    /// `random_get`, from a fixed seed.
    Random,
    /// `args_sizes_get` or `environ_sizes_get`, with none.
    NoStrings,
    /// `fd_write`, to nowhere.
    Discard,
}
