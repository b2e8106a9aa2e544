//! What Emscripten's runtime does around a module's constructors, and what keeps it from exiting.

use std::fmt;

use runtime::{Address, Trap, TrapKind};

use crate::guest::Guest;

/// Written at the far end of the stack, where only an overflow changes it.
const STACK_MARK: u64 = 0x6b63_6174_735f_6e77;

#[derive(Clone, Default)]
pub(crate) struct Life {
    /// The address of the stack's mark, in a module that was built with stack checks.
    mark: Option<u64>,
    /// While it is above zero, `exit` ends only the call.
    keepers: u32,
}

/// The module left its call, but means to be called again.
#[derive(Debug)]
pub(crate) struct Yielded;

impl fmt::Display for Yielded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the module called `emscripten_exit_with_live_runtime`")
    }
}

impl std::error::Error for Yielded {}

impl<H> Guest<'_, H> {
    /// Tells a module with stack checks where its stack is. Until then, its first frame overflows.
    pub fn prepare_stack(&mut self) -> Result<(), Trap> {
        self.call::<_, ()>("emscripten_stack_init", ())?;
        let (base, end) = (
            self.address_from("emscripten_stack_get_base")?,
            self.address_from("emscripten_stack_get_end")?,
        );
        // The sanitizers watch the null address themselves.
        let mark = end.max(4);
        self.memory().store(mark, STACK_MARK)?;
        self.state().life.mark = Some(mark);
        match self.exports("__set_stack_limits") {
            true if self.is_64() => self.call("__set_stack_limits", (base as i64, end as i64)),
            true => self.call("__set_stack_limits", (base as i32, end as i32)),
            false => Ok(()),
        }
    }

    /// Fails if the stack has ever grown past its end, and so over the guest's other data.
    pub fn check_stack(&mut self) -> Result<(), Trap> {
        let mark = self.state().life.mark;
        match mark {
            Some(mark) if self.memory().load::<u64>(mark)? != STACK_MARK => {
                Err(TrapKind::StackOverflow.into())
            }
            _ => Ok(()),
        }
    }

    fn address_from(&mut self, export: &str) -> Result<u64, Trap> {
        match self.is_64() {
            true => self.call::<_, i64>(export, ()).map(Address::to_u64),
            false => self.call::<_, i32>(export, ()).map(Address::to_u64),
        }
    }

    pub fn push_keepalive(&mut self) -> Result<(), Trap> {
        let life = &mut self.state().life;
        life.keepers = life.keepers.saturating_add(1);
        Ok(())
    }

    pub fn pop_keepalive(&mut self) -> Result<(), Trap> {
        let life = &mut self.state().life;
        life.keepers = life.keepers.saturating_sub(1);
        Ok(())
    }

    pub fn clear_keepalive(&mut self) -> Result<(), Trap> {
        self.state().life.keepers = 0;
        Ok(())
    }

    /// Only a module that was built with `EXIT_RUNTIME` exports its exit handlers, and any other
    /// lives for good.
    pub fn check_keepalive(&mut self) -> Result<i32, Trap> {
        Ok((self.is_kept_alive() || !self.exports("__funcs_on_exit")).into())
    }

    pub(crate) fn is_kept_alive(&mut self) -> bool {
        self.state().life.keepers > 0
    }

    pub fn exit_with_live_runtime(&mut self) -> Result<(), Trap> {
        self.push_keepalive()?;
        Err(Trap::host(Yielded))
    }
}
