//! The registers that Cranelift's calls pass, return and preserve.

use cranelift_codegen::ir::{AbiParam, Signature, types};

use super::Registers;

pub const CALLEE_SAVED: Registers = 1 << 3 | 1 << 12 | 1 << 13 | 1 << 14;
const ARGUMENTS: [u8; 6] = [7, 6, 2, 1, 8, 9];
const RESULTS: [u8; 8] = [0, 1, 2, 6, 7, 8, 9, 10];

/// The general registers in which parameters or results arrive.
#[derive(Clone, Copy, Default)]
pub struct Passed {
    pub registers: u16,
    pub only_32_bits: u16,
}

impl Passed {
    fn new(values: &[AbiParam], registers: &[u8]) -> Self {
        let integers = values.iter().filter(|value| value.value_type.is_int());
        let mut passed = Self::default();
        for (value, register) in integers.zip(registers) {
            passed.registers |= 1 << register;
            passed.only_32_bits |= u16::from(value.value_type == types::I32) << register;
        }
        passed
    }

    pub fn parameters(signature: &Signature) -> Self {
        let pointers = usize::from(bytes_of_results(signature) > 0);
        let mut passed = Self::new(&signature.params, &ARGUMENTS[pointers..]);
        passed.registers |= (pointers as u16) << ARGUMENTS[0];
        passed
    }
}

/// What a call takes and gives.
#[derive(Clone, Copy)]
pub struct Callee {
    pub arguments: Registers,
    pub results: Passed,
}

impl Callee {
    pub const UNKNOWN: Self = Self {
        arguments: Registers::MAX,
        results: Passed {
            registers: 0,
            only_32_bits: 0,
        },
    };

    pub fn new(signature: &Signature) -> Self {
        let pointers = (bytes_of_results(signature) > 0).into();
        Self {
            arguments: registers_for(&signature.params, &ARGUMENTS, pointers),
            results: Passed::new(&signature.returns, &RESULTS),
        }
    }

    /// For a call that may be either.
    pub fn or(self, other: Self) -> Self {
        Self {
            arguments: self.arguments | other.arguments,
            results: Passed {
                registers: self.results.registers | other.results.registers,
                only_32_bits: self.results.only_32_bits & other.results.only_32_bits,
            },
        }
    }
}

fn count_integers(values: &[AbiParam]) -> usize {
    values.iter().filter(|it| it.value_type.is_int()).count()
}

fn registers_for(values: &[AbiParam], integers: &[u8], more_integers: usize) -> Registers {
    let count = count_integers(values);
    let vectors = ((1 << (values.len() - count).min(8)) - 1) << 16;
    (integers.iter().take(count + more_integers)).fold(vectors, |set, number| set | 1 << number)
}

pub fn passes_on_stack(signature: &Signature) -> bool {
    let integers = count_integers(&signature.params);
    let pointers = usize::from(bytes_of_results(signature) > 0);
    pointers + integers > ARGUMENTS.len() || signature.params.len() - integers > 8
}

/// At least the memory that the results take for which no register is left. The caller keeps that
/// above the arguments, and a hidden first argument points there.
pub fn bytes_of_results(signature: &Signature) -> u64 {
    let integers = count_integers(&signature.returns);
    let others = signature.returns.len() - integers;
    16 * (integers.saturating_sub(RESULTS.len()) + others.saturating_sub(8)) as u64
}

pub fn results(signature: &Signature) -> Registers {
    registers_for(&signature.returns, &RESULTS, 0)
}
