//! Measures and searches the notes in a folder.

use std::error::Error;
use std::path::Path;

use search::wasi::{Capture, Wasi};

/// The size of a text.
#[derive(Debug, PartialEq, Eq)]
pub struct Size {
    pub lines: u32,
    pub words: u32,
    pub characters: u32,
}

/// Counts with the SIMD module, whose declared signature copies the text in.
pub fn measure(text: &str) -> Result<Size, Box<dyn Error>> {
    let (lines, words, characters) = counter::Instance::new()?.count(text)?;
    Ok(Size {
        lines,
        words,
        characters,
    })
}

/// The lines of a note that contain `word`. The WASI command that finds them can read `folder`,
/// and nothing else.
pub fn find(folder: &Path, note: &str, word: &str) -> Result<String, Box<dyn Error>> {
    let output = Capture::new();
    let wasi = Wasi::builder()
        .args(["search", word, note])
        .dir(folder, ".")
        .stdout(&output)
        .build()?;
    match search::Instance::new(wasi)?.run()?.code() {
        0 | 1 => Ok(String::from_utf8(output.take())?),
        _ => Err(format!("cannot read {note} in {}", folder.display()).into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples");

    #[test]
    fn counts_agree_with_the_standard_library_at_every_length() {
        let text = "Größe  zählt,\n\tα β γ — 日本語 x\n".repeat(3000);
        let ends = text.char_indices().map(|(end, _)| end).take(70);
        for text in ends.chain([text.len()]).map(|end| &text[..end]) {
            let expected = Size {
                lines: text.matches('\n').count() as u32,
                words: text.split_ascii_whitespace().count() as u32,
                characters: text.chars().count() as u32,
            };
            assert_eq!(measure(text).unwrap(), expected);
        }
    }

    #[test]
    fn finds_lines_in_any_case() {
        let found = find(Path::new(SAMPLES), "bread.txt", "WATER").unwrap();
        assert_eq!(
            found,
            "Mix 500 g of flour with 350 g of water.\nWater in a hot pan makes the crust.\n"
        );
        assert_eq!(find(Path::new(SAMPLES), "bread.txt", "sugar").unwrap(), "");
    }

    #[test]
    fn the_search_cannot_leave_its_folder() {
        assert!(Path::new(SAMPLES).join("../Cargo.toml").is_file());
        assert!(find(Path::new(SAMPLES), "../Cargo.toml", "notes").is_err());
    }
}
