//! Which release of Emscripten built a module, as far as it matters: its C library has changed
//! the layout of `struct stat` and the size of `time_t`, and the module does not say so.

use super::calls::Found;
use crate::bindings::from::{ConfigError, Declared, Version};

const TIME_32: &str = "emscripten::raw::Libc::Time32";
const PADDED_STAT: &str = "emscripten::raw::Libc::PaddedStat";
const CURRENT: &str = "emscripten::raw::Libc::Current";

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

/// The variant of the support crate's `Libc` that suits the module.
pub fn of(found: &[Found], module: &Declared) -> Result<&'static str, ConfigError> {
    let using = |methods: &[&str]| found.iter().find(|it| methods.contains(&it.method));
    let imports = |name: &str| found.iter().any(|it| it.name == name);
    let has = |name: &&str| imports(name) || module.names.export(name).is_some();
    let by_glue = || module.config.emscripten_glue()?.names.release.map(Version);
    match (module.config.emscripten.or_else(by_glue), using(SENSITIVE)) {
        (Some(version), _) if version < Version([3, 1, 16]) => Ok(TIME_32),
        (Some(version), _) if version < Version([3, 1, 42]) => Ok(PADDED_STAT),
        (Some(_), _) | (None, None) => Ok(CURRENT),
        _ if using(RECENT_METHODS).is_some() || RECENT_NAMES.iter().any(has) => Ok(CURRENT),
        // Times were passed by reference up to 3.1.42, and the clock has had this name since
        // after 3.1.16. Only a module from 3.1.42 itself is misjudged.
        _ if using(&["break_down_at"]).is_some() && imports("emscripten_date_now") => {
            Ok(PADDED_STAT)
        }
        (None, Some(Found { name, .. })) => Err(ConfigError::new(
            &["emscripten"],
            format!(
                "cannot tell which release of Emscripten built this module, and `{name}` depends on that"
            ),
            "add it to the declaration, as in `emscripten = \"3.1.42\"`; that value suits every later \
             release too, which is any since June 2023",
        )),
    }
}
