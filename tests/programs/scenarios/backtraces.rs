//! A developer sees where a guest failed, in a trap and in the system's tools.

use runtime::{Trap, TrapKind};

use crate::guest::{self, Guest, Host};

fn names(trap: &Trap) -> Vec<&'static str> {
    let frames = trap.backtrace().into_iter();
    frames.map(|frame| frame.name.unwrap_or("?")).collect()
}

pub fn name_each_frame() {
    let mut guest = guest::with_host("calls", Host(|_, _| Ok(0)));
    let trap = guest.invoke("nest", 1).unwrap_err();
    assert_eq!(trap.kind(), TrapKind::DivisionByZero);
    assert_eq!(names(&trap), ["innermost", "guest::middle", "outermost"]);
    let frames = trap.backtrace();
    assert_eq!((frames[0].module, frames[0].function), ("calls", 6));
    let line = format!("1: guest::middle at calls:{:#x}", frames[1].offset);
    assert!(format!("{trap:#}").contains(&line), "{trap:#}");
    assert!(format!("{trap:#}").contains("from the start of the module's binary"));
    println!("{:?}", Vec::from_iter(frames.iter().map(|it| it.offset)));
}

pub fn cross_the_host_and_stay_short() {
    let host = Host(|context, value| match value {
        -5 => context.invoke("nest", 1),
        _ => Err(Trap::host("refused")),
    });
    let trap = guest::with_host("calls", host)
        .invoke("call_host", -5)
        .unwrap_err();
    assert_eq!(trap.to_string(), "refused");
    assert_eq!(
        names(&trap),
        ["innermost", "guest::middle", "outermost", "call_host"]
    );

    let trap = guest::new("faults").invoke("recurse", 0).unwrap_err();
    assert_eq!(names(&trap), ["recurse"; 128]);
}

pub fn show_an_outlined_loop_as_its_function() {
    let trap = guest::new("giant").invoke("enter", -1).unwrap_err();
    assert_eq!(trap.kind(), TrapKind::MemoryOutOfBounds);
    assert_eq!(names(&trap), ["giant", "enter"]);
}

#[cfg(unix)]
pub fn abort_in_a_host_function() {
    let mut guest = guest::with_host("calls", Host(|_, _| std::process::abort()));
    guest.invoke("nest", 1).unwrap();
}

#[cfg(unix)]
pub fn spin_in_a_guest() {
    let mut guest = guest::with_host("calls", Host(|_, _| Ok(1)));
    guest.invoke("nest", 400_000_000).unwrap();
}
