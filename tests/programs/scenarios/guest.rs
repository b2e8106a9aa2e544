//! A small binding for every guest: each import and export takes an `i32` and returns one.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Instant;

use runtime::raw::{Access, Borrowed, HostFn, Module, Owned, Recipe, Slot, host_call};
use runtime::{Error, Func, Imports, Limits, Trap, TrapKind};

use crate::shared_object::SharedObject;

pub const PAGE: u64 = 1 << 16;

/// What the guest's import does.
#[derive(Clone, Copy)]
pub struct Host(pub fn(&mut Context<'_>, i32) -> Result<i32, Trap>);

pub type Context<'a> = Borrowed<'a, Host>;
pub type Instance = Owned<Host>;

pub struct Setup {
    pub host: Host,
    pub imports: Imports,
    pub limits: Limits,
    pub deadline: Option<Instant>,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            host: Host(|_, value| Ok(value)),
            imports: Imports::new(),
            limits: Limits::new(),
            deadline: None,
        }
    }
}

impl Setup {
    pub fn create(self, name: &'static str) -> Result<Instance, Error> {
        let recipe = recipe(name);
        // SAFETY: the guests import only a function of this type.
        unsafe {
            Owned::new(
                &recipe,
                self.host,
                self.imports,
                self.limits,
                self.deadline.map(Into::into),
            )
        }
    }
}

pub fn new(name: &'static str) -> Instance {
    Setup::default().create(name).unwrap()
}

pub fn with_host(name: &'static str, host: Host) -> Instance {
    let setup = Setup {
        host,
        ..Setup::default()
    };
    setup.create(name).unwrap()
}

pub fn with_limits(name: &'static str, limits: Limits) -> Result<Instance, Error> {
    let setup = Setup {
        limits,
        ..Setup::default()
    };
    setup.create(name)
}

pub fn reset(instance: &mut Instance, name: &'static str) -> Result<(), Error> {
    // SAFETY: as in `create`.
    unsafe { instance.reset(&recipe(name)) }
}

/// The guest as compiled for the bounds mode on the command line.
pub fn library<T>(name: &str) -> *const T {
    let argument = |index| std::env::args().nth(index).expect("three arguments");
    SharedObject::open(&argument(1)).symbol(&format!("{name}_{}", argument(2)))
}

fn recipe(name: &'static str) -> Recipe<'static, Host> {
    static MODULES: Mutex<BTreeMap<&str, &Module>> = Mutex::new(BTreeMap::new());
    // SAFETY: the shared object holds compiled libraries, and is never unloaded.
    let load = || &*Box::leak(Box::new(unsafe { Module::new(name, library(name)) }));
    Recipe {
        module: MODULES.lock().unwrap().entry(name).or_insert_with(load),
        host_fns: &|_| Some(import as HostFn),
        initialize: |_| Ok(()),
    }
}

unsafe extern "C" fn import(instance: *const (), slots: *mut Slot, number: u32) -> u32 {
    // SAFETY: every recipe's host is a `Host`, and its import takes and returns an `i32`.
    unsafe {
        host_call::<Host>(instance, slots, number, |mut context, slots| {
            let result = (context.host().0)(&mut context, slots.get(0))?;
            slots.set(0, result)
        })
    }
}

pub trait Guest: Access {
    fn item_named<T: TryFrom<runtime::Extern, Error = Trap>>(&self, name: &str) -> T {
        self.export(name).expect(name).try_into().unwrap()
    }

    fn invoke(&mut self, name: &str, argument: i32) -> Result<i32, Trap> {
        self.item_named::<Func>(name).call(self, argument)
    }

    /// [`Self::invoke`] with a result that can be compared.
    fn outcome(&mut self, name: &str, argument: i32) -> Result<i32, TrapKind> {
        self.invoke(name, argument).map_err(|trap| trap.kind())
    }
}

impl<A: Access> Guest for A {}

/// As a binding does for an interruptible module.
pub struct Declared<A>(pub A);

// SAFETY: a borrow of it is the same borrow of the instance.
unsafe impl<A: Access> runtime::AsStore for Declared<A> {
    fn as_store(&self) -> &runtime::raw::StoreData {
        self.0.as_store()
    }
}

impl<A: Access> runtime::raw::Interruptible for Declared<A> {}

/// A call into the guest `faults` for each way to trap, but for running out of stack.
pub const FAULTS: [(&str, i32, TrapKind); 13] = [
    ("load", 65533, TrapKind::MemoryOutOfBounds),
    ("load", -1, TrapKind::MemoryOutOfBounds),
    ("load_far", -1, TrapKind::MemoryOutOfBounds),
    ("mark", i32::MIN, TrapKind::MemoryOutOfBounds),
    ("divide", 0, TrapKind::DivisionByZero),
    ("divide", -1, TrapKind::IntegerOverflow),
    ("convert", 0x7fc0_0000, TrapKind::InvalidConversion),
    ("convert", 0x7f80_0000, TrapKind::IntegerOverflow),
    ("abort", 0, TrapKind::Unreachable),
    ("dispatch", 0, TrapKind::IndirectCallTypeMismatch),
    ("dispatch", 1, TrapKind::UninitializedElement),
    ("dispatch", 2, TrapKind::TableOutOfBounds),
    ("align", 1, TrapKind::UnalignedAtomic),
];
