//! Which comment in a header is about which lines.

use std::ops::RangeInclusive;

use crate::bindings::from::with_plain_lines;

/// Those of one file that end a line, in order. Neighbouring `//` lines are one.
pub struct Comments(Vec<Comment>);

struct Comment {
    /// Counted from 1.
    lines: RangeInclusive<u32>,
    follows_code: bool,
    is_before_blank: bool,
    is_block: bool,
    text: String,
}

impl Comments {
    pub fn new(source: &str) -> Self {
        let source = with_plain_lines(source);
        let is_blank = Vec::from_iter(source.lines().map(|it| it.trim().is_empty()));
        let (mut comments, mut rest) = (Vec::<Comment>::new(), &*source);
        let (mut line, mut follows_code) = (1, false);
        while let Some(first) = rest.chars().next() {
            let is_block = rest.starts_with("/*");
            let len = match first {
                '/' if is_block => rest[2..].find("*/").map_or(rest.len(), |at| at + 4),
                '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
                '"' | '\'' => quoted_len(rest),
                _ => first.len_utf8(),
            };
            let piece;
            (piece, rest) = rest.split_at(len);
            let last = line + piece.matches('\n').count() as u32;
            if first == '/' && len > 1 {
                let mut comment = Comment {
                    lines: line..=last,
                    follows_code,
                    is_before_blank: is_blank.get(last as usize).is_none_or(|it| *it),
                    is_block,
                    text: cleaned(piece),
                };
                let continues = |it: &mut Comment| {
                    !(it.is_block || is_block || it.follows_code || follows_code)
                        && it.lines.end() + 1 == line
                };
                if let Some(before) = comments.pop_if(continues) {
                    comment.lines = *before.lines.start()..=last;
                    comment.text = before.text + "\n" + &comment.text;
                }
                comments.push(comment);
            } else if first.is_whitespace() {
                follows_code &= first != '\n';
            } else {
                follows_code = true;
                // One amid the code is about a part of it, such as a parameter.
                while comments.pop_if(|it| *it.lines.end() == line).is_some() {}
            }
            line = last;
        }
        Self(comments)
    }

    /// The comment at the end of a declaration's last line, or else the one right above it, or
    /// else one right below that stands apart from what follows, as in `zlib.h`.
    pub fn about(&self, lines: RangeInclusive<u32>) -> String {
        let (first, last) = lines.into_inner();
        let from = |line: u32| &self.0[self.0.partition_point(|it| *it.lines.end() < line)..];
        let starting = |line| {
            from(line)
                .iter()
                .take_while(move |it| *it.lines.start() <= line)
        };
        let beside = starting(last).find(|it| it.follows_code && *it.lines.start() == last);
        let above = starting(first.saturating_sub(1))
            .find(|it| !it.follows_code && it.lines.end() + 1 == first);
        let below = starting(last + 1).find(|it| !it.follows_code && it.is_before_blank);
        (beside.or(above).or(below)).map_or(String::new(), |it| it.text.clone())
    }
}

/// Of the literal that `text` starts with, if it ends on its line.
fn quoted_len(text: &str) -> usize {
    let (quote, mut is_escaped) = (text.as_bytes()[0], false);
    let mut line = text.bytes().skip(1).take_while(|byte| *byte != b'\n');
    let end = line.position(|byte| {
        let ends = byte == quote && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    });
    end.map_or(1, |at| at + 2)
}

fn cleaned(comment: &str) -> String {
    let inside = comment.strip_suffix("*/").unwrap_or(comment);
    let inside = inside.trim_start_matches(['/', '*', '!', '<']);
    let lines = inside
        .lines()
        .map(|line| line.trim().trim_matches('*').trim());
    Vec::from_iter(lines).join("\n").trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::Comments;

    #[test]
    fn a_comment_goes_to_the_declaration_that_it_touches() {
        let source = "/* Licence. */\n\nint none;\n\n/// One\n/// two.\nint above;\n\
            int beside; /**< Beside. */\nchar *text = \"/* no \\\" */\";\n\n\
            int below;\n/*\n * Below.\n */\n\nint plain;\n/* Next. */\nint next;\n";
        for line_end in ["\n", "\r\n", "\r"] {
            let comments = Comments::new(&source.replace('\n', line_end));
            let found = [3, 7, 8, 9, 11, 16, 18].map(|line| comments.about(line..=line));
            assert_eq!(
                found,
                ["", "One\ntwo.", "Beside.", "", "Below.", "", "Next."]
            );
        }
    }

    #[test]
    fn neither_a_byte_order_mark_nor_a_comment_amid_code_gets_in_the_way() {
        let source = "\u{feff}/// Whole.\nint f(int /* part */);\n/* Own. */ int a;\nint b;\n";
        let comments = Comments::new(source);
        assert_eq!([2, 4].map(|it| comments.about(it..=it)), ["Whole.", ""]);
    }
}
