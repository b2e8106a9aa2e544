use guest::{Abort, Color, Floats, Instance, JsError, Label, Point, Points};

use crate::Result;

#[test]
fn numbers_keep_their_width_and_sign() -> Result {
    let mut module = Instance::new()?;
    assert!(module.is_not(false)? && !module.is_not(true)?);
    assert_eq!(module.low_byte(0x1ff_u32)?, -1_i8);
    assert_eq!(module.as_unsigned(-1)?, u32::MAX);
    assert_eq!(module.twice(i64::MAX)?, u64::MAX - 1);
    assert_eq!(module.add(0.5_f32, 0.1_f64)?, 0.6);
    assert_eq!(module.add_3(1, 2, -4)?, -1);
    assert_eq!(module.successor(Some(-2))?, Some(-1));
    assert_eq!(module.successor(None)?, None);
    Ok(())
}

#[test]
fn a_string_takes_text_or_bytes() -> Result {
    let mut module = Instance::new()?;
    assert_eq!(module.echo("a\0é😀")?, "a\0é😀");
    assert_eq!(module.echo("")?, "");
    assert_eq!(module.echo([b'a', 0xff])?, "a\u{fffd}");
    assert_eq!(module.units_of16("é😀")?, [0xe9, 0, 0x3d, 0xd8, 0, 0xde]);
    assert_eq!(
        module.from16([0x3d, 0xd8, 0, 0xde, 0x3d, 0xd8])?,
        "😀\u{fffd}"
    );
    assert_eq!(module.drop_first("😀é😀")?, "é😀");
    Ok(())
}

#[test]
fn value_objects_arrays_and_enums() -> Result {
    let mut module = Instance::new()?;
    let label = |x, y, ink_color| Label {
        text: "here".into(),
        at: Point { x, y },
        ink_color,
    };
    let moved = module.moved(&label(1.0, 2.0, Color::Green), (3, 0.5))?;
    assert_eq!(moved, label(4.0, 2.5, Color::Blue));
    assert_eq!(module.halves(3)?, (3, 1.5));
    assert_eq!(Color::ALL.map(|it| it as i64), [0, 5, -1]);
    assert!(module.color_of(1).is_err());
    Ok(())
}

#[test]
fn a_constant_can_be_read_again() -> Result {
    let mut module = Instance::new()?;
    for _ in 0..2 {
        assert_eq!(
            (module.limit()?, module.version()?),
            (4_000_000_000, "1.2".into())
        );
        assert_eq!(module.origin()?, Point { x: 1.0, y: 2.0 });
    }
    Ok(())
}

#[test]
fn vectors_convert_both_ways() -> Result {
    let module = &mut Instance::new()?;
    let floats = Floats::from_slice(module, &[1.5, -2.0])?;
    floats.push_back(module, 3.0)?;
    assert_eq!(floats.to_vec(module)?, [1.5, -2.0, 3.0]);
    assert_eq!(
        (floats.get(module, 1)?, floats.get(module, 3)?),
        (Some(-2.0), None)
    );
    assert_eq!(floats.view(module)?, vec![1.5_f32, -2.0, 3.0].into());
    assert_eq!(Floats::from_slice(module, &[])?.to_vec(module)?, [0_f32; 0]);

    let both = [Point { x: 1.0, y: 2.0 }, Point { x: 3.0, y: 4.0 }];
    let points = Points::from_slice(module, &both)?;
    assert_eq!(points.to_vec(module)?, both);
    assert_eq!(points.get(module, 2)?, None);
    Ok(())
}

#[test]
fn a_view_can_be_written_through_its_span() -> Result {
    let module = &mut Instance::new()?;
    let floats = Floats::from_slice(module, &[0.0; 2])?;
    let (address, bytes) = floats.view_span(module)?;
    module.memory_mut().write(address, &[1.0_f32, 2.0])?;
    assert_eq!((bytes, floats.to_vec(module)?), (8, vec![1.0, 2.0]));
    assert!(module.copy_of_span("a copy").is_err());
    Ok(())
}

/// For each generation of `val`'s imports, and each way to call a pointer.
macro_rules! val_tests {
    ($($binding:ident)*) => {$(
        #[test]
        fn $binding() -> Result {
            use $binding::{Circle, JsValue, serde_json::json};
            let module = &mut $binding::Instance::new()?;
            let before = module.live_blocks()?;
            let input = json!({ "name": "é", "items": [1, true, "a", null, true, false] });
            let JsValue::Object(mut output) = module.survey(&input.into())? else {
                panic!("no object");
            };
            let circle: Circle = output.pop().unwrap().1.into_handle().unwrap();
            assert_eq!(circle.radius(module)?, 2.0);
            let types = ["number", "boolean", "string", "object", "boolean", "boolean"];
            let expected = json!({ "name": "é", "types": types, "trues": 2 });
            assert_eq!(JsValue::Object(output).to_json()?, expected);
            circle.free(module)?;
            assert_eq!(module.live_blocks()?, before);

            let error = module.survey(&JsValue::Undefined).unwrap_err().to_string();
            assert!(error.contains("Cannot read properties of undefined"), "{error}");
            assert!(module.forged(0).is_err() && module.forged(4000).is_err());
            Ok(())
        }
    )*};
}

val_tests!(guest old);

#[test]
fn declarations_give_a_val_its_type() -> Result {
    assert_eq!(Instance::new()?.copy_of("ab")?, Some(b"ab".to_vec()));
    assert_eq!(
        old::Instance::new()?.copy_of("ab")?.as_bytes(),
        Some(&b"ab"[..])
    );
    Ok(())
}

#[test]
fn what_is_thrown_has_its_message_and_leaks_nothing() -> Result {
    let mut module = Instance::new()?;
    let before = module.live_blocks()?;
    let trap = module.fail("too far").unwrap_err();
    let error: &JsError = trap.downcast_ref().unwrap();
    assert_eq!(
        (error.name(), error.message()),
        (Some("RangeError"), "too far")
    );
    let trap = module.refuse("an argument").unwrap_err();
    let abort: &Abort = trap.downcast_ref().unwrap();
    assert_eq!(
        abort.to_string(),
        "the module threw a C++ exception: it refuses"
    );
    assert_eq!(module.live_blocks()?, before);
    Ok(())
}
