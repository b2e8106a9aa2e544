//! The symbols that stand for a wrapper's values, and what following it finds.

use std::collections::{BTreeSet, HashMap};

use crate::bindings::from::glue::wasm_bindgen::helpers::{Content, View};
use crate::bindings::from::glue::wasm_bindgen::syntax::Literal;
use crate::bindings::model::Number;

/// One of the export's results, as it returned it or as it stored it at an offset in the scratch area.
#[derive(Clone, Copy, PartialEq)]
pub enum Word {
    Returned(usize),
    Stored(Number, u32),
}

/// What is made of a parameter.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Itself,
    /// A number that has been converted to this type.
    Coerced(Number),
    /// An integer of this many bits, or its upper half.
    Half(u8, bool),
    /// 1 if it is true, and else 0.
    Flag,
    CodePoint,
    /// One more than the place of a string enum's case, or the place itself.
    Case(i8),
    /// The address and the length of a copy.
    Copy(Content),
    Length,
    /// The number of a value that the guest owns, or borrows.
    Added,
    Lent,
    /// The address of an object that the guest borrows, or takes.
    Address,
    Moved,
}

#[derive(Clone, PartialEq)]
pub enum Term {
    Literal(Literal),
    /// `this` comes after the parameters.
    Param(usize, Form),
    Exports,
    Export(String),
    Global(String),
    Memory(View),
    /// The scratch area's address, divided by the first and plus the second.
    Scratch(u32, u32),
    Word(Word),
    Scaled(Word, u8),
    /// The lower and the upper half of an integer of this many bits.
    Joined(u8, Word, Word),
    /// The upper half of 128 bits.
    Shifted(Word),
    /// Whether the word is this number, or with `false` whether it is not.
    Test(Word, f64, bool),
    Char(Word),
    Case(String, Word),
    Read(Content, Word, Word),
    Taken(Word),
    Object(String, Word),
}

pub enum Outcome {
    /// What it returns or with `true` throws, and the exports that it calls to free something.
    End(Term, bool, Vec<Call>),
    /// What follows if the word is this number, and what if it is not.
    Fork(Word, f64, Box<[Outcome; 2]>),
}

impl Outcome {
    pub fn ends(&self) -> Vec<(&Term, bool, &[Call])> {
        match self {
            Self::End(term, throws, frees) => vec![(term, *throws, frees)],
            Self::Fork(_, _, both) => both.iter().flat_map(Self::ends).collect(),
        }
    }
}

#[derive(Clone)]
pub struct Call {
    pub export: String,
    pub args: Vec<Term>,
}

/// What does not depend on the results.
#[derive(Clone, Default)]
pub struct Entry {
    pub call: Option<Call>,
    /// The export that moves the stack pointer, and how many bytes it reserves.
    pub scratch: Option<(String, i64)>,
    pub mallocs: BTreeSet<String>,
    /// The parameters that are tested for being absent, and those that are copied back.
    pub tested: BTreeSet<usize>,
    pub copied_back: BTreeSet<usize>,
    /// The class or the enum that the glue shows a parameter to have.
    pub types: HashMap<usize, String>,
}
