//! One release's folder, and scratch copies of it.

use std::fs;
use std::path::{Path, PathBuf};

use crate::scratch::{CHECKOUT, Scratch};

/// A guest that cannot be stopped must fail the test instead of spinning for ever.
pub const TEST_THE_API: &str = "ulimit -t 300; cargo test --test api";

pub struct Release(PathBuf);

fn releases() -> PathBuf {
    Path::new(CHECKOUT).join("tests/compat/releases")
}

impl Release {
    pub fn versions() -> Vec<String> {
        let folders = fs::read_dir(releases()).unwrap();
        let names = folders.map(|folder| folder.unwrap().file_name().into_string().unwrap());
        let mut versions = Vec::from_iter(names.filter(|name| !name.starts_with('.')));
        versions.sort();
        versions
    }

    pub fn of(version: &str) -> Self {
        Self(releases().join(version))
    }

    pub fn sources(&self) -> PathBuf {
        self.0.join("workspace")
    }

    pub fn archive(&self) -> PathBuf {
        self.0.join("vendored.tar.gz")
    }

    pub fn commands(&self) -> PathBuf {
        self.0.join("commands.txt")
    }

    /// As a fresh clone has it when the generated crates are not committed.
    pub fn workspace(&self) -> Scratch {
        let mut scratch = Scratch::new();
        let target_dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compat");
        scratch.set("CARGO_TARGET_DIR", target_dir);
        // The WASI crate has dependencies that the tool lacks.
        let offline = std::env::var("CARGO_NET_OFFLINE");
        scratch.set("CARGO_NET_OFFLINE", offline.as_deref().unwrap_or("false"));
        scratch.set("XDG_CACHE_HOME", scratch.path("../cache"));
        scratch.set("SOURCES", self.sources());
        scratch.set("ARCHIVE", self.archive());
        scratch.succeeds(r#"cp -R "$SOURCES/." ."#);
        scratch
    }

    pub fn vendored(&self) -> Scratch {
        let scratch = self.workspace();
        scratch.succeeds(r#"tar -xzmf "$ARCHIVE""#);
        scratch
    }
}
