//! The integers that forms are sums of.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{AtomId, Linear, Range, Values};
use crate::abi::context::RESERVED_BYTES;
use crate::compiler::verify::flow::{Block, Value};
use crate::compiler::verify::op::Binary;
use crate::compiler::verify::sandbox::{Field, MOST_BYTES};

/// An address from which others are reckoned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Base {
    Context,
    /// The stack pointer on entry.
    Frame,
    /// What the caller has lent.
    Area,
    /// That of this activation.
    Code(u32),
    ConstantTable(u32),
    Memory(u32),
    TableHeader(u32),
    /// A table's entries, which any call may move, as they lay in this epoch.
    Entries(u32, Value),
    Global(u32),
    Builtins,
    Counters,
}

/// Something with a length, which never shrinks: bytes of a memory, or entries of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    Memory(u32),
    Table(u32),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Atom {
    /// Known by no more than its node.
    Opaque(Value),
    Base(Base),
    /// The form modulo 2 to the so many.
    Low(u8, Linear),
    /// A form that has grown too large, modulo 2⁶⁴. Unlike the one above, it is never spelled out.
    Sum(Linear),
    /// So many low bits of the form, as a signed number.
    Signed(u8, Linear),
    /// Agrees with the form in so many bits.
    Partial(u8, Linear, Value),
    /// Of two forms that are their own values.
    Binary(Binary, Linear, Linear),
    /// A length as this load found it.
    Measured(Extent, Value),
    /// A length now.
    Length(Extent),
    /// A guarded memory's bytes before its guard.
    Reserved(u32),
    /// A word of the context that never changes.
    Field(Field),
    /// The word at this offset in the table of builtins.
    Builtin(i128),
    /// So many bytes at this offset in a constant table.
    Constant(u32, Linear, u8),
    /// How often the loop with this header has repeated since it was entered by this way.
    Turns(Block, usize),
}

pub struct AtomData {
    pub atom: Atom,
    /// Holds everywhere.
    pub range: Range,
    /// The last block on whose values it depends.
    pub home: Block,
    /// The oldest and the newest atom in its `spelling`, under which facts about it are filed.
    pub roots: [AtomId; 2],
    /// For the low bits of a form, that form with all such atoms in it spelled out too.
    spelling: Option<(u8, Linear)>,
}

#[derive(Default)]
pub struct Atoms {
    all: Vec<AtomData>,
    ids: FxHashMap<Atom, AtomId>,
}

impl std::ops::Index<AtomId> for Atoms {
    type Output = AtomData;

    fn index(&self, id: AtomId) -> &AtomData {
        &self.all[id as usize]
    }
}

impl Atoms {
    pub fn range(&self, form: &Linear) -> Range {
        form.range(|atom| self[atom].range)
    }

    pub fn home(&self, form: &Linear) -> Block {
        let homes = form.terms.iter().map(|term| self[term.0].home);
        homes.max().unwrap_or(0)
    }

    /// In ascending order.
    pub fn roots(&self, form: &Linear) -> SmallVec<[AtomId; 8]> {
        let mut roots = SmallVec::new();
        for root in form.terms.iter().flat_map(|it| self[it.0].roots) {
            if let Err(position) = roots.binary_search(&root) {
                roots.insert(position, root);
            }
        }
        roots
    }

    /// A form that equals this one in so many bits, by which two can be told to differ by little.
    pub fn spelled(&self, form: &Linear, bits: u8) -> Linear {
        if form.terms.iter().all(|it| self[it.0].spelling.is_none()) {
            return form.clone().wrapped(bits);
        }
        let mut sum = Some(Linear::number(form.constant));
        for &(atom, factor) in &form.terms {
            sum = sum.and_then(|sum| match &self[atom].spelling {
                Some((exact, spelling)) if *exact >= bits => sum.add(factor, spelling),
                _ => sum.add(factor, &Linear::atom(atom)),
            });
        }
        sum.unwrap_or_else(|| form.clone()).wrapped(bits)
    }

    /// `a - b` in so many bits.
    pub fn distance(&self, a: &Linear, b: &Linear, bits: u8) -> Option<Linear> {
        let difference = self.spelled(a, bits).minus(&self.spelled(b, bits))?;
        Some(difference.wrapped(bits))
    }

    /// Writes out the wrapped sums in a form, the newest first, until it gives an answer. Each
    /// form that is asked equals the first modulo 2⁶⁴.
    pub fn open<T>(&self, mut form: Linear, answer: impl Fn(&Linear) -> Option<T>) -> Option<T> {
        const MOST_OPENED: usize = 16;
        for _ in 0..MOST_OPENED {
            form = form.wrapped(64);
            if let Some(found) = answer(&form) {
                return Some(found);
            }
            let (atom, sum) = form
                .terms
                .iter()
                .rev()
                .find_map(|it| match &self[it.0].atom {
                    Atom::Low(64, sum) | Atom::Sum(sum) => Some((it.0, sum)),
                    _ => None,
                })?;
            form = form.replace(atom, sum)?;
        }
        None
    }
}

impl Values<'_> {
    pub fn atom(&self, id: AtomId) -> &Atom {
        &self.atoms[id].atom
    }

    pub fn as_atom(&self, form: &Linear) -> Option<&Atom> {
        form.as_atom().map(|id| self.atom(id))
    }

    /// The same modulo 2⁶⁴, with each sum that was wrapped to that written out again.
    pub fn spelled(&self, form: &Linear) -> Linear {
        self.atoms.spelled(form, 64)
    }

    pub fn intern(&mut self, atom: Atom) -> Linear {
        if let Some(id) = self.atoms.ids.get(&atom) {
            return Linear::atom(*id);
        }
        let (atoms, id) = (&self.atoms, self.atoms.all.len() as AtomId);
        let home = match &atom {
            Atom::Opaque(value)
            | Atom::Partial(_, _, value)
            | Atom::Measured(_, value)
            | Atom::Base(Base::Entries(_, value)) => self.trace.names.home(*value),
            Atom::Low(_, form)
            | Atom::Sum(form)
            | Atom::Signed(_, form)
            | Atom::Constant(_, form, _) => atoms.home(form),
            Atom::Binary(_, a, b) => atoms.home(a).max(atoms.home(b)),
            Atom::Turns(header, _) => *header,
            _ => 0,
        };
        let spelling = match &atom {
            Atom::Low(bits @ (32 | 64), form) => Some((*bits, atoms.spelled(form, *bits))),
            _ => None,
        };
        let roots = match &atom {
            Atom::Sum(form) => Some(atoms.roots(form)),
            _ => spelling.as_ref().map(|(_, form)| atoms.roots(form)),
        };
        let roots = roots.and_then(|all| Some([*all.first()?, *all.last()?]));
        let data = AtomData {
            range: self.first_range(&atom),
            atom: atom.clone(),
            home,
            roots: roots.unwrap_or([id; 2]),
            spelling,
        };
        self.atoms.all.push(data);
        self.atoms.ids.insert(atom, id);
        Linear::atom(id)
    }

    fn first_range(&mut self, atom: &Atom) -> Range {
        let module = self.sandbox.module;
        match *atom {
            Atom::Measured(Extent::Memory(memory), _) | Atom::Length(Extent::Memory(memory)) => {
                let ty = module.memories[memory as usize];
                let most = ty.maximum_bytes().min(MOST_BYTES);
                Range::new(ty.bytes(ty.minimum).min(most), most)
            }
            Atom::Measured(Extent::Table(_), _) | Atom::Length(Extent::Table(_)) => {
                Range::new(0, MOST_BYTES)
            }
            Atom::Reserved(_) => Range::new(RESERVED_BYTES, MOST_BYTES),
            Atom::Constant(_, _, bytes) => Range::unsigned(bytes * 8),
            Atom::Opaque(value) => self.range_of_node(value),
            _ => super::ranges::of_operation(atom, |form| self.atoms.range(form)),
        }
    }
}
