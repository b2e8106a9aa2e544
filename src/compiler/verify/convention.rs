//! The registers that calls pass, return and preserve.

use super::op::Reg;

pub struct Convention {
    pub stack: Reg,
    pub frame: Reg,
    /// Holds the return address, unless a call pushes it.
    pub link: Option<Reg>,
    pub context: Reg,
    /// Whether the context's register is set aside, rather than the first argument.
    pub pins_context: bool,
    /// The machine's registers are numbered below this.
    pub registers: Reg,
    pub preserved: &'static [Reg],
    /// The other general registers, which a call changes. No rule asks about the other vectors.
    pub scratch: &'static [Reg],
    /// What a linker's veneer may change on the way to a callee.
    pub linkers: &'static [Reg],
    /// Points to the exception where one is caught.
    pub thrown: Reg,
    pub c_arguments: &'static [Reg],
    /// Those of a guest function, after the context.
    pub arguments: &'static [Reg],
    pub results: &'static [Reg],
    /// Points to the results that find no register.
    pub area: Reg,
    /// All in which any kind of function takes something.
    pub passing: &'static [Reg],
}

pub const X86_64: Convention = Convention {
    stack: 4,
    frame: 5,
    link: None,
    context: 15,
    pins_context: true,
    registers: 16,
    preserved: &[3, 5, 12, 13, 14],
    scratch: &[0, 1, 2, 6, 7, 8, 9, 10, 11, 15],
    linkers: &[],
    thrown: 0,
    c_arguments: &[7, 6, 2, 1, 8, 9],
    arguments: &[7, 6, 2, 1, 8, 9],
    results: &[0, 1, 2, 6, 7, 8, 9, 10],
    area: 7,
    passing: &[7, 6, 2, 1, 8, 9, 15],
};

/// The lower halves of the vector registers follow the general ones.
pub const AARCH64: Convention = Convention {
    stack: 31,
    frame: 29,
    link: Some(30),
    context: 2,
    pins_context: false,
    registers: 48,
    preserved: &[
        19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 40, 41, 42, 43, 44, 45, 46, 47,
    ],
    scratch: &[
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 30,
    ],
    linkers: &[16, 17],
    thrown: 0,
    c_arguments: &[0, 1, 2, 3, 4, 5],
    arguments: &[3, 4, 5, 6, 7],
    results: &[2, 3, 4, 5, 6, 7],
    area: 8,
    passing: &[0, 1, 2, 3, 4, 5, 6, 7, 8],
};

impl Convention {
    /// What a call pushes.
    pub fn pushed(&self) -> i64 {
        if self.link.is_some() { 0 } else { 8 }
    }
}
