//! Functions with a C stack frame. None reads a byte of it that it has not written.

use std::ops::Range;

use super::{END, Theme, Writer, observe};

const FRAME: i64 = 48;
/// Every frame lies within so many bytes of one end of the memory.
const STACK: i64 = 256;

/// `$scribble` overwrites a frame of its own, and `$scan` reads its caller's as a collector would.
/// Tail calls keep them from being inlined, and a variable length keeps the dead frame written.
pub const CALLEES: &str = "
    (func $scribble (param $x i32) (result i32)
      (memory.fill (ADDR.sub (global.get $sp) (ADDR.const 48)) (local.get $x)
        (select (ADDR.const 48) (ADDR.const 47) (local.get $x)))
      (return_call $twice (local.get $x)))
    (func $scan (param $offset ADDR) (result i32)
      (return_call $twice (i32.load8_u (ADDR.add (global.get $sp) (local.get $offset)))))
";

/// One bit for each byte of the frame.
type Written = u64;

fn bits(start: i64, bytes: i64) -> Written {
    ((1 << bytes) - 1) << start
}

impl Writer {
    pub fn dead_frames(&self) -> Range<usize> {
        match self.theme {
            Theme::Frames { at_end: true } if self.tame => (END - STACK) as usize..END as usize,
            Theme::Frames { .. } if self.tame => 0..STACK as usize,
            _ => 0..0,
        }
    }

    /// Now and then with a part of the frame outside the memory.
    pub fn stack_pointer(&mut self, at_end: bool) -> i64 {
        let outside = self.random.i64(0..=FRAME);
        match (at_end, self.one_in(3)) {
            (true, true) => END + outside,
            (true, false) => END - 64,
            (false, true) => FRAME - outside,
            (false, false) => STACK - 64,
        }
    }

    pub fn with_frame(&mut self) -> String {
        let frame = self.with_constant("sub", "(global.get $sp)", FRAME);
        let mut written = 0;
        let mut body = self.frame_statements(3..10, 2, &mut written);
        let moves_pointer = self.one_in(2);
        if self.one_in(2) {
            body += &self.call_from_frame(written, moves_pointer);
            body += &self.frame_statements(3..10, 2, &mut written);
        }
        if !moves_pointer {
            return format!("(local.set $frame {frame}) {body}");
        }
        let size = self.slip(FRAME, &[0]);
        let top = self.with_constant("add", "(local.get $frame)", size);
        format!("(global.set $sp (local.tee $frame {frame})) {body} (global.set $sp {top})")
    }

    /// Unless the stack pointer was moved, the callee's frame lies over the caller's.
    fn call_from_frame(&mut self, written: Written, moved_pointer: bool) -> String {
        let call = match moved_pointer && written != 0 && self.one_in(2) {
            true => format!("(call $scan (ADDR.const {}))", written.trailing_zeros()),
            false => "(call $scribble (local.get $x))".into(),
        };
        observe("i32", &call)
    }

    fn frame_statements(
        &mut self,
        count: Range<usize>,
        depth: u32,
        written: &mut Written,
    ) -> String {
        let count = self.random.usize(count);
        self.repeat(count, |writer| {
            writer.frame_statement(depth, written) + "\n"
        })
    }

    fn frame_statement(&mut self, depth: u32, written: &mut Written) -> String {
        let bytes = self.width();
        let start = self.random.i64(0..=FRAME - bytes);
        let start = if self.one_in(4) {
            start
        } else {
            start / bytes * bytes
        };
        let place = self.in_frame(start);
        match self.random.u8(..24) {
            0..3 if depth > 0 => {
                let (condition, mut other) = (self.condition(), *written);
                let then = self.frame_statements(1..4, depth - 1, written);
                let otherwise = self.frame_statements(0..3, depth - 1, &mut other);
                *written &= other;
                format!("(if {condition} (then {then}) (else {otherwise}))")
            }
            3..5 if depth > 0 => self.looped("(ADDR.const 0)", 1, |writer, _| {
                writer.frame_statements(2..5, depth - 1, &mut written.clone())
            }),
            // Written whenever it is read, though no analysis of paths would know.
            5 => {
                let (condition, store) = (self.condition(), self.store(&place, bytes));
                let load = self.load(&place, bytes);
                format!("(if {condition} (then {store})) (if {condition} (then {load}))")
            }
            6 => self.store("offset=0 (local.get $p)", bytes),
            7 => self.load("offset=0 (local.get $q)", bytes),
            8 if self.one_in(2) => self.obstacle(),
            9 if self.one_in(2) => self.escape(start, written),
            10..17 if *written != 0 => {
                let readable = |(start, bytes): &(i64, i64)| {
                    *written & bits(*start, *bytes) == bits(*start, *bytes)
                };
                let places = (0..=FRAME - bytes)
                    .map(|start| (start, bytes))
                    .chain([(written.trailing_zeros().into(), 1)]);
                let (start, bytes) = self.pick(&places.filter(readable).collect::<Vec<_>>());
                let place = self.in_frame(start);
                self.load(&place, bytes)
            }
            _ => {
                *written |= bits(start, bytes);
                self.store(&place, bytes)
            }
        }
    }

    fn in_frame(&mut self, start: i64) -> String {
        let added = if self.one_in(6) {
            self.random.i64(0..=start)
        } else {
            0
        };
        let index = match added {
            0 => "(local.get $frame)".into(),
            _ => self.with_constant("add", "(local.get $frame)", added),
        };
        format!("offset={} {index}", start - added)
    }

    /// Writes a byte of the frame by way of its address, and reads it directly.
    fn escape(&mut self, start: i64, written: &mut Written) -> String {
        *written |= bits(start, 1);
        let address = self.with_constant("add", "(local.get $frame)", start);
        let again = match self.random.u8(..4) {
            0 => format!("(call $poke {address} (local.get $x))"),
            1 => format!(
                "(ADDR.store (ADDR.const 8192) {address}) (i32.store8 (local.get $q) (i32.const 0))
                 (i32.store8 (ADDR.load (ADDR.const 8192)) (local.get $x))"
            ),
            2 => format!(
                "(i32.store8 (if (result ADDR) (local.get $x) (then {address}) (else (local.get $p)))
                   (local.get $x))"
            ),
            _ => {
                let variable = self.to_address("(i32.eqz (local.get $x))");
                format!("(i32.store8 (ADDR.add {address} {variable}) (local.get $x))")
            }
        };
        let read = observe("i32", &format!("(i32.load8_u {address})"));
        format!("(i32.store8 {address} (i32.const 85)) {again} {read}")
    }
}
