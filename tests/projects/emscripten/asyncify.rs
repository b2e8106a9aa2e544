use std::time::{Duration, Instant};

use asyncified::{Context, Instance, Trap, TrapKind};

use crate::Result;

#[test]
fn a_sleep_is_a_wait_that_a_deadline_ends() -> Result {
    let (mut guest, start) = (Instance::new()?, Instant::now());
    guest.sleep(0)?;
    guest.sleep(15)?;
    assert!(start.elapsed() >= Duration::from_millis(15));
    guest.set_deadline(Some(Instant::now() + Duration::from_millis(5)))?;
    assert_eq!(
        guest.sleep(60_000).unwrap_err().kind(),
        TrapKind::Interrupted
    );
    Ok(())
}

#[test]
fn a_real_suspension_traps_unless_the_host_answers() -> Result {
    struct Host;
    impl asyncified::Env for Host {
        fn asyncjs_download(_: &mut Context<'_, Self>, _: i32) -> std::result::Result<f64, Trap> {
            Ok(0.5)
        }
    }
    let mut guest = Instance::new()?;
    let message = guest.swap(0, 0).unwrap_err().to_string();
    assert!(
        message.contains("`emscripten_fiber_swap` to suspend itself"),
        "{message}"
    );
    assert!(
        guest
            .download(0)
            .unwrap_err()
            .to_string()
            .contains("`__asyncjs__download`")
    );
    assert_eq!(Instance::builder().host(Host).build()?.download(0)?, 0.5);
    Ok(())
}

#[test]
fn pointers_are_called_without_a_table() -> Result {
    let mut guest = Instance::new()?;
    assert_eq!(guest.invoke(0, 21)?, 42);
    assert_eq!((guest.invoke(1, 21)?, guest.seen()), (0, 1));
    guest.signal(2, 9)?;
    assert_eq!(guest.seen(), 9);
    Ok(())
}
