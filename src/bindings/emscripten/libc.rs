//! Which release of Emscripten built a module, as far as it matters: its C library has changed
//! the layout of `struct stat` and the size of `time_t`, and the module does not say so.

use serde::Deserialize;

use super::Builtin;

/// A release of Emscripten: the `emscripten` key of a declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Version([u32; 3]);

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let numbers: Option<Vec<u32>> = text.split('.').map(|part| part.parse().ok()).collect();
        (numbers
            .and_then(|numbers| numbers.try_into().ok())
            .map(Self))
        .ok_or_else(|| format!("{text:?} is not a release of Emscripten such as \"3.1.50\""))
    }
}

/// The module's imports depend on its release, which nothing reveals.
#[derive(Debug, thiserror::Error)]
#[error("cannot tell which release of Emscripten built this module, and `{0}` depends on that")]
pub struct UnknownVersion(&'static str);

impl UnknownVersion {
    pub fn help(&self) -> &'static str {
        "add it to the declaration, as in `emscripten = \"3.1.42\"`; that value suits every later \
         release too, which is any since June 2023"
    }
}

/// The variants of the runtime's `Libc`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Libc {
    Time32,
    PaddedStat,
    Current,
}

/// The methods that lay out a structure or read a `time_t`.
const SENSITIVE: &[&str] = &[
    "stat64",
    "lstat64",
    "fstat64",
    "newfstatat",
    "utimensat",
    "break_down_at",
];

/// Imports and exports that came after 3.1.42.
const RECENT_NAMES: &[&str] = &[
    "_abort_js",
    "emscripten_memcpy_js",
    "_emscripten_memcpy_js",
    "_emscripten_runtime_keepalive_clear",
    "_emscripten_stack_restore",
    "_emscripten_system",
    "__syscall_fchmodat2",
];
const RECENT_METHODS: &[&str] = &["break_down", "break_down_unchecked", "set_zone"];

impl Libc {
    pub fn of(
        builtins: &[Builtin],
        exports: &[&str],
        declared: Option<Version>,
    ) -> Result<Self, UnknownVersion> {
        let mut names =
            (builtins.iter().map(|builtin| builtin.name)).chain(exports.iter().copied());
        let using = |methods: &[&str]| {
            builtins
                .iter()
                .find(|builtin| methods.contains(&builtin.method))
        };
        let imports = |name| builtins.iter().any(|builtin| builtin.name == name);
        Ok(match (declared, using(SENSITIVE)) {
            (Some(version), _) if version < Version([3, 1, 16]) => Self::Time32,
            (Some(version), _) if version < Version([3, 1, 42]) => Self::PaddedStat,
            (Some(_), _) | (None, None) => Self::Current,
            _ if using(RECENT_METHODS).is_some() => Self::Current,
            _ if names.any(|name| RECENT_NAMES.contains(&name)) => Self::Current,
            // Times were passed by reference up to 3.1.42, and the clock has had this name since
            // after 3.1.16. Only a module from 3.1.42 itself is misjudged.
            _ if using(&["break_down_at"]).is_some() && imports("emscripten_date_now") => {
                Self::PaddedStat
            }
            (None, Some(builtin)) => return Err(UnknownVersion(builtin.name)),
        })
    }
}
