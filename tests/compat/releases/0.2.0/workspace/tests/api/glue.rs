use older::serde_json::{Value, json};
use older::{Context, Counter, JsError, JsValue, Trap, TrapKind};

use crate::{Outcome, kind};

#[test]
fn wasm_bindgens_values_cross() -> Outcome {
    use codec::{Color, Speed};
    let (mut older, mut codec) = (older::Instance::new()?, codec::Instance::new()?);
    let mut items = [5_i32, 6];
    older.negate_first(&mut items)?;
    assert_eq!((older.echo("é")?, items), ("é".to_owned(), [-5, 6]));
    assert_eq!(
        (older.swap(1)?, codec.wide(-1 << 70)?),
        (1_i64 << 32, -1_i128 << 70)
    );
    assert_eq!(
        (codec.letter('☃')?, codec.flag(Some(true))?),
        ('☃', Some(true))
    );
    assert_eq!(
        (codec.long(None)?, codec.count(Some(2))?),
        (None::<i64>, Some(2.0))
    );
    assert_eq!(codec.floats(Some(&[1.5]))?, Some(vec![1.5_f64]));
    assert_eq!(codec.words(&["a"])?, vec!["a".to_owned()]);
    assert_eq!(codec.color(Some(Color::DarkGreen))?, Some(Color::DarkGreen));
    assert_eq!(codec.speed(Speed::VerySlow)?, Speed::VerySlow);
    assert_eq!(Color::ALL.map(|it| it as i64), [1, -3]);

    let data: Value = older.parse(r#"{ "name": "ana" }"#)?;
    assert_eq!(older.name_of(&data)?, Some("ana".to_owned()));
    assert_eq!(older.name_of([1])?, None);
    // What is not understood has WebAssembly's types.
    assert_eq!((older.odd(4)?, older.live_raw()?), (4, 0));
    assert_eq!(codec.later()?, None::<codec::ExternRef>);
    Ok(())
}

#[test]
fn wasm_bindgens_classes_are_handles() -> Outcome {
    let (older, codec) = (&mut older::Instance::new()?, &mut codec::Instance::new()?);
    let (counter, other) = (Counter::new(older, 1)?, Counter::new(older, 2)?);
    counter.set_count(older, 40)?;
    counter.absorb(older, "note", other)?;
    assert_eq!(
        (counter.count(older)?, Counter::count_static(older)?),
        (42, 4)
    );
    assert_eq!(
        kind(counter.count(&mut older::Instance::new()?)),
        TrapKind::ForeignHandle
    );
    counter.free(older)?;

    let item = codec::InstanceType::new(codec, 7)?;
    assert_eq!(codec.rewrap(vec![item])?.remove(0).into_weight(codec)?, 7);
    Ok(())
}

#[test]
fn what_is_thrown_is_an_error() -> Outcome {
    let trap = older::Instance::new()?.fail(false).unwrap_err();
    let error: &JsError = trap.downcast_ref().unwrap();
    assert_eq!((error.name(), error.message()), (Some("Error"), "boom"));
    let trap = codec::Instance::new()?.raise(json!([7])).unwrap_err();
    assert_eq!(trap.downcast_ref().map(JsError::data), Some(&json!([7])));
    Ok(())
}

struct Page;

impl older::WbindgenPlaceholder for Page {
    fn wbg_find_04(cx: &mut Context<'_, Self>, query: i32) -> Result<i32, Trap> {
        let query: JsValue = older::js_argument(cx, query)?;
        older::js_result(cx, &vec![query, true.into()].into())
    }

    fn wbg_now_07(_: &mut Context<'_, Self>) -> Result<f64, Trap> {
        Ok(5.0)
    }
}

impl minified::Env for Page {
    fn d(_: &mut minified::Context<'_, Self>, value: i32) -> Result<i32, Trap> {
        Ok(value * 2)
    }
}

#[test]
fn a_host_stands_in_for_javascript() -> Outcome {
    let mut page = older::Instance::builder().host(Page).build()?;
    assert_eq!((page.find("p")?, page.now()?), (json!(["p", true]), 5.0));
    assert_eq!(minified::Instance::builder().host(Page).build()?.ask()?, 40);
    Ok(())
}

#[test]
fn minified_names_come_back() -> Outcome {
    let mut module = minified::Instance::new()?;
    assert_eq!((module.is_started()?, module.length(c"four")?), (1, 4));
    assert_eq!((module.grow(2 << 16)?, module.jump()?), (1, 1025));
    assert_eq!(kind(module.ask()), TrapKind::Host);
    Ok(())
}

#[test]
fn embinds_values_cross() -> Outcome {
    use embind::{Color, Floats, Label, Point};
    let module = &mut embind::Instance::new()?;
    assert_eq!(
        (module.low_byte(0x1ff_u32)?, module.twice(2_i64)?),
        (-1_i8, 4_u64)
    );
    assert_eq!(
        (module.add(0.5_f32, 1_f64)?, module.add_3(1, 2, 3)?),
        (1.5, 6)
    );
    assert_eq!(
        (module.successor(Some(1))?, module.limit()?),
        (Some(2), 4_000_000_000)
    );
    assert_eq!(
        [
            module.echo("é")?,
            module.echo([b'a'])?,
            module.drop_first("ab")?
        ],
        ["é", "a", "b"]
    );
    assert_eq!(module.copy_of("a")?, Some(vec![b'a']));
    let label = Label {
        ink_color: Color::Green,
        ..Label::default()
    };
    let Label {
        text,
        at,
        ink_color,
    } = module.moved(&label, (3, 0.5))?;
    assert_eq!(
        (text, at, ink_color),
        (String::new(), Point { x: 3.0, y: 0.5 }, Color::Blue)
    );

    let floats = Floats::from_slice(module, &[0.0])?;
    let (address, bytes) = floats.view_span(module)?;
    module.memory_mut().store(address, 2_f32)?;
    assert_eq!((bytes, floats.to_vec(module)?), (4, vec![2_f32]));
    assert_eq!(floats.view(module)?, JsValue::F32s(vec![2.0]));
    let trap = module.refuse("it").unwrap_err();
    assert!(trap.downcast_ref::<embind::Abort>().is_some());
    Ok(())
}

#[test]
fn embinds_classes_are_handles() -> Outcome {
    use embind::{Circle, Shape};
    let module = &mut embind::Instance::new()?;
    Shape::set_next_number(module, 10)?;
    let circle = Circle::new_1(module, 5.0)?;
    circle.set_radius(module, 0.5)?;
    assert_eq!(circle.scaled(module, 4.0)?.radius(module)?, 2.0);
    assert_eq!(
        (circle.number(module)?, module.number_of(Some(&circle))?),
        (10, 10)
    );
    let back: Result<Circle, Shape> = Shape::from(circle).try_into();
    assert!(
        JsValue::from_handle(back.unwrap())
            .into_handle::<Shape>()
            .is_some()
    );
    let raw: Option<Shape> = module.raw_circle(1.0)?;
    raw.unwrap().delete(module)?;

    let survey = module.survey(&json!({ "name": "a", "items": [true] }).into())?;
    assert_eq!(survey.get("name").and_then(JsValue::as_str), Some("a"));
    assert_eq!(survey.get("trues").and_then(JsValue::as_f64), Some(1.0));
    let bytes = JsValue::from(&b"a"[..]);
    assert_eq!(
        (bytes.as_bytes(), bytes.to_json()?),
        (Some(&b"a"[..]), json!([97]))
    );
    Ok(())
}
