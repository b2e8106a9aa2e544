use threads::{Imports, Instance};

use crate::Outcome;

#[test]
fn eight_threads_share_a_counter_and_wait_for_each_other() -> Outcome {
    const THREADS: i32 = 8;
    const TIMES: i32 = 100_000;
    let mut main = Instance::new()?;
    let memory = main.memory_handle();
    let workers = Vec::from_iter((0..THREADS).map(|_| {
        let imports = Imports::new().with("env", "memory", memory.clone());
        std::thread::spawn(|| {
            Instance::builder()
                .imports(imports)
                .build()
                .unwrap()
                .work(TIMES)
        })
    }));
    // Waking all eight at once shows that each is waiting. They find the gate closed, and wait again.
    while memory.notify(4, u32::MAX) != THREADS as u32 {
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    assert_eq!(main.memory().load::<i32>(0)?, 0);
    main.open_gate()?;
    assert_eq!(main.wait_for(THREADS)?, THREADS * TIMES);
    for worker in workers {
        worker.join().unwrap()?;
    }
    assert!(main.memory().unshared().is_none());
    drop(main);
    assert_eq!(memory.view().load::<i32>(0)?, THREADS * TIMES);
    Ok(())
}
