//! Finds the global in which C, C++ and Rust code keeps the top of its stack in memory.

use wasmparser::{FunctionBody, Operator};

use super::Module;
use crate::abi::info::Item;

const NAME: &str = "__stack_pointer";
/// Unoptimised code has opened its frame after this many instructions.
const PROLOGUE: usize = 12;
const FRAME_ALIGNMENT: i64 = 16;
/// Words in the producers section.
const LLVM: &[&str] = &["clang", "rustc", "LLVM"];
/// Languages whose collector looks through the stack.
const COLLECTED: &[&str] = &["AssemblyScript", "Go", "TinyGo"];

impl Module<'_> {
    /// By its name, or in a stripped module by a function that opens a frame with it.
    pub fn stack_pointer(&self) -> Option<u32> {
        // The linker puts it before every other global that changes.
        let first = self.globals.iter().position(|global| global.ty.mutable)? as u32;
        self.named_stack_pointer().or_else(|| {
            self.bodies
                .iter()
                .any(|body| opens_frame(body, first))
                .then_some(first)
        })
    }

    /// The same, but only where its name or the module's producer shows that it is LLVM's.
    pub(super) fn c_stack_pointer(&self) -> Option<u32> {
        let made_by = |tools: &[&str]| {
            let mut words = self.producers.iter().flat_map(|name| name.split(' '));
            words.any(|word| tools.contains(&word))
        };
        // AssemblyScript writes no producers section.
        let mut names = self
            .function_names
            .values()
            .chain(self.global_names.values());
        let scans_its_stack = made_by(COLLECTED)
            || names.any(|name| name.starts_with("~lib/"))
            || self.exports.iter().any(|it| it.name == "__rtti_base");
        match (scans_its_stack, made_by(LLVM)) {
            (true, _) => None,
            (_, true) => self.stack_pointer(),
            (_, false) => self.named_stack_pointer(),
        }
    }

    fn named_stack_pointer(&self) -> Option<u32> {
        let imports = self
            .imports
            .iter()
            .map(|(import, item)| (*item, import.name));
        let exports = self.exports.iter().map(|export| (export.item, export.name));
        let internal = self
            .global_names
            .iter()
            .map(|(index, name)| (Item::Global(*index), *name));
        let named = imports
            .chain(exports)
            .chain(internal)
            .find_map(|named| match named {
                (Item::Global(index), NAME) => Some(index),
                _ => None,
            });
        named.filter(|index| {
            self.globals
                .get(*index as usize)
                .is_some_and(|global| global.ty.mutable)
        })
    }
}

/// Whether the body starts by lowering `global` by a whole number of aligned slots.
fn opens_frame(body: &FunctionBody, global: u32) -> bool {
    let operators = body.get_operators_reader().into_iter().flatten();
    let (mut read, mut constant, mut lowered_by) = (false, 0, 0);
    for operator in operators.map_while(Result::ok).take(PROLOGUE) {
        match operator {
            Operator::GlobalGet { global_index } => read = global_index == global,
            Operator::I32Const { value } => constant = value.into(),
            Operator::I64Const { value } => constant = value,
            Operator::I32Sub | Operator::I64Sub if read => lowered_by = constant,
            Operator::I32Add | Operator::I64Add if read => lowered_by = constant.wrapping_neg(),
            Operator::GlobalSet { global_index } if global_index == global => {
                return lowered_by > 0 && lowered_by % FRAME_ALIGNMENT == 0;
            }
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::Module;

    #[test]
    fn tells_a_stack_from_a_counter_or_a_heap() {
        let find = |globals: &str, step: &str| {
            let text = format!(
                "(module (global i32 (i32.const 0)) {globals} (func global.get 1 {step} global.set 1))"
            );
            Module::parse(&wat::parse_str(text).unwrap())
                .unwrap()
                .stack_pointer()
        };
        let unnamed = "(global (mut i32) (i32.const 4096))";
        assert_eq!(find(unnamed, "i32.const 32 i32.sub"), Some(1));
        assert_eq!(find(unnamed, "i32.const -64 i32.add"), Some(1));
        assert_eq!(find(unnamed, "i32.const 1 i32.sub"), None);
        assert_eq!(find(unnamed, "i32.const 16 i32.add"), None);
        let named = format!("{unnamed} (global $__stack_pointer (mut i32) (i32.const 0))");
        assert_eq!(find(&named, ""), Some(2));
    }
}
