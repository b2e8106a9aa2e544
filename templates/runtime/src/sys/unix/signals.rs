//! Turns a fault at a known guest instruction into a trap, and passes every other signal on.

use std::cell::OnceCell;
use std::io;
use std::mem::zeroed;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicPtr, Ordering};

use libc::{c_int, c_void, sigaction, siginfo_t};

use super::process::{is_child, is_pinned, stay_loaded};
use super::registers::Registers;
use crate::sys::fault::{Fault, raise};
use crate::sys::{Mapping, ProcessLock, page_size};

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
    // SAFETY: a zeroed `sigaction` is valid, and `enter` has the form that `SA_SIGINFO` asks.
    unsafe {
        let mut action: sigaction = zeroed();
        action.sa_sigaction = enter as *const () as usize;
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

/// qemu 7 calls a handler on x86-64 with a stack that is not aligned. Elsewhere the stack pointer
/// stays as it is, so an unwinder finds its way through.
#[cfg(target_arch = "x86_64")]
unsafe extern "C" fn enter(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: it passes on what the system has given, and puts the stack pointer back.
    unsafe {
        std::arch::asm!(
            "mov r12, rsp",
            "and rsp, -16",
            "call {handle}",
            "mov rsp, r12",
            handle = sym handle,
            in("edi") signal, in("rsi") info, in("rdx") context, out("r12") _,
            clobber_abi("C"),
        );
    }
}

#[cfg(not(target_arch = "x86_64"))]
use self::handle as enter;

unsafe extern "C" fn handle(signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes a valid `siginfo_t` and `ucontext_t` for this thread.
    unsafe {
        let registers = Registers::of(context.cast());
        let (address, frame) = (registers.program_counter(), registers.frame_pointer());
        let fault = match signal {
            _ if Origin::of(&*info) == Origin::Sent => None,
            libc::SIGILL => Some(Fault::Illegal),
            libc::SIGFPE => Some(Fault::Arithmetic),
            _ => Some(Fault::Access((*info).si_addr().addr())),
        };
        match fault.and_then(|fault| fault.trap(address)) {
            Some(code) => registers.call(raise, [address, frame, code as usize]),
            None => pass_on(signal, info, context),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// It will fault again when the handler returns.
    Instruction,
    Sent,
    /// Apple's kernel gives these four signals a fault's `si_code` even when a process sent them.
    Unknown,
}

impl Origin {
    fn of(info: &siginfo_t) -> Self {
        match info.si_code {
            _ if cfg!(target_vendor = "apple") => Self::Unknown,
            ..=0 => Self::Sent,
            _ => Self::Instruction,
        }
    }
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
        let will_recur = Origin::of(&*info) == Origin::Instruction;
        match previous.sa_sigaction {
            libc::SIG_IGN if !will_recur => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::signal(signal, libc::SIG_DFL);
                if !will_recur {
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
