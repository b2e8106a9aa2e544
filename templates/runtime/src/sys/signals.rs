//! Turns a fault at a known guest instruction into a trap, and passes every other signal on.

use std::cell::OnceCell;
use std::io;
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering};

use libc::{c_int, c_void, sigaction, siginfo_t};

use super::process::{ProcessLock, is_child, is_pinned, stay_loaded};
use super::{Mapping, arch, page_size};
use crate::abi::TrapCode;
use crate::call::running_store;
use crate::store::StoreData;
use crate::unwind::{self, Position};

const SIGNALS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];
const ALTERNATE_STACK_BYTES: usize = 64 << 10;

/// Null until our handler is installed. What they point to is never freed.
static PREVIOUS: [AtomicPtr<sigaction>; 4] = [const { AtomicPtr::new(null_mut()) }; 4];

fn previous(index: usize) -> Option<&'static sigaction> {
    // SAFETY: it is null, or an action that is never changed or freed.
    unsafe { PREVIOUS[index].load(Ordering::Acquire).as_ref() }
}

pub(crate) fn handle_signals_on_this_thread() -> io::Result<()> {
    // A handler that is installed later keeps the address of ours, so ours can never go.
    stay_loaded();
    install();
    thread_local!(static STACK: OnceCell<Option<AlternateStack>> = const { OnceCell::new() });
    let keep =
        |cell: &OnceCell<_>| AlternateStack::unless_present().map(|stack| drop(cell.set(stack)));
    // A thread that is already exiting does without: guests leave room for a handler anyway.
    STACK.try_with(keep).unwrap_or(Ok(()))
}

/// Installs the handlers again if the host has undone that, as some do after they have unloaded
/// a library or forked. To be quick, it takes one signal to stand for all.
pub(crate) fn reinstall_handlers() {
    if (is_child() || is_pinned()) && previous(0).is_some() && is_missing(0) {
        install();
    }
}

/// Whether the signal is sure not to reach our handler. An unknown one may pass it on to ours.
fn is_missing(index: usize) -> bool {
    previous(index).is_none_or(|previous| {
        // SAFETY: a zeroed `sigaction` is valid, and this only asks.
        let current: sigaction = unsafe {
            let mut current = zeroed();
            sigaction(SIGNALS[index], null(), &mut current);
            current
        };
        [libc::SIG_DFL, libc::SIG_IGN, previous.sa_sigaction].contains(&current.sa_sigaction)
    })
}

#[inline(never)]
fn install() {
    let _lock = ProcessLock::take();
    for index in (0..SIGNALS.len()).filter(|index| is_missing(*index)) {
        let replaced = Box::new(replace_action(SIGNALS[index]));
        PREVIOUS[index].store(Box::into_raw(replaced), Ordering::Release);
    }
}

#[inline(never)]
fn replace_action(signal: c_int) -> sigaction {
    // SAFETY: a zeroed `sigaction` is valid, and `handle` has the form that `SA_SIGINFO` asks.
    unsafe {
        let mut action: sigaction = zeroed();
        action.sa_sigaction = handle as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        // One exchange, so that a second runtime that installs itself meanwhile is not lost.
        let mut replaced = zeroed();
        sigaction(signal, &action, &mut replaced);
        replaced
    }
}

struct AlternateStack(Mapping);

impl AlternateStack {
    fn current() -> libc::stack_t {
        // SAFETY: a zeroed `stack_t` is valid, and this only asks.
        unsafe {
            let mut current = zeroed();
            libc::sigaltstack(null(), &mut current);
            current
        }
    }

    fn unless_present() -> io::Result<Option<Self>> {
        let current = Self::current();
        if current.ss_flags & libc::SS_DISABLE == 0 && current.ss_size >= ALTERNATE_STACK_BYTES {
            return Ok(None);
        }
        let guard = page_size();
        let mapping = Mapping::reserve(guard + ALTERNATE_STACK_BYTES)?;
        mapping.open(guard..mapping.len())?;
        let ss_sp = mapping.start().wrapping_add(guard).cast();
        let stack = libc::stack_t {
            ss_sp,
            ss_flags: 0,
            ss_size: ALTERNATE_STACK_BYTES,
        };
        // SAFETY: the pages are open, and `drop` withdraws them before they are unmapped.
        match unsafe { libc::sigaltstack(&stack, null_mut()) } {
            0 => Ok(Some(Self(mapping))),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

impl Drop for AlternateStack {
    fn drop(&mut self) {
        if Self::current().ss_sp == self.0.start().wrapping_add(page_size()).cast() {
            let none = libc::stack_t {
                ss_sp: null_mut(),
                ss_flags: libc::SS_DISABLE,
                ss_size: ALTERNATE_STACK_BYTES,
            };
            // SAFETY: doing without an alternate stack is always allowed.
            unsafe { libc::sigaltstack(&none, null_mut()) };
        }
    }
}

unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes a valid `siginfo_t` and `ucontext_t`. A running store is alive,
    // and its lists do not change while its guest code runs.
    unsafe {
        let mut registers = arch::Registers::of(context.cast());
        let (address, frame) = (registers.program_counter(), registers.frame_pointer());
        let store = running_store().as_ref().filter(|_| !was_sent(&*info));
        match store.and_then(|store| classify(store, signal, address, (*info).si_addr().addr())) {
            // The trap is built once the handler has returned, where allocating is allowed.
            Some(code) => registers.call(raise, [address, frame, code as usize]),
            None => pass_on(signal, info, context),
        }
    }
}

/// Whether a process sent the signal, as opposed to an instruction raising it.
fn was_sent(info: &siginfo_t) -> bool {
    const MACOS_SI_USER: c_int = 0x10001;
    if cfg!(target_os = "macos") {
        info.si_code >= MACOS_SI_USER
    } else {
        info.si_code <= 0
    }
}

fn classify(
    store: &StoreData,
    signal: c_int,
    instruction: usize,
    accessed: usize,
) -> Option<TrapCode> {
    let code = store.code_at(instruction)?.site(instruction)?.trap?;
    if signal == libc::SIGSEGV || signal == libc::SIGBUS {
        let instances = store.instances.borrow();
        let mut memories = instances.iter().flat_map(|instance| &instance.memories);
        return (code == TrapCode::MemoryOutOfBounds
            && memories.any(|memory| memory.guards(accessed)))
        .then_some(code);
    }
    Some(code)
}

unsafe extern "C" fn raise(address: usize, frame: usize, code: usize) -> ! {
    let code = TrapCode::from_number(code as u64).expect("the handler passes a known code");
    // SAFETY: the handler found this position in the running store, and this frame owns nothing.
    unsafe { unwind::raise(&*running_store(), Position::new(address, frame), code).take() }
}

unsafe fn pass_on(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    let index = SIGNALS.iter().position(|handled| *handled == signal);
    // Not known yet only while `install` is under way; the instruction will fault again.
    let Some(previous) = index.and_then(previous) else {
        return;
    };
    // SAFETY: this does what the system would have done with the previous action.
    unsafe {
        // Returning from our handler puts the old mask back.
        libc::pthread_sigmask(libc::SIG_BLOCK, &previous.sa_mask, null_mut());
        if previous.sa_flags & libc::SA_RESETHAND != 0 {
            libc::signal(signal, libc::SIG_DFL);
        }
        match previous.sa_sigaction {
            libc::SIG_IGN if was_sent(&*info) => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, libc::SIG_DFL);
                if was_sent(&*info) {
                    libc::raise(signal);
                }
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                let handler: extern "C" fn(c_int, *mut siginfo_t, *mut c_void) =
                    std::mem::transmute(handler);
                handler(signal, info, context);
            }
            handler => std::mem::transmute::<usize, extern "C" fn(c_int)>(handler)(signal),
        }
    }
}
