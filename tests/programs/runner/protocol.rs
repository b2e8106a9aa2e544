//! What the tests and the runner say to each other: one line of text for each command and reply.

// Each side only writes what the other only reads.
#![allow(dead_code)]

use std::fmt;
use std::ops::Range;

/// Numbers are bit patterns, so that equality is exact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    I32(u32),
    I64(u64),
    F32(u32),
    F64(u64),
    V128(u128),
    Null,
    /// Any function.
    Func,
    Extern(u32),
    /// Any exception.
    Exn,
}

impl Value {
    pub fn parts(self) -> (&'static str, u128) {
        match self {
            Self::I32(bits) => ("i32", bits.into()),
            Self::I64(bits) => ("i64", bits.into()),
            Self::F32(bits) => ("f32", bits.into()),
            Self::F64(bits) => ("f64", bits.into()),
            Self::V128(bits) => ("v128", bits),
            Self::Null => ("null", 0),
            Self::Func => ("func", 1),
            Self::Extern(key) => ("extern", key.into()),
            Self::Exn => ("exn", 1),
        }
    }

    /// A value of the same type that depends on `seed`. It is never a NaN, and references are null.
    pub fn derive(self, seed: u64) -> Self {
        match self {
            Self::I32(_) => Self::I32(seed as u32),
            Self::I64(_) => Self::I64(seed),
            Self::F32(_) => Self::F32((seed as i16 as f32 / 4.0).to_bits()),
            Self::F64(_) => Self::F64((seed as i32 as f64 / 4.0).to_bits()),
            Self::V128(_) => Self::V128(u128::from(seed) << 64 | u128::from(!seed)),
            Self::Null | Self::Func | Self::Extern(_) | Self::Exn => Self::Null,
        }
    }

    fn parse(word: &str) -> Option<Self> {
        let (kind, bits) = word.split_once(':')?;
        let bits = u128::from_str_radix(bits, 16).ok()?;
        Some(match kind {
            "i32" => Self::I32(bits as u32),
            "i64" => Self::I64(bits as u64),
            "f32" => Self::F32(bits as u32),
            "f64" => Self::F64(bits as u64),
            "v128" => Self::V128(bits),
            "null" => Self::Null,
            "func" => Self::Func,
            "extern" => Self::Extern(bits as u32),
            "exn" => Self::Exn,
            _ => return None,
        })
    }
}

/// Where an instance's imports come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linking {
    /// From `spectest` and the registered instances.
    Script,
    /// A function logs its call and returns values derived from the log, a global holds a value
    /// derived from [`STAND_IN_SEED`], and a memory, table or tag is new.
    StandIns,
}

/// Small, because such a global may place a segment.
pub const STAND_IN_SEED: u64 = 8;

/// A component's function, by the positions of its exports.
#[derive(Clone, Debug)]
pub struct Invocation {
    pub entry: usize,
    pub finish: Option<usize>,
    pub site: u64,
    /// A word for the result's type, and for a handle the type of its resource.
    pub result: String,
    pub detail: u64,
}

/// Instances are numbered from 0 in each store, counting those that failed.
#[derive(Clone, Debug)]
pub enum Command {
    /// Drops the store, and starts another whose instances run the variant with this number.
    Store(u64),
    /// Instantiates the library with this symbol.
    Instantiate(String, Linking),
    Register(usize, String),
    Call(usize, String, Vec<Value>),
    Invoke(usize, Invocation, Vec<Value>),
    /// An exported global's value, or the size and digest of a table or of a memory less a range.
    Read(usize, String, Range<usize>),
    /// The digest of all calls to an instance's host.
    HostLog(usize),
    /// Gives the fuel that an instance has left, and then sets it.
    Refuel(usize, u64),
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Store(cpu) => write!(f, "store {cpu}"),
            Self::Instantiate(symbol, Linking::Script) => write!(f, "link {symbol}"),
            Self::Instantiate(symbol, Linking::StandIns) => write!(f, "new {symbol}"),
            Self::Register(instance, name) => write!(f, "register {instance} {}", escape(name)),
            Self::Call(instance, name, arguments) => {
                write!(f, "call {instance} {}", escape(name))?;
                write_values(f, arguments)
            }
            Self::Invoke(instance, it, arguments) => {
                let finish = it.finish.map_or("-".into(), |it| it.to_string());
                write!(f, "invoke {instance} {} {finish} {} ", it.entry, it.site)?;
                write!(f, "{} {}", escape(&it.result), it.detail)?;
                write_values(f, arguments)
            }
            Self::Read(instance, name, Range { start, end }) => {
                write!(f, "read {instance} {} {start} {end}", escape(name))
            }
            Self::Refuel(instance, fuel) => write!(f, "refuel {instance} {fuel}"),
            Self::HostLog(instance) => write!(f, "log {instance}"),
        }
    }
}

impl Command {
    pub fn parse(line: &str) -> Option<Self> {
        let number = |word: &str| word.parse().ok();
        Some(match line.split(' ').collect::<Vec<_>>()[..] {
            ["store", cpu] => Self::Store(cpu.parse().ok()?),
            ["link", symbol] => Self::Instantiate(symbol.into(), Linking::Script),
            ["new", symbol] => Self::Instantiate(symbol.into(), Linking::StandIns),
            ["register", instance, name] => Self::Register(number(instance)?, unescape(name)?),
            ["call", instance, name, ref arguments @ ..] => {
                Self::Call(number(instance)?, unescape(name)?, parse_values(arguments)?)
            }
            [
                "invoke",
                instance,
                entry,
                finish,
                site,
                result,
                detail,
                ref arguments @ ..,
            ] => {
                let invocation = Invocation {
                    entry: number(entry)?,
                    finish: number(finish),
                    site: site.parse().ok()?,
                    result: unescape(result)?,
                    detail: detail.parse().ok()?,
                };
                Self::Invoke(number(instance)?, invocation, parse_values(arguments)?)
            }
            ["read", instance, name, start, end] => Self::Read(
                number(instance)?,
                unescape(name)?,
                number(start)?..number(end)?,
            ),
            ["refuel", instance, fuel] => Self::Refuel(number(instance)?, fuel.parse().ok()?),
            ["log", instance] => Self::HostLog(number(instance)?),
            _ => return None,
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Values(Vec<Value>),
    /// The name of a `TrapKind`.
    Trap(String),
    Unlinkable(String),
    /// Anything else that went wrong, the death of the runner included.
    Error(String),
}

impl Reply {
    pub const DONE: Self = Self::Values(Vec::new());

    pub fn memory(bytes: &[u8], ignored: Range<usize>) -> Self {
        let within = |offset: usize| offset.min(bytes.len());
        let parts = [
            &bytes[..within(ignored.start)],
            &bytes[within(ignored.end)..],
        ];
        // Most of a memory is zeros, which `memcmp` passes faster than any digest.
        const ZEROS: [u8; 512] = [0; 512];
        let pieces = parts.into_iter().flat_map(|part| part.chunks(ZEROS.len()));
        let used = (pieces.zip(0..)).filter(|(piece, _)| **piece != ZEROS);
        let digest = used.fold(0, |digest, (piece, position)| {
            let words = piece.chunks_exact(8);
            let tail = words.remainder().iter().map(|byte| u64::from(*byte));
            let words = words.map(|word| u64::from_le_bytes(word.try_into().unwrap()));
            words.chain(tail).fold(mix(digest, position), mix)
        });
        Self::Values(vec![Value::I64(bytes.len() as u64), Value::I64(digest)])
    }

    pub fn table(entries: &[Value]) -> Self {
        let digest = mix_values(0, entries);
        Self::Values(vec![Value::I64(entries.len() as u64), Value::I64(digest)])
    }

    pub fn parse(line: &str) -> Option<Self> {
        let (kind, rest) = line.split_once(' ').unwrap_or((line, ""));
        Some(match kind {
            "ok" => Self::Values(parse_values(&rest.split_whitespace().collect::<Vec<_>>())?),
            "trap" => Self::Trap(rest.into()),
            "unlinkable" => Self::Unlinkable(rest.into()),
            "error" => Self::Error(rest.into()),
            _ => return None,
        })
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Values(values) => f.write_str("ok").and_then(|()| write_values(f, values)),
            Self::Trap(kind) => write!(f, "trap {kind}"),
            Self::Unlinkable(why) => write!(f, "unlinkable {}", why.replace('\n', " ")),
            Self::Error(why) => write!(f, "error {}", why.replace('\n', " ")),
        }
    }
}

/// A bijection of each argument, so no change to a single word goes unseen.
pub fn mix(digest: u64, word: u64) -> u64 {
    ((digest ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15)).rotate_left(29) ^ 1
}

pub fn mix_values(digest: u64, values: &[Value]) -> u64 {
    values.iter().fold(digest, |digest, value| {
        let (_, bits) = value.parts();
        mix(mix(digest, bits as u64), (bits >> 64) as u64)
    })
}

fn write_values(f: &mut fmt::Formatter<'_>, values: &[Value]) -> fmt::Result {
    let mut parts = values.iter().map(|value| value.parts());
    parts.try_for_each(|(kind, bits)| write!(f, " {kind}:{bits:x}"))
}

fn parse_values(words: &[&str]) -> Option<Vec<Value>> {
    words.iter().map(|word| Value::parse(word)).collect()
}

fn escape(name: &str) -> String {
    let escape_byte = |byte: u8| match byte.is_ascii_graphic() && byte != b'%' {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02x}"),
    };
    name.bytes().map(escape_byte).collect()
}

fn unescape(word: &str) -> Option<String> {
    let mut pieces = word.split('%');
    let mut bytes = pieces.next()?.as_bytes().to_vec();
    for piece in pieces {
        bytes.push(u8::from_str_radix(piece.get(..2)?, 16).ok()?);
        bytes.extend(piece[2..].bytes());
    }
    String::from_utf8(bytes).ok()
}
