//! What is learnt from Emscripten's glue, and from running a module's constructors.

use cargo_wasm_native::bindings::{self, BindingCrate, Config, Glue, Signatures};
use cargo_wasm_native::options::Options;
use cargo_wasm_native::wasm::overrides::Override;
use cargo_wasm_native::wasm::{Interface, Module};

/// `None` if the script is not the module's glue.
fn read(binary: &[u8], script: &str, declaration: &str) -> Option<(Interface, Config)> {
    let interface = Module::parse(binary)
        .unwrap()
        .interface(&Options::default());
    let mut load = |path: &str| Ok((path == "glue.js").then(|| script.to_owned()));
    let glue = Glue::read("glue.js", &mut load, binary, &interface).unwrap()?;
    let mut config: Config = toml::from_str(declaration).unwrap();
    config.glue = Some(glue.into());
    Some((interface, config))
}

fn signatures(binary: &[u8], script: &str) -> Signatures {
    let (interface, config) = read(binary, script, "").unwrap();
    bindings::signatures(&interface, &config).unwrap()
}

/// Whether the import `a.a` is built in, when the glue has `function` for it after `setting`.
fn is_built_in(ty: &str, setting: &str, function: &str, declaration: &str) -> Option<bool> {
    let wat = format!(r#"(module (import "a" "a" (func {ty})) (memory (export "b") 1))"#);
    let script = format!("{setting}; var wasmImports = {{ a: {function} }}");
    let (interface, config) = read(&wat::parse_str(wat).unwrap(), &script, declaration)?;
    Some(bindings::provided_imports(&interface, &config).unwrap()[0])
}

#[test]
fn only_what_is_understood_is_built_in() {
    let (int, float) = ("(result i32)", "(result f64)");
    let copy = "(param i32 i32 i32)";
    let heap = "var H = new Uint8Array(memory.buffer)";
    let types = "var L = (n) => find(`parameter ${n}`)";
    let invoker = "(param i32 i32 i32) (result i32)";
    #[rustfmt::skip]
    let cases = [
        (true, invoker, types, "(n, t, k) => { var [r, ...a] = L(n); r.f.bind(r) }"),
        (true, invoker, types, "(n, t, k) => { var a; [t, ...a] = L(n); t.f.bind(t) }"),
        (true, float, "var _emscripten_date_now$1 = () => 1", "_emscripten_date_now$1"),
        (false, int, "var _emscripten_date_now = () => f()", "_emscripten_date_now"),
        (true, float, "", "function () { return Date['now']() }"),
        (false, float, "", "() => Date.now() / 1000"),
        (false, float, "var Date = clock()", "() => Date.now()"),
        (true, copy, heap, "(x, y, z) => H.copyWithin(x >>> 0, y >>> 0, y + z >>> 0)"),
        (false, copy, heap, "(x, y, z) => H.copyWithin(y, x, x + z)"),
        (false, copy, "var H = []", "(x, y, z) => H.copyWithin(x, y, y + z)"),
        (true, int, "var n = 7, f = () => n", "() => f()"),
        (true, copy, "function f(x) {}", "function (x) { return f(x) }"),
        (false, copy, "function f(x) {}", "function (x) { return f(log(x)) }"),
        (false, int, "var n = 7; n = 8", "() => n"),
        (false, int, "var n = 7; n++", "() => n"),
        (false, int, "var n = 7; n *= 2", "() => n"),
        (false, int, "var f = () => f()", "f"),
    ];
    for (expected, ty, setting, function) in cases {
        let found = is_built_in(ty, setting, function, "");
        assert_eq!(found, Some(expected), "{setting}; {function}");
    }
}

const CLOCK: &str = r#"(module
    (import "a" "a" (func (result f64))) (memory (export "b") 1) (func (export "c")))"#;
const CLOCK_GLUE: &str = "var wasmImports = { a: () => Date.now() }";

#[test]
fn glue_brings_the_directories_in_memory() {
    let (interface, config) = read(&wat::parse_str(CLOCK).unwrap(), CLOCK_GLUE, "").unwrap();
    let request = BindingCrate {
        name: "module",
        prefix: "test",
        source: "module.wat",
        interface: &interface,
        options: &Options::default(),
        config: &config,
    };
    let files = bindings::binding_crate(&request).unwrap().files;
    assert!((files.values()).any(|it| it.contains("has_memory_directories: true")));
}

#[test]
fn an_override_leaves_minified_imports_built_in() {
    let binary = wat::parse_str(CLOCK).unwrap();
    let (_, config) = read(&binary, CLOCK_GLUE, "").unwrap();
    let own = Override {
        name: "c".into(),
        function: 1,
    };
    let provided = Module::parse(&binary)
        .unwrap()
        .with_overrides(&[own], |module| {
            let interface = module.interface(&Options::default());
            bindings::provided_imports(&interface, &config).unwrap()
        });
    assert_eq!(provided.unwrap(), [true, false]);
}

#[test]
fn rename_goes_before_the_glue() {
    let renamed = |function, name| {
        is_built_in(
            "(result f64)",
            "",
            function,
            &format!("rename.'a.a' = '{name}'"),
        )
    };
    assert_eq!(renamed("() => Date.now()", "mine"), Some(false));
    assert_eq!(renamed("() => clock()", "emscripten_get_now"), Some(true));
}

#[test]
fn the_glue_of_another_module_is_not_taken() {
    assert_eq!(is_built_in("", "", "() => {}, b: () => {}", ""), None);
    let wat = r#"(module (import "a" "a" (func)) (import "a" "b" (func)))"#;
    let is_glue = |script| read(&wat::parse_str(wat).unwrap(), script, "").is_some();
    assert!(is_glue("var wasmImports = { a() {}, b() {} }"));
    assert!(!is_glue("var wasmImports = { a(x) {}, b(x) {} }"));
    assert!(!is_glue("var byHand = { a() {}, b() {} }"));
}

#[test]
fn what_has_no_method_or_traps_says_why() {
    let found = signatures(
        include_bytes!("../projects/embind/guest.wasm"),
        include_str!("../projects/embind/guest.js"),
    );
    let untyped = (found.others.iter()).filter_map(|it| Some((&*it.0, &**it.1.as_ref().err()?)));
    let expected = [
        (
            "the function `unbound`",
            "it has a C++ type that the module does not register",
        ),
        ("the function `later`", "it gives a promise"),
    ];
    assert_eq!(Vec::from_iter(untyped), expected);
    let add = found.others.iter().find(|it| it.0 == "add").unwrap();
    assert!(add.1.as_ref().unwrap().contains("first: f32, second: f64"));

    let minified = wat::parse_str(include_str!("../projects/embind/minified.wat")).unwrap();
    let found = signatures(&minified, include_str!("../projects/embind/minified.js"));
    let reason = "the glue has JavaScript for it that is not a known part of Emscripten";
    assert_eq!(
        found.wanting_imports,
        [3, 7, 8].map(|it| (it, reason.into()))
    );
}

/// What is known of the constant `N` of a module whose constructors have this body.
fn registered(pages: u32, body: &str) -> Result<String, String> {
    let wat = format!(
        r#"(module
            (import "env" "_embind_register_bool" (func $bool (param i32 i32 i32 i32)))
            (import "env" "_embind_register_constant" (func $constant (param i32 i32 f64)))
            (import "env" "_embind_register_value_array" (func $array (param i32 i32 i32 i32 i32 i32)))
            (import "env" "_embind_register_value_array_element"
                (func $element (param i32 i32 i32 i32 i32 i32 i32 i32 i32)))
            (import "env" "invoke_v" (func $invoke (param i32)))
            (memory (export "memory") {pages})
            (table (export "table") funcref (elem $register $start))
            (tag $tag (export "tag") (param i32))
            (data (i32.const 8) "N")
            (func $register
                (call $bool (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 0))
                (call $constant (i32.const 8) (i32.const 1) (f64.const 1)))
            (func $start (export "__wasm_call_ctors") (local $caught exnref) {body}))"#
    );
    let script = "var wasmImports = { _embind_register_bool, _embind_register_constant, invoke_v, \
                  _embind_register_value_array, _embind_register_value_array_element }";
    let mut found = signatures(&wat::parse_str(wat).unwrap(), script).others;
    assert_eq!(found.len(), 1, "{body}");
    found.remove(0).1
}

#[test]
fn constructors_may_use_any_form_of_exceptions() {
    for body in [
        "(call $invoke (i32.const 0))",
        "try call $register catch $tag throw $tag catch_all rethrow 0 end",
        "try try (result i32) i32.const 0 delegate 0 call $invoke catch_all end",
        "(block $out (block $caught (result i32 exnref)
            (try_table (catch_ref $tag $caught) (call $register)) (br $out)) (throw_ref))",
        "(block $out (local.set $caught (block $caught (result exnref)
            (try_table (catch_all_ref $caught) (call $register)) (br $out))))",
    ] {
        let expected = "fn n(&mut self) -> Result<bool, Trap>";
        assert_eq!(registered(1, body).as_deref(), Ok(expected), "{body}");
    }
}

#[test]
fn constructors_are_held_to_limits() {
    let holds_itself = format!(
        "(call $array {}) (call $element {}) (call $constant (i32.const 8) (i32.const 8) (f64.const 0))",
        "(i32.const 8)".repeat(6),
        "(i32.const 8)".repeat(9),
    );
    #[rustfmt::skip]
    let cases = [
        (1, "(loop (br 0))", "more than 500000000 steps"),
        (1, "(loop (call $register) (br 0))", "registers more than 131072 things"),
        (1, "(call $invoke (i32.const 1))", "could not be run"),
        (1, "(throw $tag (i32.const 0))", "could not be run"),
        (20_000, "(call $register)", "could not be run"),
        (1, "(call $constant (i32.const -1) (i32.const 1) (f64.const 1))", "outside its memory"),
        (1, &holds_itself, "holds itself"),
    ];
    for (pages, body, expected) in cases {
        let reason = registered(pages, body).unwrap_err();
        assert!(reason.contains(expected), "{body}: {reason}");
    }
}
