//! The traits that a host implements, and the table that leads compiled code to them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use super::builtins::{Builtin, Builtins, adapter_name};
use super::code::{Function, call_result, literal, quoted, typed_params};
use super::config::MissingImports;
use super::names::{self, Scope};
use super::renamed::{Import, Renamed};
use crate::abi::{ExternType, FuncType};

#[derive(Default, Serialize)]
pub struct Imports {
    traits: Vec<Trait>,
    /// All that a host's type must implement.
    bounds: String,
    /// Whether any function is left to the host.
    has_own_functions: bool,
    /// Whether every method has a default, so that any type can be the host.
    all_provided: bool,
    /// The rows of `host_fns!`, for all functions and for the built-in ones.
    rows: Vec<String>,
    builtin_rows: Vec<String>,
    adapters: Vec<String>,
    /// A line of docs for each import that is no function.
    others: Vec<String>,
}

#[derive(Serialize)]
struct Trait {
    name: String,
    module: String,
    bounds: String,
    methods: Vec<String>,
}

struct Member<'a> {
    import: &'a Import<'a>,
    ty: &'a FuncType,
    builtin: Option<&'a Builtin>,
}

impl Imports {
    pub fn new(module: &Renamed, builtins: &Builtins, missing: MissingImports) -> Self {
        let mut this = Self::default();
        let mut modules: BTreeMap<&str, Vec<Member>> = BTreeMap::new();
        for (import, builtin) in module.imports.iter().zip(&builtins.by_import) {
            let ExternType::Func(ty) = &import.wasm.ty else {
                let (module, name) = (quoted(&import.wasm.module), quoted(&import.wasm.name));
                this.others
                    .push(format!("{module} {name}: `{}`", import.wasm.ty));
                continue;
            };
            let member = Member {
                import,
                ty,
                builtin: builtin.as_ref(),
            };
            this.has_own_functions |= builtin.is_none();
            if let Some(builtin) = builtin {
                this.adapters
                    .push(builtins.adapter(builtin, import, ty).free());
                this.builtin_rows.push(member.row(&member.adapter()));
            }
            match builtin {
                Some(Builtin::Wasi(_) | Builtin::SpawnThread) => {
                    this.rows.push(member.row(&member.adapter()))
                }
                _ => modules.entry(import.module).or_default().push(member),
            }
        }
        let trait_names = Scope::of_traits().assign(modules.keys().copied());
        let bounds = trait_names
            .iter()
            .map(String::as_str)
            .chain(builtins.bounds().iter().copied());
        this.bounds = Vec::from_iter(bounds).join(" + ");
        this.all_provided = !this.has_own_functions || missing == MissingImports::Trap;
        for ((module, members), name) in modules.iter().zip(trait_names) {
            this.add_trait(name, module, members, missing);
        }
        this
    }

    fn add_trait(
        &mut self,
        name: String,
        module: &str,
        members: &[Member],
        missing: MissingImports,
    ) {
        // A function that is imported twice is one method.
        let mut numbers = HashMap::new();
        let mut distinct = Vec::new();
        for member in members {
            numbers
                .entry((member.import.name, member.ty))
                .or_insert_with(|| {
                    distinct.push(member);
                    distinct.len() - 1
                });
        }
        // One that is imported with several types has each type in its name.
        let mut types: HashMap<&str, usize> = HashMap::new();
        distinct
            .iter()
            .for_each(|member| *types.entry(member.import.name).or_default() += 1);
        let spelled = Vec::from_iter(distinct.iter().map(|member| match member.import.name {
            name if types[name] == 1 => name.to_owned(),
            name => format!("{name} {}", member.ty).replace("->", "to"),
        }));
        let methods = Scope::of_functions(&[]).assign(spelled.iter().map(String::as_str));
        for member in members {
            let method = &methods[numbers[&(member.import.name, member.ty)]];
            self.rows
                .push(member.row(&format!("<H as {name}>::{method}")));
        }
        let inherited = members
            .iter()
            .flat_map(|member| member.builtin)
            .flat_map(Builtin::bounds);
        let bounds: BTreeSet<&str> = inherited.copied().chain(["Sized"]).collect();
        self.traits.push(Trait {
            name,
            module: quoted(module),
            bounds: Vec::from_iter(bounds).join(" + "),
            methods: (distinct.iter().zip(&methods))
                .map(|(member, name)| member.method(name, missing).member())
                .collect(),
        });
    }
}

impl Member<'_> {
    fn adapter(&self) -> String {
        format!("crate::builtins::{}", adapter_name(self.import))
    }

    fn row(&self, function: &str) -> String {
        let slots =
            |count| Vec::from_iter((0..count).map(|slot: usize| slot.to_string())).join(" ");
        let (params, results) = (slots(self.ty.params.len()), slots(self.ty.results.len()));
        format!(
            "{} => {function}, [{params}] -> [{results}];",
            self.import.wasm.index
        )
    }

    fn method(&self, name: &str, missing: MissingImports) -> Function {
        let args = names::params(&[], self.ty.params.len());
        let title = self.import.title();
        let (default, body) = match (self.builtin, missing) {
            (Some(_), _) => {
                let rest: String = args.iter().map(|arg| format!(", {arg}")).collect();
                (
                    " By default it does what Emscripten's does.",
                    vec![format!("{}(cx{rest})", self.adapter())],
                )
            }
            (None, MissingImports::Trap) => (
                " By default it traps.",
                vec![format!(
                    "Err(runtime::raw::missing_import({}))",
                    literal(&title)
                )],
            ),
            (None, MissingImports::Error) => ("", Vec::new()),
        };
        Function {
            docs: vec![format!("The import {title}.{default}")],
            head: format!("fn {name}"),
            params: [
                vec!["cx: &mut Context<'_, Self>".into()],
                typed_params(&args, &self.ty.params),
            ]
            .concat(),
            result: Some(call_result(&self.ty.results)),
            body,
        }
    }
}
