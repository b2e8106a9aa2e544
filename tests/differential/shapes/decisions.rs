//! Tables of jumps, and tests that earlier ones may have decided.

use super::{Writer, observe};

impl Writer {
    /// A `br_table` whose cases are alike, or whose entries have few targets.
    pub fn switch(&mut self) -> String {
        let cases = self.pick(&[1, 2, 3, 4, 6, 16]);
        let entries: Vec<usize> = match self.random.u8(..3) {
            0 => {
                let (length, mut target) = (self.pick(&[0, 5, 18, 64, 66]), 0);
                let stickiness = self.pick(&[1, 4, 20]);
                let entry = |_| {
                    if self.one_in(stickiness) {
                        target = self.random.usize(..=cases);
                    }
                    target
                };
                (0..=length).map(entry).collect()
            }
            _ => (0..=cases)
                .map(|case| self.slip(case, &[0, cases]))
                .collect(),
        };
        let entries: String = entries.iter().map(|entry| format!("{entry} ")).collect();
        let index = self.pick(&[
            "(local.get $x)",
            "(i32.sub (local.get $x) (i32.const 2))",
            "(i32.and (local.get $x) (i32.const 7))",
            "(i32.rem_u (i32.wrap_i64 (local.get $hash)) (i32.const 67))",
        ]);
        let mut text = "(block ".repeat(cases + 1) + &format!("(br_table {entries} {index}))");
        let (kind, first) = (self.random.u8(..6), self.edge());
        let step = self.pick(&[
            Some(0),
            Some(1),
            Some(-3),
            Some(4),
            Some(1 << 30),
            None,
            None,
        ]);
        for case in 0..cases as i64 {
            let part = step.map_or_else(|| self.random.i64(-3..12), |step| step * case);
            let (number, offset) = (first.wrapping_add(part), part.rem_euclid(64));
            let body = match self.slip(kind, &[0, 1, 2]) {
                0 => format!("(local.set $t (i32.const {}))", number as i32),
                1 => format!("(local.set $y (i64.xor (local.get $y) (i64.const {number})))"),
                2 => format!("(local.set $t (i32.load16_s offset={offset} (local.get $p)))"),
                3 => format!("(i32.store offset={offset} (local.get $q) (i32.const {case}))"),
                4 => format!("(return (i64.add (local.get $hash) (i64.const {number})))"),
                _ => format!("(local.set $t (i32.shl (local.get $x) (i32.const {offset})))"),
            };
            text += &format!("{body} (br $switched))");
        }
        let default = self.pick(&["", "(local.set $t (i32.const 77))"]);
        let (t, y) = (
            observe("i32", "(local.get $t)"),
            observe("i64", "(local.get $y)"),
        );
        format!("(block $switched {text} {default}) {t} {y}")
    }

    /// Branches on a flag and a global, as inlining and Asyncify leave them.
    pub fn retests(&mut self, depth: u32) -> String {
        let count = self.random.usize(2..7);
        let steps = self.repeat(count, |writer| {
            let (test, then) = (writer.retest(2), writer.between_tests(depth));
            match writer.random.u8(..8) {
                0 => format!("(br_if $tested {test}) {then}"),
                1 => format!("(block (block (br_table 0 1 $tested 0 (local.get $u))) {then})"),
                2 | 3 => format!(
                    "(if {test} (then {then}) (else {}))",
                    writer.between_tests(depth)
                ),
                4 => format!("(if {test} (then {then})) {}", writer.between_tests(0)),
                _ => format!("(if {test} (then {then}))"),
            }
        });
        format!(
            "(block $tested {steps}) {}",
            observe("i32", "(local.get $u)")
        )
    }

    fn retest(&mut self, depth: u32) -> String {
        let subject = self.pick(&[
            "(global.get $mode)",
            "(global.get $mode)",
            "(local.get $u)",
            "(local.tee $u (global.get $mode))",
            "(local.get $x)",
        ]);
        match self.random.u8(..if depth > 0 { 10 } else { 5 }) {
            0 => subject.into(),
            1..5 => {
                let comparison =
                    self.pick(&["eq", "eq", "ne", "ne", "lt_s", "ge_u", "gt_s", "le_u"]);
                format!(
                    "(i32.{comparison} {subject} (i32.const {}))",
                    self.random.i8(-1..3)
                )
            }
            5 => format!("(i32.eqz {})", self.retest(depth - 1)),
            kind => {
                let [x, y] = [0; 2].map(|_| self.retest(depth - 1));
                match kind {
                    6 => format!("(i32.or {x} {y})"),
                    7 => format!("(i32.and {x} {y})"),
                    8 => format!("(select {x} (i32.const {}) {y})", self.random.u8(..2)),
                    _ => format!("(select (i32.const {}) {x} {y})", self.random.u8(..2)),
                }
            }
        }
    }

    fn between_tests(&mut self, depth: u32) -> String {
        let number = self.random.i8(-1..3);
        match self.random.u8(..10) {
            0..3 => format!("(local.set $u (i32.const {number}))"),
            3 => format!("(global.set $mode (i32.const {number}))"),
            4 => "(global.set $mode (i32.and (local.get $x) (i32.const 3)))".into(),
            5 => "(call $set_mode (call $log (local.get $x)))".into(),
            6 if depth > 0 => self.retests(depth - 1),
            7 if depth > 0 => {
                self.looped("(ADDR.const 0)", 1, |writer, _| writer.retests(depth - 1))
            }
            _ => observe("i64", &format!("(i64.const {})", self.random.u16(..))),
        }
    }
}
