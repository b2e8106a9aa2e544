//! The handles that each component instance holds.
//!
//! A failure leaves them as they are, since nothing runs in the component after a trap.

use crate::convention::ResourceType;
use crate::resource::HostObject;
use crate::{Result, Violation, require};

/// The component model's own limit for one table.
const MOST_HANDLES: u64 = (1 << 28) - 1;

/// What a handle leads to.
#[derive(Clone)]
pub enum Target {
    /// The number by which the implementing instance knows it.
    Guest(u32),
    Host(HostObject),
}

#[derive(Clone)]
struct Entry {
    ty: ResourceType,
    target: Target,
    /// The scope that it was borrowed for, unless it is owned.
    scope: Option<u32>,
    is_lent: bool,
}

/// Handle 1 is the first entry.
#[derive(Clone, Default)]
struct Table {
    entries: Vec<Option<Entry>>,
    free: Vec<u32>,
}

/// A call that has `borrow`s among its arguments.
#[derive(Clone)]
struct Scope {
    /// How many the callee has yet to drop.
    borrows: u32,
    /// Where its part of [`Tables::lent`] starts.
    first_lent: usize,
}

#[derive(Clone, Default)]
pub struct Tables {
    tables: Vec<Table>,
    /// The entries of all tables, free ones included, and how many there may be.
    entries: u64,
    pub limit: u64,
    scopes: Vec<Scope>,
    /// Each is here once, for the outermost call that it is lent to.
    lent: Vec<(u16, u32)>,
}

impl Tables {
    fn table(&mut self, instance: u16) -> &mut Table {
        if self.tables.len() <= instance.into() {
            (self.tables).resize_with(usize::from(instance) + 1, Table::default);
        }
        &mut self.tables[usize::from(instance)]
    }

    fn slot(&mut self, instance: u16, handle: u32) -> Option<&mut Option<Entry>> {
        (self.table(instance).entries).get_mut(handle.checked_sub(1)? as usize)
    }

    fn entry(&mut self, instance: u16, ty: ResourceType, handle: u32) -> Result<&mut Entry> {
        let entry = self.slot(instance, handle).and_then(Option::as_mut);
        let entry = entry.ok_or(Violation::UnknownHandle)?;
        require(entry.ty == ty, Violation::WrongHandleType).map(|()| entry)
    }

    fn add(
        &mut self,
        at: u16,
        ty: ResourceType,
        target: Target,
        scope: Option<u32>,
    ) -> Result<u32> {
        if self.table(at).free.is_empty() {
            let has_room = self.entries < self.limit.min(MOST_HANDLES);
            require(has_room, Violation::TooManyHandles)?;
            self.entries += 1;
        }
        let Table { entries, free } = self.table(at);
        let handle = free.pop().unwrap_or_else(|| {
            entries.push(None);
            entries.len() as u32
        });
        entries[handle as usize - 1] = Some(Entry {
            ty,
            target,
            scope,
            is_lent: false,
        });
        Ok(handle)
    }

    fn remove(&mut self, instance: u16, ty: ResourceType, handle: u32) -> Result<Entry> {
        let is_lent = self.entry(instance, ty, handle)?.is_lent;
        require(!is_lent, Violation::HandleLent)?;
        self.table(instance).free.push(handle);
        let entry = self.slot(instance, handle).and_then(Option::take);
        Ok(entry.expect("it was just found"))
    }

    pub fn target(&mut self, instance: u16, ty: ResourceType, handle: u32) -> Result<Target> {
        Ok(self.entry(instance, ty, handle)?.target.clone())
    }

    pub fn own(&mut self, instance: u16, ty: ResourceType, target: Target) -> Result<u32> {
        self.add(instance, ty, target, None)
    }

    pub fn give_up(&mut self, instance: u16, ty: ResourceType, handle: u32) -> Result<Target> {
        let entry = self.remove(instance, ty, handle)?;
        require(entry.scope.is_none(), Violation::NotOwner).map(|()| entry.target)
    }

    /// Gives the target if the handle owned it.
    pub fn drop(&mut self, instance: u16, ty: ResourceType, handle: u32) -> Result<Option<Target>> {
        let entry = self.remove(instance, ty, handle)?;
        let Some(scope) = entry.scope else {
            return Ok(Some(entry.target));
        };
        let scope = self.scopes.get_mut(scope as usize);
        scope.ok_or(Violation::BorrowKept)?.borrows -= 1;
        Ok(None)
    }

    pub fn open_scope(&mut self) {
        self.scopes.push(Scope {
            borrows: 0,
            first_lent: self.lent.len(),
        });
    }

    /// Keeps the handle in its table until the innermost scope closes.
    pub fn lend(&mut self, instance: u16, ty: ResourceType, handle: u32) -> Result<Target> {
        let entry = self.entry(instance, ty, handle)?;
        let target = entry.target.clone();
        if !std::mem::replace(&mut entry.is_lent, true) {
            self.lent.push((instance, handle));
        }
        Ok(target)
    }

    /// What the callee of the innermost scope gets for a `borrow`.
    pub fn borrow(&mut self, instance: u16, ty: ResourceType, target: Target) -> Result<u32> {
        match target {
            Target::Guest(representation) if ty.is_defined_by(instance) => Ok(representation),
            target => {
                self.scopes.last_mut().ok_or(Violation::BorrowKept)?.borrows += 1;
                self.add(instance, ty, target, Some(self.scopes.len() as u32 - 1))
            }
        }
    }

    pub fn close_scope(&mut self) -> Result {
        let scope = self.scopes.pop().filter(|scope| scope.borrows == 0);
        for _ in scope.ok_or(Violation::BorrowKept)?.first_lent..self.lent.len() {
            let lent = self.lent.pop();
            if let Some(Some(entry)) = lent.and_then(|(at, handle)| self.slot(at, handle)) {
                entry.is_lent = false;
            }
        }
        Ok(())
    }
}
