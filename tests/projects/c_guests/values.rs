use shapes::*;

use crate::shapes;

#[test]
fn constants_have_their_types() {
    assert_eq!(SHAPES_VERSION, c"1.\"2\"");
    assert_eq!((MOST_SIDES, ALL_BITS), (12i32, u64::MAX));
    assert_eq!((HALF, LOWER_CASE), (0.5f32, -2));
    assert_eq!(NOWHERE, Ptr::<Point>::NULL);
    assert_eq!(STATUS_NEGATIVE, Status(-1));
    let shown = format!("{STATUS_LARGE:?} {:?}", Status(9));
    assert_eq!(shown, "STATUS_LARGE Status(9)");
}

#[test]
fn structs_pass_by_value() -> Result<(), Trap> {
    let mut shapes = shapes();
    let sum = shapes.add_points(Point { x: 1, y: -2 }, Point { x: 30, y: 40 })?;
    assert_eq!(sum, Point { x: 31, y: 38 });
    assert_eq!(shapes.doubled(Length { metres: 1.25 })?.metres, 2.5);
    let mut points = [sum, Point::default()];
    shapes.move_all(&mut points, Point { x: 1, y: 1 })?;
    assert_eq!(points, [Point { x: 32, y: 39 }, Point { x: 1, y: 1 }]);
    assert_eq!(shapes.triple(5)?, 15);
    Ok(())
}

#[test]
fn a_pointer_is_a_copy_or_a_place() -> Result<(), Trap> {
    let mut shapes = shapes();
    let mut shape = Shape {
        is_filled: 1,
        corners: [Point { x: 100, y: 0 }; 2],
        ..Shape::default()
    };
    shape.set_sides(31);
    shape.set_lean(-3);
    shape.set_radius(1.0);
    assert_eq!(shape.bits(), 1f32.to_bits());
    let mut corner = Point::default();
    assert!(shapes.first_corner(&shape, &mut corner)?);
    assert_eq!(corner, Point { x: 131, y: -3 });

    let placed = Allocation::new(&mut shapes, shape)?;
    let second = placed.ptr().field(Shape::CORNERS).first().offset(1);
    assert!(shapes.first_corner(&placed, Ptr::NULL)?);
    shapes.first_corner(placed.ptr(), second)?;
    assert_eq!(placed.ptr().read(&shapes)?.corners[1], corner);
    Ok(())
}

#[test]
fn every_use_of_a_pointer_is_checked() {
    let mut shapes = shapes();
    let end = shapes.memory().len() as u32;
    for (pointer, kind) in [
        (NOWHERE, TrapKind::NullReference),
        (NOWHERE.offset(3), TrapKind::NullReference),
        (Ptr::new(8).offset(u64::MAX), TrapKind::NullReference),
        (Ptr::new(end - 4), TrapKind::MemoryOutOfBounds),
        (Ptr::new(u32::MAX), TrapKind::MemoryOutOfBounds),
    ] {
        assert_eq!(pointer.read(&shapes).unwrap_err().kind(), kind);
        let written = pointer.write(&mut shapes, Point::default());
        assert_eq!(written.unwrap_err().kind(), kind);
    }
    assert!(Ptr::<Point>::new(8).read_vec(&shapes, u64::MAX).is_err());
    assert!(Allocation::<Point>::zeroed(&mut shapes, usize::MAX).is_err());
}

#[test]
fn any_bytes_are_a_struct_and_none_are_hidden() -> Result<(), Trap> {
    let mut shapes = shapes();
    let bytes = Allocation::from_slice(&mut shapes, &[0xa5u8; size_of::<Shape>()])?;
    let shape = bytes.ptr().cast::<Shape>().read(&shapes)?;
    assert_eq!((shape.is_filled, shape.sides()), (0xa5, 5));
    bytes.ptr().cast().write(&mut shapes, Shape::default())?;
    let written = bytes.ptr().read_vec(&shapes, size_of::<Shape>())?;
    assert!(written.iter().all(|byte| *byte == 0));
    Ok(())
}

#[test]
fn handles_text_and_variables() -> Result<(), Trap> {
    let mut shapes = shapes();
    let canvas: Ptr<Canvas> = shapes.canvas_new("größe")?;
    assert_eq!(shapes.canvas_title(canvas)?.as_c_str(), c"größe");
    shapes.canvas_free(canvas)?;
    assert_eq!(shapes.made()?.read(&shapes)?, 8);
    assert_eq!(shapes.status_name(STATUS_OK)?, Some(c"fine".into()));
    assert_eq!(shapes.status_name(STATUS_LARGE)?, None);
    let null = shapes.canvas_title(Ptr::NULL).unwrap_err();
    assert_eq!(null.kind(), TrapKind::NullReference);
    Ok(())
}

#[test]
fn an_error_code_is_a_result() -> Result<(), Trap> {
    let mut shapes = shapes();
    assert_eq!(shapes.parse_digit(b'7' as i8)?, Ok(7));
    assert_eq!(shapes.parse_digit(b'x' as i8)?, Err(ErrorCode(-22)));
    assert_eq!(shapes.check_side(1)?, Ok(()));
    assert_eq!(shapes.check_side(10)?, Err(ErrorCode(STATUS_LARGE)));
    assert_eq!(shapes.check_loosely(10)?, Ok(STATUS_LARGE));
    assert_eq!(shapes.check_loosely(-1)?, Err(ErrorCode(STATUS_NEGATIVE)));
    Ok(())
}

#[test]
fn imports_have_types_too() -> Result<(), Trap> {
    let mut shapes = shapes();
    assert_eq!(shapes.ask_host()?, 2000 + 300 + 10 + 4 - 4);
    assert_eq!(shapes.host().heard, ["\"here\" Point { x: 1, y: 2 }"]);
    Ok(())
}

#[test]
fn longjmp_returns_to_setjmp() -> Result<(), Trap> {
    let mut shapes = shapes();
    assert_eq!((shapes.jump_back(0)?, shapes.jump_back(5)?), (100, 200));
    Ok(())
}

#[test]
fn cpp_has_its_library_and_its_constructors() -> Result<(), Trap> {
    let mut guest = words::Instance::new(words::Wasi::builder().build().unwrap()).unwrap();
    let words = guest.words_new()?;
    assert_eq!(guest.words_add(words, c"a")?, 1);
    assert_eq!(guest.words_add(words, "a")?, 2);
    guest.words_free(words)?;
    assert!(guest.is_rising(words::Order_rising)?);
    assert_eq!(guest.is_rising_raw(-1)?, 1);
    let mut total = words::MOST_WORDS;
    assert_eq!((guest.total(&1, &mut total)?, total), (43, 43));
    Ok(())
}

#[test]
fn flags_and_attributes_shape_the_types() -> Result<(), Trap> {
    let mut guest = words::Instance::new(words::Wasi::builder().build().unwrap()).unwrap();
    assert_eq!((words::HIGH, guest.widened(words::HIGH, "a")?), (200, 297));
    let mut lean = words::Lean::default();
    lean.value += 7;
    assert_eq!(guest.value_of(lean)?, 7);
    let mesh = words::Mesh::default();
    assert_eq!((size_of_val(&mesh.corners), mesh.huge), (32, [0; 16]));
    assert_eq!((words::NONE, words::Kind_NONE), (0, words::Kind(1)));
    Ok(())
}

#[test]
fn without_a_header_every_function_is_exported() -> Result<(), Trap> {
    let mut bare = bare::Instance::new().unwrap();
    assert_eq!((bare.length(c"four")?, bare.next(1)?), (4, 2));
    assert!(bare.export("hidden").is_none());
    Ok(())
}
