//! Growing the heap, and copying within it.

use runtime::{Address, Trap};

use crate::guest::Guest;

const PAGE: u64 = 1 << 16;

/// Sizes must fit the guest's `size_t`, so a 32-bit heap stops a page short of 4 GiB.
const MAX_PAGES_32: u64 = (1 << 16) - 1;

/// The most that the heap grows beyond a request.
const MAX_SPARE_PAGES: u64 = (96 << 20) / PAGE;

impl<H> Guest<'_, H> {
    /// Returns 1 if the memory now has `bytes`, and 0 to make `malloc` fail.
    pub fn resize_heap(&mut self, bytes: impl Address) -> Result<i32, Trap> {
        let most = self.max_pages();
        let mut memory = self.memory();
        let (old, needed) = (memory.pages(), bytes.to_u64().div_ceil(PAGE));
        if needed <= old || needed > most {
            return Ok((needed <= old).into());
        }
        // Spare pages save system calls, and cost nothing until they are touched.
        let ample = (old + old / 5).clamp(needed, most.min(needed + MAX_SPARE_PAGES));
        Ok((memory.grow(ample - old).is_ok() || memory.grow(needed - old).is_ok()).into())
    }

    pub fn heap_max_32(&mut self) -> Result<i32, Trap> {
        self.heap_max_64().map(|bytes| bytes as i32)
    }

    pub fn heap_max_64(&mut self) -> Result<i64, Trap> {
        Ok(self.max_pages().saturating_mul(PAGE) as i64)
    }

    fn max_pages(&mut self) -> u64 {
        let ty = self.memory().ty();
        let addressable = if ty.is_64 {
            u64::MAX / PAGE
        } else {
            MAX_PAGES_32
        };
        ty.maximum.unwrap_or(u64::MAX).min(addressable)
    }

    /// JavaScript has views to renew here. This memory never moves.
    pub fn notify_memory_growth(&mut self, _memory: impl Address) -> Result<(), Trap> {
        Ok(())
    }

    pub fn memcpy<A: Address>(&mut self, to: A, from: A, length: A) -> Result<(), Trap> {
        let Some(mut memory) = self.memory().unshared() else {
            let bytes = self.memory().read_vec::<u8>(from, length)?;
            return self.memory().write(to, &bytes);
        };
        let (to, from, length) = (to.to_u64(), from.to_u64(), length.to_u64());
        let start = to.min(from);
        let both = memory.slice_mut(start, to.abs_diff(from).saturating_add(length))?;
        let [to, from, length] = [to - start, from - start, length].map(|n| n as usize);
        both.copy_within(from..from + length, to);
        Ok(())
    }

    /// The same import, as older modules declare it.
    pub fn memcpy_returning(&mut self, to: i32, from: i32, length: i32) -> Result<i32, Trap> {
        self.memcpy(to, from, length).map(|()| to)
    }
}
