use shapes::*;

use crate::shapes;

/// The place of the line that ends with this comment.
fn place(comment: &str) -> (Option<&'static str>, Option<u32>) {
    let mut lines = include_str!("c/faults.c").lines().zip(1..);
    let line = lines.find(|it| it.0.ends_with(comment)).map(|it| it.1);
    (Some("c/faults.c"), line)
}

#[test]
fn an_overrun_stays_in_the_guest() -> Result<(), Trap> {
    let (mut shapes, beside) = (shapes(), vec![7u8; 1 << 20]);
    let trap = shapes.overrun(u32::MAX).unwrap_err();
    assert_eq!(trap.kind(), TrapKind::MemoryOutOfBounds);
    let frame = &trap.backtrace()[0];
    assert_eq!((frame.file, frame.line), place("// overruns"));
    assert!(beside.iter().all(|byte| *byte == 7));
    shapes.reset().unwrap();
    shapes.canvas_new("as new").map(drop)
}

#[test]
fn a_wild_pointer_names_the_inlined_line() {
    let trap = shapes().follow(Ptr::new(0xdead_0000)).unwrap_err();
    let frames = trap.backtrace().into_iter();
    let frames = frames.map(|it| (it.name, (it.file, it.line), it.is_inlined));
    assert_eq!(
        Vec::from_iter(frames),
        [
            (Some("second"), place("// strays"), true),
            (Some("follow"), place("// calls"), false)
        ]
    );
    assert!(format!("{trap:?}").contains("second at c/faults.c:13"));
}

#[test]
fn the_guests_own_stack_overflows_into_a_trap() -> Result<(), Trap> {
    let mut shapes = shapes();
    let trap = shapes.descend(1000).unwrap_err();
    assert_eq!(trap.kind(), TrapKind::MemoryOutOfBounds);
    assert_eq!(shapes.made()?.read(&shapes)?, 7);
    assert_eq!(shapes.descend(3)?, 6);
    Ok(())
}

#[test]
fn a_failed_assertion_shows_its_message() {
    let mut shapes = shapes();
    let message = shapes.insist(0).unwrap_err().to_string();
    let expected = "assertion failed: value > 0 (c/faults.c:26, in insist)";
    assert!(message.contains(expected), "{message}");
    let later = shapes.follow(Ptr::new(0xdead_0000)).unwrap_err();
    assert!(!later.to_string().contains("assertion"));
}
