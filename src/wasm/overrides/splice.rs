//! Edits a binary in place, and remembers how far each part has moved.

use std::ops::Range;

pub struct Splicer<'a> {
    old: &'a [u8],
    edits: Vec<(Range<usize>, Vec<u8>)>,
    /// How many bytes the edits so far have added.
    pub growth: usize,
}

/// For each edit that adds bytes, where it ends in the old binary and in the new.
#[derive(Clone, Default)]
pub struct Shifts(Vec<(u32, u32)>);

/// An unsigned LEB128 number of at least `width` bytes.
pub fn number(mut value: usize, width: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value >= 0x80 || bytes.len() + 1 < width {
        bytes.push(value as u8 | 0x80);
        value >>= 7;
    }
    bytes.push(value as u8);
    bytes
}

impl<'a> Splicer<'a> {
    pub fn new(old: &'a [u8]) -> Self {
        Self {
            old,
            edits: Vec::new(),
            growth: 0,
        }
    }

    /// Insertions at one place keep their order.
    pub fn insert(&mut self, at: usize, bytes: Vec<u8>) {
        self.replace(at..at, bytes);
    }

    /// Changes the number that starts at `at`. It never gets shorter, so most stay as wide as they are.
    pub fn change_number(&mut self, at: usize, change: impl FnOnce(usize) -> usize) {
        let width = 1 + self.old[at..].iter().take_while(|&&it| it >= 0x80).count();
        let digits = self.old[at..at + width].iter().rev();
        let old = digits.fold(0, |value, digit| (value << 7) | usize::from(digit & 0x7f));
        let new = change(old);
        if new != old {
            self.replace(at..at + width, number(new, width));
        }
    }

    /// Adds to the size at `at` all that has been added since the growth was `before`.
    pub fn enlarge(&mut self, at: usize, before: usize) {
        let added = self.growth - before;
        self.change_number(at, |size| size + added);
    }

    fn replace(&mut self, range: Range<usize>, bytes: Vec<u8>) {
        self.growth += bytes.len() - range.len();
        self.edits.push((range, bytes));
    }

    pub fn finish(mut self) -> (Vec<u8>, Shifts) {
        self.edits
            .sort_by_key(|(range, _)| (range.start, range.end));
        let mut new = Vec::with_capacity(self.old.len() + self.growth);
        let (mut shifts, mut copied) = (Shifts::default(), 0);
        for (range, bytes) in &self.edits {
            new.extend(
                [&self.old[copied..range.start], bytes]
                    .into_iter()
                    .flatten(),
            );
            copied = range.end;
            if bytes.len() > range.len() {
                shifts.0.push((copied as u32, new.len() as u32));
            }
        }
        new.extend(&self.old[copied..]);
        (new, shifts)
    }
}

impl Shifts {
    pub fn forth(&self, old: u32) -> u32 {
        old.saturating_add(self.added(self.0.partition_point(|it| it.0 <= old)))
    }

    pub fn back(&self, new: u32) -> u32 {
        new - self.added(self.0.partition_point(|it| it.1 <= new))
    }

    fn added(&self, edits: usize) -> u32 {
        self.0[..edits].last().map_or(0, |(old, new)| new - old)
    }
}
