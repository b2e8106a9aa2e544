//! `mmap` of a file, which is a copy on the guest's heap that `msync` and `munmap` write back.

use runtime::Trap;
use wasi::Wasi;
use wasi::raw::Errno;
use wasi::raw::filetype::REGULAR_FILE;

use super::{Fd, Outcome, Syscall, done, number, unsigned};
use crate::guest::{Guest, field};

const PROT_WRITE: i32 = 2;
const MAP_PRIVATE: i32 = 2;
const PAGE: u32 = 1 << 16;
/// Linux has such a limit too. This one bounds what the host remembers.
const MAX_SHARED_MAPPINGS: usize = 1 << 16;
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
        let copy = match self.map(length, protection, flags, fd, offset)? {
            Ok(copy) => copy,
            Err(negated) => return Ok(negated),
        };
        self.hand_over(copy, |call| {
            call.memory.store(must_free, 1)?;
            done(call.memory.store(address, copy))
        })
    }

    /// `mmap` for releases before 3.1.22, which take the address as the result.
    pub fn mmap_returning(
        &mut self,
        length: i32,
        protection: i32,
        flags: i32,
        fd: i32,
        offset: i64,
        must_free: i32,
    ) -> Result<i32, Trap> {
        let copy = match self.map(length, protection, flags, fd, offset)? {
            Ok(copy) => copy,
            Err(negated) => return Ok(negated),
        };
        let result = self.hand_over(copy, |call| match copy {
            // It would read as an error.
            ..0 => Err(Errno::NOMEM.into()),
            _ => done(call.memory.store(must_free, 1)),
        })?;
        Ok(if result == 0 { copy } else { result })
    }

    /// The address of a new mapping, or an error number negated.
    fn map(
        &mut self,
        length: i32,
        protection: i32,
        flags: i32,
        fd: i32,
        offset: i64,
    ) -> Result<Result<i32, i32>, Trap> {
        let refusal = self.syscall(|call| call.may_map(length, protection, flags, fd))?;
        if refusal != 0 {
            return Ok(Err(refusal));
        }
        // A program may read to the end of a mapping's last page.
        let Some(size) = (length as u32).checked_next_multiple_of(PAGE) else {
            return Ok(Err(-number(Errno::NOMEM)));
        };
        let copy = self.call("emscripten_builtin_memalign", (PAGE as i32, size as i32))?;
        let result = self.hand_over(copy, |call| {
            call.read_mapping(copy, size, fd, offset)?;
            if writes_back(protection, flags) {
                call.known.shared_mappings.insert(copy, offset);
            }
            Ok(0)
        })?;
        Ok(if result == 0 { Ok(copy) } else { Err(result) })
    }

    /// Takes a step towards giving the guest a mapping, and frees the copy if that fails.
    fn hand_over(
        &mut self,
        copy: i32,
        step: impl FnOnce(&mut Syscall<'_>) -> Outcome,
    ) -> Result<i32, Trap> {
        let result = self.syscall(step)?;
        if result != 0 {
            self.state().files.shared_mappings.remove(&copy);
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
            _ if self.known.shared_mappings.len() == MAX_SHARED_MAPPINGS => Err(Errno::NOMEM),
            REGULAR_FILE if allowed => Ok(()),
            REGULAR_FILE => Err(Errno::ACCES),
            _ => Err(Errno::NODEV),
        })
    }

    fn read_mapping(&mut self, address: i32, length: u32, fd: i32, offset: i64) -> Outcome<()> {
        if address == 0 {
            return Err(Errno::NOMEM.into());
        }
        for (start, size) in chunks(length.into()) {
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

    pub fn munmap(
        &mut self,
        address: i32,
        length: i32,
        protection: i32,
        flags: i32,
        fd: i32,
        offset: i64,
    ) -> Outcome {
        self.known.shared_mappings.remove(&address);
        self.msync(address, length, protection, flags, fd, offset)
    }

    /// `msync` for releases before 3.1.23, which pass neither the protection nor the offset.
    pub fn msync_remembered(&mut self, address: i32, length: i32, flags: i32, fd: i32) -> Outcome {
        match self.known.shared_mappings.get(&address) {
            Some(&offset) => self.msync(address, length, PROT_WRITE, flags, fd, offset),
            None => Ok(0),
        }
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
