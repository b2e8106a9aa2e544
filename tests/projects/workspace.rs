//! A workspace to run the tool in. It is kept between runs, and all share one target directory.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use libtest_mimic::Failed;

use crate::cross_tools;

const TOOL: &str = env!("CARGO_BIN_EXE_cargo-wasm-native");

pub struct Workspace {
    pub root: PathBuf,
    /// Where to look for `cargo` and `rustc` first.
    pub toolchain: PathBuf,
}

fn home() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("projects")
}

impl Workspace {
    pub fn new(name: &str) -> io::Result<Self> {
        let root = home().join(name);
        fs::create_dir_all(&root)?;
        let toolchain = match cross_tools::chosen_target() {
            Some(_) => cross_tools::tool(""),
            None => cross_tools::own_cargo().with_file_name(""),
        };
        Ok(Self { root, toolchain })
    }

    pub fn target(&self) -> PathBuf {
        home().join("target")
    }

    /// Leaves an identical file alone, so that Cargo does not build it again.
    pub fn write(&self, relative: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> io::Result<()> {
        let path = self.root.join(relative);
        if fs::read(&path).is_ok_and(|old| old == contents.as_ref()) {
            return Ok(());
        }
        fs::create_dir_all(path.with_file_name(""))?;
        fs::write(path, contents)
    }

    /// Copies a folder, without what a build may have left in it.
    pub fn copy(&self, from: &Path, to: impl AsRef<Path>) -> Result<(), Failed> {
        let is_source = |entry: &walkdir::DirEntry| {
            !matches!(entry.file_name().to_str(), Some("target" | "wasm-native"))
        };
        for entry in walkdir::WalkDir::new(from)
            .into_iter()
            .filter_entry(is_source)
        {
            let path = entry?.into_path();
            if path.is_file() {
                self.write(to.as_ref().join(path.strip_prefix(from)?), fs::read(&path)?)?;
            }
        }
        Ok(())
    }

    /// Runs `cargo wasm-native ARGUMENTS`, and gives its standard output.
    pub fn run(&self, arguments: &[&str]) -> Result<String, Failed> {
        self.run_in(&self.root, arguments)
    }

    pub fn run_in(&self, folder: &Path, arguments: &[&str]) -> Result<String, Failed> {
        let first = [Path::new(TOOL).with_file_name(""), self.toolchain.clone()];
        let inherited = env::var_os("PATH").unwrap_or_default();
        let mut tool = Command::new(TOOL);
        if let Some(triple) = cross_tools::chosen_target() {
            tool.envs(cross_tools::variables(&triple))
                .env("CARGO_BUILD_TARGET", triple);
        }
        let output = tool
            .arg("wasm-native")
            .args(arguments)
            .current_dir(folder)
            .env(
                "PATH",
                env::join_paths(first.into_iter().chain(env::split_paths(&inherited)))?,
            )
            .env("CARGO", self.toolchain.join("cargo"))
            .env("CARGO_TARGET_DIR", self.target())
            .env("CARGO_PROFILE_DEV_DEBUG", "false")
            .env("CARGO_INCREMENTAL", "0")
            .output()?;
        let stdout = String::from_utf8(output.stdout)?;
        if !output.status.success() {
            let stderr = String::from_utf8_lossy(&output.stderr);
            return Err(format!(
                "{arguments:?} ended with {}\n{stdout}{stderr}",
                output.status
            )
            .into());
        }
        Ok(stdout)
    }

    /// Fails if rustfmt would change anything, also in the generated crates.
    pub fn check_format(&self) -> Result<(), Failed> {
        let output = Command::new(self.toolchain.join("cargo"))
            .args(["fmt", "--all", "--check"])
            .current_dir(&self.root)
            .output()?;
        assert!(output.status.success(), "{output:?}");
        Ok(())
    }

    /// Runs the workspace's own tests, of which there must be some.
    pub fn test(&self) -> Result<(), Failed> {
        let report = self.run(&["test"])?;
        assert!(report.contains(" ... ok"), "{report}");
        Ok(())
    }
}
