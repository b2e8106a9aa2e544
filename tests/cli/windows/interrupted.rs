//! Presses Ctrl-C for its whole console. With an argument, it takes its time to clean up.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::Duration;

unsafe extern "system" {
    safe fn SetConsoleCtrlHandler(handler: extern "system" fn(u32) -> i32, add: i32) -> i32;
    safe fn GenerateConsoleCtrlEvent(event: u32, group: u32) -> i32;
}

static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

extern "system" fn note(_event: u32) -> i32 {
    IS_INTERRUPTED.store(true, Ordering::SeqCst);
    1
}

fn main() {
    if std::env::args().len() > 1 {
        SetConsoleCtrlHandler(note, 1);
    }
    assert_ne!(GenerateConsoleCtrlEvent(0, 0), 0);
    for _ in 0..100 {
        let was_interrupted = IS_INTERRUPTED.load(Ordering::SeqCst);
        sleep(Duration::from_millis(500));
        if was_interrupted {
            println!("cleaned up");
            std::process::exit(0x1234_5607);
        }
    }
    println!("not interrupted");
}
