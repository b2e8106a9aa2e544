use std::collections::BTreeSet;

use crate::raw::{Abrupt, Completion, Js, Value};
use crate::realm::Realm;
use crate::{library, vocabulary};

#[test]
fn the_vocabulary_is_the_library() {
    let globals = library::GLOBALS.iter().flat_map(|it| it.iter());
    let lines = globals.map(|global| {
        let names = [global].into_iter().chain(global.members);
        Vec::from_iter(names.map(|it| it.name)).join(" ")
    });
    assert_eq!(Vec::from_iter(lines), vocabulary::GLOBALS);
    let methods = library::METHODS.iter().flat_map(|it| it.1);
    let listed = BTreeSet::from_iter(vocabulary::METHODS.split(' '));
    assert_eq!(BTreeSet::from_iter(methods.map(|it| it.name)), listed);
}

fn with_js(test: impl FnOnce(&mut Js) -> Completion<()>) {
    let mut js = Js {
        realm: &mut Realm::default(),
        memory: None,
        keeper: None,
        limit: 1 << 20,
    };
    let outcome = test(&mut js);
    js.uncaught(outcome).unwrap();
}

/// `Class.method(..)` or `new Class(..)`, with arguments and result in JSON.
fn run(js: &mut Js, path: &str, args: &str) -> Completion {
    let args = js.parse_json(args, true)?;
    let args = js.items(args)?;
    let (global, method) = path.split_once('.').unwrap_or((path, ""));
    let global = js.global(global)?;
    match method {
        "" => js.construct(global, &args),
        _ => js.call_method(global, method, &args),
    }
}

// What the tests expect is what Node gives.

#[test]
fn numbers_as_text_and_back() {
    with_js(|js| {
        for text in [
            "0",
            "-1.5",
            "1e+21",
            "1.5e-7",
            "0.000001",
            "-Infinity",
            "NaN",
        ] {
            let number = js.to_number(Value::literal(text))?;
            assert_eq!(js.to_text(Value::Number(number))?, text);
        }
        for (text, wrapped) in [(" 0x10 ", 16), ("", 0), ("inf", 0), ("4294967297.9", 1)] {
            assert_eq!(js.to_i32(Value::literal(text))?, wrapped);
        }
        Ok(())
    });
}

#[test]
fn operators() {
    with_js(|js| {
        for (operator, operands, expected) in [
            (">>>", "[-1, 0]", "4294967295"),
            ("<<", "[1, 33]", "2"),
            ("+", r#"[1, "2"]"#, "12"),
            ("+", "[[1, [2]], null]", "1,2null"),
            ("==", r#"["1", true]"#, "true"),
            ("==", "[null, 0]", "false"),
            ("===", "[[], []]", "false"),
            (">", "[9007199254740993, 9007199254740992.0]", "true"),
            ("in", r#"["a", {"a": null}]"#, "true"),
        ] {
            let both = js.parse_json(operands, true)?;
            let result = js.binary(operator, js.item(both, 0)?, js.item(both, 1)?)?;
            assert_eq!(js.to_text(result)?, expected, "{operator} {operands}");
        }
        Ok(())
    });
}

#[test]
fn library_functions() {
    with_js(|js| {
        for (path, args, expected) in [
            (
                "Object.keys",
                r#"[{"b": 1, "2": 1, "a": 1, "1": 1}]"#,
                r#"["1","2","b","a"]"#,
            ),
            ("Object.fromEntries", r#"[[["a", 0.1]]]"#, r#"{"a":0.1}"#),
            ("Array", "[2]", "[null,null]"),
            ("Array.from", r#"["a🦀"]"#, r#"["a","🦀"]"#),
            (
                "Uint8ClampedArray",
                "[[-1, 2.5, 300]]",
                r#"{"0":0,"1":2,"2":255}"#,
            ),
            ("Int8Array", "[[200]]", r#"{"0":-56}"#),
            ("Map", "[[[1, 2]]]", "{}"),
            ("TypeError", r#"["no"]"#, "{}"),
        ] {
            let result = run(js, path, args)?;
            assert_eq!(js.stringify(result)?.unwrap(), expected, "{path}");
        }
        Ok(())
    });
}

#[test]
fn views_share_their_buffer_and_stay_inside_it() {
    with_js(|js| {
        let number = Value::Number;
        let whole = run(js, "Uint16Array", "[[1, 2, 3, 4]]")?;
        let part = js.call_method(whole, "subarray", &[number(-3.0), number(3.0)])?;
        js.call_method(part, "fill", &[number(65545.0)])?;
        assert_eq!(js.to_text(whole)?, "1,9,9,4");
        let refused = js.call_method(part, "set", &[whole]);
        assert!(matches!(refused, Err(Abrupt::Throw(_))));
        Ok(())
    });
}

#[test]
fn an_error_prints_no_control_characters() {
    with_js(|js| {
        let trap = js.thrown(Value::literal("a\u{1b}c\r\nb"));
        assert_eq!(trap.to_string(), "ac\nb");
        Ok(())
    });
}

#[test]
fn no_size_gets_past_the_limit() {
    with_js(|js| {
        for path in ["Array", "ArrayBuffer", "Float64Array"] {
            let outcome = run(js, path, "[4000000000]");
            let kind = js.uncaught(outcome).unwrap_err().kind();
            assert_eq!(kind, runtime::TrapKind::OutOfMemory, "{path}");
        }
        let mut shared = js.array([])?;
        for _ in 0..100 {
            shared = js.array([shared, shared])?;
        }
        assert!(js.to_text(shared).is_err() && js.debug_text(shared).is_err());
        assert!(js.stringify(shared).is_err() && js.plain_data(shared).is_err());
        Ok(())
    });
}

#[test]
fn no_copy_takes_many_times_the_limit() {
    for class in ["Array", "Object", "Set", "Map"] {
        with_js(|js| {
            let (all, wide) = (run(js, class, "[]")?, js.string("x".repeat(50_000))?);
            for (place, key) in [Value::count(0), wide].into_iter().enumerate() {
                match class {
                    "Array" => js.set_item(all, 2_000 * place, all)?,
                    "Object" => js.set(all, key, all)?,
                    _ => {
                        let add = if class == "Set" { "add" } else { "set" };
                        for key in [all].into_iter().chain((0..500).map(Value::count)) {
                            js.call_method(all, add, &[key, key])?;
                        }
                    }
                }
            }
            // Each level holds a list of all the items, so 128 of them do not fit.
            let outcome = js.plain_data(all);
            let kind = js.uncaught(outcome).unwrap_err().kind();
            assert_eq!(kind, runtime::TrapKind::OutOfMemory, "{class}");
            Ok(())
        });
    }
    with_js(|js| {
        let mut key = js.parse_json(r#"["a"]"#, true)?;
        for depth in 0..20 {
            let map = run(js, "Map", "[]")?;
            key = js.call_method(map, "set", &[key, Value::Null])?;
            assert_eq!(js.plain_data(key).is_ok(), depth == 0);
        }
        Ok(())
    });
}

/// A guest chooses the receiver and the arguments of every function that its glue names.
#[test]
fn no_arguments_make_a_function_panic() {
    let tables = library::METHODS
        .iter()
        .map(|it| it.1)
        .chain(library::GLOBALS);
    let natives = tables.flatten().filter(|it| it.name != "console");
    for native in natives.flat_map(|it| [it].into_iter().chain(it.members)) {
        with_js(|js| {
            let numbers = [-1.0, 3.0, 1e30, -1e30, f64::NAN].map(Value::Number);
            let mut values = Vec::from(numbers);
            values.extend([
                Value::Undefined,
                Value::literal("é"),
                Value::BigInt(i128::MIN),
            ]);
            for (path, args) in [
                ("Int16Array", "[4]"),
                ("ArrayBuffer", "[8]"),
                ("Array", "[2]"),
            ] {
                values.push(run(js, path, args)?);
            }
            values.extend([run(js, "Map", "[]")?, Value::Native(native)]);
            js.realm.pinned.clone_from(&values);
            for &this in &values {
                for (&a, &b) in values
                    .iter()
                    .flat_map(|a| values.iter().map(move |b| (a, b)))
                {
                    _ = js.call(Value::Native(native), this, &[a, b]);
                    _ = js.construct(Value::Native(native), &[this, a, b]);
                }
                js.collect(Vec::new());
            }
            Ok(())
        });
    }
}
