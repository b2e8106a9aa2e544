//! `notes [WORD [FOLDER]]` gives the size of each `.txt` file, and its lines that contain a word.

use std::error::Error;
use std::fs;
use std::path::Path;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples");

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().collect();
    let word = arguments.get(1).map_or("water", String::as_str);
    let folder = Path::new(arguments.get(2).map_or(SAMPLES, String::as_str));

    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.extend(entry?.file_name().into_string());
    }
    names.sort();
    for name in names.iter().filter(|name| name.ends_with(".txt")) {
        let notes::Size {
            lines,
            words,
            characters,
        } = notes::measure(&fs::read_to_string(folder.join(name))?)?;
        println!("{name}: {lines} lines, {words} words, {characters} characters");
        for line in notes::find(folder, name, word)?.lines() {
            println!("    {line}");
        }
    }
    Ok(())
}
