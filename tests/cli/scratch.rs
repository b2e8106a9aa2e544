//! A scratch folder, and running shell commands in it.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::SystemTime;
use std::{env, fs};

use tempfile::TempDir;

use crate::cross_tools;

pub const TOOL: &str = env!("CARGO_BIN_EXE_cargo-wasm-native");
pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// The folder of the tool that is tested.
pub fn tool_folder() -> PathBuf {
    let own = || Path::new(TOOL).with_file_name("");
    cross_tools::windows_host().map_or_else(own, |host| host.join("tool"))
}

/// The folder of the Cargo and the rustc that it is tested with.
fn toolchain() -> PathBuf {
    let own = || cross_tools::own_cargo().with_file_name("");
    cross_tools::windows_host().map_or_else(own, |host| host.join("rust/Library/bin"))
}

pub static HOST: LazyLock<String> = LazyLock::new(|| {
    let output = Command::new(toolchain().join("rustc"))
        .args(["--print", "host-tuple"])
        .output();
    String::from_utf8(output.unwrap().stdout)
        .unwrap()
        .trim()
        .to_owned()
});

/// A module whose export `answer` returns `value`.
pub fn answering(value: i32) -> String {
    format!("(module (func (export \"answer\") (result i32) i32.const {value}))\n")
}

/// A program that prints the `answer` of the module `name`.
pub fn printing(name: &str) -> String {
    format!(
        "fn main() {{ println!(\"{{}}\", {name}::Instance::new().unwrap().answer().unwrap()); }}\n"
    )
}

pub fn package(name: &str, rest: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n{rest}")
}

/// Lies outside the checkout, whose workspace Cargo would find. Its path has spaces and accents.
pub struct Scratch {
    _folder: TempDir,
    pub root: PathBuf,
    variables: BTreeMap<String, OsString>,
}

pub struct Outcome {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new()
            .prefix("wasm native é ")
            .tempdir()
            .unwrap();
        let root = folder.path().canonicalize().unwrap().join("my wörkspace");
        fs::create_dir(&root).unwrap();
        let mut scratch = Self {
            _folder: folder,
            root,
            variables: BTreeMap::new(),
        };
        scratch.set("LC_ALL", "C");
        scratch.set("CARGO_NET_OFFLINE", "true");
        scratch.set("CARGO_PROFILE_DEV_DEBUG", "false");
        scratch.set("CARGO_INCREMENTAL", "0");
        scratch.use_programs(&[&tool_folder()]);
        if let Some(host) = cross_tools::windows_host() {
            // For starting a program that a test has built.
            scratch.set("RUN", host.join("windows-program"));
            scratch.set("EXE", ".exe");
        }
        scratch
    }

    /// For a test that runs Cargo's builds. They share one target directory, so each such test
    /// must give its packages and modules names of their own.
    pub fn building() -> Self {
        let mut scratch = Self::new();
        scratch.set("CARGO_TARGET_DIR", shared_target_dir());
        scratch
    }

    /// A package `name` that prints the answer of its module `{name}_wasm`, which is 1.
    pub fn write_program(&self, name: &str) {
        let declaration = format!(
            "\n[package.metadata.wasm-native.dependencies]\n{name}_wasm = \"módule 1.wat\"\n"
        );
        self.write("Cargo.toml", package(name, &declaration));
        self.write("módule 1.wat", answering(1));
        self.write("src/main.rs", printing(&format!("{name}_wasm")));
    }

    pub fn set(&mut self, variable: &str, value: impl Into<OsString>) {
        self.variables.insert(variable.to_owned(), value.into());
    }

    /// Puts `folders` first on the path, then the toolchain that built us and the system's
    /// programs. A `cargo-wasm-native` that happens to be installed is left out.
    pub fn use_programs(&mut self, folders: &[&Path]) {
        let inherited = env::var_os("PATH").unwrap();
        let rest = env::split_paths(&inherited)
            .filter(|folder| !folder.join("cargo-wasm-native").exists());
        let first = folders.iter().map(PathBuf::from).chain([toolchain()]);
        self.set("PATH", env::join_paths(first.chain(rest)).unwrap());
    }

    /// Uses the Rust that has the libraries for other targets.
    pub fn use_cross_rust(&mut self) {
        self.use_programs(&[&tool_folder(), &cross_tools::tool("")]);
    }

    /// The same, with the linker and the runner for `triple`.
    pub fn use_tools_for(&mut self, triple: &str) {
        self.use_cross_rust();
        for (name, value) in cross_tools::variables(triple) {
            self.set(&name, value);
        }
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn replace(&self, relative: &str, old: &str, new: &str) {
        let text = self.read(relative);
        assert!(text.contains(old), "no `{old}` in {relative}:\n{text}");
        self.write(relative, text.replace(old, new));
    }

    /// Every file under `relative`, with its bytes and modification time.
    pub fn files(&self, relative: &str) -> BTreeMap<PathBuf, (Vec<u8>, SystemTime)> {
        let folder = self.path(relative);
        let entries = walkdir::WalkDir::new(&folder)
            .into_iter()
            .map(Result::unwrap);
        entries
            .filter(|entry| entry.file_type().is_file())
            .map(|entry| {
                let state = (
                    fs::read(entry.path()).unwrap(),
                    entry.metadata().unwrap().modified().unwrap(),
                );
                (
                    entry.path().strip_prefix(&folder).unwrap().to_owned(),
                    state,
                )
            })
            .collect()
    }

    pub fn command(&self, script: &str) -> Command {
        // Cargo looks for subcommands in its home before the path, where an installed tool may be.
        let script = script.replace("cargo wasm-native", "cargo-wasm-native wasm-native");
        let mut shell = Command::new("sh");
        shell
            .args(["-ec", &script])
            .current_dir(&self.root)
            .stdin(Stdio::null());
        for (name, _) in env::vars_os() {
            let is_cargos = ["CARGO", "RUSTFLAGS"]
                .iter()
                .any(|start| name.to_string_lossy().starts_with(start));
            if is_cargos && name != "CARGO_HOME" {
                shell.env_remove(name);
            }
        }
        shell.envs(&self.variables);
        shell
    }

    pub fn run(&self, script: &str) -> Outcome {
        let output = self.command(script).output().unwrap();
        let outcome = Outcome {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        };
        assert!(
            !outcome.stderr.contains("panicked at"),
            "`{script}` crashed:\n{}",
            outcome.stderr
        );
        outcome
    }

    #[track_caller]
    pub fn succeeds(&self, script: &str) -> Outcome {
        let outcome = self.run(script);
        assert_eq!(
            outcome.status,
            Some(0),
            "`{script}` failed:\n{}{}",
            outcome.stdout,
            outcome.stderr
        );
        outcome
    }

    #[track_caller]
    pub fn prints(&self, script: &str, expected: &str) {
        assert_eq!(
            self.succeeds(script).stdout.trim_end(),
            expected,
            "from `{script}`"
        );
    }

    #[track_caller]
    pub fn fails(&self, script: &str, complaint: &str) -> Outcome {
        let outcome = self.run(script);
        assert_eq!(
            outcome.status,
            Some(101),
            "from `{script}`:\n{}",
            outcome.stderr
        );
        outcome.says(complaint);
        outcome
    }

    /// Copies the files of one of the checkout's folders that Git does not ignore.
    pub fn copy_from_checkout(&self, from: &str, to: &str) {
        let from = Path::new(CHECKOUT).join(from);
        let mut git = Command::new("git");
        git.args([
            "ls-files",
            "-z",
            "--cached",
            "--others",
            "--exclude-standard",
        ]);
        let files = String::from_utf8(git.current_dir(&from).output().unwrap().stdout).unwrap();
        for file in files.split_terminator('\0') {
            // Git still lists a file whose deletion is not staged.
            if let Ok(bytes) = fs::read(from.join(file)) {
                self.write(Path::new(to).join(file).to_str().unwrap(), bytes);
            }
        }
    }

    pub fn commit_everything(&self, folder: &str) {
        self.succeeds(&format!(
            "cd {folder}; git init -q; git add -A; git -c user.name=test -c user.email=test@example.com \
             -c commit.gpgsign=false commit -qm Start"
        ));
    }

    /// The `file:` URL of a folder.
    pub fn url(&self, relative: &str) -> String {
        let drive = cross_tools::windows_host().map_or("", |_| "/Z:");
        let path = self.path(relative).into_os_string().into_encoded_bytes();
        let encoded = path.into_iter().map(|byte| {
            match byte.is_ascii_alphanumeric() || b"/.-_".contains(&byte) {
                true => char::from(byte).to_string(),
                false => format!("%{byte:02X}"),
            }
        });
        format!("file://{drive}{}", String::from_iter(encoded))
    }
}

pub fn shared_target_dir() -> PathBuf {
    let home = cross_tools::windows_host().unwrap_or(env!("CARGO_TARGET_TMPDIR").into());
    home.join("cli target é")
}

impl Outcome {
    #[track_caller]
    pub fn says(&self, expected: &str) -> &Self {
        assert!(
            self.stderr.contains(expected),
            "no `{expected}` in:\n{}",
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn omits(&self, unexpected: &str) -> &Self {
        assert!(
            !self.stderr.contains(unexpected),
            "`{unexpected}` in:\n{}",
            self.stderr
        );
        self
    }
}
