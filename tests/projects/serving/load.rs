//! Many calls at once, and many in all. `CALLS` sets how many.

use std::sync::Arc;
use std::time::Duration;

#[cfg(feature = "emulated")]
use explicit as plugin;
use plugin::{Builder, Context, Instance, Limits, Snapshot, Trap, TrapKind};
use tokio::sync::Barrier;

const SUSPENDED: usize = 10_000;
const TASKS: u64 = 200;

const MEET: i32 = -1;
const NEVER: i32 = -2;

struct Host(Option<Arc<Barrier>>);

impl plugin::Host for Host {
    async fn ask(cx: &mut Context<'_, Self>, what: i32) -> Result<i32, Trap> {
        tokio::task::yield_now().await;
        match what {
            MEET => _ = cx.host().0.clone().unwrap().wait().await,
            NEVER => std::future::pending().await,
            _ if what % 8 == 0 => return cx.add(what, 0).await,
            _ => {}
        }
        Ok(what)
    }
}

fn builder(host: Host) -> Builder<Host> {
    let limits = Limits::new().memory_bytes(1 << 17).stack_bytes(1 << 18);
    Instance::builder().host(host).limits(limits)
}

/// Drops `call` once it has been suspended this often.
async fn cancel<T>(call: impl Future<Output = T>, mut suspensions: u32) {
    let mut call = std::pin::pin!(call);
    while suspensions > 0 {
        let poll = std::future::poll_fn(|context| call.as_mut().poll(context).is_ready().into());
        assert!(!poll.await);
        tokio::task::yield_now().await;
        suspensions -= 1;
    }
}

async fn serve(snapshot: Snapshot, seed: u64, calls: u64) {
    let builder = builder(Host(None)).yield_after_fuel(500);
    let mut guest = builder.build_from(&snapshot).unwrap();
    let mut random = fastrand::Rng::with_seed(seed);
    for _ in 0..calls {
        guest.set_fuel(2000);
        let (number, kind) = (random.i32(0..1 << 30), |trap: Trap| trap.kind());
        match random.u32(..100) {
            0..10 => cancel(guest.relay(NEVER), random.u32(..4)).await,
            10..15 => cancel(guest.spin(), random.u32(..4)).await,
            15..20 => {
                let outcome = guest.crash(number).await;
                assert_eq!(outcome.map_err(kind), Err(TrapKind::MemoryOutOfBounds));
            }
            20..30 => {
                guest.set_turns(0);
                assert_eq!(guest.spin().await.map_err(kind), Err(TrapKind::OutOfFuel));
                assert_eq!(guest.turns(), 2000 / 6 + 1);
            }
            30 => guest.reset().await.unwrap(),
            31 => guest.restore_snapshot(&snapshot).unwrap(),
            32..50 => {
                let mut text = [b'q', number as u8];
                assert_eq!(guest.shout(&mut text).await.unwrap(), number & 255);
                assert_eq!((text[0], guest.live()), (b'Q', 0));
            }
            _ => assert_eq!(guest.relay(number).await.unwrap(), number + 1),
        }
    }
}

/// Kibibytes in use, and mappings, where the system tells.
#[cfg(unix)]
fn footprint() -> Option<(usize, usize)> {
    let read = |file| std::fs::read_to_string(format!("/proc/self/{file}")).ok();
    let status = read("status")?;
    let resident = status.lines().find_map(|it| it.strip_prefix("VmRSS:"))?;
    let resident = resident.trim().strip_suffix(" kB")?.parse().ok()?;
    Some((resident, read("maps")?.lines().count()))
}

#[cfg(windows)]
fn footprint() -> Option<(usize, usize)> {
    let resident = memory_stats::memory_stats().unwrap().physical_mem >> 10;
    let regions = region::query_range(std::ptr::null::<u8>(), usize::MAX).unwrap();
    Some((resident, regions.map_while(Result::ok).count()))
}

async fn join(tasks: impl Iterator<Item = impl Future<Output = ()> + Send + 'static>) {
    for task in Vec::from_iter(tasks.map(tokio::spawn)) {
        task.await.unwrap();
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn many_calls() {
    let calls: u64 = std::env::var("CALLS").map_or(100_000, |it| it.parse().unwrap());
    let snapshot = builder(Host(None))
        .build()
        .await
        .unwrap()
        .take_snapshot()
        .unwrap();
    // Wine keeps a byte for each page that was ever reserved, so the peak must not be left to chance.
    let crowd = (0..4 * TASKS).map(|_| builder(Host(None)).build_from(&snapshot).unwrap());
    drop(Vec::from_iter(crowd));
    let mut footprints = Vec::new();
    for round in 0..10 {
        let task = |task| serve(snapshot.clone(), round * TASKS + task, calls / 10 / TASKS);
        join((0..TASKS).map(task)).await;
        footprints.extend(footprint());
    }
    println!("{calls} calls; KiB and mappings after each tenth: {footprints:?}");
    if let [_, early, .., late] = footprints[..] {
        assert!(late.0 < early.0 + 4096 || cfg!(feature = "emulated"));
        assert!(late.1 < early.1 + 50);
    }

    // None of them can end before all are suspended.
    let barrier = Arc::new(Barrier::new(SUSPENDED + 1));
    let meet = |_| {
        let guest = builder(Host(Some(barrier.clone()))).build_from(&snapshot);
        async { assert_eq!(guest.unwrap().relay(MEET).await.unwrap(), 0) }
    };
    let watch = async {
        barrier.wait().await;
        println!("{SUSPENDED} suspended calls: {:?}", footprint());
    };
    let all = async { tokio::join!(join((0..SUSPENDED).map(meet)), watch) };
    tokio::time::timeout(Duration::from_secs(600), all)
        .await
        .unwrap();
}
