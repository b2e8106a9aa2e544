//! `mmap` of a file, which is a copy on the guest's heap that `msync` and `munmap` write back.

use runtime::Trap;
use wasi::Wasi;
use wasi::raw::Errno;

use super::stat::REGULAR_FILE;
use super::{Fd, Outcome, Syscall, done, unsigned};
use crate::guest::{Guest, field};

const PROT_WRITE: i32 = 2;
const MAP_PRIVATE: i32 = 2;
const PAGE: i32 = 1 << 16;
const CHUNK_BYTES: u64 = 1 << 16;

fn writes_back(protection: i32, flags: i32) -> bool {
    protection & PROT_WRITE != 0 && flags & MAP_PRIVATE == 0
}

/// The offset and length of each piece in which `length` bytes are copied.
fn chunks(length: u64) -> impl Iterator<Item = (u64, usize)> {
    let starts = (0..length).step_by(CHUNK_BYTES as usize);
    starts.map(move |start| (start, CHUNK_BYTES.min(length - start) as usize))
}

impl<H: AsRef<Wasi>> Guest<'_, H> {
    #[expect(clippy::too_many_arguments, reason = "the import has that many")]
    pub fn mmap(
        &mut self,
        length: i32,
        protection: i32,
        flags: i32,
        fd: i32,
        offset: i64,
        must_free: i32,
        address: i32,
    ) -> Result<i32, Trap> {
        let refusal = self.syscall(|call| call.may_map(length, protection, flags, fd))?;
        if refusal != 0 {
            return Ok(refusal);
        }
        let copy: i32 = self.call("emscripten_builtin_memalign", (PAGE, length))?;
        let result = self.syscall(|call| {
            call.read_mapping(copy, length, fd, offset)?;
            call.memory.store(must_free, 1)?;
            done(call.memory.store(address, copy))
        })?;
        if result != 0 {
            self.call_if_exported("free", copy)?;
        }
        Ok(result)
    }
}

impl Syscall<'_> {
    fn may_map(&self, length: i32, protection: i32, flags: i32, fd: i32) -> Outcome {
        let status = self.files.status(fd as Fd)?;
        let allowed = status.readable && (status.writable || !writes_back(protection, flags));
        done(match status.filetype {
            _ if length == 0 => Err(Errno::INVAL),
            REGULAR_FILE if allowed => Ok(()),
            REGULAR_FILE => Err(Errno::ACCES),
            _ => Err(Errno::NODEV),
        })
    }

    fn read_mapping(&mut self, address: i32, length: i32, fd: i32, offset: i64) -> Outcome<()> {
        if address == 0 {
            return Err(Errno::NOMEM.into());
        }
        for (start, size) in chunks((length as u32).into()) {
            // What lies past the end of the file reads as zeros.
            let (mut bytes, mut filled) = (vec![0; size], 0);
            while filled < size {
                let from = unsigned(offset)? + start + filled as u64;
                match self.files.read_at(fd as Fd, &mut bytes[filled..], from)? {
                    0 => break,
                    count => filled += count,
                }
            }
            self.memory.write(field(address, start), &bytes)?;
        }
        Ok(())
    }

    pub fn msync(
        &mut self,
        address: i32,
        length: i32,
        protection: i32,
        flags: i32,
        fd: i32,
        offset: i64,
    ) -> Outcome {
        if !writes_back(protection, flags) {
            return Ok(0);
        }
        // A mapping never makes its file longer.
        let offset = unsigned(offset)?;
        let in_file = self.files.stat(fd as Fd)?.size.saturating_sub(offset);
        for (start, size) in chunks(in_file.min((length as u32).into())) {
            let (bytes, mut written) = (self.memory.read_vec(field(address, start), size)?, 0);
            while written < size {
                let to = offset + start + written as u64;
                match self.files.write_at(fd as Fd, &bytes[written..], to)? {
                    0 => return Err(Errno::IO.into()),
                    count => written += count,
                }
            }
        }
        Ok(0)
    }
}
