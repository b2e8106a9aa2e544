//! How each of Rust's own types crosses.

use crate::convention::Shape;
use crate::cursor::{Bytes, Cursor};
use crate::guest::Guest;
use crate::{Result, Violation};

pub trait Crossing {
    const SHAPE: Shape;
}

/// Goes into the guest.
pub trait Lower: Crossing + Sized {
    fn lower(&self, guest: &mut Guest<'_>, to: &mut impl Cursor) -> Result;

    #[inline]
    fn lower_list(items: &[Self], guest: &mut Guest<'_>, address: u32) -> Result {
        let cells = guest.target(address, Self::SHAPE, items.len())?;
        for (item, cells) in items.iter().zip(cells.chunks_exact(Self::SHAPE.size)) {
            item.lower(guest, &mut Bytes::new(cells))?;
        }
        Ok(())
    }
}

/// Comes out of the guest, which may have given anything.
pub trait Lift: Crossing + Sized {
    fn lift(guest: &mut Guest<'_>, from: &mut impl Cursor) -> Result<Self>;

    #[inline]
    fn lift_list(guest: &mut Guest<'_>, address: u32, count: u32) -> Result<Vec<Self>> {
        let cells = guest.source(address, Self::SHAPE, count)?;
        let mut items = Vec::with_capacity(count as usize);
        // Unlike `push`, this has no check of the capacity in its loop.
        let room = items.spare_capacity_mut().iter_mut();
        let (mut filled, mut outcome) = (0, Ok(()));
        for (item, cells) in room.zip(cells.chunks_exact(Self::SHAPE.size)) {
            match Self::lift(guest, &mut Bytes::new(cells)) {
                Ok(value) => _ = item.write(value),
                Err(trap) => {
                    outcome = Err(trap);
                    break;
                }
            }
            filled += 1;
        }
        // SAFETY: that many have been written.
        unsafe { items.set_len(filled) };
        outcome.map(|()| items)
    }
}

macro_rules! numbers {
    ($($ty:ty: $to_bits:expr, $from_bits:expr;)*) => {$(
        impl Crossing for $ty {
            const SHAPE: Shape = Shape::scalar(size_of::<Self>());
        }

        impl Lower for $ty {
            #[inline(always)]
            fn lower(&self, _: &mut Guest<'_>, to: &mut impl Cursor) -> Result {
                to.put(size_of::<Self>(), u64::from($to_bits(*self)));
                Ok(())
            }

            #[inline(always)]
            fn lower_list(items: &[Self], guest: &mut Guest<'_>, address: u32) -> Result {
                guest.write(address, items)
            }
        }

        impl Lift for $ty {
            #[inline(always)]
            fn lift(_: &mut Guest<'_>, from: &mut impl Cursor) -> Result<Self> {
                Ok($from_bits(from.get(size_of::<Self>())))
            }

            #[inline]
            fn lift_list(guest: &mut Guest<'_>, address: u32, count: u32) -> Result<Vec<Self>> {
                guest.read(address, count)
            }
        }
    )*};
}

numbers! {
    u8: u32::from, |bits| bits as u8;
    u16: u32::from, |bits| bits as u16;
    u32: u64::from, |bits| bits as u32;
    u64: std::convert::identity, std::convert::identity;
    i8: |it| it as u32, |bits| bits as i8;
    i16: |it| it as u32, |bits| bits as i16;
    i32: |it| it as u32, |bits| bits as i32;
    i64: |it| it as u64, |bits| bits as i64;
    f32: f32::to_bits, |bits| f32::from_bits(bits as u32);
    f64: f64::to_bits, f64::from_bits;
}

impl Crossing for bool {
    const SHAPE: Shape = u8::SHAPE;
}

impl Lower for bool {
    #[inline(always)]
    fn lower(&self, guest: &mut Guest<'_>, to: &mut impl Cursor) -> Result {
        u8::from(*self).lower(guest, to)
    }
}

impl Lift for bool {
    #[inline(always)]
    fn lift(_: &mut Guest<'_>, from: &mut impl Cursor) -> Result<Self> {
        Ok(from.get(1) as u32 != 0)
    }
}

impl Crossing for char {
    const SHAPE: Shape = u32::SHAPE;
}

impl Lower for char {
    #[inline(always)]
    fn lower(&self, guest: &mut Guest<'_>, to: &mut impl Cursor) -> Result {
        u32::from(*self).lower(guest, to)
    }
}

impl Lift for char {
    #[inline(always)]
    fn lift(guest: &mut Guest<'_>, from: &mut impl Cursor) -> Result<Self> {
        Ok(Self::from_u32(u32::lift(guest, from)?).ok_or(Violation::InvalidChar)?)
    }
}

impl<T> Crossing for &[T] {
    const SHAPE: Shape = Shape::RANGE;
}

impl<T: Lower> Lower for &[T] {
    #[inline(always)]
    fn lower(&self, guest: &mut Guest<'_>, to: &mut impl Cursor) -> Result {
        let address = guest.allocate(T::SHAPE, self.len())?;
        T::lower_list(self, guest, address)?;
        (address, self.len() as u32).lower(guest, to)
    }
}

impl<T> Crossing for Vec<T> {
    const SHAPE: Shape = Shape::RANGE;
}

impl<T: Lower> Lower for Vec<T> {
    #[inline]
    fn lower(&self, guest: &mut Guest<'_>, to: &mut impl Cursor) -> Result {
        self.as_slice().lower(guest, to)
    }
}

impl<T: Lift> Lift for Vec<T> {
    #[inline]
    fn lift(guest: &mut Guest<'_>, from: &mut impl Cursor) -> Result<Self> {
        let (address, count) = Lift::lift(guest, from)?;
        T::lift_list(guest, address, count)
    }
}

/// Writes the discriminant of a variant that has so many cases, and gives its payload's room.
#[inline(always)]
pub fn lower_case<C: Cursor>(to: &mut C, variant: Shape, cases: usize, case: u32) -> C {
    let mut room = to.take(variant);
    room.put(Shape::discriminant(cases).size, case.into());
    room.skip_padding(variant);
    room
}

/// The discriminant, which is yet to be checked, and the payload's room.
#[inline(always)]
pub fn lift_case<C: Cursor>(from: &mut C, variant: Shape, cases: usize) -> (u32, C) {
    let mut room = from.take(variant);
    let case = room.get(Shape::discriminant(cases).size) as u32;
    room.skip_padding(variant);
    (case, room)
}

crate::variant!(<T> Option<T> { None, Some(T) });
crate::variant!(<T, E> std::result::Result<T, E> { Ok(T), Err(E) });

macro_rules! tuples {
    ($(($($ty:ident $place:tt)*))*) => {$(
        crate::fields!(<$($ty),*> ($($ty,)*), [$($place: $ty),*], |guest, from| ($($ty::lift(guest, from)?,)*));
    )*};
}

tuples! {
    ()
    (A 0)
    (A 0 B 1)
    (A 0 B 1 C 2)
    (A 0 B 1 C 2 D 3)
    (A 0 B 1 C 2 D 3 E 4)
    (A 0 B 1 C 2 D 3 E 4 F 5)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10)
    (A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11)
}
