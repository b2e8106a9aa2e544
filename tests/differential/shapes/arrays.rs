//! Long loops of one block over arrays, which may overlap, wrap or run off the end of the memory.

use super::{END, Writer, observe};

/// An element's size, the type that it is computed in, and the suffixes of its load and store.
type Element = (i64, &'static str, &'static str, &'static str);

const ELEMENTS: &[Element] = &[
    (1, "i32", "8_u", "8"),
    (1, "i32", "8_s", "8"),
    (2, "i32", "16_u", "16"),
    (2, "i32", "16_s", "16"),
    (4, "i32", "", ""),
    (4, "i32", "", ""),
    (8, "i64", "", ""),
    (4, "f32", "", ""),
    (8, "f64", "", ""),
];

impl Writer {
    pub fn array_loop(&mut self) -> String {
        let n = self.loops;
        self.loops += 1;
        let element @ (bytes, ty, _, suffix) = self.pick(ELEMENTS);
        let unrolled = self.pick(&[1, 1, 2, 4]);
        let stride = self.slip(
            bytes * unrolled,
            &[2 * bytes * unrolled, -bytes * unrolled, bytes],
        );
        let turns = self.pick(&[7, 16, 33, 64, 65, 129, 300]);
        let variable = self.to_address("(i32.and (local.get $x) (i32.const 3))");
        let start = format!(
            "(local.set $i{n} (ADDR.const 0)) (local.set $end{n} {}) {}",
            self.with_constant("mul", &self.with_constant("add", &variable, turns), stride),
            self.placement(turns * stride)
        );

        let (walks, by_sums, sums_up) = (self.one_in(2), self.one_in(2), self.one_in(5));
        let place = |writer: &Self, array: &str, distance: i64| {
            let index = match walks {
                true => format!("(local.get {array})"),
                false => format!("(ADDR.add (local.get {array}) (local.get $i{n}))"),
            };
            match by_sums || distance < 0 {
                true => writer.with_constant("add", &index, distance),
                false => format!("offset={distance} {index}"),
            }
        };
        // Each copy of the body draws the same numbers, unless it slips.
        let (seed, mut body) = (self.random.u64(..), String::new());
        for copy in 0..unrolled {
            let again = fastrand::Rng::with_seed(self.slip(seed, &[!seed]));
            let random = std::mem::replace(&mut self.random, again);
            let value = self.expression(element, 2, &|writer, array, shift| {
                place(writer, array, (copy + shift) * bytes)
            });
            self.random = random;
            let distance = self.slip(copy, &[0, copy + 1]) * bytes;
            body += &match sums_up {
                true => observe(ty, &value),
                false => format!(
                    "({ty}.store{suffix} {} {value})",
                    place(self, "$at", distance)
                ),
            };
        }
        for array in ["$at", "$q"].into_iter().filter(|_| walks) {
            let step = self.slip(stride, &[0, 2 * stride]);
            let next = self.with_constant("add", &format!("(local.get {array})"), step);
            body += &format!("(local.set {array} {next})");
        }
        let next = self.with_constant("add", &format!("(local.get $i{n})"), stride);
        let goes_on = match stride > 0 {
            true => self.pick(&["ne", "ne", "lt_u", "lt_s"]),
            false => self.pick(&["ne", "gt_s"]),
        };
        format!(
            "{start} (loop $next {body} {}
               (br_if $next (ADDR.{goes_on} (local.tee $i{n} {next}) (local.get $end{n})))) {}",
            self.gap(),
            observe(self.address_type(), "(local.get $at)")
        )
    }

    /// Sets `$at`, the array that is written, whose `length` may just fit or just not.
    fn placement(&mut self, length: i64) -> String {
        let slack = self.random.i64(-40..40);
        let at = match self.random.u8(..6) {
            0 => self.constant(END - length + slack),
            1 => self.with_constant("add", "(local.get $q)", length + slack),
            2 => self.with_constant("add", "(local.get $q)", slack * 2),
            3 => "(local.get $p)".into(),
            _ => self.constant(9000),
        };
        format!("(local.set $at {at})")
    }

    fn expression(
        &mut self,
        element @ (_, ty, suffix, _): Element,
        depth: u32,
        place: &dyn Fn(&Self, &str, i64) -> String,
    ) -> String {
        if depth == 0 || self.one_in(5) {
            let (array, shift) = (self.pick(&["$q", "$q", "$at"]), self.slip(0, &[-1, 1]));
            return format!("({ty}.load{suffix} {})", place(self, array, shift));
        }
        let inner = self.expression(element, depth - 1, place);
        // With one NaN at most among its operands, an operation's result is the same everywhere.
        if ty.starts_with('f') {
            return match self.pick(&["add", "sub", "mul", "div", "neg", "abs"]) {
                unary @ ("neg" | "abs") => format!("({ty}.{unary} {inner})"),
                binary => format!("({ty}.{binary} {inner} ({ty}.const 1.7))"),
            };
        }
        let other = match self.random.u8(..4) {
            0 => format!("({ty}.const {})", self.random.u8(..40)),
            1 if ty == "i32" => "(local.get $x)".into(),
            1 => "(local.get $y)".into(),
            _ => self.expression(element, depth - 1, place),
        };
        match self.pick(&[
            "add", "sub", "mul", "and", "or", "xor", "shl", "shr_u", "shr_s", "lt_s", "gt_u",
        ]) {
            test @ ("lt_s" | "gt_u") => {
                format!("(select {inner} {other} ({ty}.{test} {inner} {other}))")
            }
            shift @ ("shl" | "shr_u" | "shr_s") if !self.one_in(4) => {
                format!(
                    "({ty}.{shift} {inner} ({ty}.const {}))",
                    self.random.u8(..70)
                )
            }
            operator => format!("({ty}.{operator} {inner} {other})"),
        }
    }
}
