//! The column of wasm2c with clang, guard pages, Segue and no stack counting.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::clang::Clang;
use crate::store;

const FLAGS: [&str; 9] = [
    "-O3",
    "-march=native",
    "-ffp-contract=off",
    "-w",
    "-DNDEBUG",
    "-DWASM_RT_USE_MMAP=1",
    "-DWASM_RT_MEMCHECK_GUARD_PAGES=1",
    "-DWASM_RT_ALLOW_SEGUE=1",
    "-DWASM_RT_SEGUE_FREE_SEGMENT=1",
];

/// `wabt` is the prefix that WABT is installed under.
pub fn worker(wabt: &Path, clang: &Clang, name: &str, module: &Path) -> Result<PathBuf> {
    let hosts = ["hosts/worker.c", "hosts/wasm2c.c"].map(store::source);
    let key = (
        wabt,
        module,
        FLAGS,
        store::read(&hosts[0])?,
        store::read(&hosts[1])?,
    );
    store::cached(&format!("{name}-wasm2c"), key, |output| {
        let folder = store::folder(&format!("wasm2c/{name}"))?;
        let translated = folder.join("guest.c");
        let mut wasm2c = Command::new(wabt.join("bin/wasm2c"));
        store::run(
            wasm2c
                .arg(module)
                .args(["-n", "guest", "-o"])
                .arg(&translated),
        )?;
        let runtime = wabt.join("share/wabt/wasm2c");
        let mut clang = clang.command();
        for include in [&folder, &runtime, &wabt.join("include")] {
            clang.arg("-I").arg(include);
        }
        clang.args(FLAGS).args(&hosts).arg(&translated);
        clang.args(["wasm-rt-impl.c", "wasm-rt-mem-impl.c"].map(|file| runtime.join(file)));
        store::run(clang.args(["-lm", "-o"]).arg(output)).map(drop)
    })
}
