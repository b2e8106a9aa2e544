//! The tools that `install` has put in `CROSS_RUST`.

// Each test binary uses its own part.
#![allow(dead_code)]

use std::env;
use std::path::{Path, PathBuf};

/// The target that the tests are asked to run on, in place of this machine's.
pub fn chosen_target() -> Option<String> {
    env::var("WAST_TARGET").ok().filter(|it| !it.is_empty())
}

/// Where `windows-host` has put the programs that the command line's tests are to run under Wine.
pub fn windows_host() -> Option<PathBuf> {
    env::var_os("WINDOWS_HOST").map(PathBuf::from)
}

/// The Cargo that runs the tests, which under Wine is not the one that built them.
pub fn own_cargo() -> PathBuf {
    env::var_os("CARGO").unwrap_or(env!("CARGO").into()).into()
}

pub fn tool(name: &str) -> PathBuf {
    let rust = env::var_os("CROSS_RUST").expect("this target needs CROSS_RUST");
    Path::new(&rust).join("bin").join(name)
}

pub fn runner(triple: &str) -> Option<PathBuf> {
    triple.contains("windows").then(|| tool("run-windows"))
}

/// The variables with which Cargo links for `triple` and runs the result.
pub fn variables(triple: &str) -> Vec<(String, PathBuf)> {
    let linker = Some(tool(&format!("link-{triple}"))).filter(|it| it.exists());
    let prefix = format!("CARGO_TARGET_{}", triple.to_uppercase().replace('-', "_"));
    let named = |(key, value): (_, Option<_>)| Some((format!("{prefix}_{key}"), value?));
    let both = [("LINKER", linker), ("RUNNER", runner(triple))];
    both.into_iter().filter_map(named).collect()
}
