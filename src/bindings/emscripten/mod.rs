//! Recognises Emscripten's imports, and writes the calls into `templates/emscripten`.

mod imports;
mod libc;

use std::fmt::Write;

pub use self::libc::{UnknownVersion, Version};
use crate::abi::{ExternType, FuncType, ValType};
use crate::wasm::Export;

/// The most values that the runtime passes to a function whose type it checks.
const MAX_VALUES: usize = 16;

/// An import that Emscripten's JavaScript would provide.
#[derive(Clone, Debug)]
pub struct Builtin {
    /// Its name in the tables, or the prefix that its family shares.
    name: &'static str,
    method: &'static str,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    Listed {
        receiver: Receiver,
        params: Vec<Param>,
        split_result: bool,
    },
    /// `invoke_*`, with the export that joins the halves of each `i64` if they come apart.
    Invoke { through: Option<String> },
    /// `__cxa_find_matching_catch_*`, with any number of clauses.
    FindCatch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Receiver {
    Guest,
    GuestWithWasi,
    Syscall,
}

/// How one of a method's parameters is made of the import's.
#[derive(Clone, Copy, Debug)]
enum Param {
    Same,
    Halves,
    Widened,
}

impl Builtin {
    /// The built-in for an import, if both its name and its type are Emscripten's.
    pub fn find(name: &str, ty: &FuncType) -> Option<Self> {
        if let Some(letters) = name.strip_prefix("invoke_") {
            return Self::invoke(letters, ty);
        }
        let family = "__cxa_find_matching_catch_";
        if name.starts_with(family) {
            let fits =
                ty.results == [ValType::I32] && ty.params.iter().all(|ty| *ty == ValType::I32);
            return fits.then_some(Self {
                name: family,
                method: "find_matching_catch",
                form: Form::FindCatch,
            });
        }
        let tables = [
            (Receiver::Guest, imports::SELF_CONTAINED),
            (Receiver::GuestWithWasi, imports::WITH_WASI),
            (Receiver::Syscall, imports::SYSCALLS),
        ];
        tables.into_iter().find_map(|(receiver, rows)| {
            rows.iter()
                .filter(|row| row.0 == name)
                .find_map(|&(name, letters, method)| {
                    let (params, split_result) = fit(letters, &ty.params, &ty.results)?;
                    Some(Self {
                        name,
                        method,
                        form: Form::Listed {
                            receiver,
                            params,
                            split_result,
                        },
                    })
                })
        })
    }

    fn invoke(letters: &str, ty: &FuncType) -> Option<Self> {
        let (ValType::I32, params) = ty.params.split_first()? else {
            return None;
        };
        // The letters become part of generated code.
        if ty.params.len() > MAX_VALUES || !letters.chars().all(|letter| "vijfd".contains(letter)) {
            return None;
        }
        let (params, split_result) = fit(letters, params, &ty.results)?;
        let in_halves = split_result || params.iter().any(|param| matches!(param, Param::Halves));
        let through = in_halves.then(|| format!("dynCall_{letters}"));
        let method = if in_halves {
            "invoke_through"
        } else {
            "invoke"
        };
        Some(Self {
            name: "invoke_",
            method,
            form: Form::Invoke { through },
        })
    }

    /// Whether the host must hold a `Wasi`.
    pub fn needs_wasi(&self) -> bool {
        matches!(self.form, Form::Listed { receiver, .. } if receiver != Receiver::Guest)
    }

    /// The expression that answers the import, given its arguments. It uses the context `cx`,
    /// the static from [`layout`] and the crate `emscripten`.
    pub fn call(&self, args: &[String]) -> String {
        let guest = "emscripten::raw::Guest::new(&mut cx, &EMSCRIPTEN)";
        let method = self.method;
        match &self.form {
            Form::FindCatch => format!("{guest}.{method}(&[{}])", args.join(", ")),
            Form::Invoke { through: None } => {
                format!("{guest}.{method}({}, {})", args[0], values(&args[1..]))
            }
            Form::Invoke {
                through: Some(export),
            } => format!("{guest}.{method}({export:?}, {})", values(args)),
            Form::Listed {
                receiver,
                params,
                split_result,
            } => {
                let call = format!("{method}({})", arguments(params, args).join(", "));
                match receiver {
                    Receiver::Syscall => format!("{guest}.syscall(|call| call.{call})"),
                    _ if *split_result => format!("{guest}.in_halves(|guest| guest.{call})"),
                    _ => format!("{guest}.{call}"),
                }
            }
        }
    }
}

/// If `letters` describe this type: where each parameter comes from, and whether the result's
/// upper half is returned apart.
fn fit(letters: &str, mut params: &[ValType], results: &[ValType]) -> Option<(Vec<Param>, bool)> {
    use ValType::{F32, F64, I32, I64};
    let same = |letter, ty| {
        matches!(
            (letter, ty),
            ('i' | 'a', I32) | ('j' | 'J' | 'a', I64) | ('f', F32) | ('d', F64)
        )
    };
    let mut letters = letters.chars();
    let split_result = match (letters.next()?, results) {
        ('v', []) => false,
        (letter, [ty]) if same(letter, *ty) => false,
        ('j', [I32]) => true,
        _ => return None,
    };
    let (mut fitted, mut address_type) = (Vec::new(), None);
    for letter in letters {
        let (param, rest) = match (letter, params) {
            ('a', [ty, ..]) if address_type.get_or_insert(ty) != &ty => return None,
            (_, [ty, rest @ ..]) if same(letter, *ty) => (Param::Same, rest),
            ('j', [I32, I32, rest @ ..]) => (Param::Halves, rest),
            ('u', [I32, rest @ ..]) => (Param::Widened, rest),
            _ => return None,
        };
        fitted.push(param);
        params = rest;
    }
    params.is_empty().then_some((fitted, split_result))
}

fn arguments(params: &[Param], args: &[String]) -> Vec<String> {
    let mut args = args.iter();
    let mut next = || {
        args.next()
            .expect("there is an argument for each parameter")
    };
    let argument = |param: &Param| match param {
        Param::Same => next().clone(),
        Param::Halves => format!("emscripten::raw::join({}, {})", next(), next()),
        Param::Widened => format!("emscripten::raw::join({}, 0)", next()),
    };
    params.iter().map(argument).collect()
}

/// The runtime's `Values`: one value, or a tuple.
fn values(args: &[String]) -> String {
    match args {
        [one] => one.clone(),
        _ => format!("({})", args.join(", ")),
    }
}

/// Whether these imports show that Emscripten built the module.
pub fn recognises<'a>(builtins: impl IntoIterator<Item = &'a Builtin>) -> bool {
    (builtins.into_iter()).any(|builtin| !imports::COMMON.contains(&builtin.name))
}

/// The WASI function that a module with these imports needs Emscripten's form of, whatever its
/// type: one that lists directories also seeks in them.
pub fn replaced_wasi<'a>(mut imports: impl Iterator<Item = &'a str>) -> Option<&'static str> {
    imports
        .any(|name| name == "__syscall_getdents64")
        .then_some("fd_seek")
}

/// Whether a built-in may call the export, which must then be kept.
pub fn is_helper(export: &str) -> bool {
    export.starts_with("dynCall_") || imports::HELPERS.iter().any(|names| names.contains(&export))
}

/// The definition of the static `EMSCRIPTEN`. `exports` are in the interface's order.
pub fn layout(
    builtins: &[Builtin],
    exports: &[(&str, &Export)],
    has_table: bool,
    version: Option<&Version>,
) -> Result<String, UnknownVersion> {
    let names: Vec<&str> = exports.iter().map(|export| export.0).collect();
    let libc = libc::Libc::of(builtins, &names, version.copied())?;
    let position = |name: &str| {
        (exports.iter())
            .position(|export| export.0 == name && matches!(export.1.ty, ExternType::Func(_)))
    };
    let fixed = (imports::HELPERS.iter())
        .filter_map(|names| Some((names[0], names.iter().find_map(|name| position(name))?)));
    let joiners = builtins.iter().filter_map(|builtin| match &builtin.form {
        Form::Invoke {
            through: Some(export),
        } => Some((export.as_str(), position(export)?)),
        _ => None,
    });
    let helpers = fixed
        .chain(joiners)
        .fold(String::new(), |mut text, helper| {
            writeln!(text, "        {helper:?},").expect("a string takes any text");
            text
        });
    Ok(format!(
        "#[rustfmt::skip]\n\
         static EMSCRIPTEN: emscripten::raw::Layout = emscripten::raw::Layout {{\n    \
         libc: emscripten::raw::Libc::{libc:?},\n    \
         has_table: {has_table},\n    \
         helpers: &[\n{helpers}    ],\n}};\n"
    ))
}

#[cfg(test)]
mod tests {
    use super::libc::Libc;
    use super::*;

    /// `params` and `results` have a letter for each value, and `j` is always an `i64`.
    fn find(name: &str, params: &str, results: &str) -> Option<Builtin> {
        let types = |letters: &str| {
            let ty = |letter| match letter {
                'i' => ValType::I32,
                'j' => ValType::I64,
                _ => ValType::F64,
            };
            letters.chars().map(ty).collect()
        };
        Builtin::find(
            name,
            &FuncType {
                params: types(params),
                results: types(results),
            },
        )
    }

    fn call(name: &str, params: &str, results: &str) -> String {
        let args: Vec<String> = ('a'..).take(params.len()).map(String::from).collect();
        let text = find(name, params, results).unwrap().call(&args);
        text.split_once("EMSCRIPTEN).")
            .unwrap()
            .1
            .replace("emscripten::raw::", "")
    }

    #[test]
    fn the_type_picks_the_method() {
        assert_eq!(call("_localtime_js", "ii", ""), "break_down_at(a, b)");
        assert_eq!(call("_localtime_js", "ji", "i"), "break_down(a, b)");
        assert_eq!(
            call("_localtime_js", "iii", ""),
            "break_down_unchecked(join(a, b), c)"
        );
        assert_eq!(
            call("_mktime_js", "i", "i"),
            "in_halves(|guest| guest.make_time(a))"
        );
        assert_eq!(call("invoke_vii", "iii", ""), "invoke(a, (b, c))");
        assert_eq!(call("invoke_jj", "ij", "j"), "invoke(a, b)");
        assert_eq!(
            call("invoke_jj", "iii", "i"),
            "invoke_through(\"dynCall_jj\", (a, b, c))"
        );
    }

    #[test]
    fn another_type_is_another_function() {
        assert!(find("abort", "iiii", "").is_none());
        assert!(find("invoke_vii", "ii", "").is_none());
        assert!(find("invoke_", "i", "").is_none());
        assert!(find("invoke_v\"", "i", "").is_none());
        assert!(find("_emscripten_memcpy_js", "iji", "").is_none());
    }

    #[test]
    fn the_c_library_is_inferred_or_asked_for() {
        let stat = || find("__syscall_stat64", "ii", "i").unwrap();
        let old = [
            stat(),
            find("_localtime_js", "ii", "").unwrap(),
            find("emscripten_date_now", "", "d").unwrap(),
        ];
        let of = |builtins: &[Builtin], exports: &[&str], version: Option<&str>| {
            let version = version.map(|text| text.to_owned().try_into().unwrap());
            Libc::of(builtins, exports, version).ok()
        };
        assert_eq!(of(&old, &[], None), Some(Libc::PaddedStat));
        assert_eq!(of(&old, &[], Some("3.1.42")), Some(Libc::Current));
        assert_eq!(
            of(&[stat()], &["_emscripten_stack_restore"], None),
            Some(Libc::Current)
        );
        assert_eq!(of(&[stat()], &[], Some("3.1.9")), Some(Libc::Time32));
        assert_eq!(of(&[stat()], &[], None), None);
        assert!(Version::try_from("3.1".to_owned()).is_err());
    }
}
