//! The instruction form that both architectures are read into. Every operation has 64 bits.

use crate::compiler::ir::Symbol;

/// A machine register by its number, or one of the constants below.
pub type Reg = u8;

/// Scratch, within one instruction.
pub const TEMPS: [Reg; 4] = [250, 251, 252, 253];
pub const FLAGS: Reg = 254;
/// Changes at every call, which tells whether one lies between two places. A handler finds the
/// pointer to its exception here.
pub const EPOCH: Reg = 255;
/// The base of `gs`, which only a claim or a call changes.
pub const SEGMENT: Reg = 249;

/// Numbers all from zero on, with the machine's own last.
pub fn slot(register: Reg) -> usize {
    register.wrapping_sub(SEGMENT).into()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arg {
    Reg(Reg),
    Imm(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    And,
    Or,
    Xor,
    /// Unsigned, by less than 64.
    ShiftRight,
    /// Unsigned. A division by zero gives zero.
    Quotient,
    /// Unsigned. Nothing follows a division by zero.
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resize {
    Zero,
    Sign,
    /// The upper bits are anything.
    Partial,
}

/// How the first of two compared values stands to the second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cond {
    Equal,
    Unequal,
    Below,
    AtMost,
    Above,
    AtLeast,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// Their difference has its top bit set.
    Negative,
    NotNegative,
    Unknown,
}

impl Cond {
    pub fn negated(self) -> Self {
        self.paired(&[
            [Self::Equal, Self::Unequal],
            [Self::Below, Self::AtLeast],
            [Self::AtMost, Self::Above],
            [Self::Less, Self::GreaterOrEqual],
            [Self::LessOrEqual, Self::Greater],
            [Self::Negative, Self::NotNegative],
        ])
    }

    /// For the operands the other way round. Not for the sign of a difference.
    pub fn swapped(self) -> Self {
        self.paired(&[
            [Self::Below, Self::Above],
            [Self::AtMost, Self::AtLeast],
            [Self::Less, Self::Greater],
            [Self::LessOrEqual, Self::GreaterOrEqual],
        ])
    }

    fn paired(self, pairs: &[[Self; 2]]) -> Self {
        let pair = pairs.iter().find(|pair| pair.contains(&self));
        pair.map_or(self, |pair| pair[usize::from(pair[0] == self)])
    }
}

/// `base + (index << shift) + offset`.
#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: Option<Reg>,
    pub index: Option<Reg>,
    pub shift: u8,
    pub offset: i32,
}

impl Address {
    pub fn at(base: Reg, offset: i32) -> Self {
        Self {
            base: Some(base),
            index: None,
            shift: 0,
            offset,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Target<T> {
    Direct(Symbol),
    Indirect(T),
}

/// The first field is where the result goes, if there is one.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    Copy(Reg, Arg),
    /// Any number up to this.
    UpTo(Reg, u64),
    Binary(Reg, Binary, Arg, Arg),
    /// Keeps this many bits.
    Resize(Reg, Resize, u8, Arg),
    /// The address of a constant table.
    Table(Reg, u32),
    /// The address of this offset in the function or part.
    Label(Reg, i32),
    /// This many bytes, extended with zeros. More than eight give anything.
    Load(Reg, Address, u8),
    Store(Address, u8, Arg),
    /// Gives flags, from this many bits of each.
    Compare(Reg, u8, Arg, Arg),
    /// Sets flags that only tell whether this many bits are zero or negative.
    Test(u8, Arg),
    /// This many bits of the first if the flags say so, or else of the second.
    Select(Reg, Cond, u8, [Arg; 2]),
    /// With a guess at the bytes of arguments that an indirect callee pops.
    Call(Target<Reg>, u32),
    TailCall(Target<Reg>),
    /// Calls the part at this position among the listing's pieces.
    Enter(u32),
    /// To the address in the register, with the stack pointer already as the caller gets it.
    Return(Reg),
    /// The jump table that follows has this many entries.
    Dispatch(Reg, u32),
    /// Unless the byte at the first offset from the context is set, calls the routine at the second.
    Claim(i32, i32),
    /// May trap, though it touches no memory.
    MayTrap,
    /// Touches the stack down to this many bytes below its pointer.
    Probe(u32),
}

impl Op {
    pub fn unknown(to: Reg) -> Self {
        Self::UpTo(to, u64::MAX)
    }
}

/// Where control goes after an instruction. Targets are offsets in the function.
#[derive(Clone, Copy, Debug)]
pub enum Exit {
    Next,
    Jump(i64),
    /// On the flags in the register.
    Branch(Reg, Cond, i64),
    /// By a table at this offset, of this many 32-bit distances from its start.
    Table(i64, u32),
    Trap,
    /// By a return or a tail call.
    Leave,
}

/// The largest number of so many bits.
pub fn ones(bits: u8) -> u64 {
    u64::MAX >> (64 - bits)
}
