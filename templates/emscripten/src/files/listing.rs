//! Reading a directory.

use wasi::raw::Errno;

use super::stat::linux_type;
use super::{Fd, Outcome, Syscall, done, unsigned};
use crate::guest::field;

/// Every `struct dirent` has this size, and a directory's offsets count in them.
const ENTRY_BYTES: usize = 280;
const NAME_MAX: usize = 255;

impl Syscall<'_> {
    pub fn getdents64(&mut self, fd: i32, buffer: i32, size: i32) -> Outcome {
        self.files.status(fd as Fd)?;
        let first = *self.cursor(fd);
        let entries = self.files.entries(fd as Fd, first == 0)?;
        let rest = entries.get(first..).unwrap_or_default();
        let count = rest.len().min(size.max(0) as usize / ENTRY_BYTES);
        if count == 0 && !rest.is_empty() {
            return Err(Errno::INVAL.into());
        }
        for (index, entry) in rest[..count].iter().enumerate() {
            let next = ((first + index + 1) * ENTRY_BYTES) as u64;
            let mut record = [entry.inode.to_le_bytes(), next.to_le_bytes()].concat();
            record.extend((ENTRY_BYTES as u16).to_le_bytes());
            record.push(linux_type(entry.filetype));
            record.extend(entry.name.iter().take(NAME_MAX));
            record.resize(ENTRY_BYTES, 0);
            self.memory
                .write(field(buffer, (index * ENTRY_BYTES) as u64), &record)?;
        }
        *self.cursor(fd) = first + count;
        Ok((count * ENTRY_BYTES) as i32)
    }

    pub(super) fn seek_directory(
        &mut self,
        fd: i32,
        offset: i64,
        whence: i32,
        position: i32,
    ) -> Outcome {
        let start = match whence {
            0 => 0,
            1 => (*self.cursor(fd) * ENTRY_BYTES) as i64,
            _ => return Err(Errno::INVAL.into()),
        };
        let offset = unsigned(start.saturating_add(offset))?;
        *self.cursor(fd) = offset as usize / ENTRY_BYTES;
        done(self.memory.store(position, offset))
    }

    /// `fd` must be open, or a guest could have the host remember any number of them.
    fn cursor(&mut self, fd: i32) -> &mut usize {
        &mut self.known.directories.entry(fd as Fd).or_default().cursor
    }
}
