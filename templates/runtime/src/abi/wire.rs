//! The pointer-free encoding of a library's metadata.
//!
//! Only the compiler writes it, so decoding treats a malformed input as a bug and panics. It then
//! leaks what it has decoded, since the code to free each partial value would be in every program.

use std::mem::ManuallyDrop;

pub trait Wire<'a>: Sized {
    fn put(&self, out: &mut Vec<u8>);
    fn take(input: &mut &'a [u8]) -> Self;
}

impl Wire<'_> for u64 {
    fn put(&self, out: &mut Vec<u8>) {
        let mut rest = *self;
        while rest >= 0x80 {
            out.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        out.push(rest as u8);
    }

    #[inline(never)]
    fn take(input: &mut &[u8]) -> Self {
        let (mut value, mut shift) = (0, 0);
        loop {
            let byte = input[0];
            *input = &input[1..];
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return value;
            }
            shift += 7;
        }
    }
}

impl Wire<'_> for u32 {
    fn put(&self, out: &mut Vec<u8>) {
        u64::from(*self).put(out);
    }

    fn take(input: &mut &[u8]) -> Self {
        u64::take(input) as u32
    }
}

impl Wire<'_> for bool {
    fn put(&self, out: &mut Vec<u8>) {
        u64::from(*self).put(out);
    }

    fn take(input: &mut &[u8]) -> Self {
        u64::take(input) != 0
    }
}

impl<'a> Wire<'a> for &'a [u8] {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u64).put(out);
        out.extend_from_slice(self);
    }

    #[inline(never)]
    fn take(input: &mut &'a [u8]) -> Self {
        let len = u64::take(input) as usize;
        let (bytes, rest) = input.split_at(len);
        *input = rest;
        bytes
    }
}

impl<'a> Wire<'a> for &'a str {
    fn put(&self, out: &mut Vec<u8>) {
        self.as_bytes().put(out);
    }

    #[inline(never)]
    fn take(input: &mut &'a [u8]) -> Self {
        std::str::from_utf8(Wire::take(input)).expect("the compiler writes UTF-8")
    }
}

impl<'a, T: Wire<'a>> Wire<'a> for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        if let Some(value) = self {
            value.put(out);
        }
    }

    fn take(input: &mut &'a [u8]) -> Self {
        bool::take(input).then(|| T::take(input))
    }
}

impl<'a, T: Wire<'a>> Wire<'a> for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        (self.len() as u64).put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(input: &mut &'a [u8]) -> Self {
        let len = u64::take(input) as usize;
        let mut items = ManuallyDrop::new(Vec::new());
        items.extend((0..len).map(|_| T::take(input)));
        ManuallyDrop::into_inner(items)
    }
}

/// Encodes a struct as its fields in order, or an enum as a number and the variant's value.
macro_rules! wire {
    ($a:lifetime, struct $ty:ty { $($field:ident),* }) => {
        impl<$a> $crate::abi::wire::Wire<$a> for $ty {
            fn put(&self, out: &mut Vec<u8>) {
                $($crate::abi::wire::Wire::put(&self.$field, out);)*
            }

            fn take(input: &mut &$a [u8]) -> Self {
                $(let $field = std::mem::ManuallyDrop::new($crate::abi::wire::Wire::take(input));)*
                Self { $($field: std::mem::ManuallyDrop::into_inner($field)),* }
            }
        }
    };
    ($a:lifetime, enum $ty:ty { $($number:literal = $variant:ident $(($value:ident))?),* }) => {
        impl<$a> $crate::abi::wire::Wire<$a> for $ty {
            fn put(&self, out: &mut Vec<u8>) {
                match self {
                    $(Self::$variant $(($value))? => {
                        out.push($number);
                        $($crate::abi::wire::Wire::put($value, out);)?
                    })*
                }
            }

            fn take(input: &mut &$a [u8]) -> Self {
                match <u64 as $crate::abi::wire::Wire>::take(input) {
                    $($number => Self::$variant $(({
                        let $value = $crate::abi::wire::Wire::take(input);
                        $value
                    }))?,)*
                    _ => unreachable!("the compiler writes known variants"),
                }
            }
        }
    };
}
