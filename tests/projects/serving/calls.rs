//! A call behaves as a plain one does, wherever it is resumed.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use ::plugin::{Error, Imports, Limits, Store, Trap, TrapKind};

use crate::Result;
use crate::host::*;
use crate::polling::{counting, hopping, interleaved, run};

/// The same tests with signals and interruption, and with neither.
macro_rules! for_each {
    ($($module:ident),*) => {$(mod $module {
        use super::*;

        fn guest() -> ::$module::Instance<Host> {
            hopping(::$module::Instance::new(Host::default())).0.unwrap()
        }

        #[test]
        fn an_import_suspends_the_call_only_if_it_waits() -> Result {
            let mut guest = guest();
            assert_eq!((guest.turns(), run(guest.add(1, 2))?), (100, 3));
            assert_eq!(run(guest.relay(AT_ONCE))?, AT_ONCE + 1);
            let (answer, suspensions) = hopping(guest.relay(LATER));
            assert!(answer? == LATER + 1 && suspensions >= 1);
            assert_eq!(hopping(guest.call_indirect::<_, i32>(1, LATER)).0?, LATER + 1);
            Ok(())
        }

        #[test]
        fn failures_come_back_after_a_change_of_thread() -> Result {
            let mut guest = guest();
            let trap = hopping(guest.crash(LATER)).0.unwrap_err();
            assert_eq!(trap.kind(), TrapKind::MemoryOutOfBounds);
            assert!(format!("{trap:#}").contains("crash"), "{trap:#}");
            let trap = hopping(guest.relay(NESTED + FAIL)).0.unwrap_err();
            assert_eq!((trap.to_string(), trap.backtrace().len()), ("as asked".into(), 2));
            let trap = hopping(guest.dive(LATER)).0.unwrap_err();
            assert_eq!(trap.to_string(), "stack overflow");
            let panic = catch_unwind(AssertUnwindSafe(|| hopping(guest.relay(NESTED + PANIC))));
            assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"as asked"));
            assert_eq!(hopping(guest.catch(NESTED + THROW)).0?, -5);
            assert!(hopping(guest.relay(THROW)).0.unwrap_err().exception().is_some());
            assert_eq!(run(guest.add(1, 2))?, 3);
            Ok(())
        }

        #[test]
        fn the_host_calls_again_until_the_limit_is_used_up() -> Result {
            let mut guest = guest();
            assert_eq!(hopping(guest.relay(20 * NESTED + LATER)).0?, LATER + 21);
            assert_eq!(hopping(guest.relay(CALL_ANOTHER)).0?, CALL_ANOTHER + 1);
            let builder = ::$module::Instance::builder().limits(Limits::new().stack_bytes(1 << 20));
            let mut guest = run(builder.host(Host::default()).build())?;
            let trap = run(guest.relay(FOR_EVER_DEEPER)).unwrap_err();
            assert_eq!(trap.kind(), TrapKind::StackOverflow);
            assert!((20..=64).contains(&guest.host().asked), "{}", guest.host().asked);
            Ok(())
        }

        #[test]
        fn two_calls_share_a_thread() {
            let (mut a, mut b) = (guest(), guest());
            let (a, b) = interleaved(a.crash(NESTED + LATER), b.relay(3 * NESTED + LATER));
            assert_eq!((a.unwrap_err().kind(), b.unwrap()), (TrapKind::MemoryOutOfBounds, LATER + 4));
        }
    })*};
}

for_each!(plugin, bare);

fn bare() -> ::bare::Instance<Host> {
    run(::bare::Instance::new(Host::default())).unwrap()
}

#[test]
fn a_call_that_does_not_wait_is_ready_at_once() {
    assert_eq!(counting(bare().relay(AT_ONCE)).1, 0);
    assert_eq!(counting(bare().relay(NESTED + LATER)).1, 2);
}

/// More are thrown than the store could keep.
#[test]
fn exceptions_are_collected_on_an_inner_stack_but_for_those_on_an_outer() -> Result {
    assert_eq!(run(bare().hold(NESTED + CHURN))?, 77);
    Ok(())
}

#[test]
fn a_plain_call_cannot_wait() -> Result {
    let mut guest = bare();
    let relay = guest.table().func(1)?;
    assert_eq!(relay.call::<_, i32>(&mut guest, AT_ONCE)?, AT_ONCE + 1);
    assert_eq!(
        hopping(relay.call_async::<_, i32>(&mut guest, LATER)).0?,
        LATER + 1
    );
    let outside = relay.call::<_, i32>(&mut guest, LATER).unwrap_err();
    for trap in [outside, run(guest.relay(CALL_PLAINLY)).unwrap_err()] {
        assert!(trap.to_string().contains("`Func::call_async`"), "{trap}");
    }
    Ok(())
}

#[test]
fn a_host_need_not_be_send() -> Result {
    struct Local(Rc<i32>);
    impl ::bare::Host for Local {
        fn ask(
            cx: &mut ::bare::Context<'_, Self>,
            _: i32,
        ) -> impl Future<Output = std::result::Result<i32, Trap>> + Send {
            std::future::ready(Ok(*cx.host().0))
        }
    }
    let mut guest = run(::bare::Instance::new(Local(Rc::new(41))))?;
    assert_eq!(run(guest.relay(0))?, 42);
    Ok(())
}

#[test]
fn a_store_links_async_instances_and_no_others() -> Result {
    let mut store = Store::new();
    let first = run(::bare::Instance::builder()
        .host(Host::default())
        .build_in(&mut store))?;
    let relay = first.context(&mut store)?.export("relay").unwrap();
    let imports = Imports::new().with("host", "ask", relay);
    let second = hopping(
        ::bare::Instance::builder()
            .imports(imports)
            .link_in(&mut store),
    )
    .0?;
    assert_eq!(
        hopping(second.context(&mut store)?.relay(NESTED + LATER)).0?,
        LATER + 3
    );

    let message = |error: Error| error.to_string();
    let refusal = message(plain::Instance::builder().build_in(&mut store).unwrap_err());
    assert!(
        refusal.contains("declare both with `async = true`"),
        "{refusal}"
    );
    let other = ::plugin::Instance::builder().host(Host::default());
    let refusal = message(run(other.build_in(&mut store)).unwrap_err());
    assert!(refusal.contains("`interruptible = true`"), "{refusal}");
    Ok(())
}
