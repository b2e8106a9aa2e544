//! Running `main`, exiting, and printing without the C library.

use runtime::raw::Access;
use runtime::{Address, Trap, TrapKind};
use wasi::{ExitStatus, Wasi};

use crate::guest::Guest;
use crate::life_cycle::Yielded;

/// C promises a program its name, so one that was given no arguments gets this one.
const PROGRAM: &[u8] = b"program\0";

const STDOUT: u32 = 1;
const STDERR: u32 = 2;

impl<H: AsRef<Wasi>> Guest<'_, H> {
    /// Calls `main` with the host's arguments, and exits with its result.
    pub fn run(&mut self) -> Result<ExitStatus, Trap> {
        let result = match self.call_main() {
            Ok(status) => self.exit(status),
            Err(trap) if trap.downcast_ref::<Yielded>().is_some() => Ok(()),
            Err(trap) => Err(trap),
        };
        self.instance.host().as_ref().exit_status(result)
    }

    fn call_main(&mut self) -> Result<i32, Trap> {
        let (count, vector) = self.copy_arguments()?;
        match self.is_64() {
            true => self.call("__main_argc_argv", (count, vector as i64)),
            false => self.call("__main_argc_argv", (count, vector as i32)),
        }
    }

    /// Gives `argc` and `argv`.
    fn copy_arguments(&mut self) -> Result<(i32, u64), Trap> {
        let args = self.args();
        let word = if self.is_64() { 8 } else { 4 };
        let (texts, vector_bytes) = (args.concat(), (args.len() + 1) * word);
        let Some(vector) = self.room_for_arguments(vector_bytes + texts.len())? else {
            return Ok((0, 0));
        };
        let (mut bytes, mut next) = (Vec::new(), vector.wrapping_add(vector_bytes as u64));
        for arg in &args {
            bytes.extend(&next.to_le_bytes()[..word]);
            next = next.wrapping_add(arg.len() as u64);
        }
        bytes.resize(vector_bytes, 0);
        bytes.extend(texts);
        self.memory().write(vector, &bytes)?;
        Ok((args.len() as i32, vector))
    }

    /// The heap is better than the stack, which has only 64 KiB by default. A module whose `main`
    /// ignores its arguments may offer neither.
    fn room_for_arguments(&mut self, size: usize) -> Result<Option<u64>, Trap> {
        let sources = ["malloc", "_emscripten_stack_alloc"];
        let Some(source) = sources.into_iter().find(|name| self.exports(name)) else {
            return Ok(None);
        };
        let address = match self.is_64() {
            true => self.call::<_, i64>(source, size as i64)?.to_u64(),
            false => self.call::<_, i32>(source, size as i32)?.to_u64(),
        };
        match address {
            0 => Err(TrapKind::OutOfMemory.into()),
            address => Ok(Some(address)),
        }
    }

    fn args(&self) -> Vec<Vec<u8>> {
        match wasi::raw::args(self.instance.host().as_ref()) {
            [] => vec![PROGRAM.to_vec()],
            args => args.to_vec(),
        }
    }

    /// Runs the `atexit` handlers and static destructors, and flushes the C library's streams.
    /// The host's `Wasi` outlives the instance, so its descriptors stay open.
    pub fn exit(&mut self, status: i32) -> Result<(), Trap> {
        self.check_stack()?;
        if !self.is_kept_alive() {
            self.call_if_exported("__funcs_on_exit", ())?;
            match self.exports("fflush") {
                true if self.is_64() => self.call::<_, i32>("fflush", 0i64).map(drop)?,
                true => self.call::<_, i32>("fflush", 0i32).map(drop)?,
                false => {}
            }
        }
        Err(wasi::raw::exit(self.instance.host().as_ref(), status))
    }

    pub fn force_exit(&mut self, status: i32) -> Result<(), Trap> {
        self.clear_keepalive()?;
        self.exit(status)
    }

    pub fn program_name(&mut self, buffer: i32, size: i32) -> Result<(), Trap> {
        let mut name = self.args().swap_remove(0);
        name.truncate(size as u32 as usize);
        if let Some(last) = name.last_mut() {
            *last = 0;
        }
        self.memory().write(buffer, &name)
    }

    pub fn out<A: Address>(&mut self, text: A) -> Result<(), Trap> {
        let text = self.memory().read_c_string(text)?;
        self.print_line(STDOUT, text.into_bytes())
    }

    pub fn err<A: Address>(&mut self, text: A) -> Result<(), Trap> {
        let text = self.memory().read_c_string(text)?;
        self.print_line(STDERR, text.into_bytes())
    }

    pub fn out_counted<A: Address>(&mut self, text: A, length: A) -> Result<(), Trap> {
        let text = self.memory().read_vec(text, length)?;
        self.print_line(STDOUT, text)
    }

    pub fn err_counted<A: Address>(&mut self, text: A, length: A) -> Result<(), Trap> {
        let text = self.memory().read_vec(text, length)?;
        self.print_line(STDERR, text)
    }

    fn print_line(&mut self, fd: u32, mut text: Vec<u8>) -> Result<(), Trap> {
        text.push(b'\n');
        wasi::raw::print(&self.wasi(), fd, &text)
    }
}
