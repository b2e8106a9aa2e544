use std::task::{Poll, Waker};

use awaited::*;

struct Host;

async fn pause() {
    let mut has_paused = false;
    std::future::poll_fn(|_| match std::mem::replace(&mut has_paused, true) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
    .await
}

impl Env for Host {
    async fn on_point(
        cx: &mut Context<'_, Self>,
        _: &std::ffi::CStr,
        point: Point,
    ) -> Result<Point, Trap> {
        pause().await;
        cx.add_points(point, point).await
    }

    async fn on_fill(_: &mut Context<'_, Self>, room: &mut [u8]) -> Result<u32, Trap> {
        pause().await;
        room.fill(10);
        Ok(room.len() as u32)
    }
}

fn block_on<T>(future: impl Future<Output = T> + Send) -> T {
    let mut future = std::pin::pin!(future);
    let mut context = std::task::Context::from_waker(Waker::noop());
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut context) {
            return output;
        }
    }
}

#[test]
fn a_header_and_its_closures_work_with_async() -> Result<(), Trap> {
    block_on(async {
        let mut guest = Instance::new(Host).await.unwrap();
        assert_eq!(guest.ask_host().await?, 2000 + 300 + 10 + 4);

        let (values, sign) = (Allocation::from_slice(&mut guest, &[1, 3, 2])?, -1);
        let sorted = guest.sort_with(&values, 3, |cx, (a, b)| {
            Ok(sign * (a.cast::<i32>().read(cx)? - b.cast::<i32>().read(cx)?))
        });
        sorted.await?;
        assert_eq!(values.ptr().read_vec(&guest, 3)?, [3, 2, 1]);

        let kept = Closures::keep(&mut guest, |_, value: i32| Ok(value + 1));
        guest.remember(kept).await?;
        assert_eq!(guest.recall(1).await?, 2);
        Ok(())
    })
}
