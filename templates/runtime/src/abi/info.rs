//! What the runtime needs to know of a module in order to instantiate it.

use super::types::*;

/// Index spaces are WebAssembly's, imports first, except that functions are named by their
/// position in `references`.
#[derive(Debug, Default)]
pub struct ModuleInfo<'a> {
    pub types: Vec<IdentifiedType>,
    pub imports: Vec<Import<'a>>,
    pub exports: Vec<Export<'a>>,
    /// For each function that can be referred to at run time, its position in `types`.
    pub references: Vec<u32>,
    pub tables: Vec<Table>,
    pub memories: Vec<MemoryType>,
    pub globals: Vec<Global>,
    /// Positions in `types`.
    pub tags: Vec<u32>,
    pub elements: Vec<Segment<Vec<Element>>>,
    pub data: Vec<Segment<&'a [u8]>>,
    pub start: Option<u32>,
    /// Whether the code relies on guard pages and raises signals.
    pub guarded: bool,
    pub interruptible: bool,
    pub is_async: bool,
    pub fuel: bool,
    /// Present if the code is instrumented.
    pub counters: Option<Counters<'a>>,
    /// A sequence of [`FunctionName`], by ascending offset. Only backtraces decode it.
    pub names: &'a [u8],
    pub last_words: Option<LastWords>,
}
wire!('a, struct ModuleInfo<'a> {
    types, imports, exports, references, tables, memories, globals, tags, elements, data, start,
    guarded, interruptible, is_async, fuel, counters, names, last_words
});

/// Comes before [`LastWords`] in the data of a module that was built from source.
pub const LAST_WORDS_MARK: &[u8] = b"wasm-native:last-words:\x01";

/// Where a guest that is about to abort leaves the address and length of a message, as two `u32`s.
#[derive(Debug)]
pub struct LastWords {
    pub memory: u32,
    pub address: u64,
}
wire!('a, struct LastWords { memory, address });

/// Names the folder in which instrumented code keeps its counters.
pub const COUNTS_VARIABLE: &str = "WASM_NATIVE_COUNTS";

#[derive(Debug)]
pub struct Counters<'a> {
    pub file_name: &'a str,
    pub count: u64,
}
wire!('a, struct Counters<'a> { file_name, count });

#[derive(Clone, Debug)]
pub struct IdentifiedType {
    pub id: TypeId,
    pub ty: FuncType,
}
wire!('a, struct IdentifiedType { id, ty });

#[derive(Clone, Debug)]
pub struct Import<'a> {
    pub module: &'a str,
    pub name: &'a str,
    pub ty: ExternType,
}
wire!('a, struct Import<'a> { module, name, ty });

#[derive(Clone, Debug)]
pub struct Export<'a> {
    pub name: &'a str,
    pub item: Item,
}
wire!('a, struct Export<'a> { name, item });

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Item {
    Func(u32),
    Table(u32),
    Memory(u32),
    Global(u32),
    Tag(u32),
}
wire!('a, enum Item { 0 = Func(i), 1 = Table(i), 2 = Memory(i), 3 = Global(i), 4 = Tag(i) });

#[derive(Debug)]
pub struct Table {
    pub ty: TableType,
    pub fill: Element,
}
wire!('a, struct Table { ty, fill });

#[derive(Debug)]
pub struct Global {
    pub ty: GlobalType,
    pub value: Vec<ConstOp>,
}
wire!('a, struct Global { ty, value });

/// A declared segment is an empty passive one.
#[derive(Clone, Debug)]
pub struct Segment<Contents> {
    pub active: Option<Placement>,
    pub contents: Contents,
}
wire!('a, struct Segment<Vec<Element>> { active, contents });
wire!('a, struct Segment<&'a [u8]> { active, contents });

#[derive(Clone, Debug)]
pub struct Placement {
    /// The table or memory.
    pub target: u32,
    pub offset: Vec<ConstOp>,
}
wire!('a, struct Placement { target, offset });

impl Placement {
    pub fn constant_offset(&self) -> Option<u64> {
        match self.offset[..] {
            [ConstOp::Bits(offset)] => Some(offset),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Null,
    Func(u32),
    Global(u32),
}
wire!('a, enum Element { 0 = Null, 1 = Func(index), 2 = Global(index) });

/// One step of a constant expression, in postfix order. Narrow values are zero-extended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstOp {
    Bits(u64),
    /// Gives the value on top of the stack its upper 64 bits.
    High(u64),
    Func(u32),
    Global(u32),
    Add,
    Sub,
    Mul,
    /// Keeps the lower 32 bits.
    Wrap,
}
wire!('a, enum ConstOp {
    0 = Bits(bits), 1 = High(bits), 2 = Func(index), 3 = Global(index),
    4 = Add, 5 = Sub, 6 = Mul, 7 = Wrap
});

/// The value of a constant expression, or `None` if `resolve` has none for a function or global.
pub fn evaluate(ops: &[ConstOp], resolve: impl Fn(Element) -> Option<u128>) -> Option<u128> {
    if let [ConstOp::Bits(bits)] = ops {
        return Some((*bits).into());
    }
    let mut stack: Vec<u128> = Vec::new();
    for op in ops {
        let mut binary = |apply: fn(u64, u64) -> u64| {
            let (right, left) = (stack.pop()?, stack.pop()?);
            Some(u128::from(apply(left as u64, right as u64)))
        };
        let value = match *op {
            ConstOp::Add => binary(u64::wrapping_add)?,
            ConstOp::Sub => binary(u64::wrapping_sub)?,
            ConstOp::Mul => binary(u64::wrapping_mul)?,
            ConstOp::Bits(bits) => bits.into(),
            ConstOp::High(bits) => stack.pop()? | (u128::from(bits) << 64),
            ConstOp::Wrap => stack.pop()? & u128::from(u32::MAX),
            ConstOp::Func(index) => resolve(Element::Func(index))?,
            ConstOp::Global(index) => resolve(Element::Global(index))?,
        };
        stack.push(value);
    }
    stack.pop()
}

#[derive(Debug)]
pub struct FunctionName<'a> {
    /// Where its body starts in the module.
    pub offset: u32,
    pub index: u32,
    pub name: Option<&'a str>,
}
wire!('a, struct FunctionName<'a> { offset, index, name });
