//! A header as `clang -E -dD` prints it: its macros, and the file and line of everything else.

use std::collections::HashMap;
use std::ops::RangeInclusive;

pub struct Preprocessed {
    /// With spaces in place of the macros, which would be expanded a second time.
    pub text: Vec<u8>,
    /// Those that are not the system's.
    pub files: Vec<String>,
    /// In order of definition, without the empty ones.
    pub macros: Vec<Macro>,
    /// Where each line of `text` starts, with its file and line unless it is the system's.
    lines: Vec<(usize, Option<(usize, u32)>)>,
}

pub struct Macro {
    pub name: String,
    pub has_params: bool,
    pub span: Span,
}

/// Some lines in one of the files.
#[derive(Clone)]
pub struct Span {
    pub file: usize,
    pub lines: RangeInclusive<u32>,
}

impl Preprocessed {
    pub fn new(mut text: Vec<u8>) -> Self {
        let (mut files, mut lines) = (Vec::new(), Vec::new());
        let (mut start, mut file, mut number) = (0, None, 0);
        let mut macros = HashMap::new();
        for line in text.split_inclusive_mut(|byte| *byte == b'\n') {
            let words = String::from_utf8_lossy(line).trim_end().to_owned();
            lines.push((start, file.map(|file| (file, number))));
            start += line.len();
            if let Some((next, name)) = marker(&words) {
                file = name.map(|name| {
                    files.iter().position(|it| *it == name).unwrap_or_else(|| {
                        files.push(name);
                        files.len() - 1
                    })
                });
                number = next;
                continue;
            }
            let directive = words.strip_prefix("#define ");
            if let Some(rest) = directive.or(words.strip_prefix("#undef ")) {
                let (name, body) = rest.split_at(rest.find([' ', '(']).unwrap_or(rest.len()));
                let defined = file.filter(|_| !body.is_empty()).map(|file| Macro {
                    name: name.to_owned(),
                    has_params: body.starts_with('('),
                    span: Span {
                        file,
                        lines: number..=number,
                    },
                });
                macros.insert(name.to_owned(), (start, defined));
                (line.iter_mut().filter(|it| **it != b'\n')).for_each(|it| *it = b' ');
            }
            number += 1;
        }
        let mut macros = Vec::from_iter(macros.into_values());
        macros.sort_by_key(|it| it.0);
        Self {
            text,
            files,
            macros: macros.into_iter().filter_map(|it| it.1).collect(),
            lines,
        }
    }

    /// Where the text between these offsets comes from, unless it is the system's.
    pub fn span(&self, start: usize, end: usize) -> Option<Span> {
        let place = |offset| {
            let after = self.lines.partition_point(|it| it.0 <= offset);
            self.lines[after.checked_sub(1)?].1
        };
        let (file, first) = place(start)?;
        let last = place(end)
            .filter(|it| it.0 == file)
            .map_or(first, |it| it.1);
        Some(Span {
            file,
            lines: first..=last,
        })
    }
}

/// Reads `# LINE "FILE" FLAGS`. The flag 3 marks a file of the system's, and clang's own are `<...>`.
fn marker(line: &str) -> Option<(u32, Option<String>)> {
    let (number, rest) = line.strip_prefix("# ")?.split_once(" \"")?;
    let (name, flags) = rest.rsplit_once('"')?;
    let is_own = !flags.contains('3') && !name.starts_with('<');
    Some((number.parse().ok()?, is_own.then(|| unescaped(name))))
}

/// Clang writes every byte but printable ASCII in octal.
fn unescaped(name: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), name.as_bytes());
    loop {
        let (byte, len) = match *rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
            }
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', escaped, ..] => (escaped, 2),
            [plain, ..] => (plain, 1),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
}
