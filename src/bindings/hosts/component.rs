//! A component's built-in imports: what its own glue needs, and WASI 0.2.
//!
//! A function of WASI's is built in if its name is known and its types are WASI's. Any other is
//! left to the host.

use heck::ToKebabCase;

use crate::bindings::from::Config;
use crate::bindings::from::wit::{self, Positions, Provided};
use crate::bindings::model::{Builtin, Command, Expr, Needs, Services, Standing, Support};
use crate::wasm::Interface;
use crate::wasm::component::convention::Intrinsic;
use crate::wasm::component::{Function, Group, Type, TypeId, World};

pub fn provide(interface: &Interface, world: &World, config: &Config) -> Provided {
    let builtin = |path: &str, which: Expr, index: usize, needs| {
        let params = match &interface.imports[index].ty {
            crate::abi::ExternType::Func(ty) => ty.params.len(),
            _ => 0,
        };
        let args = Expr::List((0..params).map(Expr::Param).collect());
        Builtin {
            call: Expr::call(path, [Expr::Instance, which, args]),
            needs,
            standing: Standing::Fixed,
        }
    };
    let intrinsic = |it| {
        builtin(
            "component_abi::raw::intrinsic",
            Expr::Number(it),
            it,
            Needs::Nothing,
        )
    };
    let mut builtins = Vec::from_iter((0..Intrinsic::ALL.len()).map(|it| Some(intrinsic(it))));
    builtins.extend(wit::imported(world).map(|(index, (group, function))| {
        let function = Expr::Name(wasi_function(world, group, function)?);
        Some(builtin(
            "wasi_preview2::raw::serve",
            function,
            index,
            Needs::Wasi,
        ))
    }));
    let is_imported = |key: &str| world.types.contains(&Type::HostResource(key.into()));
    let resources = wasi::RESOURCES.iter().filter(|it| is_imported(it.0));
    let resources =
        Vec::from_iter(resources.map(|(key, path)| (key.to_string(), path.to_string())));

    let run = wit::exported(world).find(|it| wit::is_run(world, *it));
    let run = run.and_then(|it| Positions::new(interface, world).export(it.1.body.as_ref()?));
    let mut services = Services {
        command: run.map(|(_, export)| Command {
            run: Expr::call("wasi_preview2::raw::run", [Expr::Instance, export]),
            yields_name: false,
        }),
        ..Services::default()
    };
    let mut crates = vec![Support::Runtime, Support::ComponentAbi];
    if builtins.iter().flatten().any(|it| it.needs == Needs::Wasi)
        || services.command.is_some()
        || !resources.is_empty()
        || config.always_takes_wasi
    {
        services.needs = Needs::Wasi;
        crates.extend([Support::Wasi, Support::WasiPreview2]);
    }
    (services.crates).extend(crates.into_iter().map(|it| (it, Vec::new())));
    Provided {
        builtins,
        resources: resources.into_iter().collect(),
        services,
    }
}

/// The path of the built-in for an import.
fn wasi_function(
    world: &World,
    group: &Group<()>,
    function: &Function<()>,
) -> Option<&'static str> {
    let name = group.compatible_name();
    let interface = name.strip_prefix("wasi:")?.strip_suffix("@0.2")?;
    let is_meant = |it: &&Row| it.interface == interface && it.name == function.name;
    let (row, signature) = (wasi::FUNCTIONS.iter().find(is_meant)?, &function.signature);
    let params = Vec::from_iter(signature.params.iter().map(|it| Some(it.1)));
    (all_fit(world, row.params, &params) && (row.result)(world, signature.result))
        .then_some(row.path)
}

struct Row {
    interface: &'static str,
    name: &'static str,
    path: &'static str,
    params: &'static [Check],
    result: Check,
}

/// Whether a type of the world, or the lack of one, is what a Rust type stands for.
type Check = fn(&World, Option<TypeId>) -> bool;

trait Wit {
    fn is(world: &World, ty: &Type) -> bool;

    fn fits(world: &World, id: Option<TypeId>) -> bool {
        id.is_some_and(|id| Self::is(world, &world.types[id]))
    }
}

fn all_fit(world: &World, checks: &[Check], ids: &[Option<TypeId>]) -> bool {
    checks.len() == ids.len() && checks.iter().zip(ids).all(|(fits, id)| fits(world, *id))
}

/// Whether a type's members have these names, in Rust's spelling.
fn are_named<'a>(names: impl Iterator<Item = &'a String>, expected: &[&str]) -> bool {
    names
        .cloned()
        .eq(expected.iter().map(|it| it.to_kebab_case()))
}

impl Wit for () {
    fn is(_: &World, _: &Type) -> bool {
        false
    }

    fn fits(_: &World, id: Option<TypeId>) -> bool {
        id.is_none()
    }
}

macro_rules! wit {
    ($(<$($part:ident),*> $ty:ty: |$world:pat_param| $pattern:pat $(if $condition:expr)?,)*) => {$(
        impl<$($part: Wit),*> Wit for $ty {
            fn is($world: &World, ty: &Type) -> bool {
                matches!(ty, $pattern $(if $condition)?)
            }
        }
    )*};
}

macro_rules! tuples {
    ($(($($part:ident),*))*) => {$(wit! {
        <$($part),*> ($($part,)*): |world| Type::Tuple(items)
            if all_fit(world, &[$($part::fits),*], &Vec::from_iter(items.iter().copied().map(Some))),
    })*};
}

wit! {
    <> bool: |_| Type::Bool,
    <> u8: |_| Type::Unsigned(8),
    <> u16: |_| Type::Unsigned(16),
    <> u32: |_| Type::Unsigned(32),
    <> u64: |_| Type::Unsigned(64),
    <> String: |_| Type::String,
    <T> Vec<T>: |world| Type::List(item) if T::fits(world, Some(*item)),
    <T> Option<T>: |world| Type::Option(some) if T::fits(world, Some(*some)),
    <T, E> Result<T, E>: |world| Type::Result(ok, error) if T::fits(world, *ok) && E::fits(world, *error),
    <T> Borrow<T>: |world| Type::Borrow(resource) if T::is(world, &Type::Own(*resource)),
}

tuples!((A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E, F, G, H));

struct Borrow<T>(T);

// These types only stand for those of the support crate.
#[allow(dead_code, private_interfaces)]
mod wasi {
    use super::*;

    macro_rules! resources {
        ($($(#[$doc:meta])* $name:ident = $key:literal,)*) => {
            $(pub struct $name;)*
            wit!($(<> $name: |world| Type::Own(it) if world.types[*it] == Type::HostResource($key.into()),)*);

            /// Each key, with the path of its type.
            pub const RESOURCES: &[(&str, &str)] =
                &[$(($key, concat!("wasi_preview2::", stringify!($name)))),*];
        };
    }

    macro_rules! records {
        ($($name:ident { $($field:ident: $ty:ty),* })*) => {$(
            pub struct $name;
            wit!(<> $name: |world| ty @ Type::Record(fields)
                if are_named(fields.iter().map(|it| &it.0), &[$(stringify!($field)),*])
                    && all_fit(world, &[$(<$ty>::fits),*], &Vec::from_iter(ty.parts().into_iter().map(Some))),
            );
        )*};
    }

    macro_rules! variants {
        ($($name:ident { $($case:ident $(($ty:ty))?),* })*) => {$(
            pub struct $name;

            impl Wit for $name {
                #[allow(unused_parens)]
                fn is(world: &World, ty: &Type) -> bool {
                    let names = match ty {
                        Type::Variant(cases) => Vec::from_iter(cases.iter().map(|it| &it.0)),
                        Type::Enum(cases) => cases.iter().collect(),
                        _ => return false,
                    };
                    are_named(names.into_iter(), &[$(stringify!($case)),*])
                        && all_fit(world, &[$(<($($ty)?)>::fits),*], &ty.cases().unwrap_or_default())
                }
            }
        )*};
    }

    macro_rules! flags {
        ($($name:ident { $($flag:ident),* })*) => {$(
            pub struct $name;
            wit!(<> $name: |_| Type::Flags(names) if are_named(names.iter(), &[$(stringify!($flag)),*]),);
        )*};
    }

    macro_rules! functions {
        ($($module:ident {
            $($interface:literal $name:literal $function:ident($($param:ident: $ty:ty),*) -> $result:ty;)*
        })*) => {
            pub(super) const FUNCTIONS: &[Row] = &[$($(Row {
                interface: $interface,
                name: $name,
                path: concat!("wasi_preview2::raw::", stringify!($module), "::", stringify!($function)),
                params: &[$(<$ty>::fits),*],
                result: <$result>::fits,
            },)*)*];
        };
    }

    include!("../../../templates/wasi-preview2/src/interfaces.rs");
}
