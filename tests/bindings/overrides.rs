//! The module that `overrides` make, against one that is written that way by another encoder.

use cargo_wasm_native::wasm::Module;
use cargo_wasm_native::wasm::overrides::Override;
use wasmparser::Operator;

/// Each instruction of each function, with its offset.
fn code<'a>(module: &Module<'a>) -> Vec<(Operator<'a>, u32)> {
    let readers = module
        .bodies
        .iter()
        .map(|it| it.get_operators_reader().unwrap());
    let operators = readers.flat_map(|it| it.into_iter_with_offsets());
    operators
        .map(|it| it.map(|(op, at)| (op, at as u32)).unwrap())
        .collect()
}

/// Indices, bodies and sections all come to need longer numbers.
#[test]
fn numbers_may_outgrow_their_bytes() {
    let (count, replaced) = (140, [0, 3, 127, 139]);
    let text = |overridden: bool| {
        let is_replaced = |n| overridden && replaced.contains(&n);
        let name = |n| format!("${}{n}", if is_replaced(n) { "host" } else { "f" });
        let import = |n| format!(r#"(import "m" "f" (func $host{n}))"#);
        let imports = String::from_iter((0..count).filter(|&n| is_replaced(n)).map(import));
        let function = |n| {
            let (padding, callee) = ("nop ".repeat(n), name(n));
            let hinted = r#"i32.const 0 (@metadata.code.branch_hint "\01") br_if 0"#;
            format!("(func $f{n} call $f126 {hinted} {padding} call {callee})")
        };
        let (functions, all) = (
            String::from_iter((0..count).map(function)),
            Vec::from_iter((0..count).map(name)),
        );
        wat::parse_str(format!(
            "(module {imports} {functions} (elem func {}))",
            all.join(" ")
        ))
        .unwrap()
    };
    let (file, expected) = (text(false), text(true));
    let [file, expected] = [&file, &expected].map(|it| Module::parse(it).unwrap());
    let overrides = replaced.map(|n| Override {
        name: format!("f{n}"),
        function: n as u32,
    });
    let checked = file.with_overrides(&overrides, |module| {
        module.validate_bodies().unwrap();
        assert!(module.elements[0].contents == expected.elements[0].contents);
        let (found, in_file) = (code(module), code(&file));
        assert!((found.iter().map(|it| &it.0)).eq(code(&expected).iter().map(|it| &it.0)));
        let back = found.iter().map(|it| module.origin.offset_in_file(it.1));
        assert!(back.eq(in_file.iter().map(|it| it.1)));
        let branches = found
            .iter()
            .filter(|it| matches!(it.0, Operator::BrIf { .. }));
        assert!(branches.map(|it| &it.1).eq(module.branch_hints.keys()));
        assert_eq!(module.function_names[&(126 + 4)], "f126");
    });
    checked.unwrap();
}

#[test]
fn random_modules_stay_valid() {
    let mut tried = 0;
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let noise = Vec::from_iter((0..4000).map(|_| random.u8(..)));
        let config = wasm_smith::Config {
            gc_enabled: false,
            min_funcs: 3,
            min_types: 3,
            ..Default::default()
        };
        let bytes = wasm_smith::Module::new(config, &mut arbitrary::Unstructured::new(&noise))
            .unwrap()
            .to_bytes();
        let Some(file) = Module::parse(&bytes)
            .ok()
            .filter(|it| it.validate_bodies().is_ok())
        else {
            continue;
        };
        let defined = file.imported_functions()..file.functions.len() as u32;
        let overrides =
            Vec::from_iter(defined.filter(|_| random.bool()).map(|function| Override {
                name: function.to_string(),
                function,
            }));
        tried += overrides.len().min(1);
        let valid = file.with_overrides(&overrides, |module| module.validate_bodies());
        valid
            .flatten()
            .unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
    assert!(tried > 50, "{tried}");
}
