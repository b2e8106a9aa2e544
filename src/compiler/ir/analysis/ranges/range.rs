//! A range of numbers.

use cranelift_codegen::ir::Type;

/// Both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range<T = u64> {
    pub min: T,
    pub max: T,
}

impl<T: Copy + Ord> Range<T> {
    pub const fn new(min: T, max: T) -> Self {
        Self { min, max }
    }

    pub const fn exactly(value: T) -> Self {
        Self::new(value, value)
    }

    /// The smallest that holds all `numbers`.
    pub fn around<const N: usize>(numbers: [T; N]) -> Self {
        let each = numbers.into_iter().map(Self::exactly);
        each.reduce(Self::union).expect("there is a number")
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.min.min(other.min), self.max.max(other.max))
    }

    /// Ranges that do not meet describe code that never runs, for which either will do.
    pub fn intersection(self, other: Self) -> Self {
        let (min, max) = (self.min.max(other.min), self.max.min(other.max));
        if min <= max { Self { min, max } } else { self }
    }

    pub fn within(self, other: Self) -> bool {
        other.min <= self.min && self.max <= other.max
    }
}

impl Range {
    pub const fn up_to(max: u64) -> Self {
        Self::new(0, max)
    }
}

/// For numbers of up to 32 bits, whose sums and products do not overflow.
impl Range<i64> {
    /// All that `ty` holds, read with a sign.
    pub fn of_type(ty: Type) -> Self {
        let half = 1 << (ty.bits() - 1);
        Self::new(-half, half - 1)
    }

    pub fn fits(self, ty: Type) -> bool {
        self.within(Self::of_type(ty))
    }

    /// What a value of the type `ty` can be, if it wraps around where this leaves the type.
    pub fn wrapped(self, ty: Type) -> Self {
        if self.fits(ty) {
            self
        } else {
            Self::of_type(ty)
        }
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.min + other.min, self.max + other.max)
    }

    pub fn times(self, other: Self) -> Self {
        let by = |factor: i64| Self::around([self.min * factor, self.max * factor]);
        by(other.min).union(by(other.max))
    }

    pub fn shifted_right(self, by: u32) -> Self {
        Self::new(self.min >> by, self.max >> by)
    }
}
