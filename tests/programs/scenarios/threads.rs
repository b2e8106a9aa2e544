//! Instances on several threads share a memory.

use std::thread;

use runtime::{Bounds, Imports, Limits, MemoryType, SharedMemory};

use crate::guest::{Guest, Setup};
use crate::process;

pub fn eight_share_a_counter() {
    const TIMES: i32 = 200_000;
    let (gate, flag) = (16, 20);
    let memory = SharedMemory::new(MemoryType::new(1, Some(1)), Bounds::Guard, Limits::new());
    let memory = memory.unwrap();
    let instance = || {
        let setup = Setup {
            imports: Imports::new().with("env", "memory", memory.clone()),
            ..Setup::default()
        };
        setup.create("counter").unwrap()
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            let (mut guest, mut woken) = (instance(), 0);
            while woken < 8 {
                woken += guest.invoke("notify", gate).unwrap();
                thread::yield_now();
            }
            memory.view().store(flag, 1u8).unwrap();
        });
        process::on_eight_threads(|| {
            let mut guest = instance();
            assert_eq!(guest.outcome("wait", gate), Ok(0));
            guest.invoke("poll", flag).unwrap();
            guest.invoke("count", TIMES).unwrap();
        });
    });
    assert_eq!(memory.view().load::<[i32; 2]>(4).unwrap(), [8 * TIMES; 2]);
}
