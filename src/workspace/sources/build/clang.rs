//! Finds a Clang that compiles for WASI, and says how it is to compile one guest.

use std::env;
use std::process::Command;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use super::Builder;
use super::paths::{Language, Paths};
use super::steps::{Made, Steps};
use crate::workspace::cargo::toolchain::output;
use crate::workspace::diagnostic::{Diagnostic, Result};

const COMPILER: &str = "CC_wasm32_wasip1";
const FLAGS: &str = "CFLAGS_wasm32_wasip1";
const SDK: &str = "WASI_SDK_PATH";
const SYSROOT: &str = "WASI_SYSROOT";
/// Those that choose the compiler. `CFLAGS` is meant for the host.
pub const VARIABLES: [&str; 5] = [COMPILER, FLAGS, SDK, SYSROOT, "CC"];

/// Older sysroots know only the second.
const TARGETS: [&str; 2] = ["wasm32-wasip1", "wasm32-wasi"];
/// The first whose calls for `setjmp` are those that we define.
const FIRST_WITH_SETJMP: u32 = 19;

pub const INSTALL: &str = "unpack a release of https://github.com/WebAssembly/wasi-sdk and set \
    `WASI_SDK_PATH` to its folder; or on Debian or Ubuntu, run `apt install clang-19 lld-19 wasi-libc \
    libclang-rt-19-dev-wasm32`, for C++ with `libc++-19-dev-wasm32 libc++abi-19-dev-wasm32`";

/// What wasi-libc imitates once it is asked to.
pub const EMULATED: [&str; 4] = ["getpid", "mman", "process-clocks", "signal"];

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Setjmp {
    InSysroot,
    Ours,
    Missing,
}

#[derive(Serialize, Deserialize)]
pub struct Installation {
    program: Utf8PathBuf,
    version: String,
    /// The target and the sysroot.
    flags: Vec<String>,
    has_libc: bool,
    pub setjmp: Setjmp,
    pub has_exceptions: bool,
}

#[derive(Serialize)]
pub struct Clang {
    pub installation: Installation,
    folder: Utf8PathBuf,
    /// For every file, our own too.
    common: Vec<String>,
    /// What the declaration and the variables add.
    chosen: Vec<String>,
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|it| !it.is_empty())
}

impl Installation {
    fn find(host: &str, needs_libc: bool) -> Result<Self> {
        let in_sdk = |folder: &str| format!("{folder}/bin/clang");
        let named = (variable(COMPILER).map(|it| (COMPILER, it)))
            .or_else(|| Some((SDK, in_sdk(&variable(SDK)?))));
        let candidates = named.as_ref().map_or_else(
            || {
                let mut build = cc::Build::new();
                build
                    .target(TARGETS[0])
                    .host(host)
                    .opt_level(0)
                    .debug(false);
                let usual = build
                    .cargo_metadata(false)
                    .cargo_warnings(false)
                    .try_get_compiler();
                let usual = usual.map(|it| it.path().display().to_string());
                // Debian's have their versions in their names.
                let numbered = (14..=40).rev().map(|it| format!("clang-{it}"));
                let known = [in_sdk("/opt/wasi-sdk"), "clang".into()];
                usual.into_iter().chain(known).chain(numbered).collect()
            },
            |(_, program)| vec![program.clone()],
        );
        let mut bare = None;
        for found in candidates.iter().filter_map(|it| Self::at(it)) {
            if found.has_libc {
                return Ok(found);
            }
            bare.get_or_insert(found);
        }
        let problem = match (bare, named) {
            (Some(bare), _) if !needs_libc => return Ok(bare),
            (Some(bare), _) => Diagnostic::new(format!("`{}` finds no WASI sysroot", bare.program))
                .note(format!("`{SYSROOT}` names one that lies elsewhere")),
            (None, Some((name, program))) => Diagnostic::new(format!(
                "`{name}` leads to `{program}`, which is no Clang that compiles for WebAssembly"
            )),
            (None, None) => Diagnostic::new("found no Clang that compiles for WebAssembly")
                .note(format!("`{COMPILER}` names one that lies elsewhere"))
                .note("after `cargo wasm-native vendor`, only those who edit the guest need one"),
        };
        Err(problem.help(INSTALL).into())
    }

    fn at(name: &str) -> Option<Self> {
        let program = Utf8PathBuf::try_from(which::which(name).ok()?).ok()?;
        let ask = |flags: &[String], more: &[&str]| {
            output(Command::new(&program).args(flags).args(more)).ok()
        };
        ask(&[], &["-print-targets"]).filter(|it| it.contains("wasm32"))?;
        let has = |flags: &[String], mode: &str, library: &str| {
            let path = ask(flags, &[mode, &format!("-print-file-name={library}")]);
            path.is_some_and(|it| it.contains("wasm32") && Utf8Path::new(it.trim_end()).is_file())
        };
        let sysroot = variable(SYSROOT).map(|it| format!("--sysroot={it}"));
        let [newer, older] = TARGETS.map(|it| {
            Vec::from_iter(
                [format!("--target={it}")]
                    .into_iter()
                    .chain(sysroot.clone()),
            )
        });
        let with_libc = [&newer, &older]
            .into_iter()
            .find(|it| has(it, "-w", "libc.a"));
        let flags = with_libc.unwrap_or(&older).clone();
        let version = ask(&[], &["-dumpversion"])?;
        let major = version.split('.').next()?.parse::<u32>().ok()?;
        Some(Self {
            has_libc: with_libc.is_some(),
            setjmp: match major {
                ..FIRST_WITH_SETJMP => Setjmp::Missing,
                _ if has(&flags, "-w", "libsetjmp.a") => Setjmp::InSysroot,
                _ => Setjmp::Ours,
            },
            has_exceptions: has(&flags, "-fwasm-exceptions", "libunwind.a"),
            program,
            version,
            flags,
        })
    }
}

impl Clang {
    pub(super) fn find(builder: &Builder, paths: &Paths, steps: &Steps) -> Result<Self> {
        let (declaration, needs_libc) = (builder.declaration, !paths.sources.is_empty());
        let host = builder.packages.toolchain.host(builder.packages.cache)?;
        let key = steps.own_key(&(VARIABLES.map(variable), needs_libc))?;
        let find = || {
            let value = Installation::find(&host, needs_libc)?;
            let (inputs, outputs) = (vec![value.program.clone()], Vec::new());
            Ok(Made {
                inputs,
                outputs,
                value,
            })
        };
        // A sysroot that is missing now may be there next time.
        let known = steps.recall::<Installation>("clang", &key);
        let installation = match known.filter(|it| !it.value.has_libc) {
            Some(_) => find()?.value,
            None => steps.run("clang", &key, find)?.value,
        };

        let words = "-O2 -gline-tables-only -msimd128 -mbulk-memory -mnontrapping-fptoint -msign-ext \
            -Qunused-arguments -fno-color-diagnostics";
        let mut common = installation.flags.clone();
        common.extend(words.split_whitespace().map(String::from));
        let emulated =
            |it: &str| format!("-D_WASI_EMULATED_{}=", it.to_uppercase().replace('-', "_"));
        common.extend(EMULATED.map(emulated));
        if installation.setjmp != Setjmp::Missing {
            common.extend(["-mllvm", "-wasm-enable-sjlj"].map(String::from));
        }
        if installation.setjmp == Setjmp::Ours {
            let text = include_str!("../../../../templates/guest/include/setjmp.h");
            steps.write("include/setjmp.h", text)?;
            common.push(format!("-isystem{}", steps.path("include")));
        }
        let recipe = &declaration.recipe;
        // A header's neighbours are found as they are by whoever includes it.
        let beside = paths.headers.iter().filter_map(|it| it.parent());
        let mut chosen = Vec::from_iter(paths.include.iter().map(|it| format!("-I{it}")));
        chosen.extend(beside.map(|it| format!("-iquote{it}")));
        chosen.extend(recipe.define.iter().map(|it| format!("-D{it}")));
        chosen.extend(recipe.cflags.iter().cloned());
        chosen.extend(
            variable(FLAGS)
                .iter()
                .flat_map(|it| it.split_whitespace())
                .map(String::from),
        );
        Ok(Self {
            installation,
            folder: declaration.manifest.folder().to_owned(),
            common,
            chosen,
        })
    }

    /// Where it runs, and so what the paths in `cflags` are relative to.
    pub fn folder(&self) -> &Utf8Path {
        &self.folder
    }

    /// For a file of ours, which the declaration's flags might not suit.
    pub fn plain(&self) -> Command {
        let mut clang = Command::new(&self.installation.program);
        clang.current_dir(&self.folder).args(&self.common);
        clang
    }

    pub fn command(&self, language: Language) -> Command {
        let mut clang = self.plain();
        clang.args(match (language, self.installation.has_exceptions) {
            (Language::C, _) => None,
            (Language::Cpp, true) => Some("-fwasm-exceptions"),
            (Language::Cpp, false) => Some("-fno-exceptions"),
        });
        // One list of flags may name a standard for each language.
        let suits = |flag: &&String| {
            !flag.starts_with("-std=") || flag.contains("++") == (language == Language::Cpp)
        };
        clang.args(self.chosen.iter().filter(suits));
        clang
    }

    /// The same, for code that is to come after the headers.
    pub fn with_headers(&self, paths: &Paths) -> Command {
        let language = paths.header_language();
        let mut clang = self.command(language);
        clang.args(
            paths
                .headers
                .iter()
                .flat_map(|it| ["-include", it.as_str()]),
        );
        clang.args(["-Wno-everything", "-x"]).arg(match language {
            Language::C => "c",
            Language::Cpp => "c++",
        });
        clang
    }
}
