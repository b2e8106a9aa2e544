//! The crates that a workspace's bindings share.

use include_dir::{Dir, include_dir};
use minijinja::context;

use super::{Files, manifests};
use crate::bindings::model::Support;

static RUNTIME: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/runtime");
static WASI: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/wasi");
static EMSCRIPTEN: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/emscripten");

pub fn support_crate(support: Support, prefix: &str) -> Files {
    let manifest = include_str!("../../../templates/support/manifest.toml.jinja");
    let mut files = manifests(manifest, &context! { prefix, name => support.name() });
    let sources = match support {
        Support::Runtime => &RUNTIME,
        Support::Wasi => &WASI,
        Support::Emscripten => &EMSCRIPTEN,
    };
    add_sources(sources, &mut files);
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
