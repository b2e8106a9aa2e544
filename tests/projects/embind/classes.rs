use guest::{Circle, Instance, Shape};

use crate::Result;

#[test]
fn constructors_methods_and_properties() -> Result {
    let module = &mut Instance::new()?;
    Shape::set_next_number(module, 10)?;
    let (small, large) = (Circle::new(module)?, Circle::new_1(module, 5.0)?);
    small.set_radius(module, 0.5)?;
    assert_eq!((small.radius(module)?, large.radius(module)?), (0.5, 5.0));
    assert_eq!(large.scaled(module, 3.0)?.radius(module)?, 15.0);
    assert_eq!(Shape::next_number(module)?, 13);
    Ok(())
}

#[test]
fn an_object_is_cast_to_its_base_and_back() -> Result {
    let module = &mut Instance::new()?;
    let (shape, circle) = (Shape::new(module)?, Circle::new(module)?);
    assert_eq!(circle.number(module)?, 2);
    assert_eq!(
        (module.number_of(Some(&circle))?, module.number_of(None)?),
        (2, -1)
    );
    assert_eq!(Circle::try_from(shape).unwrap_err().number(module)?, 1);
    assert!(Circle::try_from(Shape::from(circle)).is_ok());

    let from_guest = Circle::try_from(module.raw_circle(7.0)?.unwrap()).unwrap();
    assert_eq!(from_guest.radius(module)?, 7.0);
    assert!(module.raw_circle(0.0)?.is_none());
    Ok(())
}

#[test]
fn only_a_copy_is_destroyed_with_its_handle() -> Result {
    let module = &mut Instance::new()?;
    let circle = Circle::new_1(module, 4.0)?;
    let before = module.live_blocks()?;
    drop((
        circle.itself(module)?,
        Circle::unit(module)?,
        circle.scaled(module, 2.0)?,
    ));
    assert_eq!(circle.radius(module)?, 4.0);
    assert_eq!(module.live_blocks()?, before);

    let raw = module.raw_circle(1.0)?.unwrap();
    assert_eq!(module.live_blocks()?, before + 1);
    raw.delete(module)?;
    circle.delete(module)?;
    module.is_not(true)?;
    assert_eq!(module.live_blocks()?, before - 1);
    Ok(())
}

#[test]
fn a_shared_pointer_keeps_its_object_for_either_side() -> Result {
    let module = &mut Instance::new()?;
    let before = module.live_blocks()?;
    let circle = module.shared_circle(3.0)?.unwrap();
    assert!(module.exchange(Some(&circle))?.is_none());
    circle.free(module)?;

    let shape = module.exchange(None)?.unwrap();
    assert!(module.exchange(Some(&shape))?.is_none());
    drop(shape);
    let circle = Circle::try_from(module.exchange(None)?.unwrap()).unwrap();
    assert_eq!((circle.radius(module)?, circle.number(module)?), (3.0, 1));
    circle.free(module)?;
    assert_eq!(module.live_blocks()?, before);

    let plain = Circle::new(module)?;
    let error = module.exchange(Some(&plain)).unwrap_err().to_string();
    assert!(error.contains("not held by a smart pointer"), "{error}");
    Ok(())
}
