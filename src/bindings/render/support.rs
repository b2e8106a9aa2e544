//! The crates that a workspace's bindings share.

use include_dir::{Dir, include_dir};
use minijinja::context;

use super::{Files, manifests};
use crate::bindings::model::Support;
use crate::options::Options;

static RUNTIME: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/runtime");
static WASI: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/wasi");
static JS_VALUES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/js-values");
static EMSCRIPTEN: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/emscripten");
static COMPONENT_ABI: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/component-abi");
static WASI_PREVIEW2: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates/wasi-preview2");

/// It has the features that modules with these options need and no others, since Cargo would lock
/// the dependencies of every one.
pub fn support_crate(support: Support, prefix: &str, users: &[&Options]) -> Files {
    let manifest = include_str!("../../../templates/support/manifest.toml.jinja");
    let view = context! {
           prefix,
           folder => support.name(),
    name => support.key(),
           is_async => users.iter().any(|it| it.is_async),
           fuel => users.iter().any(|it| it.fuel),
       };
    let mut files = manifests(manifest, &view);
    let mut folders = vec![match support {
        Support::Runtime => &RUNTIME,
        Support::Wasi => &WASI,
        Support::JsValues => &JS_VALUES,
        Support::Emscripten => &EMSCRIPTEN,
        Support::ComponentAbi => &COMPONENT_ABI,
        Support::WasiPreview2 => &WASI_PREVIEW2,
    }];
    while let Some(folder) = folders.pop() {
        // The user's `cargo test --lib` would run our unit tests, so their module is left empty.
        if folder.path().ends_with("src/tests") {
            let note = "//! The tests of this crate are in the tool's repository.\n";
            files.insert("src/tests.rs".into(), note.into());
            continue;
        }
        folders.extend(folder.dirs());
        for file in folder.files() {
            let text = file.contents_utf8().expect("templates are text");
            files.insert(file.path().to_string_lossy().into(), text.into());
        }
    }
    files
}
