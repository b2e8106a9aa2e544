//! Works out a value's form from its node.

use rustc_hash::FxHashSet;

use super::{Atom, Base, Linear, Range, Values};
use crate::compiler::verify::flow::{Location, Node, Value};
use crate::compiler::verify::op::{Binary, Resize, ones};

/// A value this far behind the one that was asked for stays opaque.
const DEEPEST: u32 = 200;
const MOST_TERMS: usize = 4;
const LARGEST_FACTOR: i64 = 1 << 32;

/// Whether a mask only clears the lowest few bits of any number up to `largest`.
fn only_rounds_down(mask: u64, largest: u64) -> bool {
    let kept = (mask | mask.wrapping_sub(1)).trailing_ones();
    (1..16).contains(&mask.trailing_zeros()) && u128::from(largest) >> kept == 0
}

/// The forms that have been worked out.
#[derive(Default)]
pub struct Forms {
    /// For each value, one more than its form's position, or else 0.
    positions: Vec<u32>,
    all: Vec<Linear>,
}

impl Forms {
    fn get(&self, value: Value) -> Option<&Linear> {
        let position = self.positions.get(value as usize)?.checked_sub(1)?;
        Some(&self.all[position as usize])
    }
}

impl Values<'_> {
    /// Returns the form, or one that the value has been given in the meantime.
    fn remember(&mut self, value: Value, form: Linear) -> Linear {
        let forms = &mut self.forms;
        if let Some(known) = forms.get(value) {
            return known.clone();
        } else if forms.positions.len() <= value as usize {
            forms.positions.resize(self.trace.names.len(), 0);
        }
        forms.all.push(form.clone());
        forms.positions[value as usize] = forms.all.len() as u32;
        form
    }

    pub fn form(&mut self, value: Value) -> Linear {
        let value = self.trace.names.resolve(value);
        if let Node::Constant(number) = self.trace.names.node(value) {
            return Linear::number(number);
        } else if let Some(known) = self.forms.get(value) {
            return known.clone();
        }
        self.nesting += 1;
        let form = (self.nesting < DEEPEST || self.is_shallow(value)).then(|| self.work_out(value));
        self.nesting -= 1;
        let form = (form.flatten()).unwrap_or_else(|| self.intern(Atom::Opaque(value)));
        let form = self.sealed(form);
        self.remember(value, form)
    }

    /// The context and a function's reference never stay opaque, however they are come upon.
    fn is_shallow(&mut self, value: Value) -> bool {
        let mut is_leaf = |value| {
            let value = self.trace.names.resolve(value);
            let node = self.trace.names.node(value);
            (matches!(node, Node::Initial(_) | Node::Constant(_)), node)
        };
        match is_leaf(value) {
            (_, Node::Binary(_, a, b)) => is_leaf(a).0 && is_leaf(b).0,
            (is_leaf, _) => is_leaf,
        }
    }

    /// Keeps a form small enough that a check and an address can still be built on it.
    pub fn sealed(&mut self, form: Linear) -> Linear {
        let is_large = form.terms.len() > MOST_TERMS
            || form.terms.iter().any(|it| it.1.abs() > LARGEST_FACTOR);
        match is_large && self.split(&form).is_none() {
            true => self.intern(Atom::Sum(form)),
            false if form.terms.is_empty() => form.wrapped(64),
            false => form,
        }
    }

    /// Exactly the number that gives this offset when multiplied by `size`, modulo 2⁶⁴.
    pub fn index(&mut self, offset: &Linear, size: i64) -> Option<Linear> {
        let index = offset.divided(size).or_else(|| {
            let &(atom, _) = offset.terms.first()?;
            let Atom::Sum(form) = self.atom(atom) else {
                return None;
            };
            offset.replace(atom, form)?.divided(size)
        });
        Some(self.low(64, index?))
    }

    /// A form that is exactly so many bits of the value.
    pub fn unsigned(&mut self, value: Value, bits: u8) -> Linear {
        let form = self.form(value);
        self.low(bits, form)
    }

    pub fn base(&mut self, base: Base) -> Linear {
        self.intern(Atom::Base(base))
    }

    fn work_out(&mut self, value: Value) -> Option<Linear> {
        let convention = self.sandbox.convention;
        Some(match self.trace.names.node(value) {
            Node::Frame(offset) => self.base(Base::Frame).plus(offset),
            Node::Label(activation, offset) => self.base(Base::Code(activation)).plus(offset),
            Node::Table(table) => self.base(Base::ConstantTable(table)),
            Node::Initial(Location::Register(register)) => match self.own.area {
                Some((area, _)) if area == register => self.base(Base::Area),
                _ if self.own.takes_context && register == convention.context => {
                    self.base(Base::Context)
                }
                _ => return None,
            },
            Node::Binary(op, a, b) => {
                let (a, b) = (self.form(a), self.form(b));
                self.binary(op, a, b)?
            }
            Node::Resize(Resize::Zero, bits, inner) => self.unsigned(inner, bits),
            Node::Resize(Resize::Sign, bits, inner) => {
                let low = self.unsigned(inner, bits);
                match self.atoms.range(&low).is_within(Range::signed(bits)) {
                    true => low,
                    false => self.intern(Atom::Signed(bits, low)),
                }
            }
            Node::Resize(Resize::Partial, bits, inner) => {
                let low = self.unsigned(inner, bits);
                self.intern(Atom::Partial(bits, low, value))
            }
            Node::Loaded(access) => self.loaded(access, value)?,
            Node::Select(cond, flags, arms) => {
                match self.decided(flags, cond, self.trace.names.home(value)) {
                    Some(holds) => self.form(arms[usize::from(!holds)]),
                    None => self.capped_multiple(value, arms)?,
                }
            }
            Node::Merge(_) => (self.common_field(value))
                .or_else(|| self.common_form(value))
                .or_else(|| self.twin(value))?,
            _ => return None,
        })
    }

    /// A choice between a round number and a multiple of a power of two is such a multiple too.
    fn capped_multiple(&mut self, value: Value, arms: [Value; 2]) -> Option<Linear> {
        let is_round = |arm: Value| {
            let arm = self.trace.names.resolve(arm);
            matches!(self.trace.names.node(arm), Node::Constant(cap @ 1..) if cap % 1024 == 0)
        };
        arms.into_iter().any(is_round).then_some(())?;
        let arms = arms.map(|arm| self.form(arm));
        let divides = |by: &u32| arms.iter().all(|arm| arm.divided(1 << by).is_some());
        let by = (1..=10).take_while(divides).last()?;
        let whole = self.intern(Atom::Opaque(value));
        let quotient = Atom::Binary(Binary::ShiftRight, whole, Linear::number(by));
        self.intern(quotient).times(1 << by)
    }

    /// A value that lives in two places has a merge for each.
    fn twin(&mut self, merge: Value) -> Option<Linear> {
        let block = self.trace.names.home(merge);
        let mut operands = self.trace.names.operands(merge).to_vec();
        for operand in &mut operands {
            *operand = self.trace.names.resolve(*operand);
            let names = &self.trace.names;
            if *operand == merge {
                *operand = Value::MAX;
            } else if names.home(*operand) < block && !names.operands(*operand).is_empty() {
                let form = self.form(*operand);
                if let Some(&Atom::Opaque(first)) = self.as_atom(&form) {
                    *operand = first;
                }
            }
        }
        let first = *self.twins.entry((block, operands)).or_insert(merge);
        (first != merge).then(|| self.form(first))
    }

    /// Copies of one block each load a memory's base for themselves, on ways that may form cycles.
    fn common_field(&mut self, merge: Value) -> Option<Linear> {
        let context = Node::Initial(Location::Register(self.sandbox.convention.context));
        (!self.trace.names.is_narrow(merge)).then_some(())?;
        let (mut pending, mut seen, mut common) = (vec![merge], FxHashSet::default(), None);
        while let Some(value) = pending.pop() {
            let names = &mut self.trace.names;
            let value = names.resolve(value);
            let form = match (self.forms.get(value), names.node(value)) {
                (Some(known), _) => known.clone(),
                (_, Node::Merge(_)) => {
                    if seen.insert(value) {
                        pending.extend(names.operands(value).iter().rev());
                    }
                    continue;
                }
                (_, Node::Loaded(access)) => {
                    let access = self.trace.accesses[access as usize];
                    let base = names.resolve(access.base);
                    (names.node(base) == context && access.index.is_none()).then_some(())?;
                    self.form(value)
                }
                _ => return None,
            };
            let is_fixed = !form.terms.is_empty() && self.atoms.home(&form) == 0;
            (is_fixed && *common.get_or_insert_with(|| form.clone()) == form).then_some(())?;
        }
        let common = common?;
        (seen.into_iter()).for_each(|it| _ = self.remember(it, common.clone()));
        Some(common)
    }

    /// Each way into a block may have computed one address for itself.
    fn common_form(&mut self, merge: Value) -> Option<Linear> {
        let (names, graph) = (&self.trace.names, self.graph);
        let block = names.home(merge);
        let is_forward = graph.predecessors(block).iter().all(|from| *from < block);
        (is_forward && !names.is_narrow(merge)).then_some(())?;
        let operands = names.operands(merge).to_vec();
        let first = self.form(operands[0]);
        let is_common = operands[1..].iter().all(|it| self.form(*it) == first);
        let home = self.atoms.home(&first);
        (is_common && home != block && graph.dominates(home, block)).then_some(first)
    }

    fn binary(&mut self, op: Binary, a: Linear, b: Linear) -> Option<Linear> {
        let commutes = matches!(op, Binary::Mul | Binary::And | Binary::Or | Binary::Xor);
        let is_swapped = commutes && a.as_number().is_some();
        let (a, b) = if is_swapped { (b, a) } else { (a, b) };
        let known = b.as_number().map(|number| number as u64);
        match (op, known) {
            (Binary::Add, _) => return a.add(1, &b),
            (Binary::Sub, _) => return a.minus(&b),
            (Binary::Mul, Some(factor)) if let Some(product) = a.times(factor as i64) => {
                return Some(product);
            }
            (Binary::And, Some(0)) => return Some(Linear::number(0)),
            (Binary::And, Some(mask)) if mask & mask.wrapping_add(1) == 0 => {
                return Some(self.low(mask.count_ones() as u8, a));
            }
            _ => {}
        }
        let (a, b) = (self.low(64, a), self.low(64, b));
        let largest = self.atoms.range(&a).max as u64;
        match (op, a.as_number(), known) {
            (Binary::Mul, Some(a), Some(b)) => Some(Linear::number((a as u64).wrapping_mul(b))),
            (Binary::ShiftRight, Some(a), Some(by)) => Some(Linear::number(a >> by)),
            (Binary::And, Some(a), Some(mask)) => Some(Linear::number(a as u64 & mask)),
            // Rounding down leaves a multiple, which is what counts a loop's turns.
            (Binary::And, _, Some(mask)) if only_rounds_down(mask, largest) => {
                let by = mask.trailing_zeros();
                let quotient = Atom::Binary(Binary::ShiftRight, a, Linear::number(by));
                self.intern(quotient).times(1 << by)
            }
            _ => Some(self.intern(Atom::Binary(op, a, b))),
        }
    }

    /// A form that is exactly so many bits of this one.
    pub fn low(&mut self, bits: u8, form: Linear) -> Linear {
        let mut form = form.wrapped(bits);
        for &(atom, _) in &form.clone().terms {
            let same = match self.atom(atom) {
                Atom::Partial(exact, inner, _) | Atom::Signed(exact, inner) if *exact >= bits => {
                    inner.clone()
                }
                Atom::Low(exact, inner) if *exact > bits && inner.as_atom().is_some() => {
                    self.low(bits, inner.clone())
                }
                // Comparisons speak of the lower half, so a sum must be made of that.
                _ if bits == 32 && form.as_atom().is_none() => match self.atoms[atom].range {
                    range if range.max >> 32 == 0 => continue,
                    _ => self.low(32, Linear::atom(atom)),
                },
                _ => continue,
            };
            form = form.replace(atom, &same).unwrap_or(form).wrapped(bits);
        }
        if let Some(number) = form.as_number() {
            return Linear::number(number as u64 & ones(bits));
        }
        let fits = self.atoms.range(&form).is_within(Range::unsigned(bits));
        // A narrower sum stays an atom even so, since a fact may be known of the whole.
        match fits && (bits == 64 || form.as_atom().is_some()) {
            true => form,
            false => self.intern(Atom::Low(bits, form)),
        }
    }
}
