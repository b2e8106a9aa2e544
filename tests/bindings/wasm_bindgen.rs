//! What is made of wasm-bindgen's glue. `tests/projects/bindgen` calls the crates.

use cargo_wasm_native::bindings::{self, BindingCrate, Config, Glue, Signatures};
use cargo_wasm_native::options::Options;
use cargo_wasm_native::wasm::Module;

const MODULE: &str = r#"(module
    (import "wbg" "__wbg_f_01" (func (param i32) (result i32)))
    (memory (export "memory") 1)
    (func (export "__wbindgen_malloc") (param i32 i32) (result i32) unreachable)
    (func (export "size") (param i32 i32) (result i32) unreachable))"#;

const WRAPPER: &str = "(text) { return wasm.size(passStringToWasm0(text, wasm.__wbindgen_malloc), WASM_VECTOR_LEN); }";
const TYPED: &str = "fn size(&mut self, text: &str) -> Result<i32, Trap>";

/// Also renders the crate. An error is the glue's.
fn read(wat: &str, glue: &str) -> Result<Signatures, String> {
    let (bytes, options) = (wat::parse_str(wat).unwrap(), Options::default());
    let interface = &Module::parse(&bytes).unwrap().interface(&options);
    let mut load = |path: &str| Ok((path == "glue.js").then(|| glue.to_owned()));
    let glue = Glue::read("glue.js", &mut load, &bytes, interface).map_err(|it| it.message)?;
    let mut config = Config::default();
    config.glue = glue.map(Into::into);
    let request = BindingCrate {
        name: "module",
        prefix: "test",
        source: "module.wat",
        interface,
        options: &options,
        config: &config,
    };
    bindings::binding_crate(&request).unwrap();
    Ok(bindings::signatures(interface, &config).unwrap())
}

fn with_shim(wrapper: &str, shim: &str) -> Signatures {
    let glue =
        format!("export function size{wrapper}\nexport function __wbg_f_01(arg0) {{ {shim} }}");
    read(MODULE, &glue).unwrap()
}

#[test]
fn every_loaders_layout_is_read() {
    for layout in [
        "export function size@ export function __wbg_f_01#",
        "module.exports.size = function@; module.exports.__wbg_f_01 = function#;",
        "function size@ exports.size = size; const imports = { __wbg_f_01: function# };",
        "export function size@ function get() { imports.wbg.__wbg_f_01 = function#; }",
        "(function() { __exports.size = function@; imports.wbg = { __wbg_f_01# }; })();",
        "function size$1@ export { size$1 as size }; export const __wbg_f_01 = Math.abs;",
    ] {
        let glue = (layout.replace('@', WRAPPER)).replace('#', "(arg0) { return arg0; }");
        for glue in [glue.replace("wasm.", "wasm$2."), glue] {
            let found = read(MODULE, &glue).unwrap();
            assert_eq!(found.exports[2], Some(Ok(TYPED.into())), "{glue}");
            assert_eq!(found.wanting_imports, [], "{glue}");
        }
    }
}

#[test]
fn a_wrapper_that_is_not_understood_says_why() {
    for (wrapper, reason) in [
        ("(a) { return wasm.size(a); }", "for another build"),
        (
            "(a, b) { for (;;) wasm.size(a, b); wasm.size(a, b); }",
            "`for (;;)",
        ),
        ("(a, b) { return wasm.size(a, b) + 1; }", "`+`"),
        (
            "(a, b) { return wasm.size(mine(a), b); }",
            "a call to `mine`",
        ),
        (
            "(a, b) { wasm.size(a, b); wasm.size(b, a); }",
            "a second call",
        ),
        (
            "(a) { return wasm.size(a, 7); }",
            "one of the export's arguments",
        ),
        ("(a, b = 1) { return wasm.size(a, b); }", "`function size("),
        (
            "(a, b) { try { return wasm.size(a, b); } catch { return 0; } }",
            "a `catch`",
        ),
    ] {
        let found = with_shim(wrapper, "").exports[2]
            .clone()
            .unwrap()
            .unwrap_err();
        assert!(
            found.replace('"', "").contains(reason),
            "{wrapper}: {found}"
        );
    }
}

#[test]
fn a_shim_that_cannot_be_built_in_says_why() {
    for (shim, reason) in [
        ("return fetch(arg0);", "`fetch`"),
        ("return Object.groupBy(arg0);", "`Object.groupBy`"),
        ("getObject(arg0).then(arg0);", "`.then()`"),
        ("return addHeapObject(() => 1);", "a callback"),
        ("if (arg0) return 1; return 2;", "an early `return`"),
        ("wasm.missing(arg0);", "`missing`"),
    ] {
        let found = with_shim(WRAPPER, shim);
        assert_eq!(found.exports[2], Some(Ok(TYPED.into())));
        assert!(found.wanting_imports[0].1.contains(reason), "{shim}");
    }
    let own_map = "import { Map } from 'other'; export function __wbg_f_01() { new Map(); }";
    assert!(
        read(MODULE, own_map).unwrap().wanting_imports[0]
            .1
            .contains("`Map`")
    );
    let endless = "export function __wbg_f_01() { return handleError(function () {}, arguments); }
        function handleError() { try {} catch (e) { handleError(function () {}, arguments); } }";
    assert_eq!(read(MODULE, endless).unwrap().wanting_imports.len(), 1);
}

#[test]
fn glue_for_another_module_is_an_error() {
    let glue = format!("export function size{WRAPPER} export function __wbg_f_02() {{}}");
    let error = read(MODULE, &glue).err().unwrap();
    assert!(error.contains("`__wbg_f_01`"), "{error}");
}

#[test]
fn no_edit_to_glue_makes_its_reader_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for (wat, glue) in [
        (
            include_str!("../projects/bindgen/older.wat"),
            include_str!("../projects/bindgen/older.js"),
        ),
        (
            include_str!("../projects/bindgen/newer.wat"),
            include_str!("../projects/bindgen/newer_bg.js"),
        ),
    ] {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let mut pieces = Vec::new();
        for piece in glue.split_inclusive(|c| !is_word(c)) {
            let (word, sign) = piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len());
            pieces.extend([word, sign]);
        }
        let places =
            Vec::from_iter((0..pieces.len()).filter(|&it| pieces[it].starts_with(is_word)));
        let mut parsed = 0;
        for _ in 0..100 {
            let mut edited = pieces.clone();
            for _ in 0..3 {
                let [to, from] = [(); 2].map(|()| places[random.usize(..places.len())]);
                edited[to] = pieces[from];
            }
            parsed += usize::from(read(wat, &edited.concat()).is_ok());
        }
        assert!(parsed > 10, "{parsed}");
    }
}
