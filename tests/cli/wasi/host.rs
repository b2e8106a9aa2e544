//! Uses the modules beside this file through their generated crates.

#[cfg(unix)]
use std::os::fd::OwnedFd as Owned;
#[cfg(windows)]
use std::os::windows::io::OwnedHandle as Owned;
use std::sync::Arc;
use std::time::{Duration, Instant};

use wasi_echo::wasi::{Capture, ExitStatus, Input, Wasi};
use wasi_echo::{Trap, TrapKind};

fn main() {
    a_command_gets_what_is_granted();
    a_reactor_is_initialised_once_and_may_exit();
    a_deadline_ends_a_read();
    threads_share_a_memory_and_end_together();
    threads_are_limited_and_end_with_their_instance();
    println!("done");
}

fn a_command_gets_what_is_granted() {
    let output = Capture::new();
    let mut builder = Wasi::builder();
    builder.args(["echo", "a"]).env("K", "V").dir(".", "/here");
    builder.stdin(Input::bytes("input")).stdout(&output);
    let mut echo = wasi_echo::Instance::new(builder.build().unwrap()).unwrap();
    assert_eq!(echo.run().unwrap().code(), 2);
    assert_eq!(output.text(), "echo\0a\0K=V\0/here\0input");
}

fn a_reactor_is_initialised_once_and_may_exit() {
    let output = Capture::new();
    let wasi = Wasi::builder().stdout(&output).build().unwrap();
    let mut reactor = wasi_reactor::Instance::new(wasi).unwrap();
    assert_eq!(reactor.fill(64, 16).unwrap(), 0);
    assert_ne!(reactor.memory().load::<u128>(64).unwrap(), 0);
    assert_eq!(reactor.fill(65530, 16).unwrap(), 21);
    let trap = reactor.quit(3).unwrap_err();
    assert_eq!(trap.downcast_ref::<ExitStatus>().unwrap().code(), 3);
    assert_eq!(output.text(), "ready\n");
}

fn a_deadline_ends_a_read() {
    let (input, _silent) = std::io::pipe().unwrap();
    let wasi = Wasi::builder().stdin(Owned::from(input)).build().unwrap();
    let mut reactor = wasi_reactor::Instance::new(wasi).unwrap();
    let soon = Instant::now() + Duration::from_millis(30);
    reactor.interrupt_handle().set_deadline(Some(soon)).unwrap();
    assert_eq!(reactor.read().unwrap_err().kind(), TrapKind::Interrupted);
}

/// Each thread holds a clone, so the count of `alive` tells how many are left.
#[derive(Clone)]
struct Host {
    wasi: Wasi,
    _alive: Arc<()>,
}

impl AsRef<Wasi> for Host {
    fn as_ref(&self) -> &Wasi {
        &self.wasi
    }
}

fn threaded(wasi: Wasi) -> (wasi_threads::Instance<Host>, Arc<()>) {
    let alive = Arc::new(());
    let _alive = alive.clone();
    (
        wasi_threads::Instance::new(Host { wasi, _alive }).unwrap(),
        alive,
    )
}

fn await_count(alive: &Arc<()>, count: usize) {
    let start = Instant::now();
    while Arc::strong_count(alive) != count {
        assert!(
            start.elapsed() < Duration::from_secs(60),
            "a thread is still running"
        );
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn threads_share_a_memory_and_end_together() {
    let run = |task: usize| -> Result<i32, Trap> {
        let (mut instance, alive) = threaded(Wasi::builder().args(vec![""; task]).build().unwrap());
        let status = instance.run();
        await_count(&alive, 2);
        status.map(ExitStatus::code)
    };
    for _ in 0..50 {
        assert_eq!([1, 2, 4].map(|task| run(task).unwrap()), [40, 7, 5]);
        assert_eq!(run(3).unwrap_err().kind(), TrapKind::Unreachable);
    }
}

fn threads_are_limited_and_end_with_their_instance() {
    const WAIT: i32 = 4;
    let (mut instance, alive) = threaded(Wasi::builder().max_threads(2).build().unwrap());
    assert_eq!(
        [WAIT; 3].map(|task| instance.spawn(task).unwrap()),
        [1, 2, -6]
    );
    drop(instance);
    await_count(&alive, 1);
}
