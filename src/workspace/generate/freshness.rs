//! Makes Cargo run a build script again whenever its library is not the module's present one.
//!
//! Cargo compares files by modification time, and takes two checkouts that share a target folder
//! for one. Only variables are compared by value. But one variable that held the module's digest
//! would be unset under plain Cargo, so each change between the two would build everything again.
//!
//! So there are two variables for each bit of the digest, one for either value. A script watches
//! those that spell the digest that it linked, and our commands set those that contradict the
//! present one. A script thus sees a set variable exactly when the two digests differ.

use crate::workspace::cache::Digest;

/// The variables for the script of `package` to watch, once it has linked `state`.
pub fn watched(package: &str, state: &Digest) -> Vec<String> {
    spell(package, state.bits())
}

/// The variables to set while the module of `package` is in `state`.
pub fn to_set(package: &str, state: &Digest) -> Vec<String> {
    spell(package, !state.bits())
}

/// The variables to set while the module of `package` is unusable, so that no library will do.
pub fn all(package: &str) -> Vec<String> {
    [spell(package, 0), spell(package, !0)].concat()
}

fn spell(package: &str, bits: u64) -> Vec<String> {
    let owner = Digest::of_bytes(package.as_bytes()).bits() as u32;
    let name = |index| format!("WASM_NATIVE_{owner:08X}_{index}_{}", bits >> index & 1);
    (0..u64::BITS).map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_sees_a_variable_only_if_its_own_module_has_changed() {
        let sees = |package, linked: u32, present: u32| {
            let set = to_set("app", &Digest::of_value(&present));
            let watched = watched(package, &Digest::of_value(&linked));
            watched.iter().any(|name| set.contains(name))
        };
        for linked in 0..20 {
            for present in 0..20 {
                assert_eq!(sees("app", linked, present), linked != present);
                assert!(!sees("other", linked, present));
            }
        }
    }
}
