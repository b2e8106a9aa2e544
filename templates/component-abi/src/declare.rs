//! Makes a binding's own types cross.

/// For a struct, with its fields in WIT's order.
#[doc(hidden)]
#[macro_export]
macro_rules! record {
    (<$($generic:ident),*> $name:ty { $($field:tt: $ty:ty),* }) => {
        $crate::fields!(<$($generic),*> $name, [$($field: $ty),*], |guest, from| Self {
            $($field: $crate::raw::Lift::lift(guest, from)?),*
        });
    };
    ($name:ident $fields:tt) => {
        $crate::record!(<> $name $fields);
        $crate::by_reference!($name);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! fields {
    (
        <$($generic:ident),*> $name:ty, [$($field:tt: $ty:ty),*],
        |$guest:ident, $from:ident| $lifted:expr
    ) => {
        impl<$($generic: $crate::raw::Crossing),*> $crate::raw::Crossing for $name {
            const SHAPE: $crate::raw::Shape =
                $crate::raw::Shape::record(&[$(<$ty as $crate::raw::Crossing>::SHAPE),*]);
        }

        #[allow(unused_variables)]
        impl<$($generic: $crate::raw::Lower),*> $crate::raw::Lower for $name {
            #[inline(always)]
            fn lower(
                &self,
                guest: &mut $crate::raw::Guest<'_>,
                to: &mut impl $crate::raw::Cursor,
            ) -> ::core::result::Result<(), $crate::raw::Trap> {
                let to = &mut to.take(<Self as $crate::raw::Crossing>::SHAPE);
                $($crate::raw::Lower::lower(&self.$field, guest, to)?;)*
                Ok(())
            }
        }

        #[allow(unused_variables)]
        impl<$($generic: $crate::raw::Lift),*> $crate::raw::Lift for $name {
            #[inline]
            fn lift(
                $guest: &mut $crate::raw::Guest<'_>,
                $from: &mut impl $crate::raw::Cursor,
            ) -> ::core::result::Result<Self, $crate::raw::Trap> {
                let $from = &mut $from.take(<Self as $crate::raw::Crossing>::SHAPE);
                Ok($lifted)
            }
        }
    };
}

/// For an enum, with its cases in WIT's order.
#[doc(hidden)]
#[macro_export]
macro_rules! variant {
    (<$($generic:ident),*> $name:ty { $($case:ident $(($ty:ty))?),* }) => {
        const _: () = {
            #[allow(clippy::enum_variant_names, clippy::upper_case_acronyms)]
            enum __Case {
                $($case),*
            }
            const __CASES: usize = [$(__Case::$case),*].len();

            impl<$($generic: $crate::raw::Crossing),*> $crate::raw::Crossing for $name {
                const SHAPE: $crate::raw::Shape = $crate::raw::Shape::variant(&[
                    $(<($($ty,)?) as $crate::raw::Crossing>::SHAPE),*
                ]);
            }

            #[allow(unused_variables)]
            impl<$($generic: $crate::raw::Lower),*> $crate::raw::Lower for $name {
                #[inline]
                fn lower(
                    &self,
                    guest: &mut $crate::raw::Guest<'_>,
                    to: &mut impl $crate::raw::Cursor,
                ) -> ::core::result::Result<(), $crate::raw::Trap> {
                    let case = match self {
                        $(Self::$case { .. } => __Case::$case as u32),*
                    };
                    let shape = <Self as $crate::raw::Crossing>::SHAPE;
                    let to = &mut $crate::raw::lower_case(to, shape, __CASES, case);
                    $($(if let Self::$case(payload) = self {
                        return <$ty as $crate::raw::Lower>::lower(payload, guest, to);
                    })?)*
                    Ok(())
                }
            }

            #[allow(unused_variables)]
            impl<$($generic: $crate::raw::Lift),*> $crate::raw::Lift for $name {
                #[inline]
                fn lift(
                    guest: &mut $crate::raw::Guest<'_>,
                    from: &mut impl $crate::raw::Cursor,
                ) -> ::core::result::Result<Self, $crate::raw::Trap> {
                    let shape = <Self as $crate::raw::Crossing>::SHAPE;
                    let (case, from) = &mut $crate::raw::lift_case(from, shape, __CASES);
                    $(if *case == __Case::$case as u32 {
                        return Ok(Self::$case $((<$ty as $crate::raw::Lift>::lift(guest, from)?))?);
                    })*
                    Err($crate::Violation::InvalidDiscriminant.into())
                }
            }
        };
    };
    ($name:ident $cases:tt) => {
        $crate::variant!(<> $name $cases);
        $crate::by_reference!($name);
    };
}

/// There is no such rule for every type, since a reference to a resource is a `borrow`.
#[doc(hidden)]
#[macro_export]
macro_rules! by_reference {
    ($name:ident) => {
        impl $crate::raw::Crossing for &$name {
            const SHAPE: $crate::raw::Shape = <$name as $crate::raw::Crossing>::SHAPE;
        }

        impl $crate::raw::Lower for &$name {
            #[inline]
            fn lower(
                &self,
                guest: &mut $crate::raw::Guest<'_>,
                to: &mut impl $crate::raw::Cursor,
            ) -> ::core::result::Result<(), $crate::raw::Trap> {
                <$name as $crate::raw::Lower>::lower(self, guest, to)
            }
        }
    };
}

/// For a struct around a `u32`, which has a constant for each bit from the lowest.
#[doc(hidden)]
#[macro_export]
macro_rules! flags {
    ($name:ident { $($flag:ident),* }) => {
        #[allow(dead_code)]
        impl $name {
            /// No flag.
            pub const fn empty() -> Self {
                Self(0)
            }

            /// Every flag.
            pub const fn all() -> Self {
                Self(0 $(| Self::$flag.0)*)
            }

            /// The flags as bits, with the first as the lowest.
            pub const fn bits(self) -> u32 {
                self.0
            }

            /// The flags that have these bits. Other bits are ignored.
            pub const fn from_bits_truncate(bits: u32) -> Self {
                Self(bits & Self::all().0)
            }

            /// Whether no flag is set.
            pub const fn is_empty(self) -> bool {
                self.0 == 0
            }

            /// Whether all of `other`'s flags are set.
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// Whether any of `other`'s flags is set.
            pub const fn intersects(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }
        }

        $crate::flags!(@operator $name BitOr bitor BitOrAssign bitor_assign);
        $crate::flags!(@operator $name BitAnd bitand BitAndAssign bitand_assign);
        $crate::flags!(@operator $name BitXor bitxor BitXorAssign bitxor_assign);

        impl ::core::ops::Not for $name {
            type Output = Self;

            fn not(self) -> Self {
                Self::from_bits_truncate(!self.0)
            }
        }

        impl ::core::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                let all = [$((Self::$flag, stringify!($flag))),*].into_iter();
                let set = Vec::from_iter(all.filter(|it| self.contains(it.0)).map(|it| it.1));
                write!(f, "({})", set.join("|"))
            }
        }

        impl $crate::raw::Crossing for $name {
            const SHAPE: $crate::raw::Shape = $crate::raw::Shape::flags([$(Self::$flag),*].len());
        }

        impl $crate::raw::Lower for $name {
            #[inline]
            fn lower(
                &self,
                _: &mut $crate::raw::Guest<'_>,
                to: &mut impl $crate::raw::Cursor,
            ) -> ::core::result::Result<(), $crate::raw::Trap> {
                to.put(<Self as $crate::raw::Crossing>::SHAPE.size, self.0.into());
                Ok(())
            }
        }

        impl $crate::raw::Lift for $name {
            #[inline]
            fn lift(
                _: &mut $crate::raw::Guest<'_>,
                from: &mut impl $crate::raw::Cursor,
            ) -> ::core::result::Result<Self, $crate::raw::Trap> {
                let bits = from.get(<Self as $crate::raw::Crossing>::SHAPE.size);
                Ok(Self::from_bits_truncate(bits as u32))
            }
        }
    };
    (@operator $name:ident $trait:ident $method:ident $assign_trait:ident $assign:ident) => {
        impl ::core::ops::$trait for $name {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self(::core::ops::$trait::$method(self.0, other.0))
            }
        }

        impl ::core::ops::$assign_trait for $name {
            fn $assign(&mut self, other: Self) {
                ::core::ops::$assign_trait::$assign(&mut self.0, other.0);
            }
        }
    };
}

/// For a struct around a `GuestObject` or a `HostObject`. It is an `own`, and a reference to it is
/// a `borrow`. The destructor is an export's position.
#[doc(hidden)]
#[macro_export]
macro_rules! resource {
    ($name:ident($object:ty), $ty:expr, $destructor:expr) => {
        impl $crate::raw::Handle for $name {
            type Object = $object;
            const TYPE: $crate::raw::ResourceType = $ty;

            fn new(object: $object) -> Self {
                Self(object)
            }

            fn object(&self) -> &$object {
                &self.0
            }
        }

        $crate::resource!(@lower $name, $ty, give);
        $crate::resource!(@lower &$name, $ty, lend);

        impl $crate::raw::Lift for $name {
            fn lift(
                guest: &mut $crate::raw::Guest<'_>,
                from: &mut impl $crate::raw::Cursor,
            ) -> ::core::result::Result<Self, $crate::raw::Trap> {
                $crate::raw::Object::take(guest, $ty, from.get(4) as u32, $destructor).map(Self)
            }
        }
    };
    (@lower $name:ty, $ty:expr, $how:ident) => {
        impl $crate::raw::Crossing for $name {
            const SHAPE: $crate::raw::Shape = $crate::raw::Shape::scalar(4);
        }

        impl $crate::raw::Lower for $name {
            #[inline]
            fn lower(
                &self,
                guest: &mut $crate::raw::Guest<'_>,
                to: &mut impl $crate::raw::Cursor,
            ) -> ::core::result::Result<(), $crate::raw::Trap> {
                to.put(4, $crate::raw::Object::$how(&self.0, guest, $ty)?.into());
                Ok(())
            }
        }
    };
}
