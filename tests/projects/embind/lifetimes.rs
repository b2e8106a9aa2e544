use guest::{Circle, Instance, JsValue, Label, Limits, Point, Points, TrapKind, serde_json::json};

use crate::Result;

/// The limit also holds for the host's values and tables, so a few bytes left by each call of any
/// kind would exceed it.
#[test]
fn many_calls_leak_nothing_on_either_side() -> Result {
    let limits = Limits::new().memory_bytes(512 << 10);
    let module = &mut Instance::builder().limits(limits).build()?;
    let label = Label {
        text: "a label".into(),
        ..Label::default()
    };
    let input = JsValue::from(json!({ "name": "a name", "items": ["a", {}] }));
    let (before, pages) = (module.live_blocks()?, module.memory().pages());
    for _ in 0..100_000 / 8 {
        module.echo("some text")?;
        module.moved(&label, (1, 1.0))?;
        module.survey(&input)?;
        module.copy_of("some bytes")?;
        Circle::new(module)?;
        module.shared_circle(1.0)?;
        Points::from_slice(module, &[Point::default()])?.to_vec(module)?;
    }
    module.is_not(true)?;
    assert_eq!(
        (module.live_blocks()?, module.memory().pages()),
        (before, pages)
    );
    Ok(())
}

#[test]
fn a_handle_works_only_with_its_own_instance() -> Result {
    let (first, second) = (&mut Instance::new()?, &mut Instance::new()?);
    let (circle, twin) = (Circle::new(first)?, Circle::new(second)?);
    let before = second.live_blocks()?;
    let inside = JsValue::from_handle(Circle::new(first)?);
    let mut traps = vec![
        circle.radius(second).unwrap_err(),
        second.number_of(Some(&circle)).unwrap_err(),
        second.survey(&inside).unwrap_err(),
        Circle::new(first)?.delete(second).unwrap_err(),
    ];
    assert_eq!(second.live_blocks()?, before);
    assert_eq!(twin.radius(second)?, 1.0);

    first.reset()?;
    let successor = Circle::new_1(first, 9.0)?;
    traps.push(circle.radius(first).unwrap_err());
    assert!(traps.iter().all(|it| it.kind() == TrapKind::ForeignHandle));
    drop(circle);
    assert_eq!(successor.radius(first)?, 9.0);
    Ok(())
}
