//! The descriptor table, and what can be done through it, in Rust's types.

mod contents;
mod descriptor;
mod memory;
mod metadata;
mod parents;
mod paths;
pub(crate) mod rights;
mod stream;

use std::sync::{Mutex, OnceLock};

pub(crate) use self::descriptor::Descriptor;
pub use self::descriptor::{Origin, Status, flags};
pub use self::metadata::{Entry, Stat, Time, filetype};
pub use self::parents::Parent;
pub use self::paths::Open;
#[cfg(unix)]
pub(crate) use self::paths::following;
use self::rights::Rights;
pub(crate) use self::stream::Transferred;
use crate::errno::Errno;
use crate::lock;

pub type Fd = u32;
type Result<T = ()> = std::result::Result<T, Errno>;

pub struct Files {
    /// Never held while a descriptor is used, so one thread's wait holds up no other.
    table: Mutex<Vec<Option<Descriptor>>>,
    limit: usize,
    /// `/tmp` and `/dev`, once a binding has asked for them.
    in_memory: OnceLock<Vec<Descriptor>>,
    temporary_bytes: u64,
}

impl Files {
    pub(crate) fn new(descriptors: Vec<Descriptor>, limit: usize, temporary_bytes: u64) -> Self {
        Self {
            table: Mutex::new(descriptors.into_iter().map(Some).collect()),
            limit: limit.min(i32::MAX as usize),
            in_memory: OnceLock::new(),
            temporary_bytes,
        }
    }

    pub(crate) fn get(&self, fd: Fd) -> Result<Descriptor> {
        match fd.checked_sub(memory::FIRST_FD) {
            Some(index) => self
                .in_memory()
                .get(index as usize)
                .cloned()
                .ok_or(Errno::BADF),
            None => slot(&mut lock(&self.table), fd).cloned(),
        }
    }

    fn in_memory(&self) -> &[Descriptor] {
        self.in_memory.get().map_or(&[], Vec::as_slice)
    }

    /// The directories that paths can start from, each with the guest's name for it.
    fn grants<'a>(
        &'a self,
        table: &'a [Option<Descriptor>],
    ) -> impl Iterator<Item = (Fd, &'a str)> {
        let in_memory = (memory::FIRST_FD..).zip(self.in_memory().iter().map(Some));
        let all = (0..).zip(table.iter().map(Option::as_ref)).chain(in_memory);
        all.filter_map(|(fd, descriptor)| Some((fd, descriptor?.grant.as_deref()?)))
    }

    /// The host's directories, each with the guest's name for it and whether it may be changed.
    #[cfg(feature = "preview2")]
    pub fn granted(&self) -> Vec<(Fd, String, bool)> {
        let describe = |(fd, slot): (Fd, &Option<Descriptor>)| {
            let (name, node) = (slot.as_ref()?.grant.as_deref()?, slot.as_ref()?.as_node());
            Some((fd, name.to_owned(), node.ok()?.writable))
        };
        (0..)
            .zip(&*lock(&self.table))
            .filter_map(describe)
            .collect()
    }

    fn with_rights(&self, fd: Fd, needed: Rights) -> Result<Descriptor> {
        let descriptor = self.get(fd)?;
        descriptor.require(needed).map(|()| descriptor)
    }

    fn lowest_free(&self, table: &[Option<Descriptor>], at_least: Fd) -> Result<usize> {
        let is_free = |fd: &usize| table.get(*fd).is_none_or(Option::is_none);
        let found = (at_least as usize..self.limit).find(is_free);
        found.ok_or(Errno::MFILE)
    }

    fn insert(&self, descriptor: Descriptor, at_least: Fd) -> Result<Fd> {
        let mut table = lock(&self.table);
        let fd = self.lowest_free(&table, at_least)?;
        put(&mut table, fd, descriptor);
        Ok(fd as Fd)
    }

    pub fn close(&self, fd: Fd) -> Result {
        let closed = lock(&self.table)
            .get_mut(fd as usize)
            .and_then(Option::take);
        closed.map(drop).ok_or(Errno::BADF)
    }

    /// Moves a descriptor onto another, which must be open too.
    pub(crate) fn renumber(&self, from: Fd, to: Fd) -> Result {
        let mut table = lock(&self.table);
        slot(&mut table, from)?;
        slot(&mut table, to)?;
        table[to as usize] = table[from as usize].take();
        Ok(())
    }

    pub fn duplicate(&self, fd: Fd, at_least: Fd) -> Result<Fd> {
        self.insert(self.get(fd)?.duplicate(), at_least)
    }

    pub fn duplicate_to(&self, fd: Fd, to: Fd) -> Result {
        let copy = self.get(fd)?.duplicate();
        if to as usize >= self.limit {
            return Err(Errno::BADF);
        }
        if fd != to {
            put(&mut lock(&self.table), to as usize, copy);
        }
        Ok(())
    }

    pub(crate) fn reduce_rights(&self, fd: Fd, rights: Rights, inheriting: Rights) -> Result {
        let mut table = lock(&self.table);
        let descriptor = slot(&mut table, fd)?;
        if rights & !descriptor.rights != 0 || inheriting & !descriptor.inheriting != 0 {
            return Err(Errno::NOTCAPABLE);
        }
        (descriptor.rights, descriptor.inheriting) = (rights, inheriting);
        Ok(())
    }

    /// The grant with the longest name that `absolute` starts with, and the rest of the path.
    /// Of two with one name the later wins, as in wasi-libc.
    pub fn resolve(&self, absolute: &str) -> Result<(Fd, String)> {
        let table = lock(&self.table);
        let matches = self.grants(&table).filter_map(|(fd, name)| {
            let mut rest = components(absolute);
            let depth = components(name)
                .try_fold(0, |depth, part| (rest.next()? == part).then_some(depth + 1))?;
            Some((depth, fd, rest))
        });
        let best = matches.max_by_key(|(depth, ..)| *depth);
        let (_, fd, rest) = best.ok_or(Errno::NOENT)?;
        let mut rest = rest.collect::<Vec<_>>().join("/");
        if rest.is_empty() {
            rest.push('.');
        } else if absolute.ends_with('/') {
            rest.push('/');
        }
        Ok((fd, rest))
    }
}

fn components(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

fn slot(table: &mut [Option<Descriptor>], fd: Fd) -> Result<&mut Descriptor> {
    let found = table.get_mut(fd as usize).and_then(Option::as_mut);
    found.ok_or(Errno::BADF)
}

fn put(table: &mut Vec<Option<Descriptor>>, fd: usize, descriptor: Descriptor) {
    if table.len() <= fd {
        table.resize(fd + 1, None);
    }
    table[fd] = Some(descriptor);
}
