//! Cargo's configuration, in the forms that Cargo accepts.

use crate::scratch::Scratch;

/// The targets that `list` reports, after these flags.
fn targets(scratch: &Scratch, prefix: &str, flags: &str) -> Vec<String> {
    let script = format!("{prefix} cargo wasm-native list --message-format json {flags}");
    let target = |line| {
        let message: serde_json::Value = serde_json::from_str(line).unwrap();
        message["target"].as_str().unwrap().to_owned()
    };
    scratch
        .succeeds(&script)
        .stdout
        .lines()
        .map(target)
        .collect()
}

pub fn settings_that_we_do_not_need_never_stop_us() {
    let scratch = Scratch::new();
    scratch.write_program("tolerant");
    scratch.write(
        ".cargo/config.toml",
        "\u{feff}[build]\r\njobs = \"default\"\r\nlater = [{ a = 1 }]\r\n[term]\r\nprogress = \"never\"\r\n\
         [http]\r\ntimeout = \"a later form\"\r\n[target.'cfg(later::form)']\r\nrustflags = 1\r\n",
    );
    scratch
        .succeeds("CARGO_BUILD_JOBS=default CARGO_NET_RETRY=often cargo wasm-native")
        .says("1 newly compiled");

    scratch.write(".cargo/config.toml", "[build\n");
    scratch.fails("cargo wasm-native", ".cargo/config.toml:1:7");
}

pub fn layers_override_each_other_as_for_cargo() {
    let (arm, intel) = ("aarch64-apple-darwin", "x86_64-apple-darwin");
    let musl = "x86_64-unknown-linux-musl";
    let building = |target: &str| format!("build.target = {target}\n");
    let scratch = Scratch::new();
    scratch.write_program("layered");
    let include = "include = ['first.toml', { path = 'more/last.toml' }, { path = 'no.toml', optional = true }]\n";
    scratch.write(".cargo/config.toml", include);
    scratch.write(".cargo/first.toml", building(&format!("'{arm}'")));
    scratch.write(".cargo/more/last.toml", "include = ['inner.toml']");
    scratch.write(".cargo/more/inner.toml", "include = ['../config.toml']");
    assert_eq!(targets(&scratch, "", ""), [arm]);

    scratch.write(".cargo/more/inner.toml", building(&format!("'{intel}'")));
    assert_eq!(targets(&scratch, "", ""), [intel]);
    let variable = format!("CARGO_BUILD_TARGET={musl}");
    assert_eq!(targets(&scratch, &variable, ""), [musl]);
    assert_eq!(
        targets(&scratch, &variable, "--config .cargo/first.toml"),
        [arm]
    );

    scratch.write(".cargo/config.toml", building(&format!("['{arm}']")));
    scratch.write("../.cargo/config.toml", building(&format!("['{intel}']")));
    assert_eq!(targets(&scratch, "", ""), [intel, arm]);
    assert_eq!(targets(&scratch, &variable, ""), [musl]);
    scratch.write("extra.toml", building(&format!("['{musl}']")));
    let flag = "--config 'include=[\"extra.toml\"]'";
    assert_eq!(targets(&scratch, "", flag), [intel, arm, musl]);

    scratch.write("../.cargo/config.toml", "build.target-dir = 'out'");
    scratch.succeeds("cargo wasm-native; test -d ../out/wasm-native");
    scratch.succeeds(
        "cargo wasm-native --config 'build.target-dir=\"here\"'; test -d here/wasm-native",
    );
}

pub fn flags_for_a_cfg_choose_the_variants() {
    let scratch = Scratch::new();
    scratch.write_program("flagged");
    let cpus = |cfg: &str| {
        let flags = format!("[target.'cfg({cfg})']\nrustflags = '-C target-cpu=x86-64-v3'\n");
        scratch.write(".cargo/config.toml", flags);
        let script = "cargo wasm-native inspect flagged_wasm --target x86_64-unknown-linux-musl --message-format json";
        let report: serde_json::Value =
            serde_json::from_str(&scratch.succeeds(script).stdout).unwrap();
        report["cpus"].as_array().unwrap().len()
    };
    assert_eq!(
        [cpus("all(unix, target_env = \"musl\")"), cpus("windows")],
        [1, 2]
    );
}

pub fn an_included_linker_is_used() {
    let mut scratch = Scratch::building();
    // Its own Cargo may be too old for `include`.
    scratch.set("RUSTC", crate::cross_tools::tool("rustc"));
    scratch.write_program("included");
    scratch.write(".cargo/config.toml", "include = ['cross.toml']");
    scratch.write(
        ".cargo/cross.toml",
        "target.aarch64-unknown-linux-gnu.linker = './link'",
    );
    scratch.write("link", "#!/bin/sh\necho my own linker >&2; exit 1\n");
    let build = "chmod +x link; cargo wasm-native build --target aarch64";
    scratch.fails(build, "my own linker");
}
