//! The imports that a support crate implements, so that the host need not.

use super::code::{Function, call_result, typed_params};
use super::renamed::{Import, Renamed};
use super::roles::Roles;
use super::{emscripten, names};
use crate::abi::{ExternType, FuncType, ValType};

#[path = "../../templates/wasi/src/signatures.rs"]
mod wasi;

pub enum Builtin {
    Wasi(&'static str),
    SpawnThread,
    Emscripten(emscripten::Builtin),
}

/// For each import of a module, what implements it.
pub struct Builtins {
    pub by_import: Vec<Option<Builtin>>,
    memory: Option<u32>,
}

impl Builtins {
    pub fn new(module: &Renamed, roles: &Roles) -> Self {
        let memory = roles.memory.map(|(index, _)| index);
        let replaced = emscripten::replaced_wasi(module.imports.iter().map(|import| import.name));
        let find = |import| Builtin::find(import, memory == Some(0), replaced);
        let mut this = Self {
            by_import: module.imports.iter().map(find).collect(),
            memory,
        };
        if !emscripten::recognises(&this.emscripten()) {
            for (builtin, import) in this.by_import.iter_mut().zip(&module.imports) {
                builtin.take_if(|builtin| {
                    matches!(builtin, Builtin::Emscripten(_)) && !import.is_renamed()
                });
            }
        }
        this
    }

    fn all(&self) -> impl Iterator<Item = &Builtin> {
        self.by_import.iter().flatten()
    }

    pub fn emscripten(&self) -> Vec<emscripten::Builtin> {
        let own = |builtin: &Builtin| match builtin {
            Builtin::Emscripten(builtin) => Some(builtin.clone()),
            _ => None,
        };
        self.all().filter_map(own).collect()
    }

    pub fn uses_emscripten(&self) -> bool {
        !self.emscripten().is_empty()
    }

    /// What they ask of the host's type, together.
    pub fn bounds(&self) -> &'static [&'static str] {
        self.all()
            .map(Builtin::bounds)
            .max_by_key(|bounds| bounds.len())
            .unwrap_or_default()
    }

    pub fn uses_wasi(&self) -> bool {
        !self.bounds().is_empty()
    }

    /// The function that stands for `import`, in the shape of a trait's method.
    pub fn adapter(&self, builtin: &Builtin, import: &Import, ty: &FuncType) -> Function {
        let args = names::params(&[], ty.params.len());
        let rest: String = args.iter().map(|arg| format!(", {arg}")).collect();
        let mut body = vec!["let mut cx = cx.raw.borrow();".to_owned()];
        match builtin {
            Builtin::Wasi(name) => body.extend([
                format!(
                    "let call = &mut wasi::raw::Call::new(&mut cx, {:?});",
                    self.memory
                ),
                format!("wasi::raw::{name}(call{rest})"),
            ]),
            Builtin::SpawnThread => body.push(format!("wasi::raw::thread_spawn(&mut cx{rest})")),
            Builtin::Emscripten(builtin) => body.push(builtin.call(&args)),
        }
        let generics = match builtin.bounds() {
            [] => "H".to_owned(),
            bounds => format!("H: {}", bounds.join(" + ")),
        };
        Function {
            docs: Vec::new(),
            head: format!("pub fn {}<{generics}>", adapter_name(import)),
            params: [
                vec!["cx: &mut Context<'_, H>".into()],
                typed_params(&args, &ty.params),
            ]
            .concat(),
            result: Some(call_result(&ty.results)),
            body,
        }
    }
}

pub fn adapter_name(import: &Import) -> String {
    format!("{}_{}", names::snake_case(import.name), import.wasm.index)
}

impl Builtin {
    fn find(import: &Import, has_first_memory: bool, replaced: Option<&str>) -> Option<Self> {
        let ExternType::Func(ty) = &import.wasm.ty else {
            return None;
        };
        // A minifier leaves no module names either, so a renamed import goes by its name alone.
        let name_in = |module: &str| match import.is_renamed() {
            true => Some(
                import
                    .name
                    .strip_prefix(&format!("{module}."))
                    .unwrap_or(import.name),
            ),
            false => (import.module == module).then_some(import.name),
        };
        let has_type = |params: &str, results: &str| {
            spells(params, &ty.params) && spells(results, &ty.results)
        };
        let is_meant = |(name, params, results): &&(&str, &str, &str)| {
            name_in(wasi::MODULE) == Some(*name)
                && has_type(params, results)
                && replaced != Some(*name)
        };
        if let Some((name, ..)) = wasi::FUNCTIONS.iter().find(is_meant) {
            Some(Self::Wasi(name))
        } else if name_in("wasi") == Some("thread-spawn") && has_type("i", "i") {
            Some(Self::SpawnThread)
        } else {
            // Emscripten has forms of its own for some of WASI's functions.
            let mut names = ["env", wasi::MODULE].into_iter().filter_map(name_in);
            let builtin = names.find_map(|name| emscripten::Builtin::find(name, ty));
            builtin.filter(|_| has_first_memory).map(Self::Emscripten)
        }
    }

    /// Each list holds the shorter ones.
    pub fn bounds(&self) -> &'static [&'static str] {
        match self {
            Self::SpawnThread => &["AsRef<Wasi>", "Clone", "Send", "'static"],
            Self::Emscripten(builtin) if !builtin.needs_wasi() => &[],
            Self::Wasi(_) | Self::Emscripten(_) => &["AsRef<Wasi>"],
        }
    }
}

/// Whether the WASI crate implements this import as it stands, with no `rename`.
pub fn is_wasi(module: &str, name: &str, ty: &FuncType) -> bool {
    let functions = match module {
        wasi::MODULE => &wasi::FUNCTIONS[..],
        "wasi" => &[("thread-spawn", "i", "i")],
        _ => &[],
    };
    functions.iter().any(|(known, params, results)| {
        *known == name && spells(params, &ty.params) && spells(results, &ty.results)
    })
}

fn spells(letters: &str, types: &[ValType]) -> bool {
    let ty = |letter| {
        if letter == 'I' {
            ValType::I64
        } else {
            ValType::I32
        }
    };
    letters.chars().map(ty).eq(types.iter().copied())
}
