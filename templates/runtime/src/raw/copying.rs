//! A call with a Rust signature, whose arguments and results are copied through the guest's heap.

use std::ffi::{CStr, CString};

use super::heap::{Heap, Word, dropped};
use super::typed::global;
use super::{Access, Borrowed, Cleanup, Handle, Keeper};
use crate::buffer::Block;
use crate::{AsStore, Plain, Trap, TrapKind, Val, call};

/// Something that is passed as the address of a copy.
pub trait Contents {
    type Item: Plain;

    fn items(&self) -> &[Self::Item];
}

/// [`Contents`] that the guest may change.
pub trait ContentsMut: Contents {
    fn items_mut(&mut self) -> &mut [Self::Item];
}

impl<T: Plain> Contents for T {
    type Item = T;

    fn items(&self) -> &[T] {
        std::slice::from_ref(self)
    }
}

impl<T: Plain> ContentsMut for T {
    fn items_mut(&mut self) -> &mut [T] {
        std::slice::from_mut(self)
    }
}

impl<T: Plain> Contents for [T] {
    type Item = T;

    fn items(&self) -> &[T] {
        self
    }
}

impl<T: Plain> ContentsMut for [T] {
    fn items_mut(&mut self) -> &mut [T] {
        self
    }
}

impl Contents for str {
    type Item = u8;

    fn items(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl Contents for CStr {
    type Item = u8;

    fn items(&self) -> &[u8] {
        self.to_bytes_with_nul()
    }
}

/// Where a copy lies, and how many items it has. Both are 0 for `None`.
#[derive(Clone, Copy, Default)]
pub struct Span<W> {
    pub address: W,
    pub len: W,
}

/// Who frees a result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Guest,
    Host,
}

/// Dropped before [`Self::finish`], it puts the guest's stack pointer back and frees its copies.
pub struct Call<'a, W: Word, H> {
    heap: &'a Heap<W>,
    instance: Borrowed<'a, H>,
    to_free: Vec<Block>,
    /// Ours to free only if the export is never entered.
    given: Vec<Block>,
    was_attempted: bool,
    /// What to call at the end, last first.
    finally: Vec<Cleanup>,
    /// The store's count when the call began.
    requests_used: u64,
    stack_pointer: Option<(u32, Val)>,
}

impl<W: Word> Heap<W> {
    pub fn call<'a, H>(&'a self, instance: Borrowed<'a, H>) -> Call<'a, W, H> {
        let save = |index| Some((index, global(&instance, index).get(&instance).ok()?));
        Call {
            heap: self,
            stack_pointer: self.stack_pointer.and_then(save),
            requests_used: instance.as_store().requests_used.get(),
            instance,
            to_free: Vec::new(),
            given: Vec::new(),
            was_attempted: false,
            finally: Vec::new(),
        }
    }
}

impl<'a, W: Word, H> Call<'a, W, H> {
    pub fn word(&self, value: usize) -> Result<W, Trap> {
        W::new(value as u64).ok_or_else(|| TrapKind::TypeMismatch.into())
    }

    /// Copies `contents` in until the call is over.
    pub fn lend<C: Contents + ?Sized>(&mut self, contents: Option<&C>) -> Result<Span<W>, Trap> {
        self.copy_in(contents, Owner::Host)
    }

    /// Copies `bytes` and a closing zero in until the call is over.
    pub fn lend_terminated(&mut self, bytes: &[u8]) -> Result<W, Trap> {
        let block = self.heap.allocate(&mut self.instance, bytes.len() + 1, 1)?;
        self.to_free.push(block);
        let mut memory = self.instance.memory_mut(self.heap.memory);
        memory.write(block.address, bytes)?;
        memory.store(block.address + bytes.len() as u64, 0u8)?;
        self.word(block.address as usize)
    }

    /// Copies `contents` in for the guest to keep.
    pub fn give<C: Contents + ?Sized>(&mut self, contents: Option<&C>) -> Result<Span<W>, Trap> {
        self.copy_in(contents, Owner::Guest)
    }

    /// [`Self::give`] for a guest that frees nothing of size zero, as Rust's `Vec` does not.
    pub fn give_or_dangle<C: Contents + ?Sized>(
        &mut self,
        contents: Option<&C>,
    ) -> Result<Span<W>, Trap> {
        match contents.map(C::items) {
            Some([]) => Ok(Span {
                address: self.word(align_of::<C::Item>())?,
                len: W::default(),
            }),
            _ => self.give(contents),
        }
    }

    fn copy_in<C: Contents + ?Sized>(
        &mut self,
        contents: Option<&C>,
        owner: Owner,
    ) -> Result<Span<W>, Trap> {
        let Some(items) = contents.map(C::items) else {
            return Ok(Span::default());
        };
        let block = self.heap.allocate(
            &mut self.instance,
            size_of_val(items),
            align_of::<C::Item>(),
        )?;
        match owner {
            Owner::Host => self.to_free.push(block),
            Owner::Guest => self.given.push(block),
        }
        self.instance
            .memory_mut(self.heap.memory)
            .write(block.address, items)?;
        Ok(Span {
            address: self.word(block.address as usize)?,
            len: self.word(items.len())?,
        })
    }

    /// The instance, for calling the export.
    pub fn enter(&mut self) -> Borrowed<'_, H> {
        self.was_attempted = true;
        call::forget_refusal(self.instance.as_store());
        self.instance.borrow()
    }

    /// The instance, for what comes before and after the export.
    pub fn instance(&mut self) -> &mut Borrowed<'a, H> {
        &mut self.instance
    }

    /// Calls the export at `position` when the call is over, even after a failure.
    pub fn finally(&mut self, position: usize, argument: u64) -> Result<(), Trap> {
        let cleanup = Cleanup::export(&self.instance, position, [argument, 0])?;
        self.finally.push(cleanup);
        Ok(())
    }

    /// Runs the destructors of the handles that were dropped. One that fails has no caller to tell,
    /// unless the failure is a stop, which is meant for this call.
    pub fn free_dropped(&mut self) -> Result<(), Trap> {
        while let Some(destructor) = Keeper::of(&self.instance).pop() {
            call::forget_refusal(self.instance.as_store());
            let Err(trap) = destructor.run(&mut self.instance) else {
                continue;
            };
            self.restore_stack_pointer();
            if call::was_refused(self.instance.as_store()) {
                Keeper::of(&self.instance).push(destructor);
                return Err(trap);
            } else if trap.kind() == TrapKind::Interrupted {
                return Err(trap);
            }
        }
        Ok(())
    }

    /// A handle that owns the object at `address`, which the export at `destructor` frees.
    pub fn adopt_object<T: Handle>(&self, address: W, destructor: usize) -> Result<T, Trap> {
        let address = non_null(address)?.to_u64();
        let destructor = Cleanup::export(&self.instance, destructor, [address, 0])?;
        let resource = Keeper::of(&self.instance).adopt(T::CLASSES[0], address, Some(destructor));
        Ok(T::from_resource(resource))
    }

    fn restore_stack_pointer(&mut self) {
        if let Some((index, value)) = self.stack_pointer.clone() {
            _ = global(&self.instance, index).set(&mut self.instance, value);
        }
    }

    pub fn load<T: Plain>(&self, address: W, offset: u64) -> Result<T, Trap> {
        let memory = self.instance.memory(self.heap.memory);
        memory.load(address.to_u64().saturating_add(offset))
    }

    /// Copies `contents` to where the guest has asked for them.
    pub fn store<C: Contents + ?Sized>(&mut self, address: W, contents: &C) -> Result<(), Trap> {
        (self.instance.memory_mut(self.heap.memory)).write(address, contents.items())
    }

    pub fn copy_back<C: ContentsMut + ?Sized>(
        &self,
        span: Span<W>,
        contents: Option<&mut C>,
    ) -> Result<(), Trap> {
        let memory = self.instance.memory(self.heap.memory);
        contents.map_or(Ok(()), |contents| {
            memory.read(span.address, contents.items_mut())
        })
    }

    pub fn value<T: Plain>(&self, address: W) -> Result<T, Trap> {
        self.instance
            .memory(self.heap.memory)
            .load(non_null(address)?)
    }

    pub fn vec<T: Plain>(&mut self, address: W, len: W, owner: Owner) -> Result<Vec<T>, Trap> {
        let items = self
            .instance
            .memory(self.heap.memory)
            .read_vec(address, len)?;
        // An empty one may have a made-up address, as Rust's has.
        if !items.is_empty() {
            self.adopt(address, &items, owner);
        }
        Ok(items)
    }

    pub fn string(&mut self, address: W, len: W, owner: Owner) -> Result<String, Trap> {
        String::from_utf8(self.vec(address, len, owner)?).map_err(|_| TrapKind::InvalidUtf8.into())
    }

    pub fn c_string(&mut self, address: W, owner: Owner) -> Result<CString, Trap> {
        let text = self
            .instance
            .memory(self.heap.memory)
            .read_c_string(non_null(address)?)?;
        self.adopt(address, text.as_bytes_with_nul(), owner);
        Ok(text)
    }

    fn adopt<T>(&mut self, address: W, items: &[T], owner: Owner) {
        // A function may return the very pointer that it was lent, which must be freed only once.
        let is_known = self
            .to_free
            .iter()
            .any(|block| block.address == address.to_u64());
        if owner == Owner::Host && !is_known {
            self.to_free.push(Block {
                address: address.to_u64(),
                size: size_of_val(items) as u64,
                align: align_of::<T>() as u64,
            });
        }
    }

    pub fn finish(mut self) -> Result<(), Trap> {
        self.given.clear();
        while let Some(cleanup) = self.finally.pop() {
            cleanup.run(&mut self.instance)?;
        }
        while let Some(block) = self.to_free.pop() {
            self.heap.release(&mut self.instance, block)?;
        }
        self.stack_pointer = None;
        #[cfg(feature = "fuel")]
        super::data(&self.instance).require_fuel()?;
        Ok(())
    }

    fn leave_for_later(&mut self) {
        for block in self.to_free.drain(..) {
            dropped(&self.instance).push(block);
        }
    }

    /// Frees what a failure has left, until a stop comes. The caller gets the first failure.
    fn clean_up(&mut self) {
        while let Some(cleanup) = self.finally.pop() {
            let outcome = cleanup.run(&mut self.instance);
            // It may be one that moves the stack pointer, which is back already.
            self.restore_stack_pointer();
            if outcome.is_err_and(|trap| trap.kind() == TrapKind::Interrupted) {
                return;
            }
        }
        while let Some(block) = self.to_free.pop() {
            let freed = self.heap.release(&mut self.instance, block);
            if freed.is_err_and(|trap| trap.kind() == TrapKind::Interrupted) {
                return;
            }
        }
    }
}

impl<W: Word, H> Drop for Call<'_, W, H> {
    fn drop(&mut self) {
        if self.was_attempted && !call::was_refused(self.instance.as_store()) {
            self.given.clear();
        }
        self.restore_stack_pointer();
        if self.to_free.is_empty() && self.given.is_empty() && self.finally.is_empty() {
            return;
        }
        self.to_free.append(&mut self.given);
        // The allocator may call the host, and a second panic would abort.
        if std::thread::panicking() {
            return self.leave_for_later();
        }
        // SAFETY: the store is borrowed for as long as `self` lives, and changes only through
        // shared references.
        let store = unsafe { &*std::ptr::from_ref(self.instance.as_store()) };
        let used = store.requests_used.get();
        match store.interrupt.get() {
            // Nothing is left to stop an allocator that never returns.
            Some(interrupt) if used != self.requests_used => {
                interrupt.in_a_hurry(store, || self.clean_up());
            }
            _ => self.clean_up(),
        }
        // No caller hears of a stop that came meanwhile, so it must not be used up.
        if store.requests_used.get() != used {
            store.interrupt.get().inspect(|it| it.request());
        }
        self.leave_for_later();
    }
}

fn non_null<W: Word>(address: W) -> Result<W, Trap> {
    match address.to_u64() {
        0 => Err(TrapKind::NullReference.into()),
        _ => Ok(address),
    }
}
