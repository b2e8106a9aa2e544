//! The example of `overrides` in docs/bindings.md.

#![cfg(test)]

use hasher::{Context, Trap};

struct Host {
    is_native: bool,
}

impl hasher::Overrides for Host {
    fn sha256_block(cx: &mut Context<'_, Self>, state: i32, block: i32) -> Result<(), Trap> {
        if !cx.host().is_native {
            return cx.original_sha256_block(state, block);
        }
        let mut memory = cx.memory_mut();
        let mut words: [u32; 8] = memory.load(state)?;
        sha2::block_api::compress256(&mut words, memory.slice(block, 64)?.as_chunks().0);
        memory.store(state, words)
    }
}

#[test]
fn the_native_block_function_gives_what_the_guests_own_does()
-> Result<(), Box<dyn std::error::Error>> {
    const STATE: i32 = 1024;
    const BLOCKS: i32 = 2048;
    let message = Vec::from_iter((0..6400u32).map(|it| (it * it % 251) as u8));
    let mut expected = [1, 2, 3, 4, 5, 6, 7, 8];
    let first = expected;
    sha2::block_api::compress256(&mut expected, message.as_chunks().0);
    for is_native in [false, true] {
        let mut guest = hasher::Instance::new(Host { is_native })?;
        guest.memory_mut().store(STATE, first)?;
        guest.memory_mut().write(BLOCKS, &message)?;
        guest.hash_blocks(STATE, BLOCKS, BLOCKS + 6400)?;
        assert_eq!(guest.memory().load::<[u32; 8]>(STATE)?, expected);
        // Only the guest's own code uses its schedule.
        assert_eq!(guest.memory().load::<u32>(256)? == 0, is_native);
    }
    Ok(())
}
