use std::ffi::{CStr, CString};

use shapes::*;

use crate::{Outcome, kind};

struct Host;

impl Env for Host {
    fn on_point(cx: &mut Context<'_, Self>, label: &CStr, at: Point) -> Result<Point, Trap> {
        assert_eq!(label, c"here");
        cx.add_points(at, at)
    }

    fn on_fill(
        _: &mut Context<'_, Self>,
        room: &mut [u8],
    ) -> Result<Result<u32, ErrorCode<i32>>, Trap> {
        room.fill(30);
        Ok(if room.is_empty() {
            Err(ErrorCode(-4))
        } else {
            Ok(room.len() as u32)
        })
    }
}

#[test]
fn a_header_has_constants_and_types() {
    assert_eq!(
        (SHAPES_UNIT, MOST_SIDES, ALL_BITS),
        (c"m", 12_i32, u64::MAX)
    );
    assert_eq!((HALF, LOWER_CASE, Instance_), (0.5_f32, -2_i32, 1));
    assert_eq!(NOWHERE, Ptr::<Point>::NULL);
    assert_eq!((STATUS_LARGE | STATUS_OK) & STATUS_NEGATIVE, Status(1_i32));
    assert_eq!(ErrorType { type_: 0 }.type_, FieldType::default().code);
    assert_eq!(
        (size_of::<Shape>(), Shape::CORNERS.offset()),
        (36, 12_usize)
    );
}

#[test]
fn values_cross() -> Outcome {
    let mut shapes = Instance::new(Host)?;
    let mut points = [Point { x: 1, y: -2 }];
    shapes.move_all(&mut points, Point { x: 1, y: 1 })?;
    assert_eq!(
        shapes.add_points(points[0], points[0])?,
        Point { x: 4, y: -2 }
    );
    assert_eq!(shapes.doubled(Length { metres: 1.25 })?.metres, 2.5);
    assert_eq!((shapes.triple(5)?, shapes.triple_raw(1)?), (15, 3));
    assert_eq!(shapes.parse_digit(0x37)?, Ok(7_u32));
    assert_eq!(
        shapes.check_side(10)?,
        Err::<(), _>(ErrorCode(STATUS_LARGE))
    );
    assert_eq!(shapes.check_loosely(10)?, Ok(STATUS_LARGE));
    assert_eq!(shapes.status_name(STATUS_LARGE)?, None::<CString>);
    assert_eq!(shapes.ask_host()?, 2000 + 200 + 30 - 4);

    let canvas: Ptr<Canvas> = shapes.canvas_new("é")?;
    assert_eq!(shapes.canvas_title(canvas)?, CString::from(c"é"));
    assert_eq!(canvas.cast::<u8>().read_string(&shapes)?, "é");
    assert_eq!(canvas.cast::<u8>().read_c_string(&shapes)?.as_c_str(), c"é");
    assert_eq!(shapes.made()?.read(&shapes)?, 6_i32);
    let block = shapes.malloc(1)?;
    Ok(shapes.free(block)?)
}

#[test]
fn a_pointer_is_a_copy_or_a_place() -> Outcome {
    let shapes = &mut Instance::new(Host)?;
    let mut shape = Shape {
        name: *b"round\0",
        is_filled: 1_u8,
        next: Ptr::NULL,
        visit: Visitor::NULL,
        ..Shape::default()
    };
    shape.set_sides(31_u32);
    shape.set_radius(1.0);
    assert_eq!((shape.sides(), shape.bits()), (31, 1_f32.to_bits()));
    let mut corner = Point::default();
    assert!(shapes.first_corner(&shape, &mut corner)?);
    assert_eq!(corner, Point { x: 31, y: 114 });

    let placed = Allocation::new(shapes, shape)?;
    let first: Ptr<Point> = placed.ptr().field(Shape::CORNERS).first();
    shapes.first_corner(&placed, first.offset(1))?;
    first.write(shapes, Point { x: 1, y: 1 })?;
    assert_eq!(
        first.update(shapes, |it| std::mem::replace(&mut it.y, 2))?,
        1
    );
    assert_eq!(first.read_vec(shapes, 2)?, [Point { x: 1, y: 2 }, corner]);
    assert_eq!(shapes.memory().load::<Point>(first)?.x, 1);
    assert_eq!(first.address(), placed.leak().address() + 12);

    let (from, to) = (
        Allocation::from_slice(shapes, &[1_u8, 2])?,
        Allocation::<u8>::zeroed(shapes, 2)?,
    );
    from.ptr().write_slice(shapes, &[3])?;
    let copied: Tally = shapes.copy(&to, &from, 2_u32)?;
    let mut bytes = vec![0_u8; 2];
    shapes.copy(&mut bytes, to.ptr().cast::<Void>(), copied)?;
    assert_eq!(bytes, [3, 2]);
    assert!(NOWHERE.is_null() && kind(NOWHERE.read(shapes)) == TrapKind::NullReference);
    Ok(())
}

#[test]
fn closures_stand_behind_pointers() -> Outcome {
    let (shapes, factor) = (&mut Instance::new(Host)?, 10);
    assert_eq!(
        shapes.pick_with(
            |cx, (at, _): (Ptr<Point>, bool)| Ok(at.read(cx)?.x * factor),
            4
        )?,
        40
    );
    Closures::scope(shapes, |cx, closures: Closures<'_, '_, Host>| {
        let choose = closures.add::<PickChoose>(|_, (_, is_set)| Ok(i32::from(is_set) * factor));
        assert_eq!(cx.pick(choose, 0)?, 10);
        cx.remember(closures.add(|cx, value| cx.recall(value)))?;
        assert_eq!(kind(cx.recall(0)), TrapKind::ClosureReentered);
        let down = |cx: &mut Context<'_, Host>, it: i32| {
            if it == 0 {
                Ok(factor)
            } else {
                cx.recall(it - 1)
            }
        };
        cx.remember(closures.add_recursive(down))?;
        cx.recall(2).map(|it| assert_eq!(it, 10))
    })?;
    assert_eq!(kind(shapes.recall(0)), TrapKind::UnknownClosure);
    let kept: Visitor = Closures::keep_recursive(shapes, |_, it| Ok(it));
    assert!(Closures::release(shapes, kept) && !Closures::release(shapes, kept));
    Ok(())
}

#[test]
fn a_trap_has_lines_and_last_words() -> Outcome {
    let trap = Instance::new(Host)?.insist(0).unwrap_err();
    assert!(trap.to_string().contains("value > 0"), "{trap}");
    let frames = trap.backtrace();
    let frame = frames.iter().find(|it| it.name == Some("insist")).unwrap();
    assert_eq!(
        (frame.file, frame.line, frame.is_inlined),
        (Some("c/shapes.c"), Some(56_u32), false)
    );
    Ok(())
}

#[test]
fn a_rust_guest_has_an_allocator_and_last_words() -> Outcome {
    let (mut shouter, mut text) = (shouter::Instance::new()?, *b"hey");
    assert_eq!((shouter.shout(&mut text)?, &text), (3, b"HEY"));
    let trap = shouter.shout(&mut []).unwrap_err();
    assert!(trap.to_string().contains("nothing to shout"), "{trap}");
    Ok(())
}
