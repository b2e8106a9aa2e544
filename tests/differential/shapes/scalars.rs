//! Arithmetic that folds, conditions that combine, globals in loops, and more live values than
//! there are registers.

use super::{Writer, observe};

/// Of each type.
const CROWD: usize = 10;

pub fn crowd_locals() -> String {
    let pair = |n| format!("(local $i32_{n} i32) (local $i64_{n} i64)");
    (0..CROWD).map(pair).collect()
}

impl Writer {
    pub fn scalar_shape(&mut self, depth: u32) -> String {
        let ty = self.pick(&["i32", "i64"]);
        match self.random.u8(..8) {
            0 | 1 => self.repeat(4, |writer| observe(ty, &writer.arithmetic(ty, 3))),
            2 => observe(ty, &self.reversal(ty)),
            3 => {
                let (condition, then) = (self.flag(2), observe(ty, &self.arithmetic(ty, 1)));
                format!("(if {condition} (then {then}))")
            }
            4 => self.looped("(ADDR.const 0)", 1, |writer, _| {
                let (step, taken, gap) =
                    (writer.arithmetic("i64", 1), writer.flag(1), writer.gap());
                let count = "(global.set $count (i64.add (global.get $count) (i64.const 3)))";
                let sum = format!("(global.set $total (i64.xor (global.get $total) {step}))");
                let seen = observe("i64", "(i64.sub (global.get $total) (global.get $count))");
                format!("{count} (if {taken} (then {sum} {gap})) {seen}")
            }),
            5 => self.repeat(4, |writer| observe(ty, &writer.division(ty))),
            _ => self.crowd(depth),
        }
    }

    fn leaf(&mut self, ty: &str) -> String {
        match (self.random.u8(..6), ty) {
            (0, _) => self.literal(ty),
            (1, "i32") => "(local.get $x)".into(),
            (1, _) => "(local.get $y)".into(),
            (2, "i32") => "(i32.wrap_i64 (local.get $hash))".into(),
            (2, _) => "(local.get $hash)".into(),
            _ => format!("(local.get ${ty}_{})", self.random.usize(..CROWD)),
        }
    }

    fn literal(&mut self, ty: &str) -> String {
        let bits = match self.one_in(3) {
            true => self.pick(&[
                0, 1, 3, 7, 8, 10, 16, 24, 31, 32, 56, 63, 255, 641, 0xffff, -1,
            ]),
            false => self.number(),
        };
        let bits = if ty == "i32" {
            (bits as i32).into()
        } else {
            bits
        };
        format!("({ty}.const {bits})")
    }

    fn arithmetic(&mut self, ty: &str, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            return self.leaf(ty);
        };
        let (x, y, known) = (
            self.arithmetic(ty, depth),
            self.arithmetic(ty, depth),
            self.literal(ty),
        );
        let operators = [
            "add", "sub", "mul", "and", "or", "xor", "shl", "shr_u", "shr_s", "rotl", "rotr",
        ];
        let operator = self.pick(&operators);
        let division = self.pick(&["div_u", "div_s", "rem_u", "rem_s"]);
        match (self.random.u8(..16), ty) {
            (0..4, _) => format!("({ty}.{operator} {x} {y})"),
            (4..7, _) => format!("({ty}.{operator} {x} {known})"),
            (7, _) => format!("({ty}.{operator} {known} {x})"),
            (8, _) if !known.ends_with(" 0)") => format!("({ty}.{division} {x} {known})"),
            (9, _) => format!("({ty}.{division} {x} ({ty}.or {y} ({ty}.const 1)))"),
            (10, _) => format!("({ty}.shr_s ({ty}.shl {x} {known}) {known})"),
            (11, _) => format!("({ty}.{operator} {x} ({ty}.and {y} {known}))"),
            (12, _) => format!("(select {x} {y} {})", self.flag(depth)),
            (13, _) => format!(
                "({ty}.{} {x})",
                self.pick(&["clz", "ctz", "popcnt", "extend8_s"])
            ),
            (14, "i32") => self.flag(depth),
            (_, "i32") => format!("(i32.wrap_i64 {})", self.arithmetic("i64", depth)),
            _ => format!(
                "(i64.extend_i32_{} {})",
                self.pick(&["u", "s"]),
                self.arithmetic("i32", depth)
            ),
        }
    }

    fn flag(&mut self, depth: u32) -> String {
        let ty = self.pick(&["i32", "i64"]);
        let comparison = self.pick(super::control::COMPARISONS);
        match (depth.checked_sub(1), self.random.u8(..6)) {
            (Some(depth), 0..3) => {
                let operator = self.slip("or", &["xor", "add"]);
                let operator = self.pick(&[operator, "and"]);
                format!("(i32.{operator} {} {})", self.flag(depth), self.flag(depth))
            }
            (Some(depth), 3) => format!("(i32.eqz {})", self.flag(depth)),
            (Some(depth), 4) => format!("(i32.xor {} (i32.const 1))", self.flag(depth)),
            _ => format!("({ty}.{comparison} {} {})", self.leaf(ty), self.leaf(ty)),
        }
    }

    /// Of a multiple of the divisor or its neighbour, where a rounded reciprocal errs first.
    fn division(&mut self, ty: &str) -> String {
        let bits = match self.one_in(2) {
            true => self.number(),
            false => self.random.i64(..) >> self.random.u32(..64),
        };
        let (bits, large) = match ty {
            "i32" => ((bits as i32).into(), "(i32.wrap_i64 (local.get $hash))"),
            _ => (bits, "(local.get $hash)"),
        };
        let divisor = format!("({ty}.const {})", if bits == 0 { 7 } else { bits });
        let (operator, sign) = (self.pick(&["div", "rem"]), self.pick(&["u", "s"]));
        let multiple = format!("({ty}.sub {large} ({ty}.rem_{sign} {large} {divisor}))");
        let near = format!(
            "({ty}.add {multiple} ({ty}.const {}))",
            self.random.i8(-1..=1)
        );
        format!("({ty}.{operator}_{sign} {near} {divisor})")
    }

    /// The low bytes of a number in reverse order, as LLVM writes that.
    fn reversal(&mut self, ty: &str) -> String {
        let (x, count) = (
            self.leaf(ty),
            self.pick(&[2, 4, if ty == "i32" { 4 } else { 8 }]),
        );
        let bytes = (0..count).map(|from: i64| {
            let by = 8 * (count - 1 - 2 * from) + self.slip(0, &[8, 1]);
            let (shift, mask) = (
                if by > 0 { "shl" } else { "shr_u" },
                self.slip(0xffu64, &[0x7f]),
            );
            let byte = format!("({ty}.and {x} ({ty}.const {}))", mask << (8 * from));
            format!("({ty}.{shift} {byte} ({ty}.const {}))", by.abs())
        });
        let mut terms: Vec<String> = bytes.collect();
        while let [_, _, ..] = terms[..] {
            terms = (terms
                .chunks(2)
                .map(|pair| format!("({ty}.or {} {})", pair[0], pair[1])))
            .collect();
        }
        terms.remove(0)
    }

    /// Many locals that change, or change places, in branches and loops with calls among them.
    fn crowd(&mut self, depth: u32) -> String {
        let fill = |n| {
            format!(
                "(local.set $i64_{n} (i64.rotl (i64.xor (local.get $y) (local.get $hash)) (i64.const {n})))
                 (local.set $i32_{n} (i32.add (local.get $x) (i32.wrap_i64 (local.get $i64_{n}))))"
            )
        };
        let see = |n| {
            observe("i32", &format!("(local.get $i32_{n})"))
                + &observe("i64", &format!("(local.get $i64_{n})"))
        };
        let (start, end): (String, String) = (0..CROWD).map(|n| (fill(n), see(n))).collect();
        start + &self.shuffle(depth + 1) + &end
    }

    fn shuffle(&mut self, depth: u32) -> String {
        let count = self.random.usize(1..6);
        self.repeat(count, |writer| {
            let ty = writer.pick(&["i32", "i64"]);
            let [first, second] = [0; 2].map(|_| format!("${ty}_{}", writer.random.usize(..CROWD)));
            match (writer.random.u8(..10), depth.checked_sub(1)) {
                (0 | 1, Some(depth)) => writer.looped("(ADDR.const 0)", 1, |writer, _| writer.shuffle(depth)),
                (2 | 3, Some(depth)) => {
                    let (taken, then) = (writer.flag(1), writer.shuffle(depth));
                    format!("(if {taken} (then {then}) (else {}))", writer.shuffle(depth))
                }
                (4, _) => writer.obstacle(),
                (5 | 6, _) => format!("(local.get {first}) (local.set {first} (local.get {second})) (local.set {second})"),
                _ => format!("(local.set {first} {})", writer.arithmetic(ty, 2)),
            }
        })
    }
}
