//! AVX2 instructions, which Cranelift lacks.
//!
//! Until the machine passes are done, each is a *stand-in*: a 128-bit instruction with the same
//! inputs, whose [`Mark::Wide`] numbers a [`Template`]. So Cranelift allocates its registers and
//! folds its address like any other's. `x86::widen` then puts the real instruction in its place.

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::types::F32X4;
use cranelift_codegen::ir::{Function, Inst, InstBuilder, MemFlagsData, Type, Value};
use iced_x86::Code;

use super::analysis::LoadOrStore;
use super::build::Build;
use super::{Env, Mark, context_of};
use crate::target::Cpu;

pub const PASS: &str = "widen";

/// The type that a 256-bit value has in the IR.
pub const WIDE: Type = F32X4;

/// Takes a whole register to or from memory.
pub const MOVE: Code = Code::VEX_Vmovdqu_ymm_ymmm256;
pub const NARROW_MOVE: Code = Code::VEX_Vmovdqu_xmm_xmmm128;
pub const STORE: Code = Code::VEX_Vmovdqu_ymmm256_ymm;
pub const LOW: Op = Op::new(Code::VEX_Vmovaps_xmm_xmmm128);
pub const HIGH: Op = Op::with(Code::VEX_Vextracti128_xmmm128_ymm_imm8, 1);
/// Makes a wide value of two narrow ones.
pub const JOIN: Op = Op::with(Code::VEX_Vinserti128_ymm_ymm_xmmm128_imm8, 1);
/// Makes a wide value of a narrow one and zeros.
pub const PAD: Op = Op::new(Code::VEX_Vmovdqa_xmm_xmmm128);

/// The low half first.
pub type Constant = [u128; 2];

/// Whether earlier passes should leave code in the shape that suits `widen`.
pub fn is_wanted(env: &Env<'_>, cpu: Cpu) -> bool {
    cpu == Cpu::X86_64V3 && !env.options.disable.contains(PASS) && !env.options.mask_addresses
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Op {
    pub code: Code,
    pub immediate: Option<u8>,
}

impl Op {
    pub const fn new(code: Code) -> Self {
        Self {
            code,
            immediate: None,
        }
    }

    pub const fn with(code: Code, immediate: u8) -> Self {
        Self {
            code,
            immediate: Some(immediate),
        }
    }

    pub fn gives_wide(self) -> bool {
        ![LOW, HIGH, Self::new(NARROW_MOVE)].contains(&self)
    }
}

/// The instruction that stands in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Carrier {
    /// `vsubps`, whose operands Cranelift never swaps.
    Subtraction,
    /// Whichever order of a fused multiply-add Cranelift chooses.
    MultiplyAdd,
    /// A plain load or store.
    Access,
}

#[derive(Clone, Copy)]
pub struct Template {
    pub op: Op,
    pub carrier: Carrier,
    /// The last input, which is read from the function's constants.
    pub constant: Option<Constant>,
    /// Where in the module a fault of the instruction comes from.
    pub wasm_offset: u32,
    /// Whether it is a load that may become the memory operand of its only user.
    pub folds: bool,
}

/// Writes stand-ins.
pub struct Writer<'a> {
    pub at: FuncCursor<'a>,
    pub templates: &'a mut Vec<Template>,
}

impl Writer<'_> {
    /// Of one to three inputs.
    pub fn compute(&mut self, op: Op, inputs: &[Value]) -> Value {
        let inputs = Vec::from_iter(inputs.iter().map(|it| {
            let input = self.at.cast(*it, WIDE);
            self.at.in_register(input)
        }));
        let (result, carrier) = match inputs[..] {
            [a] => (self.at.ins().fsub(a, a), Carrier::Subtraction),
            [a, b] => (self.at.ins().fsub(a, b), Carrier::Subtraction),
            [a, b, c] => (self.at.ins().fma(a, b, c), Carrier::MultiplyAdd),
            _ => unreachable!("no instruction has other inputs"),
        };
        self.mark(self.instruction(result), op, carrier, 0);
        result
    }

    pub fn compute_with_constant(&mut self, op: Op, input: Value, constant: Constant) -> Value {
        let result = self.compute(op, &[input]);
        self.last_template().constant = Some(constant);
        result
    }

    pub fn constant(&mut self, constant: Constant) -> Value {
        let context = context_of(self.at.func);
        let flags = MemFlagsData::new()
            .with_notrap()
            .with_readonly()
            .with_can_move();
        let result = self.at.ins().load(WIDE, flags, context, 0);
        self.mark(self.instruction(result), Op::new(MOVE), Carrier::Access, 0);
        self.last_template().constant = Some(constant);
        result
    }

    /// Reads from the address of the load `like`.
    pub fn load(&mut self, code: Code, like: Inst) -> Value {
        let (flags, access) = spelling(self.at.func, like);
        let result = (self.at.ins()).load(WIDE, flags, access.address, access.offset);
        let offset = Mark::of(self.at.func, like).offset();
        self.mark(
            self.instruction(result),
            Op::new(code),
            Carrier::Access,
            offset,
        );
        result
    }

    /// Writes to the address of the store `like`.
    pub fn store(&mut self, op: Op, value: Value, like: Inst) {
        let (flags, access) = spelling(self.at.func, like);
        let inst = (self.at.ins()).store(flags, value, access.address, access.offset);
        self.mark(
            inst,
            op,
            Carrier::Access,
            Mark::of(self.at.func, like).offset(),
        );
    }

    pub fn go_before(&mut self, inst: Inst) {
        self.at.goto_inst(inst);
    }

    fn instruction(&self, result: Value) -> Inst {
        self.at.func.dfg.value_def(result).unwrap_inst()
    }

    fn last_template(&mut self) -> &mut Template {
        self.templates.last_mut().expect("one was just made")
    }

    fn mark(&mut self, inst: Inst, op: Op, carrier: Carrier, wasm_offset: u32) {
        Mark::Wide(self.templates.len() as u32).put(self.at.func, inst);
        self.templates.push(Template {
            op,
            carrier,
            constant: None,
            wasm_offset,
            folds: false,
        });
    }
}

fn spelling(func: &Function, access: Inst) -> (MemFlagsData, LoadOrStore) {
    let flags = func.dfg.insts[access].memflags_data(&func.dfg);
    (flags.zip(LoadOrStore::of(func, access))).expect("it is a load or a store")
}
