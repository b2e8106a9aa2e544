
/// Asks `cargo wasm-native` for the library, and returns its instructions to Cargo.
/// Gives `None` if the tool is not installed.
fn ask_tool(extra: &[&str]) -> Option<String> {
    let tool = env::var_os("WASM_NATIVE_TOOL").unwrap_or("cargo-wasm-native".into());
    let output = Command::new(tool)
        .args(["link", "--bindings", BINDINGS, "--runtime", RUNTIME])
        .args(extra)
        .stderr(Stdio::inherit())
        .output();
    match output {
        Ok(output) if output.status.success() => {
            Some(String::from_utf8_lossy(&output.stdout).into_owned())
        }
        Ok(output) => fail(&format!("`cargo wasm-native` failed ({})", output.status)),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => fail(&format!("cannot run `cargo wasm-native`: {error}")),
    }
}

/// Lets `cargo check` and editors carry on. A build stops at the library that is not there, and
/// Cargo then shows `why`.
fn do_without_library(why: &str, advice: &str) {
    println!("cargo::warning={why}");
    println!("cargo::warning={advice}");
    println!("cargo::rustc-env=WASM_NATIVE_SYMBOL=wasm_native_missing");
    println!("cargo::rustc-link-lib=static=wasm_native_missing_library");
    // A file that never exists makes Cargo run this again, until the tool appears.
    println!("cargo::rerun-if-changed=.tool-not-installed");
}

fn fail(why: &str) -> ! {
    eprintln!("{why}");
    exit(1)
}
