//! The body of one generated function.
//!
//! Every local that is added is an `i64` with a flat value's bits, zero-extended. That is how the
//! canonical ABI joins a variant's cases too, so a payload needs no conversion.

use wasm_encoder::{BlockType, Function, InstructionSink, MemArg, MemArgTarget, ValType};

use super::convention::{Intrinsic, Violation};

pub type Local = u32;

#[derive(Clone, Copy)]
pub enum Operand {
    Local(Local),
    Constant(u64),
}

#[derive(Default)]
pub struct Code {
    pub name: String,
    pub params: Vec<ValType>,
    pub results: Vec<ValType>,
    locals: u32,
    pub bytes: Vec<u8>,
}

/// A place in a memory: an address, and a constant to add to it.
#[derive(Clone, Copy)]
pub struct Address {
    pub memory: u32,
    pub base: Local,
    pub offset: usize,
}

impl Address {
    pub fn new(memory: u32, base: Local) -> Self {
        Self {
            memory,
            base,
            offset: 0,
        }
    }

    pub fn plus(self, more: usize) -> Self {
        let offset = self.offset + more;
        Self { offset, ..self }
    }

    fn argument(self) -> MemArg {
        MemArg {
            offset: self.offset as u64,
            align: 0,
            ordering: None,
            target: MemArgTarget::Memory(self.memory),
        }
    }
}

impl Code {
    pub fn new(name: String, params: &[ValType], results: &[ValType]) -> Self {
        Self {
            name,
            params: params.to_vec(),
            results: results.to_vec(),
            ..Self::default()
        }
    }

    /// One that takes and returns only `i64`s.
    pub fn of_words(name: String, params: usize, results: usize) -> Self {
        Self::new(
            name,
            &vec![ValType::I64; params],
            &vec![ValType::I64; results],
        )
    }

    pub fn to_function(&self) -> Function {
        let mut function = Function::new([(self.locals, ValType::I64)]);
        function
            .raw(self.bytes.iter().copied())
            .instructions()
            .end();
        function
    }

    pub fn op(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.bytes)
    }

    /// Moves the top of the stack into a new local.
    pub fn keep(&mut self) -> Local {
        let local = self.params.len() as u32 + self.locals;
        self.locals += 1;
        self.op().local_set(local);
        local
    }

    /// The same for a value of any number type.
    pub fn keep_as_word(&mut self, ty: ValType) -> Local {
        match ty {
            ValType::I32 => _ = self.op().i64_extend_i32_u(),
            ValType::F32 => _ = self.op().i32_reinterpret_f32().i64_extend_i32_u(),
            ValType::F64 => _ = self.op().i64_reinterpret_f64(),
            _ => {}
        }
        self.keep()
    }

    pub fn params_as_words(&mut self) -> Vec<Local> {
        let params: Vec<_> = (0..).zip(self.params.clone()).collect();
        let word = |(param, ty)| {
            self.op().local_get(param);
            self.keep_as_word(ty)
        };
        params.into_iter().map(word).collect()
    }

    /// Pushes each word as a value of its type.
    pub fn push_as(&mut self, words: &[Local], types: &[ValType]) {
        for (word, ty) in words.iter().zip(types) {
            self.op().local_get(*word);
            match ty {
                ValType::I32 => _ = self.op().i32_wrap_i64(),
                ValType::F32 => _ = self.op().i32_wrap_i64().f32_reinterpret_i32(),
                ValType::F64 => _ = self.op().f64_reinterpret_i64(),
                _ => {}
            }
        }
    }

    pub fn push(&mut self, operand: Operand) -> InstructionSink<'_> {
        match operand {
            Operand::Local(local) => _ = self.op().local_get(local),
            Operand::Constant(bits) => _ = self.op().i64_const(bits as i64),
        }
        self.op()
    }

    pub fn mask(&mut self, local: Local, bits: usize) {
        let mask = (u64::MAX >> (64 - bits)) as i64;
        (self.op().local_get(local).i64_const(mask).i64_and()).local_set(local);
    }

    /// Leaves its result on the stack.
    pub fn intrinsic(&mut self, which: Intrinsic, args: &[Operand]) -> InstructionSink<'_> {
        args.iter().for_each(|it| _ = self.push(*it));
        self.op().call(which as u32);
        self.op()
    }

    pub fn fail(&mut self, violation: Violation) {
        let code = Operand::Constant(violation as u64);
        self.intrinsic(Intrinsic::Fail, &[code]).unreachable();
    }

    /// Takes the condition from the stack.
    pub fn fail_if(&mut self, violation: Violation) {
        self.op().if_(BlockType::Empty);
        self.fail(violation);
        self.op().end();
    }

    /// Pushes the address as an `i64`.
    pub fn push_address(&mut self, address: Address) -> InstructionSink<'_> {
        (self
            .op()
            .local_get(address.base)
            .i64_const(address.offset as i64))
        .i64_add();
        self.op()
    }

    pub fn load(&mut self, from: Address, size: usize) -> Local {
        self.op().local_get(from.base).i32_wrap_i64();
        match size {
            1 => _ = self.op().i64_load8_u(from.argument()),
            2 => _ = self.op().i64_load16_u(from.argument()),
            4 => _ = self.op().i64_load32_u(from.argument()),
            _ => _ = self.op().i64_load(from.argument()),
        }
        self.keep()
    }

    pub fn store(&mut self, to: Address, size: usize, value: Local) {
        self.op().local_get(to.base).i32_wrap_i64().local_get(value);
        match size {
            1 => _ = self.op().i64_store8(to.argument()),
            2 => _ = self.op().i64_store16(to.argument()),
            4 => _ = self.op().i64_store32(to.argument()),
            _ => _ = self.op().i64_store(to.argument()),
        }
    }

    pub fn copy_bytes(&mut self, from: Address, to: Address, size: Operand) {
        self.push_address(to).i32_wrap_i64();
        self.push_address(from).i32_wrap_i64();
        (self.push(size).i32_wrap_i64()).memory_copy(to.memory, from.memory);
    }
}
