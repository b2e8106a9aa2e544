//! The imports that a support crate implements, so that the user need not.
//!
//! A program that was written before an import became built in had to implement it, and must go on
//! working. So each built-in has a [`Level`], and only those up to the declaration's `builtins`
//! decide the API. A later one is a [`Standing::Latecomer`] if it asks no more of the host's type
//! than those do, and is left to the host otherwise.

pub mod component;
mod embind;
mod emscripten;
mod leftovers;
mod slips;
mod wasi;
mod wasm_bindgen;

pub use self::slips::misspelled_renames;
pub use self::wasi::is_wasi;
use super::from::{ConfigError, Declared, Export, Import, Level};
use super::model::{Builtin, Needs, Services, Standing, Support};
use crate::abi::{ExternType, FuncType};
use crate::options::preinitialize::Answer;
use crate::wasm;

/// The first that offers to implement an import gets it.
const HOSTS: [&dyn Host; 5] = [
    &wasi::Wasi,
    &emscripten::Emscripten,
    &embind::Embind,
    &wasm_bindgen::WasmBindgen,
    &leftovers::Leftovers,
];

/// A family of built-ins.
trait Host {
    /// For each of `imports`, its built-in and the level at which that came.
    fn offers(&self, module: &Declared, imports: &[&Import]) -> Vec<Option<(Level, Builtin)>>;

    /// Adds what its built-ins for the imports in `taken` need, and whatever else it does for the
    /// module. `hosting.services.needs` is settled by then.
    fn set_up<'a>(&self, module: &Declared<'a>, taken: &[&Import], hosting: &mut Hosting<'a>);

    /// The names of its built-ins, each with whether it can have this type.
    fn names(&self, ty: &FuncType) -> Vec<(String, bool)>;
}

/// What the hosts do for one module.
#[derive(Default)]
pub struct Hosting<'a> {
    /// One for each import.
    pub builtins: Vec<Option<Builtin>>,
    pub services: Services,
    /// The exports that they use.
    pub kept: Vec<Export<'a>>,
    /// The names of exports that they would use, and did not find.
    missed: Vec<&'static str>,
    pub mistakes: Vec<ConfigError>,
}

/// Whether an instance makes this item for itself when the host gives none.
pub fn is_created(import: &wasm::Import) -> bool {
    match &import.ty {
        ExternType::Func(_) | ExternType::Global(_) => false,
        ExternType::Table(ty) => ty.element.nullable,
        ExternType::Memory(_) | ExternType::Tag(_) => true,
    }
}

/// What a built-in does at build time, if it reaches nothing outside the instance.
pub fn harmless(module: &Declared, import: &Import) -> Option<Answer> {
    let constant = || Some(Answer::Constant(import.provided?.constant?));
    emscripten::harmless(module, import.name).or_else(constant)
}

/// What any other does then, if `frozen-imports` lists it.
pub fn frozen(name: &str) -> Answer {
    (wasi::frozen(name).or_else(|| emscripten::frozen(name))).unwrap_or(Answer::Constant(0))
}

impl<'a> Hosting<'a> {
    pub fn new(module: &Declared<'a>) -> Self {
        let (imports, config) = (&module.names.imports, module.config);
        let mut offers = Vec::from_iter(imports.iter().map(|_| None));
        for (host, number) in HOSTS.iter().zip(0..) {
            let open = imports
                .iter()
                .zip(&mut offers)
                .filter(|it| it.1.is_none() && !it.0.is_override());
            let (open, slots): (Vec<_>, Vec<_>) = open.unzip();
            for (slot, offer) in slots.into_iter().zip(host.offers(module, &open)) {
                *slot = offer.map(|(level, builtin)| (number, level, builtin));
            }
        }

        let deciding = offers.iter().flatten().filter(|it| it.1 <= config.level());
        let forced = config.always_takes_wasi.then_some(Needs::Wasi);
        let needs = deciding.map(|it| it.2.needs).chain(forced).max();

        let mut this = Self::default();
        this.services.crates.insert(Support::Runtime, Vec::new());
        this.services.needs = needs.unwrap_or_default();
        let mut taken = HOSTS.map(|_| Vec::new());
        for (import, offer) in imports.iter().zip(offers) {
            let offer = offer.filter(|it| it.2.needs <= this.services.needs);
            this.builtins.push(offer.map(|(host, level, mut builtin)| {
                taken[host].push(import);
                if level > config.level() {
                    builtin.standing = Standing::Latecomer;
                }
                builtin
            }));
        }
        for (host, taken) in HOSTS.iter().zip(taken) {
            host.set_up(module, &taken, &mut this);
        }
        this
    }
}
