//! What imports do at build time.

use std::ops::Range;

use wasmi::{Caller, Error, Memory, TrapCode, Val};

use crate::options::preinitialize::{Answer, Import, Recipe};
use crate::wasm::interpreter::{Guest, emscripten, spend, word};

pub struct Host {
    recipe: Recipe,
    refused: Option<u32>,
    /// How many calls have had random bytes.
    draws: u64,
}

impl Host {
    pub fn new(recipe: &Recipe) -> Self {
        Self {
            recipe: recipe.clone(),
            refused: None,
            draws: 0,
        }
    }

    /// The import that has ended the run.
    pub fn refused(&self) -> Option<&Import> {
        Some(&self.recipe.imports[self.refused? as usize])
    }
}

pub fn answer(
    caller: &mut Caller<Guest<Host>>,
    import: u32,
    args: &[Val],
    results: &mut [Val],
) -> Result<(), Error> {
    let recipe = &caller.data().host.recipe;
    let answer = recipe.imports[import as usize].answer.clone();
    let memory = caller.data().memory(recipe.memory);
    let mut result = 0;
    match (answer, args) {
        (Answer::Constant(constant), _) => result = constant,
        (Answer::Export(name), _) => {
            return super::export(caller.data(), &name).call(caller, args, results);
        }
        (Answer::Invoke { joiner }, _) => {
            return emscripten::invoke(caller, joiner.as_deref(), args, results);
        }
        (Answer::ResizeHeap, [bytes]) => {
            result = emscripten::resize_heap(caller, memory?, bytes)?.into();
        }
        (Answer::Memcpy, [to, from, len]) => {
            emscripten::memcpy(caller, memory?, [to, from, len].map(word))?;
            result = word(to) as i32;
        }
        (Answer::Time(nanoseconds), [.., to]) => {
            bytes(caller, memory?, word(to), 8)?.copy_from_slice(&nanoseconds.to_le_bytes());
        }
        (Answer::Random, [to, len]) => {
            let host = &mut caller.data_mut().host;
            host.draws += 1;
            let mut stream = blake3::Hasher::new();
            let mut stream = stream.update(&host.draws.to_le_bytes()).finalize_xof();
            stream.fill(bytes(caller, memory?, word(to), word(len))?);
        }
        (Answer::NoStrings, [count, size]) => {
            let memory = memory?;
            store_size(caller, memory, count, 0)?;
            store_size(caller, memory, size, 0)?;
        }
        (Answer::Discard, [_, vectors, count, written]) => {
            let (memory, width) = (memory?, width(vectors));
            let len = word(count).saturating_mul(2 * width);
            let fields = bytes(caller, memory, word(vectors), len)?.chunks(width);
            let number = |it: &[u8]| it.iter().rfold(0, |sum, it| sum << 8 | u64::from(*it));
            let sum = (fields.skip(1).step_by(2).map(number)).fold(0, u64::wrapping_add);
            store_size(caller, memory, written, sum)?;
        }
        _ => {
            caller.data_mut().host.refused = Some(import);
            return Err(Error::new("refused"));
        }
    }
    if let [Val::I32(slot)] = results {
        *slot = result;
    }
    Ok(())
}

/// Of a `size_t`, in a guest that has this address.
fn width(address: &Val) -> usize {
    address.i64().map_or(4, |_| 8)
}

fn store_size(
    caller: &mut Caller<Guest<Host>>,
    memory: Memory,
    to: &Val,
    size: u64,
) -> Result<(), Error> {
    bytes(caller, memory, word(to), width(to))?.copy_from_slice(&size.to_le_bytes()[..width(to)]);
    Ok(())
}

fn bytes<'a>(
    caller: &'a mut Caller<Guest<Host>>,
    memory: Memory,
    start: usize,
    len: usize,
) -> Result<&'a mut [u8], Error> {
    let range: Range<usize> = start..start.saturating_add(len);
    if range.end > memory.data_size(&*caller) {
        return Err(TrapCode::MemoryOutOfBounds.into());
    }
    spend(caller, len as u64)?;
    Ok(&mut memory.data_mut(caller)[range])
}
