//! Puts what glue offers into the model.

use std::collections::HashSet;

use super::{GLUE, Module, START, wrappers};
use crate::bindings::from::{Export, Import};
use crate::bindings::model::{
    Allocator, Constant, DeclaredType, Expr, Function, Kind, Services, Type, js,
};

impl Module<'_> {
    /// Adds the types and the functions. `imports` are those that the glue implements.
    pub fn describe(self, imports: &[&Import], services: &mut Services) {
        // Translating them finds the allocator that they use.
        imports.iter().for_each(|it| _ = self.shim(it));
        let (typed, mut frees) = (&mut services.typed, vec!["__wbindgen_free".to_owned()]);
        for (class, wrapper) in self.described.wrappers() {
            // The declaration's `exports` may have dropped it.
            let Ok(export) = self.export(wrapper.export()) else {
                continue;
            };
            let function = (self.conventions.clone())
                .and_then(|()| wrappers::function(&self, class, wrapper, &mut frees));
            match function {
                Ok(function) => typed.functions.push(function),
                Err(reason) => _ = typed.untyped_exports.insert(export.position, reason),
            }
        }
        for export in typed.functions.iter().filter_map(|it| it.export) {
            typed.untyped_exports.remove(&export);
        }
        let free = frees.iter().find_map(|it| Some(self.free(it).ok()?.0));
        typed.allocator = (*self.malloc.borrow()).map(|alloc| Allocator { alloc, free });
        let takes_nothing = |it: &Export| {
            it.func()
                .is_some_and(|ty| ty.params.is_empty() && ty.results.is_empty())
        };
        let start = self.export(START).ok().filter(takes_nothing);
        typed.initializers.extend(start.map(|it| it.position));

        let memory = self.declared.roles.memory.map(|it| it.0);
        js::set_up(services, memory, self.references);
        services.constants.push(self.conventions(free));
        services.typed.types = self.public_types(&services.typed.functions);
    }

    /// The constant by which `js-values` finds the exports that it calls.
    fn conventions(&self, free: Option<usize>) -> Constant {
        let position = |it: Option<usize>| Expr::option(it.map(Expr::Number));
        let called_by = |helper: &str, params, results| {
            let names = self.described.helpers.get(helper).map(|it| &it.exports);
            let mut names = names.into_iter().flatten();
            position(names.find_map(|it| self.helper(it, params, results).ok()))
        };
        let constants = self.described.heap_constants.unwrap_or(128);
        let fields = vec![
            ("layout", Expr::Constant(js::LAYOUT)),
            ("constants", Expr::Number(constants as usize)),
            ("malloc", position(*self.malloc.borrow())),
            ("free", position(free)),
            ("table_alloc", called_by("addToExternrefTable", 0, 1)),
            ("table_dealloc", called_by("takeFromExternrefTable", 1, 0)),
            (
                "table_drop_slice",
                called_by("getArrayJsValueFromWasm", 2, 0),
            ),
        ];
        Constant {
            name: GLUE,
            ty: "js_values::raw::Glue",
            fields,
        }
    }

    /// The enums of strings that only shims use are a browser's, and no part of the package's API.
    fn public_types(mut self, functions: &[Function]) -> Vec<DeclaredType> {
        let constants = self.described.constants.keys();
        let of_text = constants.filter_map(|it| it.strip_prefix("__wbindgen_enum_"));
        let places = of_text.filter_map(|it| self.places.get(it));
        let mut unused = HashSet::<_>::from_iter(places.map(|&it| self.types[it].name.clone()));
        for signature in functions.iter().map(|it| &it.signature) {
            for ty in (signature.params.iter().map(|it| &it.1)).chain(&signature.results) {
                let ty = if let Type::Optional(it) = ty { it } else { ty };
                if let Type::Declared(name, _) = ty {
                    unused.remove(name);
                }
            }
        }
        (self.types).retain(|it| !matches!(it.kind, Kind::Enum(_)) || !unused.contains(&it.name));
        self.types
    }
}
