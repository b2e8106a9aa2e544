//! The ways in which a function gets correct but slower code. Nothing else would show one, so
//! whichever step takes one returns it, and the driver counts it for `inspect`.

macro_rules! fallbacks {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize)]
        pub enum Fallback {
            $($(#[$doc])* #[serde(rename = $name)] $variant,)*
        }

        impl Fallback {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

fallbacks! {
    /// A giant function keeps its locals in the stack frame.
    LocalsInFrame = "locals-in-frame",
    /// A giant function skips the optimiser.
    Unoptimized = "unoptimized",
    /// A stand-in was not found exactly once, so halves are converted in software.
    SpliceMismatch = "splice-mismatch",
    /// Wide instructions could not be put in place, so the function gets plainer passes.
    NotWidened = "not-widened",

    // No machine pass runs.
    /// Control reaches an invalid instruction, the middle of one, or the end of the code.
    DecodeControlFlow = "decode-control-flow",
    /// A jump table is not as long as any of the IR's.
    DecodeJumpTable = "decode-jump-table",
    /// A trap or a call is recorded in the middle of an instruction.
    DecodeTrapSite = "decode-trap-site",
    /// A constant lies before the last instruction.
    DecodeInlineData = "decode-inline-data",
    /// A call catches with a frame of another size than the function's.
    DecodeHandlerFrame = "decode-handler-frame",

    // The spill slots are not known: `reallocate` declines, and `polish` leaves them alone.
    /// The prologue probes the stack.
    FrameTooLarge = "frame-too-large",
    /// It has both a tail call and arguments on the stack.
    FrameTailCall = "frame-tail-call",
    /// The code does not show how much stack a call's arguments take.
    FrameArguments = "frame-arguments",

    /// Frequencies would cost too much to estimate, so `reallocate` and `arrange` decline.
    DeepLoops = "deep-loops",
    ReallocateTooLong = "reallocate-too-long",
    ReallocateTooManyLive = "reallocate-too-many-live",
    /// The new frame would need probes.
    ReallocateTooManySlots = "reallocate-too-many-slots",
    /// A word of the frame serves both for a general register and for something else.
    ReallocateSharedSlot = "reallocate-shared-slot",
    /// The stack pointer is used otherwise than by the usual prologue, epilogue, calls and slots.
    ReallocateStackUse = "reallocate-stack-use",
    /// An instruction seems to read a register that holds nothing.
    ReallocateUndefinedRead = "reallocate-undefined-read",
    /// The analysis did not settle, so each block starts with no copy known.
    PolishCopies = "polish-copies",
    /// The analysis did not settle, so everything counts as live between blocks.
    PolishLiveness = "polish-liveness",

    /// Any of those, in the few instructions that lead to an import or in from the host.
    Trampoline = "trampoline",
}
