//! How values cross in one call, as a list of steps.
//!
//! No step can make an unchecked access: each is rendered as safe Rust over the runtime's
//! primitives. So a front end that misreads a module gets a wrong answer or a trap, and no more.

use super::{Expr, Mode, Number, Pointer, Type};
use crate::abi::ExternType;
use crate::wasm::Interface;

#[derive(Clone, Default)]
pub struct Plan {
    /// A function that runs the body, such as `js_values::raw::scope`, and the constant it takes.
    pub scope: Option<(&'static str, &'static str)>,
    pub body: Block,
}

#[derive(Clone, Default)]
pub struct Block {
    /// Each with the variables that take its results.
    pub steps: Vec<(Vec<usize>, Step)>,
    pub values: Vec<Expr>,
}

/// Exports are given by position. Unless it says otherwise, a step has one result.
#[derive(Clone)]
pub enum Step {
    Value(Expr),
    /// A plan's only step, which gives the function's own result and needs no heap.
    Whole(Expr),
    /// A call into a support crate, which may fail. It has as many results as it is asked for.
    Service(Expr),
    /// A result that [`Step::Assign`] may change.
    Variable(Expr),
    Assign(Expr, Expr),
    /// Between a number and a number, `bool`, `char`, `usize`, an enum or an optional enum.
    Cast(Expr, Type, Type),
    Equals(Expr, Expr),
    /// Calls the export that the function is about. What was given away is the guest's from here.
    Enter(usize, Vec<Expr>),
    /// Calls an export that only helps.
    Call(usize, Vec<Expr>),
    /// Has an export called with this integer when the function ends, even if it fails.
    Finally(usize, i64),
    /// Copies a slice or text into the guest's heap. Its result has an `address` and a `len`.
    CopyIn(Expr, Pointer, Empty),
    /// Copies from the result of a `CopyIn` back into its parameter.
    CopyBack(Expr, Expr, Pointer),
    /// From an address, and a length if the pointer has one.
    CopyOut(Vec<Expr>, Pointer),
    Load(Number, Expr, u32),
    /// Copies a value, or a slice's items, to an address.
    Store(Expr, Expr),
    /// The address of room for a result of this type.
    Room(Type),
    /// The address for a [`Type::Lent`].
    Lend(Expr, Mode),
    /// Copies back into such a parameter from its address.
    TakeBack(Expr, Expr),
    /// A [`Type::C`] from the one value that carries it.
    Lift(Expr, Type),
    /// Calls the trait's method at this path. It has as many results as the method.
    Host(String, Vec<Expr>),
    /// The address of a borrowed handle's object. It fails for another instance's.
    Address(Expr),
    /// Leaves the object of a handle to the guest, or those of a list or an option of handles.
    Release(Expr, Type),
    /// A handle of this type that owns the object at the address, and the export that frees it.
    Adopt(String, Expr, usize),
    If(Expr, Block, Block),
    /// The first block has the option's value in this variable.
    IfSome(Expr, usize, Block, Block),
    /// Ends the function with this error.
    Fail(Expr),
}

/// Where an empty slice that is given away lies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Empty {
    Allocated,
    /// Nowhere, because the guest would not free it.
    Dangling,
}

#[derive(Default)]
pub struct Builder {
    steps: Vec<(Vec<usize>, Step)>,
    variables: usize,
}

impl Builder {
    pub fn variable(&mut self) -> usize {
        self.variables += 1;
        self.variables - 1
    }

    pub fn add_with(&mut self, results: usize, step: Step) -> Vec<Expr> {
        let variables = Vec::from_iter((0..results).map(|_| self.variable()));
        self.steps.push((variables.clone(), step));
        variables.into_iter().map(Expr::Variable).collect()
    }

    pub fn add(&mut self, step: Step) -> Expr {
        self.add_with(1, step).remove(0)
    }

    /// Adds a step that has no result.
    pub fn run(&mut self, step: Step) {
        self.add_with(0, step);
    }

    pub fn cast(&mut self, value: Expr, from: &Type, to: &Type) -> Expr {
        match from == to {
            true => value,
            false => self.add(Step::Cast(value, from.clone(), to.clone())),
        }
    }

    /// Adds a [`Step::Enter`], with as many results as the export has.
    pub fn enter(&mut self, interface: &Interface, export: usize, args: Vec<Expr>) -> Vec<Expr> {
        let results = match &interface.exports[export].ty {
            ExternType::Func(ty) => ty.results.len(),
            _ => 0,
        };
        self.add_with(results, Step::Enter(export, args))
    }

    /// Adds a [`Step::CopyIn`], and gives its result and the arguments that pass it.
    pub fn copy_in(&mut self, value: Expr, pointer: Pointer, empty: Empty) -> (Expr, Vec<Expr>) {
        debug_assert!(empty == Empty::Allocated || pointer.mode == Mode::Owned);
        let span = self.add(Step::CopyIn(value, pointer, empty));
        let fields = &["address", "len"][..1 + usize::from(pointer.has_length())];
        let args = fields.iter().map(|it| Expr::Field(span.clone().into(), it));
        (span.clone(), args.collect())
    }

    /// The steps that `fill` adds, as a block of their own with the values that it gives.
    pub fn block<E>(
        &mut self,
        fill: impl FnOnce(&mut Self) -> Result<Vec<Expr>, E>,
    ) -> Result<Block, E> {
        let outer = self.begin_block();
        let values = fill(self)?;
        Ok(self.end_block(outer, values))
    }

    /// [`Self::block`] in two halves, for a caller that holds the builder itself.
    pub fn begin_block(&mut self) -> Block {
        Block {
            steps: std::mem::take(&mut self.steps),
            values: Vec::new(),
        }
    }

    pub fn end_block(&mut self, outer: Block, values: Vec<Expr>) -> Block {
        let steps = std::mem::replace(&mut self.steps, outer.steps);
        Block { steps, values }
    }

    pub fn finish(mut self, values: Vec<Expr>) -> Block {
        self.end_block(Block::default(), values)
    }
}
