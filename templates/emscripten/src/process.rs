//! Aborting, and what a guest may ask about a process that it does not have.

use std::fmt;

use runtime::{Address, Trap};

use crate::guest::Guest;

/// The module gave up: it called `abort`, failed an `assert` or left a C++ exception uncaught.
///
/// [`Trap::downcast_ref`] finds it in the trap that ends the call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Abort(pub(crate) String);

impl Abort {
    pub(crate) fn trap(message: impl Into<String>) -> Trap {
        Trap::host(Self(message.into()))
    }
}

impl fmt::Display for Abort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Abort {}

const ENOSYS: i32 = 52;

impl<H> Guest<'_, H> {
    pub fn abort(&mut self) -> Result<(), Trap> {
        Err(Abort::trap("the module called `abort`"))
    }

    pub fn assert_fail<A: Address>(
        &mut self,
        condition: A,
        file: A,
        line: i32,
        function: A,
    ) -> Result<(), Trap> {
        let mut text = |address: A| match address.to_u64() {
            0 => Ok("?".to_owned()),
            address => self.text(address),
        };
        let (condition, file, function) = (text(condition)?, text(file)?, text(function)?);
        Err(Abort::trap(format!(
            "assertion failed in `{function}` at {file}:{line}: {condition}"
        )))
    }

    pub fn stack_overflow(&mut self, _requested: impl Address) -> Result<(), Trap> {
        Err(runtime::TrapKind::StackOverflow.into())
    }

    /// A check that `SAFE_HEAP` added has failed.
    pub fn bad_address(&mut self) -> Result<(), Trap> {
        Err(Abort::trap("the module used an address outside its heap"))
    }

    pub fn bad_alignment(&mut self) -> Result<(), Trap> {
        Err(Abort::trap(
            "the module used an address that is not aligned",
        ))
    }

    pub fn call_signal_handler(&mut self, handler: i32, signal: i32) -> Result<(), Trap> {
        self.call_pointer("dynCall_vi", handler, signal)
    }

    /// Timers fire from an event loop, so one can be cancelled but not set.
    pub fn set_timer(&mut self, _which: i32, milliseconds: f64) -> Result<i32, Trap> {
        Ok(if milliseconds == 0.0 { 0 } else { -1 })
    }

    /// Says that there is no shell, and fails every command.
    pub fn system(&mut self, command: i32) -> Result<i32, Trap> {
        Ok(if command == 0 { 0 } else { -1 })
    }

    /// [`Self::system`] for modules that take an error number.
    pub fn system_call(&mut self, command: i32) -> Result<i32, Trap> {
        self.system(command).map(|status| status * ENOSYS)
    }

    /// Every user and group id, and the answer to whether calls can be suspended.
    pub fn zero(&mut self) -> Result<i32, Trap> {
        Ok(0)
    }

    /// The number of cores, and the answer to whether the clock is monotonic.
    pub fn one(&mut self) -> Result<i32, Trap> {
        Ok(1)
    }
}
