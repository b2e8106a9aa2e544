//! Follows the stack pointer through a function, and finds the accesses of its frame.

use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::{Block, BlockArg, Function, Inst, InstructionData, Opcode, Value};
use rustc_hash::FxHashMap;

use crate::compiler::ir::analysis::{Access, Flow, LoadOrStore, edges};
use crate::compiler::ir::fold::signed;
use crate::compiler::ir::matching::{definition, plus_constant, split_constant};
use crate::compiler::ir::{Env, Region, context_of};

/// Keeps every distance far from wrapping, and every offset inside the guard.
const LARGEST_FRAME: i64 = 1 << 20;

/// Where the global lives.
pub struct StackPointer {
    region: Region,
    field: i32,
    imported: bool,
}

impl StackPointer {
    pub fn new(env: &Env<'_>, index: u32) -> Self {
        let globals = &env.module.globals;
        let imported = globals[index as usize].value.is_none();
        Self {
            region: Region::of_global(env.module, index),
            field: env.layout.globals[index as usize],
            imported,
        }
    }

    /// Whether a call takes an address in the frame, which settles most functions cheaply.
    pub fn is_passed_by(&self, func: &Function, inst: Inst) -> bool {
        let is_in_frame = |argument: &Value| {
            let (root, _) = split_constant(func, *argument);
            definition(func, root).is_some_and(|(load, _)| self.is_at(func, load))
        };
        func.dfg.insts[inst].opcode().is_call() && func.dfg.inst_args(inst).iter().any(is_in_frame)
    }

    /// Whether `inst` reads or writes it.
    pub fn is_at(&self, func: &Function, inst: Inst) -> bool {
        let Some(LoadOrStore {
            address, offset, ..
        }) = LoadOrStore::of(func, inst).filter(|_| Region::of(func, inst) == Some(self.region))
        else {
            return false;
        };
        let field = (context_of(func), self.field);
        match definition(func, address) {
            Some((_, InstructionData::Load { arg, offset, .. })) if self.imported => {
                (arg, offset.into()) == field
            }
            _ => !self.imported && (address, offset) == field,
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Origin {
    #[default]
    Unrelated,
    /// The stack pointer on entry, plus this.
    Stack(i64),
    /// Made from such a value on the way to a host address or a comparison.
    Derived,
}

/// An access below the stack pointer.
#[derive(Clone, Copy)]
pub struct FrameAccess {
    pub access: Access,
    /// From the stack pointer on entry.
    pub start: i64,
}

impl FrameAccess {
    pub fn end(&self) -> i64 {
        self.start + i64::from(self.access.bytes)
    }
}

pub struct Frame {
    origins: SecondaryMap<Value, Origin>,
    pub accesses: FxHashMap<Inst, FrameAccess>,
    /// The stack pointer at each call. The callee may overwrite all that lies below it.
    pub calls: FxHashMap<Inst, i64>,
}

impl Frame {
    /// `None` if its address escapes.
    pub fn find(
        env: &Env<'_>,
        func: &Function,
        flow: &Flow,
        pointer: &StackPointer,
    ) -> Option<Self> {
        let mut frame = Self {
            origins: SecondaryMap::new(),
            accesses: FxHashMap::default(),
            calls: FxHashMap::default(),
        };
        // The first edge into a block sets its state, and the others must agree.
        let mut on_entry: SecondaryMap<Block, Option<i64>> = SecondaryMap::new();
        on_entry[func.layout.entry_block()?] = Some(0);
        for block in flow.forward() {
            let mut top = on_entry[block]?;
            for inst in func.layout.block_insts(block) {
                if !pointer.is_at(func, inst) {
                    frame.follow(env, func, inst)?;
                    let opcode = func.dfg.insts[inst].opcode();
                    if opcode.is_call() {
                        // A handler would find the stack pointer wherever the throw left it.
                        (!opcode.is_branch()).then_some(())?;
                        frame.calls.insert(inst, top);
                    }
                } else if let [result] = func.dfg.inst_results(inst) {
                    frame.origins[*result] = Origin::Stack(top);
                } else {
                    top = frame.distance(func.dfg.inst_args(inst)[0])?;
                }
            }
            let (dfg, last) = (&func.dfg, func.layout.last_inst(block)?);
            if dfg.insts[last].opcode().is_return() && top != 0 {
                return None;
            }
            for edge in edges(func, last) {
                let target = edge.block(&dfg.value_lists);
                let is_first = on_entry[target].is_none();
                (*on_entry[target].get_or_insert(top) == top).then_some(())?;
                let arguments = edge.args(&dfg.value_lists);
                for (argument, parameter) in arguments.zip(dfg.block_params(target)) {
                    let BlockArg::Value(argument) = argument else {
                        return None;
                    };
                    let origin = frame.origins[argument];
                    if is_first && origin != Origin::Derived {
                        frame.origins[*parameter] = origin;
                    }
                    (frame.origins[*parameter] == origin).then_some(())?;
                }
            }
        }
        Some(frame)
    }

    /// How far `value` lies from the stack pointer on entry.
    pub fn distance(&self, value: Value) -> Option<i64> {
        match self.origins[value] {
            Origin::Stack(distance) => Some(distance),
            _ => None,
        }
    }

    /// `None` if `inst` lets the frame's address escape.
    fn follow(&mut self, env: &Env<'_>, func: &Function, inst: Inst) -> Option<()> {
        let is_related = |value: &Value| self.origins[*value] != Origin::Unrelated;
        if !func.dfg.inst_args(inst).iter().any(is_related) {
            return Some(());
        }
        match func.dfg.insts[inst].opcode() {
            Opcode::Icmp | Opcode::Brif => {}
            Opcode::Iadd | Opcode::Isub | Opcode::Uextend => {
                let result = func.dfg.first_result(inst);
                self.origins[result] = self
                    .moved(func, result)
                    .map_or(Origin::Derived, Origin::Stack);
            }
            _ => {
                let access = Access::of(env, func, inst).filter(|access| access.memory == 0)?;
                let is_near = (0..LARGEST_FRAME).contains(&access.offset);
                (is_near && !access.stored().as_ref().is_some_and(is_related)).then_some(())?;
                let start = self.distance(access.index?)? + access.offset;
                let found = FrameAccess { access, start };
                // At and above the stack pointer lies the caller's frame, which is left alone.
                if start < 0 {
                    (found.end() <= 0).then_some(())?;
                    self.accesses.insert(inst, found);
                }
            }
        }
        Some(())
    }

    /// The distance of a value that is another's plus a constant.
    fn moved(&self, func: &Function, value: Value) -> Option<i64> {
        let (from, step) = plus_constant(func, value)?;
        let step = signed(func.dfg.value_type(value), step);
        let distance = self.distance(from)?.checked_add(step)?;
        (-LARGEST_FRAME..LARGEST_FRAME)
            .contains(&distance)
            .then_some(distance)
    }
}
