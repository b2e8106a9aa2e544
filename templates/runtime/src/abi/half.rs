//! The table of half-precision floats that the `half-gather` pass replaces with conversions.

/// An `f32` for each of the 65,536 halves.
pub const TABLE_BYTES: u64 = 4 << 16;

/// What the compiled conversions give: the IEEE value, with a signalling NaN made quiet.
pub fn to_f32_bits(half: u16) -> u32 {
    let (exponent, fraction) = (u32::from(half >> 10) & 31, u32::from(half) & 1023);
    let magnitude = match (exponent, fraction) {
        (0, _) => (fraction as f32 / (1 << 24) as f32).to_bits(),
        (31, 0) => 0x7f80_0000,
        (31, _) => 0x7fc0_0000 | (fraction << 13),
        _ => ((exponent + 112) << 23) | (fraction << 13),
    };
    (u32::from(half >> 15) << 31) | magnitude
}

/// What is known of a memory's tables, as one word in its header. Each field is a
/// [`Self::key`] or 0, and `exact` is the low half.
#[derive(Clone, Copy)]
pub struct HalfTables {
    /// The table that has been compared and not written since.
    pub exact: u32,
    /// A table that need not be compared until it is written.
    pub refused: u32,
}

impl HalfTables {
    /// A larger 32-bit memory has no exact table, so that no sum of an address that was just
    /// read and a small constant wraps around.
    pub const LARGEST_MEMORY32: u64 = (1 << 32) - (1 << 16);

    /// A table's address is a multiple of four.
    pub fn key(address: u32) -> u32 {
        address | 1
    }

    pub fn from_bits(bits: u64) -> Self {
        Self {
            exact: bits as u32,
            refused: (bits >> 32) as u32,
        }
    }

    pub fn bits(self) -> u64 {
        u64::from(self.exact) | (u64::from(self.refused) << 32)
    }

    pub fn overlap(self, address: u64, length: u64) -> bool {
        [self.exact, self.refused].into_iter().any(|key| {
            let table = u64::from(key & !1);
            key != 0 && address.max(table) < (address + length).min(table + TABLE_BYTES)
        })
    }
}
