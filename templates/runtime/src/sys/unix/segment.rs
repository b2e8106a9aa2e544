//! Lends `gs` to the guest that asks for it, and gives the host's back.
//!
//! Writing it takes several times as long as a whole call, so nothing is done on the way in. Code
//! that needs it claims it, and each way out to the host's code looks whether any has.

use std::arch::asm;
use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::NonNull;

use crate::abi::context::{INSTANCE, SegmentLink};
use crate::instance::InstanceData;
use crate::store::StoreData;

const ARCH_SET_GS: i32 = 0x1001;
const ARCH_GET_GS: i32 = 0x1004;

/// A store's hold on `gs`, which lasts only while its guests run.
#[derive(Default)]
pub(crate) struct Segment {
    /// In the context that `gs` points to.
    holder: Cell<Option<NonNull<SegmentLink>>>,
    hosts_base: Cell<usize>,
}

/// Whether the CPU has `wrgsbase`, and the kernel allows it. Otherwise it takes system calls.
fn has_instructions() -> bool {
    const HWCAP2_FSGSBASE: libc::c_ulong = 2;
    // SAFETY: it has no preconditions.
    unsafe { libc::getauxval(libc::AT_HWCAP2) & HWCAP2_FSGSBASE != 0 }
}

/// The address of a [`SegmentLink::claim`] that reads and writes the base in the given ways.
/// Those find the [`Segment`] in `rdx`, and may change what a system call does and takes.
macro_rules! routine {
    ([$($read:literal),*], [$($write:literal),*] $(, $name:ident = $value:expr)*) => {{
        let address: *const u8;
        // SAFETY: it only takes the address of the instructions that it jumps over.
        unsafe {
            asm!(
                "lea {address}, [rip + 2f]",
                "jmp 5f",
                "2:",
                "push rax", "push rcx", "push rdx", "push rsi", "push rdi", "push r11",
                "mov rax, [r15 + {instance}]",
                "mov rcx, [rax + {link}]",
                "mov rdx, [rax + {store}]",
                "add rdx, {segment}",
                "mov rax, [rdx + {holder}]",
                "mov [rdx + {holder}], rcx",
                "mov byte ptr [rcx + {is_held}], 1",
                "test rax, rax",
                "jz 3f",
                "mov byte ptr [rax + {is_held}], 0",
                "jmp 4f",
                "3:",
                $($read,)*
                "4:",
                $($write,)*
                "pop r11", "pop rdi", "pop rsi", "pop rdx", "pop rcx", "pop rax",
                "ret",
                "6:",
                "ud2",
                "5:",
                address = out(reg) address,
                instance = const INSTANCE,
                link = const offset_of!(InstanceData, segment_link),
                store = const offset_of!(InstanceData, store),
                segment = const offset_of!(StoreData, segment),
                holder = const offset_of!(Segment, holder),
                hosts_base = const offset_of!(Segment, hosts_base),
                is_held = const offset_of!(SegmentLink, is_held),
                $($name = const $value,)*
                options(pure, nomem, nostack, preserves_flags),
            )
        };
        address
    }};
}

#[inline(never)]
fn by_instructions() -> *const u8 {
    routine!(
        ["rdgsbase rax", "mov [rdx + {hosts_base}], rax"],
        ["wrgsbase r15"]
    )
}

/// With another base in `gs` the guest would be outside its sandbox, so a refusal is fatal.
#[inline(never)]
fn by_system_calls() -> *const u8 {
    routine!(
        [
            "mov eax, {call}",
            "mov edi, {get}",
            "lea rsi, [rdx + {hosts_base}]",
            "syscall",
            "test rax, rax",
            "jnz 6f"
        ],
        [
            "mov eax, {call}",
            "mov edi, {set}",
            "mov rsi, r15",
            "syscall",
            "test rax, rax",
            "jnz 6f"
        ],
        call = libc::SYS_arch_prctl,
        get = ARCH_GET_GS,
        set = ARCH_SET_GS
    )
}

impl Segment {
    pub fn link() -> SegmentLink {
        SegmentLink {
            claim: if has_instructions() {
                by_instructions()
            } else {
                by_system_calls()
            },
            is_held: false,
        }
    }

    #[inline(always)]
    pub fn is_held(&self) -> bool {
        self.holder.get().is_some()
    }

    /// Comes before any code that may be the host's, its allocator included.
    #[inline(always)]
    pub fn release(&self) {
        if self.is_held() {
            self.give_back();
        }
    }

    #[cold]
    #[inline(never)]
    fn give_back(&self) {
        let (Some(link), base) = (self.holder.take(), self.hosts_base.get()) else {
            return;
        };
        // SAFETY: the holder's instance was running until now, so its context is there. The base
        // is the one that this thread had, and the claim has used the same means.
        unsafe {
            (*link.as_ptr()).is_held = false;
            if (*link.as_ptr()).claim == by_instructions() {
                asm!("wrgsbase {}", in(reg) base, options(nostack, preserves_flags));
            } else if libc::syscall(libc::SYS_arch_prctl, ARCH_SET_GS, base) != 0 {
                std::process::abort();
            }
        }
    }
}

/// The context that had `gs` when its guest paused, with the routine that claims it.
#[cfg(feature = "async")]
pub(crate) struct Holder(Option<(*mut u8, *const u8)>);

#[cfg(feature = "async")]
impl Segment {
    /// [`Self::release`], in the middle of code that will go on using `gs`.
    pub fn release_for_now(&self, store: &StoreData) -> Holder {
        let holder = self.holder.get().and_then(|link| {
            let instances = store.instances.borrow();
            let instance = instances
                .iter()
                .find(|it| it.segment_link == link.as_ptr())?;
            // SAFETY: the link lies in that instance's context.
            Some((instance.context, unsafe { link.as_ref() }.claim))
        });
        self.release();
        Holder(holder)
    }
}

#[cfg(feature = "async")]
impl Holder {
    pub fn claim_again(self) {
        if let Some((context, claim)) = self.0 {
            // SAFETY: its guest is about to go on, so this is the call that it would make itself.
            unsafe { asm!("call {}", in(reg) claim, in("r15") context) };
        }
    }
}
