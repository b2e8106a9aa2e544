//! Defines what `interfaces.rs` lists.

pub use component_abi::Borrow;
use component_abi::raw::{HostObject, ResourceType};

macro_rules! resources {
    ($($(#[$doc:meta])* $name:ident = $key:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name(pub(crate) HostObject);

        component_abi::resource!($name(HostObject), const { ResourceType::of_host($key) }, None);
    )*};
}

macro_rules! records {
    ($($name:ident { $($field:ident: $ty:ty),* })*) => {$(
        #[derive(Clone)]
        pub struct $name {
            $(pub $field: $ty),*
        }

        component_abi::record!($name { $($field: $ty),* });
    )*};
}

macro_rules! variants {
    ($($name:ident { $($case:ident $(($ty:ty))?),* })*) => {$(
        #[derive(Clone)]
        pub enum $name {
            $($case $(($ty))?),*
        }

        component_abi::variant!($name { $($case $(($ty))?),* });
    )*};
}

macro_rules! flags {
    ($($name:ident { $($flag:ident),* })*) => {$(
        #[derive(Clone, Copy)]
        pub struct $name(u32);

        const _: () = {
            #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
            enum Bit {
                $($flag),*
            }

            impl $name {
                $(pub const $flag: Self = Self(1 << Bit::$flag as u32);)*
            }
        };

        component_abi::flags!($name { $($flag),* });
    )*};
}

macro_rules! functions {
    ($($module:ident {
        $($interface:literal $name:literal $function:ident($($param:ident: $ty:ty),*) -> $result:ty;)*
    })*) => {
        /// A program links only those that its components import.
        pub mod served {
            $(pub mod $module {
                use component_abi::raw::{Guest, Trap, serve};

                use crate::types::*;

                $(pub fn $function(
                    wasi: &wasi::Wasi,
                    guest: &mut Guest<'_>,
                    args: &[i64],
                ) -> Result<i64, Trap> {
                    serve::<($($ty,)*), $result>(guest, args, |guest, ($($param,)*)| {
                        let call = crate::Call { wasi, watch: guest.watch() };
                        crate::failure::Answer::answer(crate::$module::$function(call, $($param),*))
                    })
                })*
            })*

            /// `interface` is like `wasi:io/poll@0.2.3`.
            pub fn function_named(interface: &str, name: &str) -> Option<crate::raw::Function> {
                match (interface.strip_prefix("wasi:")?.split_once("@0.2.")?.0, name) {
                    $($(($interface, $name) => Some($module::$function),)*)*
                    _ => None,
                }
            }
        }
    };
}

include!("interfaces.rs");
