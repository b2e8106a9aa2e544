//! Four strands of like arithmetic that trade places, as in a cipher's rounds.

use super::{Writer, observe};

/// The state has four rows of four.
pub fn state_locals() -> String {
    (0..16).map(|n| format!("(local $s{n} i32)")).collect()
}

impl Writer {
    pub fn strands(&mut self) -> String {
        let mut text = String::new();
        for row in 0..4 {
            let kind = self.random.u8(..6);
            for n in 4 * row..4 * row + 4 {
                let value = match self.slip(kind, &[0, 1, 2]) {
                    0 if row > 0 => format!("(i32.const {})", self.random.i32(..)),
                    1 if row > 0 => format!("(i32.mul (local.get $x) (i32.const {n}))"),
                    _ => format!("(i32.load offset={} (local.get $p))", 4 * n),
                };
                text += &format!("(local.set $s{n} {value})");
            }
        }
        text += &self.gap();
        let steps = self.random.usize(16..32);
        for step in 0..steps {
            text += &self.step(step % 4);
        }
        if self.one_in(4) {
            text += &observe("i32", &format!("(local.get $s{})", self.random.u8(..16)));
        }
        let target = self.pick(&["(local.get $p)", "(local.get $q)"]);
        let (first, mut order) = (self.pick(&[0, 0, 4, 40]), Vec::from_iter(0..16));
        self.random.shuffle(&mut order);
        for n in order {
            let offset = first + 4 * n + if self.one_in(100) { 2 } else { 0 };
            text += &format!("(i32.store offset={offset} {target} (local.get $s{n}))");
        }
        text
    }

    /// Changes a row by the one before, whose lanes may be turned.
    fn step(&mut self, row: usize) -> String {
        let operator = self.pick(&["add", "add", "xor", "xor", "sub", "or", "and"]);
        let shift = self.pick(&["rotr", "rotr", "rotl", "rotl", "shl", "shr_u"]);
        let by = self.pick(&[1, 7, 8, 12, 16, 24, 31, 33]);
        let (turn, has_word) = (self.pick(&[0, 0, 1, 2, 3]), self.one_in(3));
        let mut text = String::new();
        for lane in 0..4 {
            let is_odd_one = self.one_in(300);
            let other_row = if is_odd_one { row } else { (row + 3) % 4 };
            let own = format!("(local.get $s{})", 4 * row + lane);
            let mut value = format!("(local.get $s{})", 4 * other_row + (lane + turn) % 4);
            if has_word {
                let word = format!(
                    "(i32.load offset={} (local.get $p))",
                    4 * self.random.u8(..16)
                );
                value = format!("(i32.add {word} {value})");
            }
            let value = match operator != "sub" && self.one_in(2) {
                true => format!("(i32.{operator} {value} {own})"),
                false => format!("(i32.{operator} {own} {value})"),
            };
            // Without the last term, shifts and masks would soon leave nothing to compare.
            let mut value = format!("(i32.{shift} {value} (i32.const {by}))");
            if shift.starts_with("sh") || matches!(operator, "or" | "and") {
                value = format!("(i32.add {value} {own})");
            }
            text += &format!("(local.set $s{} {value})", 4 * row + lane);
        }
        text
    }
}
