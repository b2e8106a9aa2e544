//! What a program relies on without running it.

use std::error::Error as StdError;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};

use basics::*;
use command::wasi::{self, Capture, Input, Output};
use command::{ExitStatus, Wasi};
use emcc::Abort;

use self::own::*;

/// Used through a glob beside the binding's, so a new public name among these would be ambiguous.
mod own {
    macro_rules! types {
        ($($name:ident)*) => {
            $(#[derive(Default)] pub struct $name;)*

            macro_rules! name_them {
                () => { ($($name),*) };
            }
            pub(super) use name_them;
        };
    }
    types!(Allocator Backtrace Cancel Config Deadline Engine Group Handle Heap Hint Interrupt
        Interruptible Module Options Ptr Resource Runtime Scope Stack Stream);
}

macro_rules! implement {
    ($([$($bounds:tt)*] $($ty:ty),*;)*) => {$({
        fn check<T: $($bounds)*>() {}
        $(check::<$ty>();)*
    })*};
}

#[test]
fn traits_are_implemented() {
    implement! {
        [Send + Unpin + 'static] Instance, Instance<String>, command::Instance, Store;
        [Send + Sync + Unpin + 'static]
            Trap, Error, Builder, Linked, Imports, Extern, Val, Exception, ExnRef, wasi::Builder, Wasi,
            Input, Output;
        [Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + Clone + Debug + 'static]
            InterruptHandle, SharedMemory, Limits, Frame, TrapKind, FuncType, Capture, ExitStatus, Abort;
        [Send + Sync + Unpin + UnwindSafe + RefUnwindSafe + Debug] Buffer, Buffer<i64>;
        [Send + Sync + Copy + Debug + Eq] Func, Global, Memory, Table, Tag, Bounds, Limits;
        [Send + Sync + Copy + Debug + Eq + Hash]
            TrapKind, V128, ExternRef, ValType, RefType, HeapType, MemoryType, TableType, GlobalType,
            ExitStatus;
        [Copy + Debug + Ord + Hash] TypeId;
        [Copy + Debug] Linked<String>;
        [Clone + Debug + Eq + Hash + Display] FuncType, ExternType, ValType, RefType, TrapKind;
        [Clone + Debug + Eq] ExnRef, Frame, Abort;
        [Clone + Debug + PartialEq] Val, Exception;
        [Clone + Debug] Builder, Builder<String>, Imports, Extern, Wasi, Input, Output;
        [Debug] Instance<NotDebug>, Context<'static, NotDebug>, Linked<NotDebug>;
        [Debug + Default] Builder, Store, Imports, Limits, Bounds, V128, Wasi, wasi::Builder, Capture;
        [StdError] Trap, Error, ExitStatus, Abort;
        [From<TrapKind> + From<Exception>] Trap;
        [From<Trap>] Error;
        [AsRef<Wasi>] Wasi;
        [AsStore] Store, Instance, Context<'static>;
        [HostImports] (), String;
        [command::HostImports + threaded::HostImports] Wasi;
        [Value + Values + Into<Val> + TryFrom<Val, Error = Trap>]
            i32, i64, f32, f64, V128, Option<Func>, Option<ExternRef>, Option<ExnRef>;
        [Values] (), (i32,), (i32, i64, f32, f64, i32, i64, f32, f64, i32, i64, f32, f64, i32, i64, f32, f64);
        [Into<Extern> + TryFrom<Extern, Error = Trap>] Func, Table, Memory, SharedMemory, Global, Tag, Val;
        [Address + Copy] i32, u32, i64, u64, usize;
        [Plain + Copy] u8, i8, u16, i16, u32, i32, u64, i64, u128, i128, f32, f64, [[u8; 2]; 3];
    }
    // Every binding has the same runtime.
    let _: fn(hosted::Trap, typed::Store, emcc::Wasi) = |_: Trap, _: Store, _: Wasi| ();
    let _ = name_them!();
}

struct NotDebug;

/// A user's trait for both an instance and its context, as those are different types.
trait Describe {
    fn describe(&self) -> &'static str;
}

impl<H> Describe for Instance<H> {
    fn describe(&self) -> &'static str {
        "owned"
    }
}

impl<H> Describe for Context<'_, H> {
    fn describe(&self) -> &'static str {
        "borrowed"
    }
}

#[test]
fn a_users_trait_extends_an_instance() {
    let mut instance = Instance::new().unwrap();
    assert_eq!(
        [instance.describe(), instance.as_context().describe()],
        ["owned", "borrowed"]
    );
}

#[test]
fn kinds_of_trap_keep_their_numbers() {
    use TrapKind::*;
    let kinds = [
        Unreachable,
        MemoryOutOfBounds,
        TableOutOfBounds,
        UninitializedElement,
        IndirectCallTypeMismatch,
        DivisionByZero,
        IntegerOverflow,
        InvalidConversion,
        StackOverflow,
        NullReference,
        UnalignedAtomic,
        WaitOnUnsharedMemory,
        Interrupted,
        Exception,
        Host,
        TypeMismatch,
        ForeignHandle,
        OutOfMemory,
        InvalidUtf8,
    ];
    assert_eq!(
        kinds.map(|kind| kind as usize),
        std::array::from_fn(|number| number)
    );
}

/// Each variant and field, with its type.
#[allow(dead_code)]
fn patterns(value: Val, item: Extern, ty: ExternType, error: Error, empty: (Shared, Unshared)) {
    fn is<T>(_: T) {}
    match value {
        Val::I32(it) => is::<i32>(it),
        Val::I64(it) => is::<i64>(it),
        Val::F32(it) => is::<f32>(it),
        Val::F64(it) => is::<f64>(it),
        Val::V128(V128(it)) => is::<u128>(it),
        Val::Func(it) => is::<Option<Func>>(it),
        Val::Extern(it) => is::<Option<ExternRef>>(it),
        Val::Exn(it) => is::<Option<ExnRef>>(it),
        _ => {}
    }
    match item {
        Extern::Func(it) => is::<Func>(it),
        Extern::Table(it) => is::<Table>(it),
        Extern::Memory(it) => is::<Memory>(it),
        Extern::SharedMemory(it) => is::<SharedMemory>(it),
        Extern::Global(it) => is::<Global>(it),
        Extern::Tag(it) => is::<Tag>(it),
        Extern::Value(it) => is::<Val>(it),
        _ => {}
    }
    match ty {
        ExternType::Func(FuncType {
            params, results, ..
        })
        | ExternType::Tag(FuncType {
            params, results, ..
        }) => is::<[Vec<ValType>; 2]>([params, results]),
        ExternType::Memory(MemoryType {
            minimum,
            maximum,
            is_64,
            shared,
            page_size_log2,
            ..
        }) => is::<(u64, Option<u64>, bool, bool, u32)>((
            minimum,
            maximum,
            is_64,
            shared,
            page_size_log2,
        )),
        ExternType::Table(TableType {
            element,
            minimum,
            maximum,
            is_64,
            ..
        }) => is::<(RefType, u64, Option<u64>, bool)>((element, minimum, maximum, is_64)),
        ExternType::Global(GlobalType {
            content, mutable, ..
        }) => match content {
            ValType::I32 | ValType::I64 | ValType::F32 | ValType::F64 | ValType::V128 => {
                is::<bool>(mutable)
            }
            ValType::Ref(RefType::FUNC | RefType::EXTERN | RefType::EXN) => {}
            ValType::Ref(RefType { nullable, heap, .. }) => match heap {
                HeapType::TypedFunc(id) => is::<(TypeId, bool)>((id, nullable)),
                HeapType::Func | HeapType::Extern | HeapType::Exn | HeapType::NoExn => {}
                _ => is::<[RefType; 2]>([RefType::nullable(heap), RefType::non_null(heap).top()]),
            },
            _ => {}
        },
        _ => is::<[Bounds; 2]>([Bounds::Guard, Bounds::Explicit]),
    }
    match error {
        Error::Allocation(it) | Error::Unsupported(it) => is::<String>(it),
        Error::Trap(it) => is::<Trap>(it),
        _ => {}
    }
    // The only enums that a match may exhaust.
    let _: (fn(Shared) -> !, fn(Unshared) -> !, _) = (|it| match it {}, |it| match it {}, empty);
}
