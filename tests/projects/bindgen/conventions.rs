//! How each kind of value crosses.

use newer::{Color, InstanceType as Item, Speed};
use older::serde_json::json;
use older::{Context, Counter, JsError, JsValue, Trap, TrapKind};

fn older() -> older::Instance {
    older::Instance::new().unwrap()
}

fn newer() -> newer::Instance {
    newer::Instance::new().unwrap()
}

#[test]
fn text_and_slices() -> Result<(), Trap> {
    let (mut older, mut newer) = (older(), newer());
    for text in ["", "grüße \u{0} 世界"] {
        assert_eq!(older.echo(text)?, text);
        assert_eq!(newer.words(&[text, "b"])?, [text, "b"]);
    }
    for items in [None, Some(&[][..]), Some(&[1.5, -0.25])] {
        assert_eq!(newer.floats(items)?.as_deref(), items);
    }
    let (mut items, mut bytes) = ([5, 6], [0; 32]);
    older.negate_first(&mut items)?;
    newer.randomize(&mut bytes)?;
    assert_eq!(items, [-5, 6]);
    assert_ne!(bytes, [0; 32]);
    assert_eq!((older.live()?, newer.live()?), (0, 0));
    Ok(())
}

#[test]
fn numbers_and_options() -> Result<(), Trap> {
    let mut newer = newer();
    assert_eq!(
        older().swap(0x1234_5678_8000_0001)?,
        0x8000_0001_1234_5678_u64 as i64
    );
    assert_eq!(newer.wide(-(3 << 70) - 1)?, -(3 << 70) - 1);
    assert_eq!(newer.letter('🦀')?, '🦀');
    for flag in [None, Some(false), Some(true)] {
        assert_eq!(newer.flag(flag)?, flag);
    }
    for long in [None, Some(0), Some(i64::MIN)] {
        assert_eq!(newer.long(long)?, long);
    }
    assert_eq!(newer.count(None)?, None);
    assert_eq!(newer.count(Some(-1))?, Some(u32::MAX.into()));
    Ok(())
}

#[test]
fn enums() -> Result<(), Trap> {
    let mut newer = newer();
    for color in [None, Some(Color::Red), Some(Color::DarkGreen)] {
        assert_eq!(newer.color(color)?, color);
    }
    assert_eq!(newer.color_at(-3)?, Color::DarkGreen);
    assert_eq!(
        newer.color_at(7).unwrap_err().kind(),
        TrapKind::TypeMismatch
    );
    assert_eq!(newer.speed(Speed::VerySlow)?, Speed::VerySlow);
    Ok(())
}

#[test]
fn plain_data() -> Result<(), Trap> {
    let mut older = older();
    let data = json!({ "name": "ana", "list": [1, 2.5, null, true] });
    assert_eq!(older.parse(&data.to_string())?, data);
    assert_eq!(older.name_of(&data)?.as_deref(), Some("ana"));
    assert_eq!(older.name_of([1])?, None);
    let value = json!([u64::MAX, "a"]);
    assert_eq!(
        newer().label(&value)?,
        json!({ "value": value, "label": "[BigInt, \"a\"]", "window": false, "map": { "1": 2 } })
    );
    Ok(())
}

#[test]
fn classes() -> Result<(), Trap> {
    let (older, newer) = (&mut older(), &mut newer());
    let (counter, other) = (Counter::new(older, 1)?, Counter::new(older, 2)?);
    counter.set_count(older, 40)?;
    counter.absorb(older, "note", other)?;
    assert_eq!(counter.count(older)?, 42);
    assert_eq!(Counter::count_static(older)?, 4);
    counter.free(older)?;
    assert_eq!(older.live_raw()?, 0);

    let item = Item::new(newer, 7)?;
    let item = newer.rewrap(vec![item])?.remove(0);
    assert_eq!(newer.live()?, 4);
    assert_eq!(item.into_weight(newer)?, 7);
    assert_eq!(newer.live()?, 0);
    Ok(())
}

fn said(trap: &Trap) -> (Option<&str>, &str) {
    let error = trap.downcast_ref::<JsError>().unwrap();
    assert_eq!(trap.to_string(), error.message());
    (error.name(), error.message())
}

#[test]
fn errors_and_panics_have_their_messages() {
    let mut older = older();
    assert_eq!(said(&older.parse("{").unwrap_err()).0, Some("SyntaxError"));
    assert_eq!(
        said(&older.fail(false).unwrap_err()),
        (Some("Error"), "boom")
    );
    let panic = older.fail(true).unwrap_err();
    assert_eq!(said(&panic), (Some("Panic"), "panicked at here:\nboom"));
    assert_eq!(panic.kind(), TrapKind::Unreachable);
    let unread = older.name_of(()).unwrap_err();
    assert_eq!(
        said(&unread).1,
        "Cannot read properties of null (reading 'name')"
    );
    assert_eq!(older.live().unwrap(), 0);

    let thrown = newer().raise(json!({ "code": 7 })).unwrap_err();
    assert_eq!(said(&thrown), (None, r#"{"code":7}"#));
    assert_eq!(thrown.downcast_ref::<JsError>().unwrap().data()["code"], 7);
}

#[test]
fn what_is_not_understood_keeps_its_raw_method() -> Result<(), Trap> {
    assert_eq!((older().odd(4)?, older().tick()?), (4, 3));
    assert_eq!(newer().later()?, None::<newer::ExternRef>);
    Ok(())
}

#[test]
fn text_from_a_package_stays_text() {
    let thrown = newer().fn_().unwrap_err();
    assert_eq!(thrown.to_string(), "\"); panic!(\"{}\n");
}

#[test]
fn the_declaration_still_renames_and_drops() -> Result<(), Trap> {
    let mut trimmed = trimmed::Instance::new().unwrap();
    assert_eq!(trimmed.repeat("a")?, "a");
    assert_eq!(trimmed.live()?, 0);
    assert!(trimmed.export("parse").is_none());
    Ok(())
}

struct Page;

impl older::WbindgenPlaceholder for Page {
    fn wbg_find_04(cx: &mut Context<'_, Self>, query: i32) -> Result<i32, Trap> {
        let query = older::js_argument(cx, query)?;
        older::js_result(cx, &JsValue::Array(vec![query, "found".into()]))
    }

    fn wbg_now_07(_: &mut Context<'_, Self>) -> Result<f64, Trap> {
        Ok(5.0)
    }
}

#[test]
fn an_import_that_needs_javascript_is_the_hosts_to_implement() -> Result<(), Trap> {
    assert_eq!(
        older().find("p").unwrap_err().to_string(),
        "the module called the import `__wbindgen_placeholder__.__wbg_find_04`, which the host \
         must implement because it needs JavaScript for `document`"
    );
    assert!(older().now()? > 1.7e12);
    let mut hosted = older::Instance::builder().host(Page).build().unwrap();
    assert_eq!(hosted.find("p")?, json!(["p", "found"]));
    assert_eq!(hosted.now()?, 5.0);
    Ok(())
}
