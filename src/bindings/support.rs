//! The crates that a workspace's bindings share.

use include_dir::{Dir, include_dir};
use minijinja::context;

use super::{Files, render};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Support {
    Runtime,
    Wasi,
    Emscripten,
}

static RUNTIME: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/runtime");
static WASI: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/wasi");
static EMSCRIPTEN: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/emscripten");

impl Support {
    pub const ALL: [Self; 3] = [Self::Runtime, Self::Wasi, Self::Emscripten];

    /// Its folder, beside those of the modules. Its package is `{prefix}-{name}`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Runtime => "runtime",
            Self::Wasi => "wasi",
            Self::Emscripten => "emscripten",
        }
    }

    fn sources(self) -> &'static Dir<'static> {
        match self {
            Self::Runtime => &RUNTIME,
            Self::Wasi => &WASI,
            Self::Emscripten => &EMSCRIPTEN,
        }
    }
}

pub fn support_crate(support: Support, prefix: &str) -> Files {
    let manifest = include_str!("../../templates/support/manifest.toml.jinja");
    let mut files = render::manifests(manifest, &context! { prefix, name => support.name() });
    add_sources(support.sources(), &mut files);
    files
}

fn add_sources(folder: &Dir, files: &mut Files) {
    for file in folder.files() {
        let text = file.contents_utf8().expect("templates are text");
        // The user's `cargo test --lib` would run our unit tests, which end their files.
        let text = text
            .split("\n#[cfg(test)]\nmod tests {")
            .next()
            .unwrap_or(text);
        files.insert(file.path().to_string_lossy().into_owned(), text.to_owned());
    }
    folder.dirs().for_each(|folder| add_sources(folder, files));
}
