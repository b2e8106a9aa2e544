//! Manifests as people save them: an edit adds its own lines and changes no other byte.

use crate::scratch::{Scratch, answering};

/// Each with `<` and `>` around what the tool should add.
const FORMS: &[&str] = &[
    "# head\n[workspace]   # why\nmembers = [ ]\n\n[workspace.dependencies] # shared\nlog   = '0.4' # old\n<m = @\n>\n\
     # modules\n[workspace.metadata.wasm-native.dependencies]\nm = 'm.wat' # ours\n",
    "workspace.dependencies.log = \"0.4\"\nworkspace.metadata.wasm-native.dependencies.m.path = \"m.wat\"\n\
     workspace.dependencies.cc = \"1\"\n<workspace.dependencies.m = @\n>\n[profile.dev]\n",
    "[workspace]\ndependencies = {log=\"0.4\"<, m = @>}\n\
     metadata = { wasm-native = { dependencies = { m = { path = \"m.wat\" } } } }",
    "[workspace.metadata.\"wasm-native\".dependencies.m]\npath = \"\"\"m.wat\"\"\"<\n\n[workspace.dependencies]\nm = @\n>",
];

pub fn every_form_is_preserved() {
    let link = r#"{ path = "wasm-native/m", package = "workspace-wasm-m" }"#;
    for form in FORMS {
        for (mark, newline) in [("", "\n"), ("\u{feff}", "\r\n")] {
            let form = format!("{mark}{}", form.replace('\n', newline));
            let (added_from, added_to) = (form.find('<').unwrap(), form.find('>').unwrap());
            let scratch = Scratch::new();
            scratch.write(
                "Cargo.toml",
                [&form[..added_from], &form[added_to + 1..]].concat(),
            );
            scratch.write(
                "m.wat",
                format!("{mark};; a comment{newline}{}", answering(1)),
            );
            scratch
                .succeeds("cargo wasm-native")
                .says("1 newly compiled");
            let expected = form.replace(['<', '>'], "").replace('@', link);
            assert_eq!(scratch.read("Cargo.toml"), expected);

            scratch.succeeds("cargo wasm-native add m.wat --name n; cargo wasm-native remove n");
            let restored = scratch.read("Cargo.toml");
            let added_header =
                format!("{newline}[workspace.metadata.wasm-native.dependencies]{newline}");
            assert!(
                restored == expected || restored == expected + &added_header,
                "{restored}"
            );
        }
    }
}

pub fn a_linked_manifest_keeps_its_link_and_mode() {
    let scratch = Scratch::new();
    scratch.write_program("app");
    scratch.succeeds("mv Cargo.toml real.toml; ln -s real.toml Cargo.toml; chmod 640 real.toml");
    scratch.succeeds("cargo wasm-native");
    assert!(scratch.path("Cargo.toml").is_symlink());
    assert!(scratch.read("real.toml").contains("wasm-native/app_wasm"));
    scratch.prints("find real.toml -perm 640", "real.toml");
}
