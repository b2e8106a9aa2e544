//! Follows docs/guide.md: its manifest and its programs must print what it says that they print.

use std::fs;
use std::path::Path;

use libtest_mimic::Failed;

use crate::workspace::Workspace;
use crate::{CHECKOUT, corpus};

const PACKAGE: &str = "[workspace]\n[package]\nname = \"squeeze\"\nedition = \"2024\"\n";

/// All the code of one language in a page.
pub fn blocks(text: &str, language: &str) -> String {
    let fenced = text.split("```").skip(1).step_by(2);
    fenced
        .filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'))
        .collect()
}

pub fn check() -> Result<(), Failed> {
    let guide = fs::read_to_string(Path::new(CHECKOUT).join("docs/guide.md"))?;
    let package = Workspace::new("guide")?;
    package.write(
        "wasm/zstd.wasm",
        fs::read(corpus::folder()?.join("zstd.wasm"))?,
    )?;
    package.write("Cargo.toml", PACKAGE.to_owned() + &blocks(&guide, "toml"))?;
    let (opening, rest) = guide.split_once("\n## ").ok_or("the guide has sections")?;
    for (name, part) in [("opening", opening), ("rest", rest)] {
        package.write(format!("src/bin/{name}.rs"), blocks(part, "rust"))?;
        assert_eq!(package.run(&["run", "--bin", name])?, blocks(part, "text"));
    }
    Ok(())
}
