//! What a fused component and its host agree on. The tool compiles this file too.
//!
//! Every function between the two takes `i64`s and returns one. Each holds the bits of one of the
//! canonical ABI's flat values.

/// What the functions of [`Intrinsic`] are imported from. No WIT name has this form.
pub const INTRINSICS: &str = "[component]";
/// The position of the exported global that is set while the component runs, and after a trap.
pub const BUSY: usize = 0;

/// More than these go through memory.
pub const MOST_FLAT_PARAMS: usize = 16;
pub const MOST_FLAT_RESULTS: usize = 1;
/// Of one string or list that a guest gives.
pub const MOST_BYTES: u64 = (1 << 28) - 1;

/// How much room a value takes: in bytes of memory, and as flat values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub size: usize,
    pub align: usize,
    pub flat: usize,
}

const fn larger(a: usize, b: usize) -> usize {
    if a > b { a } else { b }
}

impl Shape {
    pub const NOTHING: Self = Self::record(&[]);
    /// A string or a list: an address and a length.
    pub const RANGE: Self = Self::record(&[Self::scalar(4); 2]);

    pub const fn scalar(size: usize) -> Self {
        Self {
            size,
            align: size,
            flat: 1,
        }
    }

    pub const fn flags(count: usize) -> Self {
        Self::scalar(count.div_ceil(8).next_power_of_two())
    }

    pub const fn discriminant(cases: usize) -> Self {
        Self::scalar(match cases {
            ..=0x100 => 1,
            0x101..=0x1_0000 => 2,
            _ => 4,
        })
    }

    pub const fn record(mut fields: &[Self]) -> Self {
        let (mut size, mut align, mut flat) = (0usize, 1, 0);
        while let [field, rest @ ..] = fields {
            size = size.next_multiple_of(field.align) + field.size;
            (align, flat, fields) = (larger(align, field.align), flat + field.flat, rest);
        }
        let size = size.next_multiple_of(align);
        Self { size, align, flat }
    }

    /// In memory, the payload starts at the variant's alignment.
    pub const fn variant(mut cases: &[Self]) -> Self {
        let (discriminant, mut payload) = (Self::discriminant(cases.len()), Self::NOTHING);
        while let [case, rest @ ..] = cases {
            payload = Self {
                size: larger(payload.size, case.size),
                align: larger(payload.align, case.align),
                flat: larger(payload.flat, case.flat),
            };
            cases = rest;
        }
        Self::record(&[discriminant, payload])
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf16,
    /// Latin-1, or UTF-16 if the length has its highest bit set.
    Compact,
}

impl Encoding {
    pub const fn align(self) -> usize {
        match self {
            Self::Utf8 => 1,
            Self::Utf16 | Self::Compact => 2,
        }
    }
}

/// The guest's end of a call. An import gets it as its first argument.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// The number of the component instance, which has a table of handles.
    pub instance: u16,
    pub memory: u8,
    pub encoding: Encoding,
    /// The position of the export that allocates: `(align, size) -> address`.
    pub allocate: u32,
}

impl Site {
    pub const fn to_bits(self) -> u64 {
        self.instance as u64
            | (self.memory as u64) << 16
            | (self.encoding as u64) << 24
            | (self.allocate as u64) << 32
    }

    #[inline(always)]
    pub const fn from_bits(bits: u64) -> Self {
        Self {
            instance: bits as u16,
            memory: (bits >> 16) as u8,
            encoding: match (bits >> 24) as u8 {
                0 => Encoding::Utf8,
                1 => Encoding::Utf16,
                _ => Encoding::Compact,
            },
            allocate: (bits >> 32) as u32,
        }
    }
}

/// Tells one type of resource from another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ResourceType(pub u64);

impl ResourceType {
    pub const fn of_guest(instance: u16, number: u32) -> Self {
        Self((instance as u64) << 32 | number as u64)
    }

    /// `key` is like `wasi:io/poll@0.2#pollable`. It is hashed, so that a crate of built-ins knows
    /// its types in any component. A clash is harmless, since an object also knows its Rust type.
    pub const fn of_host(key: &str) -> Self {
        let (mut hash, mut bytes) = (0xcbf2_9ce4_8422_2325_u64, key.as_bytes());
        while let [byte, rest @ ..] = bytes {
            (hash, bytes) = ((hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3), rest);
        }
        Self(hash | 1 << 63)
    }

    pub const fn is_defined_by(self, instance: u16) -> bool {
        self.0 >> 32 == instance as u64
    }
}

macro_rules! intrinsics {
    ($($(#[$doc:meta])* $variant:ident = $name:literal($($param:ident),*),)*) => {
        /// What the generated code asks of its host. They are the first imports, in this order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Intrinsic {
            $($(#[$doc])* $variant,)*
        }

        impl Intrinsic {
            /// Each with its name and its number of parameters.
            pub const ALL: &[(Self, &str, usize)] =
                &[$((Self::$variant, $name, [$(stringify!($param),)* ""].len() - 1),)*];
        }
    };
}

intrinsics! {
    Fail = "fail"(violation),
    NewHandle = "new_handle"(instance, ty, representation),
    Representation = "representation"(instance, ty, handle),
    /// Gives one more than the representation if a guest's destructor is due, and otherwise 0.
    DropHandle = "drop_handle"(instance, ty, handle),
    GiveHandle = "give_handle"(from, to, ty, handle),
    LendHandle = "lend_handle"(from, to, ty, handle),
    /// What is lent from here on must be back by the matching `close_scope`.
    OpenScope = "open_scope"(),
    CloseScope = "close_scope"(),
    CheckUtf8 = "check_utf8"(site, address, length),
    /// Keeps the text in the encoding of `to`. Gives its bytes above the 32 bits of its length.
    Transcode = "transcode"(from, to, address, length),
    PlaceTranscoded = "place_transcoded"(site, address),
}

macro_rules! violations {
    ($($variant:ident = $message:literal,)*) => {
        /// The rule of the component model that a call broke. `Trap::downcast_ref` gives it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Violation {
            $(#[doc = concat!("\"", $message, "\"")] $variant,)*
        }

        impl Violation {
            pub(crate) const ALL: &[(Self, &str)] = &[$((Self::$variant, $message),)*];
        }
    };
}

violations! {
    Unaligned = "the component gave an unaligned address",
    OutOfBounds = "the component gave a range that lies outside its memory",
    TooLarge = "a string or a list is too large to cross",
    InvalidText = "the component gave a string that is not valid in its encoding",
    InvalidChar = "the component gave a `char` that is no Unicode scalar value",
    InvalidDiscriminant = "the component gave a case that its type does not have",
    UnknownHandle = "the component used a handle that it does not hold",
    WrongHandleType = "the component used a handle as another type of resource",
    NotOwner = "the component gave away a handle that it has only borrowed",
    HandleLent = "a resource was given away or dropped while it was lent",
    BorrowKept = "the component returned without dropping a handle that it had borrowed",
    TooManyHandles = "the component holds more handles than `Limits::table_entries` allows",
    CannotEnter = "the component has trapped before, or is still in a call; `reset()` starts it anew",
    CannotLeave = "the component called out while it was allocating or cleaning up after a call",
    Exception = "an exception reached the edge of a component",
}
