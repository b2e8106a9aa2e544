//! Recognises what a file holds.

use std::borrow::Cow;

use super::Error;

const MAGIC: &[u8] = b"\0asm";
const PACKED: &[(&[u8], &str)] = &[
    (b"\x1f\x8b", "gzip"),
    (b"PK\x03\x04", "zip"),
    (b"\x28\xb5\x2f\xfd", "Zstandard"),
    (b"\xfd7zXZ\0", "xz"),
    (b"BZh", "bzip2"),
];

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
    if let Some((_, format)) = PACKED.iter().find(|(magic, _)| file.starts_with(magic)) {
        return Err(Error::Packed(format));
    }
    let text = std::str::from_utf8(file).map_err(|error| not_utf8(file, error.valid_up_to()))?;
    let text = text.trim_start_matches('\u{feff}');
    if text.starts_with("version https://git-lfs") {
        return Err(Error::LfsPointer);
    }
    match text.trim_start().as_bytes() {
        [b'<', ..] => return Err(Error::WebPage),
        [b'(' | b';', 0, ..] | [0, b'(' | b';', ..] => return Err(Error::NotUtf8 { line: 1 }),
        [b'(' | b';', ..] => {}
        _ => return Err(Error::NotWasm),
    }
    wat::parse_str(text).map(Cow::Owned).map_err(|error| {
        let report = error.to_string();
        let mut lines = report.lines();
        let cause = lines.next().unwrap_or_default();
        // The rest of the report quotes the source, which the user's own editor shows better.
        let place = lines.next().and_then(|line| line.split_once("<anon>:"));
        Error::Text(match place.and_then(|(_, place)| place.split_once(':')) {
            Some((line, column)) => format!("{cause} (line {line}, column {column})"),
            None => cause.replace("<anon>:", "line "),
        })
    })
}

/// Goes by how the file starts, past the marks and zeros of any other encoding of text.
fn not_utf8(file: &[u8], valid: usize) -> Error {
    let is_plain =
        |byte: &&u8| !b"\0\xef\xbb\xbf\xfe\xff".contains(byte) && !byte.is_ascii_whitespace();
    let line = file[..valid].iter().filter(|&&byte| byte == b'\n').count() + 1;
    match file.iter().find(is_plain) {
        Some(b'(' | b';') => Error::NotUtf8 { line },
        Some(b'<') => Error::WebPage,
        _ => Error::NotWasm,
    }
}
