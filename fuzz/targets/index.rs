//! Any text reads as an index of vendored libraries, and what we write of it reads the same.

#![no_main]

// The module that holds it is private.
#[path = "../../src/workspace/generate/index.rs"]
mod index;

use index::{FORMAT, Index};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let index = Index::parse(text);
    assert_eq!(Index::parse(&index.to_string()), index);
    if index.format == FORMAT {
        let from_windows = index.to_string().replace('\n', "\r\n");
        assert_eq!(Index::parse(&format!("\u{feff}{from_windows}")), index);
    }
});
