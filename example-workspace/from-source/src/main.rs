//! Lists the settings of an INI file. The parser is C, and a Rust crate tidies the names.

#![forbid(unsafe_code)]

const SAMPLE: &str = "[Front Door]\nLock After=30 s\n\n[Hall]\nLight=warm\n";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let file = std::env::args().nth(1).map(std::fs::read_to_string);
    let text = file.transpose()?.unwrap_or(SAMPLE.into());

    let mut slugs = slugs::Instance::new()?;
    let bad_line = ini::Instance::new()?.ini_parse_with(&text, |ini, entry| {
        let entry = entry.read(ini)?;
        let read = |span: ini::Span| span.start.read_vec(ini, span.length);
        let mut name = [read(entry.section)?, read(entry.key)?].join(&b' ');
        let (len, value) = (slugs.slug(&mut name)?, read(entry.value)?);
        println!("{} = {}", name[..len].escape_ascii(), value.escape_ascii());
        Ok(())
    })?;
    match bad_line {
        0 => Ok(()),
        line => Err(format!("line {line} is neither a section nor a setting").into()),
    }
}
