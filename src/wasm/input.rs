//! Recognises what a file holds.

use std::borrow::Cow;

use super::Error;

const MAGIC: &[u8] = b"\0asm";

/// The binary form of a `.wasm` or `.wat` file's contents.
pub fn to_binary(file: &[u8]) -> Result<Cow<'_, [u8]>, Error> {
    if file.starts_with(MAGIC) {
        return Ok(file.into());
    }
    if file.is_empty() {
        return Err(Error::Empty);
    }
    if MAGIC.starts_with(file) {
        return Err(Error::Truncated(file.len() as u64));
    }
    let text = std::str::from_utf8(file).map_err(|_| Error::NotWasm)?;
    let text = text.trim_start_matches('\u{feff}');
    if text.starts_with("version https://git-lfs") {
        return Err(Error::LfsPointer);
    }
    if !text.trim_start().starts_with(['(', ';']) {
        return Err(Error::NotWasm);
    }
    wat::parse_str(text).map(Cow::Owned).map_err(|error| {
        let report = error.to_string();
        let mut lines = report.lines();
        let cause = lines.next().unwrap_or_default();
        if cause.contains("support for parsing components") {
            return Error::Component;
        }
        // The rest of the report quotes the source, which the user's own editor shows better.
        let place = lines.next().and_then(|line| line.split_once("<anon>:"));
        Error::Text(match place.and_then(|(_, place)| place.split_once(':')) {
            Some((line, column)) => format!("{cause} (line {line}, column {column})"),
            None => cause.replace("<anon>:", "line "),
        })
    })
}
