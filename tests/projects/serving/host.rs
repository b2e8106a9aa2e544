//! A host that does what the argument of `ask` says, nearly always after a suspension.

use std::pin::pin;
use std::sync::Arc;

use plugin::{Exception, Trap};

use crate::polling::{pend_once, poll_once};

pub const AT_ONCE: i32 = 1;
pub const LATER: i32 = 2;
pub const NEVER: i32 = 3;
pub const FAIL: i32 = 4;
pub const PANIC: i32 = 5;
pub const THROW: i32 = 6;
pub const CHURN: i32 = 7;
/// Begin a call that never ends, and then drop it or forget it.
pub const DROP_INNER: i32 = 8;
pub const FORGET_INNER: i32 = 9;
pub const CALL_PLAINLY: i32 = 10;
pub const CALL_ANOTHER: i32 = 11;
pub const FOR_EVER_DEEPER: i32 = 12;
/// Added to any of those, for each time that the host first calls the guest again.
pub const NESTED: i32 = 1000;

#[derive(Clone, Default)]
pub struct Host {
    /// Each of its futures holds a clone.
    pub futures: Arc<()>,
    pub asked: u32,
}

impl Host {
    pub fn futures_alive(futures: &Arc<()>) -> usize {
        Arc::strong_count(futures) - 2
    }
}

macro_rules! answer {
    ($module:ident) => {
        impl $module::Host for Host {
            async fn ask(cx: &mut $module::Context<'_, Self>, what: i32) -> Result<i32, Trap> {
                let _alive = cx.host().futures.clone();
                cx.host_mut().asked += 1;
                if what != AT_ONCE {
                    pend_once().await;
                }
                match what {
                    NEVER => std::future::pending().await,
                    FAIL => Err(Trap::host("as asked")),
                    PANIC => std::panic::resume_unwind(Box::new("as asked")),
                    THROW => Err(Exception::new(cx, cx.oops(), vec![5.into()])?.into()),
                    CHURN => cx.churn(2_000_000).await.map(|()| 0),
                    DROP_INNER => {
                        assert!(poll_once(pin!(cx.relay(NEVER))).is_pending());
                        cx.add(what, 0).await
                    }
                    FORGET_INNER => {
                        let mut inner = Box::pin(cx.relay(NEVER));
                        assert!(poll_once(inner.as_mut()).is_pending());
                        std::mem::forget(inner);
                        Ok(what)
                    }
                    CALL_PLAINLY => cx.table().func(1)?.call(cx, LATER),
                    CALL_ANOTHER => {
                        let mut other = plain::Instance::new(()).map_err(Trap::host)?;
                        let trap = other.dive(0).unwrap_err();
                        assert_eq!(trap.to_string(), "stack overflow");
                        other.add(what, 0)
                    }
                    FOR_EVER_DEEPER => cx.relay(what).await,
                    NESTED.. => cx.relay(what - NESTED).await,
                    _ => Ok(what),
                }
            }
        }
    };
}

answer!(plugin);
answer!(bare);

pub fn plugin() -> plugin::Instance<Host> {
    crate::polling::run(plugin::Instance::new(Host::default())).unwrap()
}
