//! Which values are references, and of what type. Null belongs to every type, so whatever reads
//! through a reference must show that it is not null.

use std::mem::offset_of;

use rustc_hash::FxHashSet;

use super::Rules;
use super::calls::Kind;
use crate::abi::context::{FuncRef, Thrown};
use crate::abi::{HeapType, RefType, ValType};
use crate::compiler::verify::contract::{Place, SLOT_BYTES, heap_of};
use crate::compiler::verify::flow::{AREA, Access, Block, Location, Node, Value};
use crate::compiler::verify::op::Cond;
use crate::compiler::verify::sandbox::Field;
use crate::compiler::verify::values::{Atom, AtomId, Base, Linear, Site};
use crate::compiler::verify::{Proof, require};

/// How many blocks above a read a comparison of a type or a tag is looked for.
const FARTHEST: usize = 64;
/// How many references may each be known only from a later one, whose type holds that one's.
const DEEPEST: u32 = 2_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pointee {
    Nothing,
    Heap(HeapType),
    Thrown,
}

impl Pointee {
    fn of(heap: HeapType) -> Self {
        match heap {
            HeapType::NoExn => Self::Nothing,
            heap => Self::Heap(heap),
        }
    }

    fn union(self, other: Self) -> Option<Self> {
        let top = |heap| RefType::nullable(heap).top().heap;
        match (self, other) {
            _ if self == other => Some(self),
            (Self::Nothing, heap @ Self::Heap(_)) | (heap @ Self::Heap(_), Self::Nothing) => {
                Some(heap)
            }
            (Self::Heap(a), Self::Heap(b)) if top(a) == top(b) => Some(Self::Heap(top(a))),
            _ => None,
        }
    }

    pub fn fits(self, heap: HeapType) -> bool {
        self.union(Self::of(heap)) == Some(Self::of(heap))
    }
}

pub fn is_subtype(narrow: HeapType, wide: HeapType) -> bool {
    Pointee::of(narrow).fits(wide)
}

impl Rules<'_> {
    pub(super) fn require_reference(&mut self, value: Value, heap: HeapType, at: Block) -> Proof {
        let fits = self.pointee(value, at).is_some_and(|it| it.fits(heap));
        require(fits, "a value may not be a reference of the right type")
    }

    pub(super) fn pointee_of(&mut self, pointer: AtomId, at: Block) -> Option<Pointee> {
        match *self.values.atom(pointer) {
            Atom::Opaque(value) => self.pointee(value, at),
            _ => None,
        }
    }

    fn pointee(&mut self, value: Value, at: Block) -> Option<Pointee> {
        self.nesting += 1;
        let found = (self.nesting < DEEPEST).then(|| self.pointee_of_all(value, at));
        self.nesting -= 1;
        found.flatten()
    }

    /// Of all that may flow into the value.
    fn pointee_of_all(&mut self, value: Value, at: Block) -> Option<Pointee> {
        let (mut pending, mut seen) = (vec![(value, at)], FxHashSet::default());
        let (mut all, mut is_uniform): (Option<Pointee>, _) = (None, true);
        while let Some((value, at)) = pending.pop() {
            let names = &mut self.values.trace.names;
            let value = names.resolve(value);
            let found = match (self.pointees.get(&value), names.node(value)) {
                (Some(known), _) => *known,
                (_, Node::Merge(_) | Node::Select(..)) if !seen.insert(value) => continue,
                (_, Node::Merge(_)) => {
                    let ways = self.graph.predecessors(names.home(value)).iter().copied();
                    pending.extend(names.operands(value).iter().copied().zip(ways));
                    continue;
                }
                (_, Node::Select(_, _, arms)) => {
                    pending.extend(arms.map(|arm| (arm, names.home(value))));
                    continue;
                }
                _ => match self.pointee_of_source(value, at) {
                    None if self.values.is_unreachable(at) => Pointee::Nothing,
                    found => found?,
                },
            };
            is_uniform &= all.is_none_or(|all| all == found);
            all = Some(all.map_or(Some(found), |all| all.union(found))?);
        }
        let all = all?;
        let root = self.values.trace.names.resolve(value);
        let known = seen.into_iter().filter(|it| is_uniform || *it == root);
        self.pointees.extend(known.map(|it| (it, all)));
        Some(all)
    }

    fn pointee_of_source(&mut self, value: Value, at: Block) -> Option<Pointee> {
        let find = |places: &[(Place, HeapType)], place| {
            let found = places.iter().find(|it| it.0 == place);
            found.map(|it| Pointee::of(it.1))
        };
        match self.node(value) {
            Node::Constant(0) => Some(Pointee::Nothing),
            Node::Thrown => Some(Pointee::Thrown),
            Node::Initial(location) => {
                let place = match location {
                    Location::Register(register) => Place::Register(register),
                    Location::Word(offset @ AREA..) => Place::Area(offset - AREA),
                    Location::Word(offset) => {
                        Place::Stack(offset - self.sandbox.convention.pushed())
                    }
                };
                find(&self.own.params, place)
            }
            Node::Returned(call, place) => {
                let callee = self.callee(call).ok()?;
                (callee.kind != Kind::Host || self.has_succeeded(call, at)).then_some(())?;
                find(&callee.contract.results, place)
            }
            Node::Loaded(_) => self.pointee_of_load(value).map(Pointee::of),
            _ => {
                let form = self.values.form(value);
                let Site::Field(Field::Reference(function, 0)) = self.values.site(&form) else {
                    return None;
                };
                let heap = HeapType::TypedFunc(self.sandbox.type_of(function));
                Some(Pointee::Heap(heap))
            }
        }
    }

    /// A host function that fails leaves no results.
    fn has_succeeded(&mut self, call: u32, at: Block) -> bool {
        let status = Node::Returned(call, Place::Register(0));
        let zero = Linear::number(0);
        self.find_equality(at, 32, |this, a, b| {
            let inner = match this.values.as_atom(a)? {
                Atom::Low(32, inner) if *b == zero => this.values.as_atom(inner)?.clone(),
                _ => return None,
            };
            matches!(inner, Atom::Opaque(value) if this.node(value) == status).then_some(())
        })
        .is_some()
    }

    fn pointee_of_load(&mut self, value: Value) -> Option<HeapType> {
        let (module, form) = (self.sandbox.module, self.values.form(value));
        let (access, site) = self.values.origin(&form)?;
        let at = self.values.trace.accesses[access as usize].block;
        match site {
            Site::Field(Field::Global(global)) | Site::Within(Base::Global(global), _) => {
                heap_of(module.globals[global as usize].ty.content)
            }
            Site::Within(Base::Entries(table, _), _) => {
                Some(module.tables[table as usize].ty.element.heap)
            }
            Site::Behind(pointer, offset) => match self.payload(pointer, offset, at) {
                Some(ty) => heap_of(ty),
                None => {
                    let is_thrown = self.pointee_of(pointer, at)? == Pointee::Thrown;
                    let is_exnref = offset == offset_of!(Thrown, exnref) as i128;
                    (is_thrown && is_exnref).then_some(HeapType::Exn)
                }
            },
            _ => None,
        }
    }

    /// Looks among the equalities of so many bits that hold in a block, each both ways round.
    pub(super) fn find_equality<T>(
        &mut self,
        at: Block,
        bits: u8,
        mut wanted: impl FnMut(&mut Self, &Linear, &Linear) -> Option<T>,
    ) -> Option<T> {
        self.graph.upwards(at).take(FARTHEST).find_map(|block| {
            let fact = self.values.on_entering(block)?;
            ((fact.cond, fact.bits) == (Cond::Equal, bits)).then_some(())?;
            let mut ways = fact.both_ways().into_iter();
            ways.find_map(|(a, _, b)| wanted(self, a, b))
        })
    }

    /// If the form is the word at this offset from a pointer, that pointer.
    pub(super) fn holder(&mut self, form: &Linear, field: usize) -> Option<AtomId> {
        match self.values.origin(form)? {
            (_, Site::Behind(pointer, offset)) if offset == field as i128 => Some(pointer),
            _ => None,
        }
    }

    /// The type of the value at this offset, if `values` points to those of a known exception.
    fn payload(&mut self, values: AtomId, offset: i128, at: Block) -> Option<ValType> {
        let thrown = self.holder(&Linear::atom(values), offset_of!(Thrown, values))?;
        let is_slot = offset % i128::from(SLOT_BYTES) == 0;
        (is_slot && self.pointee_of(thrown, at)? == Pointee::Thrown).then_some(())?;
        let tag = self.find_equality(at, 64, |this, found, wanted| {
            let &Atom::Field(Field::Tag(tag)) = this.values.as_atom(wanted)? else {
                return None;
            };
            (this.holder(found, offset_of!(Thrown, tag))? == thrown).then_some(tag)
        })?;
        let slot = usize::try_from(offset / i128::from(SLOT_BYTES)).ok()?;
        self.sandbox.module.tag_type(tag).params.get(slot).copied()
    }

    /// A throw may move or reuse a caught exception, so no call may lie between the two: on every
    /// way here, the pointer must be what its handler also made the epoch.
    fn require_current(&mut self, thrown: AtomId, epoch: Value) -> Proof {
        const STALE: &str = "a caught exception is read after a call";
        let &Atom::Opaque(thrown) = self.values.atom(thrown) else {
            return Err(STALE);
        };
        let (names, mut pending) = (&mut self.values.trace.names, vec![(thrown, epoch)]);
        while let Some((a, b)) = pending.pop() {
            let pair = [a, b].map(|it| names.resolve(it));
            if pair[0] == pair[1] || !self.current.insert(pair.into()) {
                continue;
            }
            let block = names.home(pair[0]).max(names.home(pair[1]));
            let on_way = |value, way| match names.home(value) == block {
                true => names.operands(value).get(way).copied(),
                false => Some(value),
            };
            let ways = 0..self.graph.predecessors(block).len().max(1);
            let ways = ways.map(|way| on_way(pair[0], way).zip(on_way(pair[1], way)));
            let Some(ways) = ways.collect::<Option<Vec<_>>>() else {
                self.current.clear();
                return Err(STALE);
            };
            pending.extend(ways);
        }
        Ok(())
    }

    /// An access at an offset from a pointer that is no base.
    pub(super) fn through_pointer(&mut self, pointer: AtomId, offset: i128, it: Access) -> Proof {
        const UNKNOWN: &str = "an address is not known to be a reference that is not null";
        let size = match self.pointee_of(pointer, it.block) {
            Some(Pointee::Thrown) => {
                self.require_current(pointer, it.epoch)?;
                size_of::<Thrown>()
            }
            Some(pointee) if pointee.fits(HeapType::Func) => {
                let (one, pointer) = (Linear::number(1), Linear::atom(pointer));
                require(self.values.at_most(&one, &pointer, it.block), UNKNOWN)?;
                offset_of!(FuncRef, signature)
            }
            _ => {
                self.payload(pointer, offset, it.block).ok_or(UNKNOWN)?;
                let thrown = self.holder(&Linear::atom(pointer), offset_of!(Thrown, values));
                self.require_current(thrown.ok_or(UNKNOWN)?, it.epoch)?;
                (offset + i128::from(SLOT_BYTES)) as usize
            }
        };
        let is_inside = (0..=size as i128 - i128::from(it.bytes)).contains(&offset);
        require(is_inside && it.stored.is_none(), UNKNOWN)
    }
}
