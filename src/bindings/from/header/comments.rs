//! Which comment in a header is about which lines.

use std::ops::RangeInclusive;

/// Those of one file, in order. Neighbouring `//` lines are one.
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
        let (mut comments, mut rest) = (Vec::<Comment>::new(), source);
        let (mut line, mut follows_code) = (1, false);
        while let Some(first) = rest.chars().next() {
            let is_block = rest.starts_with("/*");
            let end_of_line = || rest.find('\n').unwrap_or(rest.len());
            let len = match first {
                '/' if is_block => rest[2..].find("*/").map_or(rest.len(), |at| at + 4),
                '/' if rest.starts_with("//") => end_of_line(),
                '"' | '\'' => quoted_len(&rest[..end_of_line()]),
                _ => first.len_utf8(),
            };
            let piece;
            (piece, rest) = rest.split_at(len);
            let last = line + piece.matches('\n').count() as u32;
            if first == '/' && len > 1 {
                let mut comment = Comment {
                    lines: line..=last,
                    follows_code,
                    is_before_blank: rest.lines().nth(1).is_none_or(|it| it.trim().is_empty()),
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
            } else {
                follows_code = first != '\n' && (follows_code || !first.is_whitespace());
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

/// Of the literal that `line` starts with.
fn quoted_len(line: &str) -> usize {
    let (quote, mut is_escaped) = (line.as_bytes()[0], false);
    let end = line.bytes().skip(1).position(|byte| {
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
        for source in [source.to_owned(), source.replace('\n', "\r\n")] {
            let comments = Comments::new(&source);
            let found = [3, 7, 8, 9, 11, 16, 18].map(|line| comments.about(line..=line));
            assert_eq!(
                found,
                ["", "One\ntwo.", "Beside.", "", "Below.", "", "Next."]
            );
        }
    }
}
