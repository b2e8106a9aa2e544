//! Edits a manifest by splicing its text, so that every other byte stays as the user saved it.
//! Printing a parsed document would change line endings, drop a byte-order mark and regroup
//! dotted keys.

use std::ops::Range;

use toml_edit::{Item, Key, RawString, Value};

use super::Manifest;
use crate::workspace::diagnostic::Result;

impl Manifest {
    /// The manifest with `value` under `keys`, replacing what was there.
    pub fn with(&self, keys: &[&str], value: &Value) -> Result<Self> {
        let value = value.to_string();
        if let Some(span) = self.get(keys).and_then(Item::span) {
            return self.splice(span, &value);
        }
        let table = &keys[..keys.len() - 1];
        let (depth, holder) = self.holder(table);
        let entry = |depth: usize| format!("{} = {value}", dotted(&keys[depth..]));
        let last_end = value_spans(holder).last().map(|span| span.end);
        let own_span = holder.span().unwrap_or_default();

        if holder.is_inline_table() {
            return match last_end {
                Some(end) => self.splice(end..end, &format!(", {}", entry(depth))),
                None => self.splice(own_span, &format!("{{ {} }}", entry(depth))),
            };
        }
        let has_lines = match depth == table.len() {
            true => holder.as_table().is_some_and(|table| !table.is_implicit()),
            false => self.get(&keys[..=depth]).is_some(),
        };
        if has_lines {
            let end = self.line_end(last_end.unwrap_or(own_span.end));
            self.insert_lines(end, &[&entry(depth)])
        } else {
            self.with_section(table, &[&entry(table.len())])
        }
    }

    /// The manifest with `element` at the end of the array under `keys`.
    pub fn with_element(&self, keys: &[&str], element: &str) -> Result<Self> {
        let array = self.get(keys).and_then(Item::as_array);
        match array.and_then(|array| array.iter().last()?.span()) {
            Some(last) => self.splice(last.end..last.end, &format!(", {}", Value::from(element))),
            None => self.with(keys, &Value::from_iter([element])),
        }
    }

    /// The manifest without the strings that `is_unwanted` picks from the array under `keys`.
    pub fn without_elements(
        &self,
        keys: &[&str],
        is_unwanted: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let mut manifest = self.clone();
        while let Some(piece) = manifest.first_element(keys, &is_unwanted) {
            manifest = manifest.splice(piece, "")?;
        }
        Ok(manifest)
    }

    /// The text of one element with its comma, or its line if it has that to itself.
    fn first_element(&self, keys: &[&str], is_it: impl Fn(&str) -> bool) -> Option<Range<usize>> {
        let mut elements = self.get(keys)?.as_array()?.iter();
        let element = elements.find(|element| element.as_str().is_some_and(&is_it))?;
        let (text, span) = (self.text(), element.span()?);
        let padding = element.decor().suffix().and_then(RawString::span);
        let comma = padding.map_or(span.end, |padding| padding.end);
        let has_comma = text[comma..].starts_with(',');
        let end = if has_comma { comma + 1 } else { span.end };

        let lines = self.line_start(span.start)..self.line_end(end);
        let before = text[lines.start..span.start].trim_end();
        let after = text[end..lines.end].trim_start_matches([' ', '\t']);
        Some(match before.strip_suffix(',') {
            _ if before.is_empty() && after.starts_with(['#', '\r', '\n']) => lines,
            _ if has_comma => span.start..lines.end - after.len(),
            Some(kept) => lines.start + kept.len()..end,
            None => span,
        })
    }

    /// The manifest with the header `[keys]` and `lines` at its end.
    pub fn with_section(&self, keys: &[&str], lines: &[&str]) -> Result<Self> {
        let header = format!("[{}]", dotted(keys));
        self.insert_lines(self.text().len(), &[&["", &header], lines].concat())
    }

    /// The manifest without the entry under `keys`, in whichever form it is written.
    pub fn without(&self, keys: &[&str]) -> Result<Self> {
        let mut manifest = self.clone();
        while let Some(piece) = manifest.first_piece(keys) {
            manifest = manifest.splice(piece, "")?;
        }
        Ok(manifest)
    }

    /// The text of one key and value, or of one emptied header, of the entry under `keys`.
    fn first_piece(&self, keys: &[&str]) -> Option<Range<usize>> {
        let item = self.get(keys)?;
        if (item.is_table() || is_dotted(item))
            && let Some((child, _)) = self.entries(keys).next()
        {
            return self.first_piece(&[keys, &[child]].concat());
        }
        let span = item.span()?;
        let (_, holder) = self.holder(&keys[..keys.len() - 1]);
        if !holder.is_inline_table() {
            let start = match item.is_table() {
                true => span.start,
                false => self.key_span(keys)?.start,
            };
            return Some(self.line_start(start)..self.line_end(span.end));
        }
        let braces = holder.span()?;
        let siblings = value_spans(holder);
        Some(match siblings.iter().position(|other| *other == span)? {
            0 if siblings.len() == 1 => braces.start + 1..braces.end - 1,
            0 => braces.start + 1..span.end + self.text()[span.end..].find(',')? + 1,
            index => siblings[index - 1].end..span.end,
        })
    }

    /// The innermost table along `keys` that is not merely a part of dotted keys, and its depth.
    fn holder(&self, keys: &[&str]) -> (usize, &Item) {
        (0..=keys.len())
            .rev()
            .filter_map(|depth| Some((depth, self.get(&keys[..depth])?)))
            .find(|(_, item)| item.is_table_like() && !is_dotted(item))
            .expect("the document is a table")
    }

    fn line_start(&self, offset: usize) -> usize {
        let first = self.text().len() - self.text().trim_start_matches('\u{feff}').len();
        self.text()[..offset].rfind('\n').map_or(first, |at| at + 1)
    }

    fn line_end(&self, offset: usize) -> usize {
        let rest = &self.text()[offset..];
        offset + rest.find('\n').map_or(rest.len(), |at| at + 1)
    }

    fn insert_lines(&self, offset: usize, lines: &[&str]) -> Result<Self> {
        let newline = if self.text().contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        let ends_line = self.text()[..offset].ends_with('\n');
        let lead = if ends_line { "" } else { newline };
        self.splice(
            offset..offset,
            &format!("{lead}{}{newline}", lines.join(newline)),
        )
    }

    fn splice(&self, range: Range<usize>, replacement: &str) -> Result<Self> {
        let mut text = self.text().to_owned();
        text.replace_range(range, replacement);
        Self::parse(self.path().to_owned(), text.into())
    }
}

fn is_dotted(item: &Item) -> bool {
    item.as_table_like().is_some_and(|table| table.is_dotted())
}

/// The values written directly in a table, through dotted keys too, in the order of the text.
fn value_spans(table: &Item) -> Vec<Range<usize>> {
    let values = table.as_table_like().map(|table| table.get_values());
    let values = values.into_iter().flatten();
    let mut spans: Vec<_> = values.filter_map(|(_, value)| value.span()).collect();
    spans.sort_by_key(|span| span.start);
    spans
}

fn dotted(keys: &[&str]) -> String {
    let keys: Vec<_> = keys.iter().map(|key| Key::new(*key).to_string()).collect();
    keys.join(".")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn manifest(text: &str) -> Manifest {
        Manifest::parse("Cargo.toml".into(), text.into()).unwrap()
    }

    #[test]
    fn inserts_in_the_form_already_used() {
        for (before, after) in [
            ("[a.b] # c\n[z]\n", "[a.b] # c\nk = 1\n[z]\n"),
            (
                "[a.b]\nx = [\n 2,\n] # c\n\n# z\n[z]\n",
                "[a.b]\nx = [\n 2,\n] # c\nk = 1\n\n# z\n[z]\n",
            ),
            (
                "\u{feff}[a.b]\r\nx = 2",
                "\u{feff}[a.b]\r\nx = 2\r\nk = 1\r\n",
            ),
            (
                "[a]\nb.x = 2\nc = 3\nb.y = 4\n",
                "[a]\nb.x = 2\nc = 3\nb.y = 4\nb.k = 1\n",
            ),
            ("a.c = 2\n[z]\n", "a.c = 2\na.b.k = 1\n[z]\n"),
            ("[a]\nb = {x.y=2}\n", "[a]\nb = {x.y=2, k = 1}\n"),
            ("a = {}\n", "a = { b.k = 1 }\n"),
            ("[a]\nc = 2\n", "[a]\nc = 2\n\n[a.b]\nk = 1\n"),
            ("[a.b.x]\ny = 2\n", "[a.b.x]\ny = 2\n\n[a.b]\nk = 1\n"),
            ("[a.b]\nk  =  2 # c\n", "[a.b]\nk  =  1 # c\n"),
        ] {
            let edited = manifest(before).with(&["a", "b", "k"], &1.into()).unwrap();
            assert_eq!(edited.text(), after);
        }
    }

    #[test]
    fn removes_elements_wherever_they_stand() {
        for (before, after) in [
            ("a = ['k']", "a = []"),
            ("a = ['k', 'x', 'k', 'y', 'k']", "a = ['x', 'y']"),
            ("a = [ 'x' , 'k' ]", "a = [ 'x'  ]"),
            (
                "a = [\r\n 'k', # c\r\n 'x', # d\r\n 'k'\r\n]",
                "a = [\r\n 'x', # d\r\n]",
            ),
            ("a = [ 'k' # c, d\n, 'x'\n, 'k'\n]", "a = [ 'x'\n\n]"),
        ] {
            let edited = manifest(before).without_elements(&["a"], |it| it == "k");
            assert_eq!(edited.unwrap().text(), after);
        }
    }

    #[test]
    fn removes_every_form_of_an_entry() {
        for (before, after) in [
            (
                "[a]\r\n# c\r\nk = 1 # d\r\nx = 2\r\n",
                "[a]\r\n# c\r\nx = 2\r\n",
            ),
            ("\u{feff}a.k = 1\nx = 2", "\u{feff}x = 2"),
            ("[a]\nk.p = 1\nx = 2\nk.q = [\n3]\n", "[a]\nx = 2\n"),
            ("[a.k]\np = 1\n[z]\n[a.k.q]\nr = 2\n", "[z]\n"),
            ("a = { k = 1, x = 2 }", "a = { x = 2 }"),
            ("a = { x = 2, k.p = 1, k.q = { r = 3 } }", "a = { x = 2 }"),
            ("a = { k = 1 }", "a = {}"),
        ] {
            assert_eq!(manifest(before).without(&["a", "k"]).unwrap().text(), after);
        }
    }
}
