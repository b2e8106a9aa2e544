//! Makes a module count its instructions. wasmi's own fuel charges a loop's whole body for each
//! turn, which for a guest that is an interpreter is a hundred times too much.

use wasm_encoder::{BlockType, InstructionSink};
use wasmparser::Operator;

use crate::wasm::Module;

/// What looking at the count costs.
const CHECK: i64 = 4;
/// A bulk instruction takes a step for each 16 items.
const ITEMS_LOG2: i64 = 4;

pub struct Steps<'a> {
    module: &'a Module<'a>,
    /// The global with the steps that are left. The next one is an `i64` too, and free.
    left: u32,
    owed: i64,
}

impl<'a> Steps<'a> {
    pub fn new(module: &'a Module<'a>, left: u32) -> Self {
        let owed = 0;
        Self { module, left, owed }
    }

    /// Comes before each instruction.
    pub fn charge(&mut self, operator: &Operator, code: &mut InstructionSink) {
        use Operator::*;
        let memory = |index: u32| self.module.memories[index as usize].is_64;
        let table = |index: u32| self.module.tables[index as usize].ty.is_64;
        self.owed += i64::from(!matches!(operator, Block { .. } | End));
        let is_64 = match *operator {
            Loop { .. } | If { .. } | Else | Br { .. } | BrIf { .. } | BrTable { .. } => None,
            Return | ReturnCall { .. } | ReturnCallIndirect { .. } | End => None,
            MemoryInit { .. } | TableInit { .. } => Some(false),
            MemoryFill { mem } => Some(memory(mem)),
            MemoryCopy { dst_mem, src_mem } => Some(memory(dst_mem) && memory(src_mem)),
            TableFill { table: index } => Some(table(index)),
            TableCopy {
                dst_table,
                src_table,
            } => Some(table(dst_table) && table(src_table)),
            _ => return,
        };
        match is_64 {
            Some(true) => self.charge_for_items(code),
            Some(false) => {
                self.charge_for_items(code.i64_extend_i32_u());
                code.i32_wrap_i64();
            }
            None if self.owed == 0 => {}
            None => {
                let owed = std::mem::take(&mut self.owed);
                (code.global_get(self.left).i64_const(owed))
                    .i64_sub()
                    .global_set(self.left);
            }
        }
    }

    fn charge_for_items(&self, code: &mut InstructionSink) {
        let count = self.left + 1;
        (code.global_set(count).global_get(self.left))
            .global_get(count)
            .i64_const(ITEMS_LOG2)
            .i64_shr_u()
            .i64_sub()
            .global_set(self.left)
            .global_get(count);
    }

    /// Starts each function and each loop, and traps if no step is left.
    pub fn check(&mut self, code: &mut InstructionSink) {
        self.owed += CHECK;
        (code.global_get(self.left).i64_const(0).i64_lt_s())
            .if_(BlockType::Empty)
            .unreachable()
            .end();
    }
}
