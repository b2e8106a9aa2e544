//! The half of the C++ exception ABI that Emscripten leaves to the host.
//!
//! An exception is the address of the thrown object, which lies after a header. Before 3.1.36 the
//! host also counts its references, and before 3.1.28 the host allocates it.

use runtime::{Exception, Trap, TrapKind, Val};

use crate::Abort;
use crate::guest::{Guest, field};

const HEADER_BYTES: i32 = 24;
const REFERENCES: u64 = 0;
const TYPE: u64 = 4;
const DESTRUCTOR: u64 = 8;
const CAUGHT: u64 = 12;
const RETHROWN: u64 = 13;
/// The object as the catching clause's type sees it.
const ADJUSTED: u64 = 16;

/// Far more than a guest's stack has room for, and so a limit only on the host's memory.
const MAX_NESTED_CATCHES: usize = 1 << 20;

const UNCAUGHT: &str = "the module threw a C++ exception and did not catch it";

#[derive(Clone, Default)]
pub(crate) struct InFlight {
    /// The exception that is unwinding, or 0.
    last: i32,
    uncaught: i32,
    /// The exceptions whose `catch` blocks are running, innermost last.
    caught: Vec<i32>,
    /// Whether the guest leaves allocating to the host, so that `free` takes an exception's header.
    host_allocates: bool,
}

impl Abort {
    /// Whether an `invoke_*` stops it.
    pub(crate) fn is_exception(&self) -> bool {
        self.0 == UNCAUGHT
    }
}

fn header(exception: i32, offset: u64) -> u64 {
    field(exception.wrapping_sub(HEADER_BYTES), offset)
}

impl<H> Guest<'_, H> {
    pub fn allocate_exception(&mut self, size: i32) -> Result<i32, Trap> {
        self.in_flight().host_allocates = true;
        let size = (size as u32).checked_add(HEADER_BYTES as u32);
        let start = self.malloc(size.ok_or(TrapKind::OutOfMemory)?)?;
        Ok(start.wrapping_add(HEADER_BYTES))
    }

    pub fn free_exception(&mut self, exception: i32) -> Result<(), Trap> {
        self.call("free", exception.wrapping_sub(HEADER_BYTES))
    }

    pub fn add_reference(&mut self, exception: i32) -> Result<(), Trap> {
        match exception {
            0 => Ok(()),
            _ => self.count_references(exception, 1).map(drop),
        }
    }

    /// Destroys and frees the exception with its last reference.
    pub fn drop_reference(&mut self, exception: i32) -> Result<(), Trap> {
        if exception == 0 || self.count_references(exception, -1)? != 0 {
            return Ok(());
        }
        match self.memory().load(header(exception, DESTRUCTOR))? {
            0 => {}
            destructor => _ = self.call_pointer::<i32>("dynCall_ii", destructor, exception)?,
        }
        match self.in_flight().host_allocates {
            true => self.free_exception(exception),
            false => self.call("__cxa_free_exception", exception),
        }
    }

    fn count_references(&mut self, exception: i32, change: i32) -> Result<i32, Trap> {
        let (mut memory, address) = (self.memory(), header(exception, REFERENCES));
        let count = memory.load::<i32>(address)?.wrapping_add(change);
        memory.store(address, count).map(|()| count)
    }

    /// Counts a reference, through the guest's own function if it has one.
    fn retain(&mut self, exception: i32) -> Result<(), Trap> {
        match self.exports("__cxa_increment_exception_refcount") {
            true => self.call("__cxa_increment_exception_refcount", exception),
            false => self.add_reference(exception),
        }
    }

    fn release(&mut self, exception: i32) -> Result<(), Trap> {
        let own = "__cxa_decrement_exception_refcount";
        let can_free = self.in_flight().host_allocates || self.exports("__cxa_free_exception");
        match can_free && !self.exports(own) {
            true => self.drop_reference(exception),
            false => self.call(own, exception),
        }
    }

    /// Throws with WebAssembly's own exceptions, which a debug build leaves to the host.
    pub fn throw_natively(&mut self, unwind_header: i32) -> Result<(), Trap> {
        let tag = self.helper("__cpp_exception")?;
        Err(Exception::new(&self.instance, tag, vec![Val::I32(unwind_header)])?.into())
    }

    pub fn throw(&mut self, exception: i32, ty: i32, destructor: i32) -> Result<(), Trap> {
        // Older releases do not clear the header when they allocate it.
        let mut memory = self.memory();
        memory.write(header(exception, 0), &[0u8; HEADER_BYTES as usize])?;
        memory.store(header(exception, TYPE), ty)?;
        memory.store(header(exception, DESTRUCTOR), destructor)?;
        self.raise(exception)
    }

    pub fn rethrow(&mut self) -> Result<(), Trap> {
        let exception = self.in_flight().caught.last().copied();
        self.rethrow_primary(exception.ok_or_else(|| Abort::trap("no exception to rethrow"))?)
    }

    pub fn rethrow_primary(&mut self, exception: i32) -> Result<(), Trap> {
        if exception == 0 {
            return Ok(());
        }
        self.mark(exception, false)?;
        self.raise(exception)
    }

    fn raise(&mut self, exception: i32) -> Result<(), Trap> {
        self.retain(exception)?;
        let in_flight = self.in_flight();
        in_flight.last = exception;
        in_flight.uncaught = in_flight.uncaught.wrapping_add(1);
        Err(Abort::trap(UNCAUGHT))
    }

    /// Goes on unwinding after a cleanup.
    pub fn resume(&mut self, exception: i32) -> Result<(), Trap> {
        self.in_flight().last = exception;
        Err(Abort::trap(UNCAUGHT))
    }

    /// Returns the exception, and as a second result the type of the clause that takes it.
    pub fn find_matching_catch(&mut self, clauses: &[i32]) -> Result<i32, Trap> {
        let exception = self.in_flight().last;
        let ty = match exception {
            0 => 0,
            _ => self.matching_type(exception, clauses)?,
        };
        self.set_second_result(ty).map(|()| exception)
    }

    fn matching_type(&mut self, exception: i32, clauses: &[i32]) -> Result<i32, Trap> {
        let adjusted = header(exception, ADJUSTED);
        self.memory().store(adjusted, exception)?;
        let thrown = self.memory().load(header(exception, TYPE))?;
        // A clause of 0 is `catch (...)`.
        for &clause in clauses
            .iter()
            .take_while(|&&clause| thrown != 0 && clause != 0 && clause != thrown)
        {
            if self.call::<_, i32>("__cxa_can_catch", (clause, thrown, adjusted as i32))? != 0 {
                return Ok(clause);
            }
        }
        Ok(thrown)
    }

    pub fn type_id(&mut self, ty: i32) -> Result<i32, Trap> {
        Ok(ty)
    }

    pub fn begin_catch(&mut self, exception: i32) -> Result<i32, Trap> {
        let was_caught = self.memory().load::<u8>(header(exception, CAUGHT))? != 0;
        self.mark(exception, true)?;
        let in_flight = self.in_flight();
        if in_flight.caught.len() == MAX_NESTED_CATCHES {
            return Err(TrapKind::OutOfMemory.into());
        }
        in_flight.uncaught = in_flight.uncaught.wrapping_sub((!was_caught).into());
        in_flight.caught.push(exception);
        match self.exports("__cxa_get_exception_ptr") {
            true => self.call("__cxa_get_exception_ptr", exception),
            false => self.exception_object(exception),
        }
    }

    /// What a `catch` clause binds. Newer modules work this out themselves.
    pub fn exception_object(&mut self, exception: i32) -> Result<i32, Trap> {
        let ty: i32 = self.memory().load(header(exception, TYPE))?;
        if self.call::<_, i32>("__cxa_is_pointer_type", ty)? != 0 {
            return self.memory().load(exception);
        }
        let adjusted = self.memory().load(header(exception, ADJUSTED))?;
        Ok(if adjusted == 0 { exception } else { adjusted })
    }

    pub fn end_catch(&mut self) -> Result<(), Trap> {
        self.call::<_, ()>("setThrew", (0, 0))?;
        let exception = self.in_flight().caught.pop();
        let exception = exception.ok_or_else(|| Abort::trap("no `catch` block to end"))?;
        self.release(exception)?;
        self.in_flight().last = 0;
        Ok(())
    }

    pub fn current_exception(&mut self) -> Result<i32, Trap> {
        let Some(&exception) = self.in_flight().caught.last() else {
            return Ok(0);
        };
        self.retain(exception).map(|()| exception)
    }

    pub fn current_exception_type(&mut self) -> Result<i32, Trap> {
        match self.in_flight().caught.last() {
            Some(&exception) => self.memory().load(header(exception, TYPE)),
            None => Ok(0),
        }
    }

    pub fn uncaught_exceptions(&mut self) -> Result<i32, Trap> {
        Ok(self.in_flight().uncaught)
    }

    pub fn unexpected_exception(&mut self, _exception: i32) -> Result<(), Trap> {
        Err(Abort::trap(
            "a C++ function threw what its declaration forbids",
        ))
    }

    /// Ends the flight of an exception that has reached the host. `look` gets it and its type.
    pub(crate) fn catch_in_host<T>(
        &mut self,
        look: impl FnOnce(&mut Self, i32, i32) -> Result<T, Trap>,
    ) -> Result<T, Trap> {
        let in_flight = self.in_flight();
        let exception = std::mem::take(&mut in_flight.last);
        in_flight.uncaught = in_flight.uncaught.wrapping_sub(1);
        let ty = self.memory().load(header(exception, TYPE))?;
        let seen = look(self, exception, ty)?;
        // A module that never catches has no way to free one.
        let mut means = ["__cxa_decrement_exception_refcount", "__cxa_free_exception"].into_iter();
        if self.in_flight().host_allocates || means.any(|name| self.exports(name)) {
            self.release(exception)?;
        }
        Ok(seen)
    }

    /// Records that an exception was caught, or else that it was thrown again.
    fn mark(&mut self, exception: i32, caught: bool) -> Result<(), Trap> {
        self.memory()
            .store(header(exception, CAUGHT), u8::from(caught))?;
        self.memory()
            .store(header(exception, RETHROWN), u8::from(!caught))
    }

    fn in_flight(&mut self) -> &mut InFlight {
        &mut self.state().exceptions
    }
}
