use std::task::{Poll, Waker};
use std::time::Duration;

use served::*;

use crate::{Outcome, kind, run};

#[derive(Clone)]
struct Host;

impl Env for Host {
    async fn lookup(cx: &mut Context<'_, Self>, key: i32) -> Result<i32, Trap> {
        match key {
            0 => std::future::pending().await,
            _ => Ok(key + cx.tock().await? as i32),
        }
    }
}

impl Clock for Host {
    fn tick(
        _: &mut Context<'_, Self>,
        step: i64,
    ) -> impl Future<Output = Result<i64, Trap>> + Send {
        std::future::ready(Ok(10 * step))
    }
}

fn poll_once<F: Future>(future: F) -> Poll<F::Output> {
    std::pin::pin!(future).poll(&mut std::task::Context::from_waker(Waker::noop()))
}

#[test]
fn what_runs_the_guest_is_awaited() -> Outcome {
    run(async {
        let mut served = Instance::new(Host).await?;
        assert_eq!(
            (served.handle(1).await?, served.handle_raw(2).await?),
            (12, 13)
        );
        assert_eq!(served.first("a").await?, 97);
        assert_eq!(served.call_indirect::<(), i64>(0, ()).await?, 10);
        let func = served.table().func(1)?;
        assert_eq!(func.call_async::<i32, i32>(&mut served, 3).await?, 14);
        served.buffer_from(&[1_u8]).await?.leak();
        served.buffer_zeroed(1).await?.leak();
        let buffer = served.buffer_c_string("a").await?;
        served.free_buffer(buffer).await?;
        served.reset().await?;

        let offset = 2;
        assert_eq!(served.apply_with(|_, it| Ok(it + offset), 1).await?, 3);
        let step: ApplyStep = Closures::keep(&mut served, |_, it: i32| Ok(-it));
        assert_eq!(served.apply(step, 1).await?, -1);
        assert_eq!(Allocation::new(&mut served, 5_u8)?.ptr().read(&served)?, 5);

        let ready = served.take_snapshot()?;
        served.try_clone()?.restore_snapshot(&ready)?;
        Instance::builder().host(Host).build_from(&ready)?;
        Ok(())
    })
}

#[test]
fn instances_are_linked() -> Outcome {
    run(async {
        let mut store = Store::new();
        let first = Instance::builder().host(Host).build_in(&mut store).await?;
        let handle = first.context(&mut store)?.export("handle").unwrap();
        let imports = Imports::new().with("env", "lookup", handle);
        let unlinked = Instance::builder()
            .imports(imports.clone())
            .link_in(&mut store);
        assert!(unlinked.await.is_err());
        let second = Instance::builder()
            .host(Host)
            .imports(imports)
            .build_in(&mut store)
            .await?;
        assert_eq!(second.context(&mut store)?.handle(1).await?, 13);
        Ok(())
    })
}

#[test]
fn a_call_yields_and_is_dropped() -> Outcome {
    let builder = Instance::builder().host(Host);
    let mut timed = run(builder
        .clone()
        .yield_interval(Duration::from_millis(1))
        .build())?;
    assert!(poll_once(timed.spin()).is_pending() && poll_once(timed.handle(0)).is_pending());
    assert_eq!(run(timed.handle(1))?, 12);
    let mut metered = run(builder.fuel(1000).yield_after_fuel(100_u64).build())?;
    assert!(poll_once(metered.spin()).is_pending());
    assert_eq!(kind(run(metered.spin())), TrapKind::OutOfFuel);
    Ok(())
}
