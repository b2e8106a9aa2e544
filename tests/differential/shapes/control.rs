//! Branches, loops, calls, and whatever else can come between the parts of a shape.

use super::{Writer, observe};

pub const COMPARISONS: &[&str] = &[
    "eq", "ne", "lt_u", "le_u", "gt_u", "ge_u", "lt_s", "le_s", "gt_s", "ge_s",
];

impl Writer {
    pub fn condition(&mut self) -> String {
        format!(
            "(i32.and (local.get $x) (i32.const {}))",
            self.pick(&[1, 2, 3])
        )
    }

    pub fn comparison(&mut self, operand: &str, other: &str) -> String {
        let [x, y] = if self.one_in(4) {
            [other, operand]
        } else {
            [operand, other]
        };
        format!("(ADDR.{} {x} {y})", self.pick(COMPARISONS))
    }

    pub fn branch(&mut self, depth: u32) -> String {
        let (condition, then) = (self.condition(), self.statements(1..3, depth));
        format!(
            "(if {condition} (then {then}) (else {}))",
            self.statements(0..2, depth)
        )
    }

    /// Something that a load, a store or a trap may not be moved across, or only looks so.
    pub fn obstacle(&mut self) -> String {
        let length = self.pick(&[0, 1, 3, 8, 13, 16, 40, 129]);
        match self.random.u8(..12) {
            0..3 => "(i32.store8 offset=1 (local.get $q) (local.get $x))".into(),
            3 => observe("i32", "(i32.div_u (global.get $fixed) (local.get $x))"),
            4 if self.one_in(2) => observe(
                "i32",
                "(call $count_down (i64.load (local.get $q)) (i32.and (local.get $x) (i32.const 7))
                   (local.get $t) (local.get $x))",
            ),
            5 if self.one_in(2) => "(call_indirect (param ADDR i32) (local.get $q) (local.get $x)
                (i32.xor (i32.const 2) (i32.and (local.get $x) (i32.const 7))))"
                .into(),
            4 => observe("i32", "(call $log (call $twice (local.get $x)))"),
            5 => "(call $poke (local.get $q) (local.get $x))".into(),
            6 => {
                let slot = self.pick(&["(i32.const 0)", "(i32.and (local.get $x) (i32.const 5))"]);
                let call =
                    format!("(call_indirect (param i32) (result i32) (local.get $x) {slot})");
                observe("i32", &call)
            }
            7 => format!("(memory.copy (local.get $q) (local.get $p) (ADDR.const {length}))"),
            8 => format!("(memory.fill (local.get $q) (local.get $x) (ADDR.const {length}))"),
            9 => "(if (i32.eq (local.get $x) (i32.const 7)) (then unreachable))".into(),
            10 if self.shared => observe(
                "i32",
                "(i32.atomic.rmw8.add_u (local.get $q) (i32.const 1))",
            ),
            _ => observe("i32", "(i32.load16_u (local.get $q))"),
        }
    }

    /// Mostly nothing.
    pub fn gap(&mut self) -> String {
        if self.one_in(12) {
            self.obstacle()
        } else {
            String::new()
        }
    }

    /// A loop around `body`, which gets the induction variable. It runs at most 40 times.
    pub fn looped(
        &mut self,
        from: &str,
        step: i64,
        body: impl FnOnce(&mut Self, &str) -> String,
    ) -> String {
        let n = self.loops;
        self.loops += 1;
        let turns = match self.one_in(2) {
            true => {
                self.to_address("(i32.add (i32.and (local.get $x) (i32.const 15)) (i32.const 1))")
            }
            false => format!("(ADDR.const {})", self.pick(&[1, 2, 2, 3, 4, 8, 40])),
        };
        let (counter, end) = (format!("(local.get $i{n})"), format!("(local.get $end{n})"));
        let start = format!(
            "(local.set $i{n} {from}) (local.set $end{n} (ADDR.add {counter} {}))",
            self.with_constant("mul", &turns, step)
        );
        let goes_on = match step > 0 {
            true => self.pick(&["ne", "ne", "lt_u", "lt_s"]),
            false => self.pick(&["ne", "ne", "gt_u", "gt_s"]),
        };
        let (next, body) = (
            self.with_constant("add", &counter, step),
            body(self, &counter),
        );
        let leave = match self.one_in(6) {
            true => format!(
                "(br_if $out (i64.eqz (i64.and (local.get $hash) (i64.const {}))))",
                self.pick(&[7, 56])
            ),
            false => String::new(),
        };
        let turn = match self.one_in(4) {
            true => format!(
                "(br_if $out (i32.eqz (ADDR.{goes_on} {counter} {end}))) {body} {leave}
                 (local.set $i{n} {next}) (br $next)"
            ),
            false => format!(
                "{body} {leave} (br_if $next (ADDR.{goes_on} (local.tee $i{n} {next}) {end}))"
            ),
        };
        format!("{start} (block $out (loop $next {turn}))")
    }

    pub fn counted_loop(&mut self, depth: u32) -> String {
        if self.tame || self.one_in(4) {
            return self.looped("(ADDR.const 0)", 1, |writer, _| {
                writer.statements(1..3, depth)
            });
        }
        let edge = self.edge();
        let edge = self.constant(edge);
        let from = self.pick(&[
            "(ADDR.const 0)",
            "(ADDR.const 0)",
            "(local.get $p)",
            "(local.get $p)",
            &edge,
        ]);
        let step = self.pick(&[1, 1, 2, 4, 8, 16, -1, -4]);
        self.looped(from, step, |writer, counter| {
            let count = writer.random.usize(1..5);
            let accesses = writer.repeat(count, |writer| writer.strided_access(counter));
            let walk = writer.with_constant("add", "(local.get $q)", step);
            let walk = if writer.one_in(3) {
                format!("(local.set $q {walk})")
            } else {
                String::new()
            };
            let inner = if depth > 0 && writer.one_in(4) {
                writer.counted_loop(depth - 1)
            } else {
                writer.gap()
            };
            accesses + &walk + &inner
        })
    }

    /// Jumps as Go writes them: by setting a state and going round a dispatch loop.
    pub fn state_machine(&mut self) -> String {
        let [first, second, third] = [0; 3].map(|_| {
            let (body, taken) = (self.statements(0..2, 0), self.condition());
            let (next, target) = (self.random.u8(..5), self.slip("$state", &["$t"]));
            format!(
                "{body} (br_if $done (i32.eqz (local.tee $fuel (i32.sub (local.get $fuel) (i32.const 1)))))
                 (if {taken} (then (local.set {target} (i32.const {next})) {} (br $dispatch)))",
                self.gap()
            )
        });
        format!(
            "(local.set $state (i32.and (local.get $x) (i32.const 2))) (local.set $fuel (i32.const 6))
             (block $done (loop $dispatch {}
               (block $third (block $second (block $first
                 (br_table $first $second $third $done (local.get $state)))
                 {first}) {second}) {third}))",
            self.gap()
        )
    }

    /// A call every few instructions, and no loop.
    pub fn glue(&mut self) -> String {
        self.repeat(8, |writer| {
            let (from, to) = (writer.near(2, true), writer.near(3, false));
            let call = observe("i32", &format!("(call $log (i32.load16_s {from}))"));
            format!(
                "(if {} (then (i64.store {to} (local.get $hash)))) {call}",
                writer.condition()
            )
        })
    }

    /// Several loops, with enough between them to make their function a giant.
    pub fn giant(&mut self) -> String {
        self.repeat(8, |writer| {
            let filler = writer.repeat(330, |writer| {
                let by = writer.random.u8(1..64);
                format!(
                    "(local.set $y (i64.add (i64.rotl (local.get $y) (i64.const {by}))
                       (i64.xor (local.get $y) (local.get $hash))))"
                )
            });
            let body = writer.looped("(ADDR.const 0)", 1, |writer, _| writer.statements(3..6, 1));
            let taken = writer.condition();
            format!(
                "{filler} {} (if {taken} (then {body}))",
                observe("i64", "(local.get $y)")
            )
        })
    }
}
