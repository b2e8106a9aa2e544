//! A package's comments as lines of Markdown that rustdoc shows, and makes nothing else of.

/// Code blocks and code spans stay what they are. No link, tag, heading or test gets through.
pub fn lines(text: &str) -> Vec<String> {
    let (mut lines, mut in_code) = (Vec::new(), false);
    for line in text.lines() {
        let line = String::from_iter(line.chars().filter_map(printable));
        let trimmed = line.trim();
        let item = ["- ", "* "].iter().find_map(|it| trimmed.strip_prefix(it));
        if trimmed.starts_with("```") {
            in_code = !in_code;
            lines.push(if in_code { "```text" } else { "```" }.into());
        } else if in_code {
            lines.push(line.trim_end().into());
        } else if let Some(item) = item {
            lines.extend([String::new(), format!("• {}", prose(item))]);
        } else if let Some(heading) = trimmed.trim_start_matches('#').strip_prefix(' ') {
            lines.extend([String::new(), prose(heading) + ":", String::new()]);
        } else {
            lines.push(prose(trimmed));
        }
    }
    lines.extend(in_code.then(|| "```".into()));
    lines.dedup_by(|next, last| next.is_empty() && last.is_empty());
    let end = lines.iter().rposition(|it| !it.is_empty());
    lines.truncate(end.map_or(0, |it| it + 1));
    lines.into_iter().skip_while(String::is_empty).collect()
}

/// Drops what could end a comment's line, or show its text in another order.
fn printable(c: char) -> Option<char> {
    let is_invisible = matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{ad}');
    match c.is_whitespace() {
        true => Some(' '),
        false => Some(c).filter(|c| !c.is_control() && !is_invisible),
    }
}

fn prose(line: &str) -> String {
    let pieces = Vec::from_iter(line.split('`'));
    let has_spans = pieces.len() % 2 == 1 && !line.contains("``");
    let piece = |(place, text): (usize, &&str)| match has_spans && place % 2 == 1 {
        true => text.to_string(),
        false => escaped(text),
    };
    let line = Vec::from_iter(pieces.iter().enumerate().map(piece));
    let line = line.join(if has_spans { "`" } else { "\\`" });
    // These start a list or underline a heading.
    let digits = line.len() - line.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    match line[digits..].starts_with(['-', '+', '=', '.', ')']) {
        true => format!("{}\\{}", &line[..digits], &line[digits..]),
        false => line,
    }
}

fn escaped(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        out.extend("\\*_[]<>#|~&".contains(c).then_some('\\'));
        out.push(c);
    }
    out.replace("://", "\\://")
}

#[cfg(test)]
mod tests {
    use super::lines;

    #[test]
    fn only_code_keeps_its_markup() {
        let text = "See [`a<b>`](http://x) <script>\r\n# Use\n    indented\u{202e}\n1. one\n- two\n\
            ~~~\n```rust\nfn main() {}\rx";
        assert_eq!(
            lines(text),
            [
                "See \\[`a<b>`\\](http\\://x) \\<script\\>",
                "",
                "Use:",
                "",
                "indented",
                "1\\. one",
                "",
                "• two",
                "\\~\\~\\~",
                "```text",
                "fn main() {} x",
                "```"
            ]
        );
    }
}
