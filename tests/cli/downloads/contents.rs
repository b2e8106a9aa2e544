//! Finding the module and its glue in a package.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::*;

fn inspected(scratch: &Scratch, argument: &str) -> serde_json::Value {
    let command = format!("{ONLINE} inspect {argument} --message-format json");
    serde_json::from_str(&scratch.succeeds(&command).stdout).unwrap()
}

fn importing_from(loader: &str, answer: i32) -> Vec<u8> {
    let text = format!(
        r#"(module (@custom "made for" "{loader}") (import "{loader}" "notify" (func))
           (func (export "answer") (result i32) i32.const {answer}))"#
    );
    wat::parse_str(text).unwrap()
}

pub fn builds_for_several_loaders_are_one_module() {
    let (scratch, registry) = start();
    let (web, node) = (importing_from("wbg", 1), importing_from("./m_bg.js", 1));
    let other = importing_from("wbg", 2);
    let same: [(&str, &[u8]); 2] = [("node/m.wasm", &node), ("web/m.wasm", &web)];
    registry.publish("one", "1.0.0", &tarball(&same));
    registry.publish(
        "two",
        "1.0.0",
        &tarball(&[same[0], same[1], ("web/n.wasm", &other)]),
    );
    registry.publish("none", "1.0.0", &tarball(&[("index.js", b"")]));

    assert_eq!(inspected(&scratch, "npm:one")["sha256"], sha256(&node));
    scratch
        .fails(
            &format!("{ONLINE} add npm:two"),
            "holds 2 different modules",
        )
        .says("node/m.wasm (")
        .says("web/n.wasm (")
        .says("`npm:two@1.0.0/node/m.wasm`");
    scratch.fails(
        &format!("{ONLINE} add npm:two/web/n.wam"),
        "did you mean `web/n.wasm`?",
    );
    scratch.fails(
        &format!("{ONLINE} add npm:two/../record"),
        "has no file `../record`",
    );
    scratch.fails(&format!("{ONLINE} add npm:none"), "holds no module");
    scratch.succeeds(&format!("{ONLINE} add npm:two/web/n.wasm"));
    assert!(
        scratch
            .read("Cargo.toml")
            .contains(r#"{ npm = "two@1.0.0", path = "web/n.wasm", sha256"#)
    );
    assert_eq!(inspected(&scratch, "two")["sha256"], sha256(&other));
}

pub fn a_module_is_found_inside_javascript() {
    let (scratch, registry) = start();
    let probe = wat::parse_str("(module (func (drop (v128.const i64x2 0 0))))").unwrap();
    let [probe, first, second] = [probe, module(1), module(2)].map(|it| BASE64.encode(it));
    let script =
        format!("test('{probe}'); load(\"data:application/wasm;base64,{first}\", 'AGFzbQEAAAAB')");
    let bundle = format!("[`{first}`, `{second}`]");
    let copies = [
        ("index.js", script.as_bytes()),
        ("esm/index.mjs", script.as_bytes()),
    ];
    registry.publish("one", "1.0.0", &tarball(&copies));
    registry.publish(
        "two",
        "1.0.0",
        &tarball(&[copies[0], ("all.js", bundle.as_bytes())]),
    );

    let hash = |argument| inspected(&scratch, argument)["sha256"].clone();
    assert_eq!(hash("npm:one"), sha256(&module(1)));
    assert_eq!(hash("npm:two/index.js"), sha256(&module(1)));
    scratch
        .fails(
            &format!("{ONLINE} inspect npm:two/all.js"),
            "holds 2 different modules",
        )
        .says("all.js.2.wasm");
    assert_eq!(hash("npm:two/all.js.2.wasm"), sha256(&module(2)));
}

/// The scripts here do not parse, so the warning tells which one was taken for the glue.
pub fn the_likeliest_script_is_taken_for_the_glue() {
    let (scratch, registry) = start();
    let (module, plain) = (importing_from("./m_bg.js", 1), module(1));
    let [holds, names, other] = ["notify (", "'m_bg.wasm' (", "("].map(str::as_bytes);
    type Files<'a> = &'a [(&'a str, &'a [u8])];
    let cases: [(&[u8], Files, &str); 5] = [
        (
            &module,
            &[("a/m.js", holds), ("a/m_bg.js", holds)],
            "a/m_bg.js",
        ),
        (
            &module,
            &[("a/m.js", holds), ("a/m_bg.js", other)],
            "a/m.js",
        ),
        (&module, &[("0/m.js", holds), ("a/z.cjs", holds)], "a/z.cjs"),
        (
            &plain,
            &[("a/index.js", other), ("es/x.js", names)],
            "es/x.js",
        ),
        (
            &plain,
            &[("b/x.js", names), ("c/x.js", names), ("c/x.d.ts", b"")],
            "c/x.js",
        ),
    ];
    for (index, (module, scripts, expected)) in cases.into_iter().enumerate() {
        let files = [&[("a/m_bg.wasm", module)], scripts].concat();
        registry.publish("thing", &format!("1.0.{index}"), &tarball(&files));
        scratch
            .succeeds(&format!("{ONLINE} add npm:thing"))
            .says("is used without its glue")
            .says(&format!("package/{expected}`"));
    }
    registry.publish(
        "thing",
        "2.0.0",
        &tarball(&[("m.wasm", &plain), ("m.js", b"// Written by hand.")]),
    );
    scratch
        .succeeds(&format!("{ONLINE} add npm:thing"))
        .omits("warning");
    scratch.replace("Cargo.toml", "npm = ", "glue = \"m.js\", npm = ");
    scratch.fails(
        "cargo wasm-native",
        "is not glue for `npm:thing@2.0.0/m.wasm`",
    );
}
