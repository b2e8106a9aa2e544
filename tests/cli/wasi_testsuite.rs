//! The wasip1 programs of WebAssembly/wasi-testsuite, each run through `exec`: as it is, and as a
//! component around the official adapter. With `WAST_TARGET`, `exec` writes a program for that.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use cargo_wasm_native::wasm::component::wit;
use libtest_mimic::Trial;
use serde::Deserialize;

use crate::cross_tools;

const VARIABLE: &str = "WASI_TESTSUITE";
const PROGRAMS: usize = 72;
/// Wasmtime fails these too once they are wrapped.
const BEYOND_THE_ADAPTER: &[&str] = &[
    "assemblyscript::args_get-multiple-arguments",
    "assemblyscript::environ_get-multiple-variables",
    "assemblyscript::fd_write-to-invalid-fd",
    "assemblyscript::proc_exit-failure",
];

/// These make symbolic links, which Wine 8 only pretends to do. Wasmtime skips them on Windows.
const BEYOND_WINE: &str = "dangling_symlink nofollow_errors path_exists path_link readlink \
    path_symlink_trailing_slashes symlink_create symlink_filestat symlink_loop";

/// The JSON file beside a program.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Specification {
    args: Vec<String>,
    env: BTreeMap<String, String>,
    root: Option<String>,
    exit_code: i32,
    stdout: Option<String>,
}

pub fn trials() -> Vec<Trial> {
    let Some(suite) = env::var_os(VARIABLE) else {
        let skipped = Trial::test("wasi_testsuite", || {
            Err(format!("{VARIABLE} is not set").into())
        });
        return vec![skipped.with_ignored_flag(true)];
    };
    let tests = std::path::absolute(suite).unwrap().join("tests");
    let pattern =
        glob::Pattern::escape(tests.to_str().unwrap()) + "/*/testsuite/wasm32-wasip1/*.wasm";
    let programs: Vec<PathBuf> = glob::glob(&pattern).unwrap().map(Result::unwrap).collect();
    let found = programs.len();
    let mut trials = vec![Trial::test("wasi_testsuite::is_complete", move || {
        assert!(found >= PROGRAMS, "only {found} programs match {pattern}");
        Ok(())
    })];
    trials.extend(programs.into_iter().flat_map(|program| {
        let language = program.strip_prefix(&tests).unwrap().iter().next().unwrap();
        let name = format!(
            "{}::{}",
            language.display(),
            program.file_stem().unwrap().display()
        );
        let wrapped = program.clone();
        let is_beyond_wine = cross_tools::chosen_target().is_some_and(|it| it.contains("windows"))
            && BEYOND_WINE
                .split(' ')
                .any(|it| name == format!("rust::{it}"));
        let is_beyond_it = BEYOND_THE_ADAPTER.contains(&&*name);
        [
            Trial::test(format!("wasi_testsuite::{name}"), move || {
                run(&program, false);
                Ok(())
            })
            .with_ignored_flag(is_beyond_wine),
            Trial::test(format!("wasi_testsuite::adapted::{name}"), move || {
                run(&wrapped, true);
                Ok(())
            })
            .with_ignored_flag(is_beyond_it || is_beyond_wine),
        ]
    }));
    trials
}

fn run(program: &Path, as_component: bool) {
    let json = fs::read(program.with_extension("json"));
    let expected: Specification = json.map_or_else(
        |_| Default::default(),
        |json| serde_json::from_slice(&json).unwrap(),
    );
    let mut scratch = crate::exec::scratch();
    let mut args = vec![OsString::from("sh"), program.into()];
    if as_component {
        let name = program.file_name().unwrap().to_str().unwrap();
        scratch.write(name, wit::wrap(&fs::read(program).unwrap()).unwrap());
        args[1] = name.into();
    }
    if let Some(root) = &expected.root {
        scratch.set("ROOT", program.with_file_name(root));
        scratch.succeeds(r#"cp -R "$ROOT" root; chmod -R u+w root"#);
        args.push("--dir=root::/".into());
    }
    args.extend(
        expected
            .env
            .iter()
            .map(|(name, value)| format!("--env={name}={value}").into()),
    );
    let (mut script, target) = (
        r#"cargo wasm-native exec "$@""#.to_owned(),
        cross_tools::chosen_target(),
    );
    if let Some(triple) = target {
        scratch.use_tools_for(&triple);
        scratch.set(
            "RUNNER",
            cross_tools::runner(&triple).unwrap_or("env".into()),
        );
        script = format!(
            r#"cargo wasm-native exec --target {triple} -o program.exe "$@" && "$RUNNER" ./program.exe"#
        );
    }
    args.push("--".into());
    args.extend(expected.args.iter().map(OsString::from));

    let mut command = scratch.command(&script);
    let output = command.args(args).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(expected.exit_code), "{stderr}");
    if let Some(stdout) = expected.stdout {
        assert_eq!(String::from_utf8_lossy(&output.stdout), stdout);
    }
}
