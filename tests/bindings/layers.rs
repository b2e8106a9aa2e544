//! Holds each folder of `src/bindings` to the ones before it.

use std::fs;
use std::path::Path;

const LAYERS: [&str; 4] = ["model", "from", "hosts", "render"];

#[test]
fn each_layer_imports_only_those_before_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/bindings");
    for (position, layer) in LAYERS.iter().enumerate() {
        // The renderer knows the model alone, so that a new source of types needs no new renderer.
        let is_allowed = |other: usize| {
            other == position || other == 0 || other < position && *layer != "render"
        };
        for entry in walkdir::WalkDir::new(root.join(layer)) {
            let path = entry.unwrap().into_path();
            if path.is_dir() {
                continue;
            }
            let text = fs::read_to_string(&path).unwrap();
            for (_, other) in LAYERS.iter().enumerate().filter(|it| !is_allowed(it.0)) {
                let names_it = |parent| text.contains(&format!("{parent}::{other}"));
                assert!(
                    !["bindings", "super"].into_iter().any(names_it),
                    "{path:?} uses {other}"
                );
            }
        }
    }
}
