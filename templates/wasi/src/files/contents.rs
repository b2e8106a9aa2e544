//! An open file's position, size and contents.

use std::io::{Seek, SeekFrom};

use super::memory::At;
use super::rights::{self, Rights};
use super::{Descriptor, Fd, Files, Result};
use crate::errno::Errno;
use crate::os;

impl Descriptor {
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        self.require(rights::FD_READ | rights::FD_SEEK)?;
        if let Some(handle) = self.as_memory() {
            return handle.read(buffer, At::Offset(signed(offset)?));
        }
        let _position = self.hold_position();
        Ok(os::read_at(&self.as_node()?.file, buffer, signed(offset)?)?)
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> Result<usize> {
        self.require(rights::FD_WRITE | rights::FD_SEEK)?;
        if let Some(handle) = self.as_memory() {
            return handle.write(bytes, At::Offset(signed(offset)?));
        }
        let file = self.as_node()?.for_change()?;
        let _position = self.hold_position();
        Ok(os::write_at(file, bytes, signed(offset)?)?)
    }
}

impl Files {
    pub fn read_at(&self, fd: Fd, buffer: &mut [u8], offset: u64) -> Result<usize> {
        self.get(fd)?.read_at(buffer, offset)
    }

    pub fn write_at(&self, fd: Fd, bytes: &[u8], offset: u64) -> Result<usize> {
        self.get(fd)?.write_at(bytes, offset)
    }

    pub fn seek(&self, fd: Fd, to: SeekFrom) -> Result<u64> {
        let descriptor = self.get(fd)?;
        let only_tells = to == SeekFrom::Current(0) && descriptor.require(rights::FD_TELL).is_ok();
        if !only_tells {
            descriptor.require(rights::FD_SEEK)?;
        }
        if let Some(handle) = descriptor.as_memory() {
            return handle.seek(to);
        }
        let _position = descriptor.hold_position();
        Ok((&descriptor.as_node()?.file).seek(to)?)
    }

    pub fn set_size(&self, fd: Fd, size: u64) -> Result {
        let descriptor = self.with_rights(fd, rights::FD_FILESTAT_SET_SIZE)?;
        if let Some(handle) = descriptor.as_memory() {
            return handle.set_size(signed(size)?);
        }
        Ok(descriptor.as_node()?.for_change()?.set_len(signed(size)?)?)
    }

    pub fn allocate(&self, fd: Fd, offset: u64, len: u64) -> Result {
        let descriptor = self.with_rights(fd, rights::FD_ALLOCATE)?;
        if let Some(handle) = descriptor.as_memory() {
            return handle.allocate(offset, len);
        }
        let file = descriptor.as_node()?.for_change()?;
        os::allocate(file, signed(offset)?, signed(len)?)
    }

    /// Advice changes nothing that a guest can see, so it is only checked.
    pub fn advise(&self, fd: Fd) -> Result {
        self.with_rights(fd, rights::FD_ADVISE).map(drop)
    }

    pub fn sync(&self, fd: Fd) -> Result {
        self.flush(fd, rights::FD_SYNC, std::fs::File::sync_all)
    }

    pub fn sync_data(&self, fd: Fd) -> Result {
        self.flush(fd, rights::FD_DATASYNC, std::fs::File::sync_data)
    }

    /// A stream holds nothing back.
    fn flush(
        &self,
        fd: Fd,
        right: Rights,
        how: fn(&std::fs::File) -> std::io::Result<()>,
    ) -> Result {
        let descriptor = self.with_rights(fd, right)?;
        match descriptor.as_node().map_or(Ok(()), |node| how(&node.file)) {
            // Windows flushes only what is open for writing.
            Err(_) if cfg!(windows) && descriptor.require(rights::FD_WRITE).is_err() => Ok(()),
            other => Ok(other?),
        }
    }
}

/// The system takes offsets and sizes as signed numbers.
fn signed(value: u64) -> Result<u64> {
    i64::try_from(value).map(|_| value).or(Err(Errno::INVAL))
}
