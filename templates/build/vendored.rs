
const INDEX: &str = include_str!("lib/index.txt");

fn main() {
    let target = env::var("TARGET").expect("Cargo sets it");
    let folder = env::current_dir().expect("Cargo starts us in the crate's folder");
    let carried = field(&format!("library {target}")).and_then(|rest| rest.split(' ').next());

    // Only in its own workspace can the module have changed since it was vendored.
    let is_downloaded = folder.ancestors().any(|up| up.join(".cargo-ok").exists());
    let is_at_home = folder.join("../../Cargo.toml").exists()
        && folder.join("../../wasm-native").exists()
        && !folder.join("Cargo.toml.orig").exists();

    if is_at_home && !(is_downloaded && carried.is_some()) {
        let source = carried.and(field("source"));
        let extra = source.map(|source| vec!["--carried", source]);
        match ask_tool(&extra.unwrap_or_default()) {
            Some(instructions) => {
                print!("{instructions}");
                if instructions.contains("cargo::rustc-link-lib=") {
                    return;
                }
            }
            None if module_has_changed() => {
                return do_without_library("the module has changed since it was vendored", INSTALL);
            }
            None if carried.is_none() => return do_without_library(&lacks(&target), INSTALL),
            None => println!("cargo::rerun-if-env-changed=WASM_NATIVE_TOOL"),
        }
    }
    let Some(symbol) = carried else {
        let advice =
            format!("its authors can add `--target {target}` to `cargo wasm-native vendor`");
        return do_without_library(&lacks(&target), &advice);
    };
    let name = field("link").expect("the index names the library");
    // A copy, since Cargo may use this answer for another checkout once this one is gone.
    let out_dir = env::var("OUT_DIR").expect("Cargo sets it");
    let library = format!("lib/{target}/lib{name}.a");
    let copy = |bytes| std::fs::write(format!("{out_dir}/lib{name}.a"), bytes);
    if let Err(error) = std::fs::read(&library).and_then(copy) {
        fail(&format!("cannot copy the vendored `{library}`: {error}"));
    }
    println!("cargo::rerun-if-changed=lib");
    println!("cargo::rustc-env=WASM_NATIVE_SYMBOL={symbol}");
    println!("cargo::rustc-link-search=native={out_dir}");
    println!("cargo::rustc-link-lib=static={name}");
}

fn lacks(target: &str) -> String {
    let carried = |line: &'static str| line.strip_prefix("library ")?.split(' ').next();
    let carried = Vec::from_iter(INDEX.lines().filter_map(carried)).join(", ");
    format!("this crate has no library for {target}, only for {carried}")
}

/// The rest of the index's line that starts with `key`.
fn field(key: &str) -> Option<&'static str> {
    let mut lines = INDEX.lines();
    lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(' '))
}

/// Whether the module's file has, or any that it is built from.
fn module_has_changed() -> bool {
    let inputs = INDEX.lines().filter_map(|line| line.strip_prefix("input "));
    let files = field("module").into_iter().chain(inputs);
    files.filter_map(|it| it.split_once(' ')).any(has_changed)
}

/// Compares the FNV-1a hash of a file, carriage returns left out, with the index's.
fn has_changed((checksum, path): (&str, &str)) -> bool {
    let Ok(bytes) = std::fs::read(path) else {
        return false;
    };
    println!("cargo::rerun-if-changed={path}");
    let mut hash: u64 = 0xcbf2_9ce4_8422_2325;
    for byte in bytes.into_iter().filter(|&byte| byte != b'\r') {
        hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    }
    format!("{hash:016x}") != checksum
}
