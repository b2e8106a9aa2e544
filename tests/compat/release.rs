//! One release's folder, and scratch copies of it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::scratch::{CHECKOUT, Scratch};
use crate::server::{Security, Server};

/// A guest that cannot be stopped must fail the test instead of spinning for ever.
pub const TEST_THE_API: &str = "ulimit -t 300; cargo test --test api";

/// The registry is the test's own, so it may be asked even where Cargo is to stay offline.
pub const FETCH: &str = "CARGO_NET_OFFLINE=false cargo wasm-native fetch";

const SDK: &str = "WASI_SDK_PATH";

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

    pub fn has_library_for(&self, triple: &str) -> bool {
        let listing = Command::new("tar").arg("-tzf").arg(self.archive()).output();
        listing.is_ok_and(|it| {
            String::from_utf8_lossy(&it.stdout).contains(&format!("/lib/{triple}/"))
        })
    }

    pub fn has_guests(&self) -> bool {
        self.sources().join("guest").exists()
    }

    /// Lets the tool build the guests, if there are any.
    pub fn use_compilers(&self, scratch: &mut Scratch) {
        if self.has_guests() {
            scratch.use_cross_rust();
            scratch.set(SDK, std::env::var_os(SDK).unwrap_or_default());
        }
    }

    fn registry(&self) -> Server {
        let server = Server::start(Security::Plain);
        for file in fs::read_dir(self.0.join("registry")).into_iter().flatten() {
            let path = file.unwrap().path();
            let stem = path.file_stem().unwrap().to_str().unwrap();
            let (name, version) = stem.rsplit_once('-').unwrap();
            server.publish(name, version, &fs::read(&path).unwrap());
        }
        server
    }

    /// As a fresh clone has it when the generated crates are not committed, with no Clang at hand.
    pub fn workspace(&self) -> Scratch {
        let mut scratch = Scratch::new();
        let target_dir = Path::new(env!("CARGO_TARGET_TMPDIR")).join("compat");
        scratch.set("CARGO_TARGET_DIR", target_dir);
        // Less work in all than sharing each crate among threads.
        scratch.set("CARGO_PROFILE_DEV_CODEGEN_UNITS", "1");
        scratch.set("CARGO_PROFILE_DEV_BUILD_OVERRIDE_CODEGEN_UNITS", "1");
        // The WASI crate has dependencies that the tool lacks.
        let offline = std::env::var("CARGO_NET_OFFLINE");
        scratch.set("CARGO_NET_OFFLINE", offline.as_deref().unwrap_or("false"));
        scratch.set("XDG_CACHE_HOME", scratch.path("../cache"));
        scratch.set(SDK, scratch.path("no sdk"));
        let server = self.registry().url;
        scratch.set("npm_config_noproxy", "127.0.0.1");
        scratch.set("npm_config_registry", &server);
        scratch.set("SERVER", server);
        scratch.set("SOURCES", self.sources());
        scratch.set("ARCHIVE", self.archive());
        scratch.succeeds(r#"cp -R "$SOURCES/." ."#);
        scratch
    }

    pub fn vendored(&self) -> Scratch {
        let scratch = self.workspace();
        scratch.succeeds(r#"tar -xzmf "$ARCHIVE""#);
        // This tool is a later one, even while it still has that release's number.
        let own = concat!("\ntool ", env!("CARGO_PKG_VERSION"), "\n");
        for (path, (bytes, _)) in scratch.files("wasm-native") {
            if path.ends_with("lib/index.txt") {
                let index = String::from_utf8(bytes)
                    .unwrap()
                    .replace(own, "\ntool earlier\n");
                fs::write(scratch.path("wasm-native").join(path), index).unwrap();
            }
        }
        scratch
    }
}
