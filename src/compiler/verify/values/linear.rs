//! Sums of multiples of atoms, and intervals, over the integers.

use smallvec::SmallVec;

use crate::compiler::verify::op::ones;

/// A position in the table of atoms.
pub type AtomId = u32;

/// These limits keep every sum far inside an `i128`.
const MOST_TERMS: usize = 12;
const LARGEST_FACTOR: u64 = 1 << 40;
const LARGEST_CONSTANT: i128 = 1 << 110;

#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Linear {
    /// By ascending atom, and none with a factor of zero.
    pub terms: SmallVec<[(AtomId, i64); 3]>,
    pub constant: i128,
}

/// The derived one would copy the terms one by one.
impl Clone for Linear {
    #[inline]
    fn clone(&self) -> Self {
        let terms = match self.terms[..] {
            [] => SmallVec::new(),
            [only] => SmallVec::from_buf_and_len([only; 3], 1),
            [a, b] => SmallVec::from_buf_and_len([a, b, b], 2),
            _ => SmallVec::from_slice(&self.terms),
        };
        Self { terms, ..*self }
    }
}

impl Linear {
    pub fn number(constant: impl Into<i128>) -> Self {
        Self::default().plus(constant)
    }

    pub fn atom(atom: AtomId) -> Self {
        Self {
            terms: SmallVec::from_buf_and_len([(atom, 1); 3], 1),
            constant: 0,
        }
    }

    pub fn as_number(&self) -> Option<i128> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// One atom, and what is added to it.
    pub fn as_offset(&self) -> Option<(AtomId, i128)> {
        match self.terms[..] {
            [(atom, 1)] => Some((atom, self.constant)),
            _ => None,
        }
    }

    pub fn as_atom(&self) -> Option<AtomId> {
        self.as_offset().filter(|it| it.1 == 0).map(|it| it.0)
    }

    pub fn factor(&self, atom: AtomId) -> i64 {
        let term = self.terms.iter().find(|term| term.0 == atom);
        term.map_or(0, |term| term.1)
    }

    pub fn plus(mut self, constant: impl Into<i128>) -> Self {
        self.constant += constant.into();
        self
    }

    /// `self + factor * other`, unless that grows too large.
    pub fn add(&self, factor: i64, other: &Self) -> Option<Self> {
        let added = match i64::try_from(other.constant) {
            Ok(small) => i128::from(small) * i128::from(factor),
            Err(_) => other.constant.checked_mul(factor.into())?,
        };
        let mut sum = self.clone();
        sum.constant = sum.constant.checked_add(added)?;
        for &(atom, times) in &other.terms {
            let added = factor.checked_mul(times)?;
            let position = sum.terms.iter().take_while(|it| it.0 < atom).count();
            let known = sum.terms.get(position).filter(|it| it.0 == atom);
            let total = added.checked_add(known.map_or(0, |it| it.1))?;
            (total.unsigned_abs() <= LARGEST_FACTOR).then_some(())?;
            match (known, total) {
                (Some(_), 0) => drop(sum.terms.remove(position)),
                (Some(_), _) => sum.terms[position].1 = total,
                (None, 0) => {}
                (None, _) if position == sum.terms.len() => sum.terms.push((atom, total)),
                (None, _) => sum.terms.insert(position, (atom, total)),
            }
        }
        let is_small = (-LARGEST_CONSTANT..=LARGEST_CONSTANT).contains(&sum.constant);
        (sum.terms.len() <= MOST_TERMS && is_small).then_some(sum)
    }

    pub fn minus(&self, other: &Self) -> Option<Self> {
        self.add(-1, other)
    }

    pub fn times(&self, factor: i64) -> Option<Self> {
        Self::default().add(factor, self)
    }

    /// Only if nothing remains.
    pub fn divided(&self, divisor: i64) -> Option<Self> {
        let divides = self.terms.iter().all(|term| term.1 % divisor == 0);
        (divides && self.constant % i128::from(divisor) == 0).then(|| Self {
            terms: self.terms.iter().map(|it| (it.0, it.1 / divisor)).collect(),
            constant: self.constant / i128::from(divisor),
        })
    }

    pub fn without(&self, atom: AtomId) -> Self {
        let mut rest = self.clone();
        rest.terms.retain(|term| term.0 != atom);
        rest
    }

    pub fn replace(&self, atom: AtomId, by: &Self) -> Option<Self> {
        self.without(atom).add(self.factor(atom), by)
    }

    /// The same modulo 2 to the `bits`, with every number as near to zero as can be.
    pub fn wrapped(mut self, bits: u8) -> Self {
        let wrap = |number: i64| number << (64 - bits) >> (64 - bits);
        if self.terms.iter().any(|term| term.1 != wrap(term.1)) {
            self.terms.iter_mut().for_each(|it| it.1 = wrap(it.1));
            self.terms.retain(|term| term.1 != 0);
        }
        self.constant = wrap(self.constant as i64).into();
        self
    }

    pub fn range(&self, mut of_atom: impl FnMut(AtomId) -> Range) -> Range {
        let mut sum = Range::exactly(self.constant);
        for &(atom, factor) in &self.terms {
            let range = of_atom(atom);
            let [a, b] = [range.min, range.max].map(|end| end * i128::from(factor));
            sum = Range::new(sum.min + a.min(b), sum.max + a.max(b));
        }
        sum
    }
}

/// Includes both ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub min: i128,
    pub max: i128,
}

impl Range {
    pub fn new(min: impl Into<i128>, max: impl Into<i128>) -> Self {
        let (min, max) = (min.into(), max.into());
        Self { min, max }
    }

    pub fn exactly(number: i128) -> Self {
        Self::new(number, number)
    }

    pub fn unsigned(bits: u8) -> Self {
        Self::new(0, ones(bits))
    }

    pub fn signed(bits: u8) -> Self {
        Self::new(-(1i128 << (bits - 1)), (1i128 << (bits - 1)) - 1)
    }

    pub fn as_number(self) -> Option<i128> {
        (self.min == self.max).then_some(self.min)
    }

    pub fn is_within(self, other: Self) -> bool {
        other.min <= self.min && self.max <= other.max
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.min.min(other.min), self.max.max(other.max))
    }

    /// If they share nothing, the code cannot be reached and any answer is true.
    pub fn intersection(self, other: Self) -> Self {
        let both = Self::new(self.min.max(other.min), self.max.min(other.max));
        if both.min <= both.max { both } else { self }
    }

    pub fn shifted(self, by: i128) -> Self {
        Self::new(self.min + by, self.max + by)
    }

    /// Where its numbers lie once they are wrapped into `window`, whose size is a power of two.
    pub fn wrapped(self, window: Self) -> Self {
        let moved = (self.min - window.min) & (window.max - window.min);
        let moved = self.shifted(window.min + moved - self.min);
        if moved.is_within(window) {
            moved
        } else {
            window
        }
    }

    /// Around those of its numbers that equal one in `allowed` modulo 2 to the `bits`, if any do.
    pub fn restricted(self, allowed: Self, bits: u8) -> Option<Self> {
        let (mask, width) = (i128::from(ones(bits)), allowed.max - allowed.min);
        let [low, high] = [self.min, self.max].map(|end| (end - allowed.min) & mask);
        let min = self.min + if low <= width { 0 } else { mask + 1 - low };
        let max = self.max - (high - width).max(0);
        (width >= 0 && min <= max).then_some(Self { min, max })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_and_restricting_lose_no_number() {
        let ranges = (-9..9).flat_map(|min| (min..12).map(move |max| Range::new(min, max)));
        let numbers = |range: Range| range.min..=range.max;
        for range in ranges.clone() {
            let wrapped = range.wrapped(Range::unsigned(3));
            assert!(numbers(range).all(|it| numbers(wrapped).contains(&(it & 7))));
            for allowed in ranges.clone() {
                let is_allowed = |it: &i128| numbers(allowed).any(|other| (it - other) & 7 == 0);
                let left = numbers(range).filter(is_allowed).map(Range::exactly);
                assert_eq!(range.restricted(allowed, 3), left.reduce(Range::union));
            }
        }
    }
}
