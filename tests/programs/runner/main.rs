//! `runner SHARED_OBJECT` answers each command on its standard input with one reply.

#[path = "../alarm.rs"]
mod alarm;
mod component;
mod host;
mod protocol;
#[path = "../shared_object.rs"]
mod shared_object;

use std::collections::HashMap;
use std::ops::Range;

use runtime::raw::{Access, Cpu, HostFn, Linked, Module, Recipe, Settings};
use runtime::{Error, Extern, ExternType, Func, Imports, Store, Trap};

use host::{Host, to_val, to_value};
use protocol::{Command, Linking, Reply, STAND_IN_SEED, Value};
use shared_object::SharedObject;

const SECONDS_PER_COMMAND: u32 = 120;
const FUEL_TO_START: u64 = 20_000;
/// No call here can yield, but `async` code pauses all the same.
const FUEL_BETWEEN_PAUSES: u64 = 23;

fn main() {
    let path = std::env::args().nth(1).expect("a shared object");
    let libraries = SharedObject::open(&path);
    let mut session = None;
    for line in std::io::stdin().lines() {
        alarm::set(SECONDS_PER_COMMAND);
        let reply = match Command::parse(&line.unwrap()).expect("a command") {
            Command::Store(cpu) => {
                session = Some(Session::new(libraries, cpu));
                Reply::DONE
            }
            command => (session.as_mut().expect("a store").run(command)).unwrap_or_else(|it| it),
        };
        println!("{reply}");
    }
}

impl From<Trap> for Reply {
    fn from(trap: Trap) -> Self {
        Self::Trap(match trap.downcast_ref::<component_abi::Violation>() {
            Some(violation) => format!("{violation:?}"),
            None => format!("{:?}", trap.kind()),
        })
    }
}

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        match error {
            Error::Trap(trap) => trap.into(),
            Error::Import { .. } => Self::Unlinkable(error.to_string()),
            _ => Self::Error(error.to_string()),
        }
    }
}

struct Session {
    libraries: SharedObject,
    cpu: Cpu,
    store: Store,
    instances: Vec<Option<Linked<Host>>>,
    registered: HashMap<String, usize>,
    spectest: HashMap<&'static str, Option<Extern>>,
}

impl Session {
    fn new(libraries: SharedObject, cpu: u64) -> Self {
        let mut cpus = [Cpu::X86_64, Cpu::X86_64V3, Cpu::Armv8, Cpu::Armv8Dot].into_iter();
        Self {
            libraries,
            cpu: cpus.find(|it| *it as u64 == cpu).expect("a variant"),
            store: Store::new(),
            instances: Vec::new(),
            registered: HashMap::new(),
            spectest: HashMap::new(),
        }
    }

    fn run(&mut self, command: Command) -> Result<Reply, Reply> {
        match command {
            Command::Store(_) => unreachable!("that starts another session"),
            Command::Instantiate(symbol, linking) => {
                let instance = self.instantiate(symbol, linking);
                self.instances.push(instance.as_ref().ok().copied());
                instance.map(|_| Reply::DONE)
            }
            Command::Register(instance, name) => {
                self.registered.insert(name, instance);
                self.instance(instance).map(|_| Reply::DONE)
            }
            Command::Call(instance, name, arguments) => {
                let func = Func::try_from(self.export(instance, &name)?)?;
                let arguments: Vec<_> = (arguments.iter().zip(&func.ty(&self.store)?.params))
                    .map(|(value, ty)| to_val(*value, *ty))
                    .collect();
                let results = func.call_dynamic(&mut self.store, &arguments)?;
                Ok(Reply::Values(results.iter().map(to_value).collect()))
            }
            Command::Invoke(instance, invocation, arguments) => {
                let mut instance = self.instance(instance)?.borrow(&mut self.store)?;
                component::invoke(&mut instance, &invocation, &arguments)
            }
            Command::Read(instance, name, ignored) => {
                let item = self.export(instance, &name)?;
                Ok(self.read(item, ignored)?)
            }
            Command::Refuel(instance, fuel) => {
                let mut instance = self.instance(instance)?.borrow(&mut self.store)?;
                let left = instance.fuel();
                instance.set_fuel(fuel);
                Ok(Reply::Values(vec![Value::I64(left)]))
            }
            Command::HostLog(instance) => {
                let instance = self.instance(instance)?.borrow(&mut self.store)?;
                Ok(Reply::Values(vec![Value::I64(instance.host().log)]))
            }
        }
    }

    fn instance(&self, index: usize) -> Result<Linked<Host>, Reply> {
        self.instances[index].ok_or_else(|| Reply::Error("the instance was not created".into()))
    }

    fn export(&mut self, instance: usize, name: &str) -> Result<Extern, Reply> {
        let instance = self.instance(instance)?.borrow(&mut self.store)?;
        (instance.export(name)).ok_or_else(|| Reply::Error(format!("no export {name:?}")))
    }

    fn read(&self, item: Extern, ignored: Range<usize>) -> Result<Reply, Trap> {
        Ok(match item {
            Extern::Global(global) => Reply::Values(vec![to_value(&global.get(&self.store)?)]),
            Extern::Memory(memory) => {
                let view = memory.view(&self.store)?;
                Reply::memory(view.slice(0, view.len())?, ignored)
            }
            Extern::SharedMemory(memory) => {
                let view = memory.view();
                Reply::memory(&view.read_vec(0, view.len())?, ignored)
            }
            Extern::Table(table) => {
                let view = table.view(&self.store)?;
                let entries = (0..view.size()).map(|index| Ok(to_value(&view.get(index)?)));
                Reply::table(&entries.collect::<Result<Vec<_>, Trap>>()?)
            }
            other => Reply::Error(format!("{other:?} has no state")),
        })
    }

    fn instantiate(&mut self, symbol: String, linking: Linking) -> Result<Linked<Host>, Reply> {
        let library = self.libraries.symbol(&symbol);
        // SAFETY: the tests name only compiled libraries, and nothing unloads them.
        let module = unsafe { Module::new(symbol.leak(), library) }.with_cpu(self.cpu);
        let module: &'static Module = Box::leak(Box::new(module));
        let mut imports = match linking {
            Linking::Script => Imports::new().create_none(),
            Linking::StandIns => Imports::new(),
        };
        let (mut types, mut from_host) = (Vec::new(), Vec::new());
        for (space, name, ty) in module.imports()? {
            let item = match (linking, ty) {
                (Linking::Script, _) => self.resolve(space, name),
                (Linking::StandIns, ExternType::Global(ty)) => {
                    Some(host::derive(ty.content, STAND_IN_SEED).into())
                }
                (Linking::StandIns, _) => None,
            };
            if let Some(item) = item {
                imports = imports.with(space, name, item);
            }
            if let ExternType::Func(ty) = ty {
                let in_spectest = space == "spectest" && host::is_spectest_function(name, ty);
                from_host.push(match space {
                    component_abi::raw::INTRINSICS => Some(component::intrinsic as HostFn),
                    _ => (in_spectest || linking == Linking::StandIns)
                        .then_some(host::stand_in as HostFn),
                });
                types.push(ty);
            }
        }
        let recipe = Recipe {
            module,
            host_fns: &|index| from_host[index],
            initialize: |_| Ok(()),
        };
        let host = Host {
            imports: types,
            log: 0,
        };
        let mut settings = Settings {
            imports,
            ..Settings::default()
        };
        settings.pace.fuel = (linking == Linking::StandIns).then_some(FUEL_TO_START);
        settings.pace.fuel_between_yields = Some(FUEL_BETWEEN_PAUSES);
        // SAFETY: `stand_in` takes on whichever type this host lists for the import.
        Ok(unsafe { settings.link(&recipe, host, &mut self.store)? })
    }

    fn resolve(&mut self, space: &str, name: &'static str) -> Option<Extern> {
        if space == "spectest" {
            let create = || host::spectest_item(&mut self.store, name);
            return self.spectest.entry(name).or_insert_with(create).clone();
        }
        self.export(*self.registered.get(space)?, name).ok()
    }
}
