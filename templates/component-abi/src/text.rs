//! Strings, in the three encodings. Each gets one allocation of its exact size.

use crate::convention::{Encoding, Shape};
use crate::cursor::Cursor;
use crate::guest::Guest;
use crate::values::{Crossing, Lift, Lower};
use crate::{Result, Violation, require};

/// In the length of a compact string.
const IS_UTF16: u32 = 1 << 31;

/// A byte of a string in that encoding.
const fn byte(encoding: Encoding) -> Shape {
    Shape {
        align: encoding.align(),
        ..u8::SHAPE
    }
}

/// The bytes, and the length as the guest counts it.
pub fn encode(text: &str, encoding: Encoding) -> Result<(Vec<u8>, u32)> {
    require(text.len() < IS_UTF16 as usize, Violation::TooLarge)?;
    let latin1 = || text.chars().map(|it| u8::try_from(it).ok()).collect();
    let (narrow, tag): (Option<Vec<u8>>, _) = match encoding {
        Encoding::Utf8 => (Some(text.into()), 0),
        Encoding::Utf16 => (None, 0),
        Encoding::Compact => (latin1(), IS_UTF16),
    };
    let is_narrow = narrow.is_some();
    let bytes = narrow.unwrap_or_else(|| text.encode_utf16().flat_map(u16::to_le_bytes).collect());
    let length = match is_narrow {
        true => bytes.len() as u32,
        false => (bytes.len() / 2) as u32 | tag,
    };
    Ok((bytes, length))
}

#[inline(always)]
pub fn utf8<'a>(guest: &'a mut Guest<'_>, address: u32, length: u32) -> Result<&'a str> {
    let bytes = guest.bytes(address, u8::SHAPE, length)?;
    Ok(std::str::from_utf8(bytes).or(Err(Violation::InvalidText))?)
}

#[inline(always)]
pub fn decode(guest: &mut Guest<'_>, address: u32, length: u32) -> Result<String> {
    match guest.site.encoding {
        Encoding::Utf8 => utf8(guest, address, length).map(String::from),
        Encoding::Utf16 => from_utf16(guest, address, length),
        Encoding::Compact if length < IS_UTF16 => from_latin1(guest, address, length),
        Encoding::Compact => from_utf16(guest, address, length - IS_UTF16),
    }
}

fn from_latin1(guest: &mut Guest<'_>, address: u32, length: u32) -> Result<String> {
    let bytes = guest.bytes(address, byte(Encoding::Compact), length)?;
    Ok(bytes.iter().copied().map(char::from).collect())
}

fn from_utf16(guest: &mut Guest<'_>, address: u32, length: u32) -> Result<String> {
    Ok(String::from_utf16(&guest.read(address, length)?).or(Err(Violation::InvalidText))?)
}

#[inline(always)]
fn place(guest: &mut Guest<'_>, bytes: &[u8]) -> Result<u32> {
    let address = guest.allocate(byte(guest.site.encoding), bytes.len())?;
    guest.write(address, bytes).map(|()| address)
}

fn place_encoded(guest: &mut Guest<'_>, text: &str) -> Result<(u32, u32)> {
    let (bytes, length) = encode(text, guest.site.encoding)?;
    Ok((place(guest, &bytes)?, length))
}

impl Crossing for &str {
    const SHAPE: Shape = Shape::RANGE;
}

impl Lower for &str {
    #[inline(always)]
    fn lower(&self, guest: &mut Guest<'_>, to: &mut impl Cursor) -> Result {
        let range = match guest.site.encoding {
            Encoding::Utf8 => (place(guest, self.as_bytes())?, self.len() as u32),
            _ => place_encoded(guest, self)?,
        };
        range.lower(guest, to)
    }
}

impl Crossing for String {
    const SHAPE: Shape = Shape::RANGE;
}

impl Lower for String {
    #[inline]
    fn lower(&self, guest: &mut Guest<'_>, to: &mut impl Cursor) -> Result {
        self.as_str().lower(guest, to)
    }
}

impl Lift for String {
    #[inline]
    fn lift(guest: &mut Guest<'_>, from: &mut impl Cursor) -> Result<Self> {
        let (address, length) = Lift::lift(guest, from)?;
        decode(guest, address, length)
    }
}
