//! Nothing leaks, no handle outlives its instance, and a guest cannot take the host's memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use older::serde_json::json;
use older::{Counter, Limits, Trap, TrapKind};

thread_local!(static BYTES: Cell<isize> = const { Cell::new(0) });

struct Counting;

// SAFETY: it passes every request on.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        BYTES.set(BYTES.get() + layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        BYTES.set(BYTES.get() - layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Garbage comes and goes, so it is the peak that must not grow: by less than a byte for each round.
fn keeps_its_size(rounds: isize, mut round: impl FnMut() -> Result<(), Trap>) {
    let mut peak = |rounds| {
        let sizes = (0..rounds).map(|_| round().map(|()| BYTES.get()).unwrap());
        sizes.max().unwrap()
    };
    let (early, late) = (peak(2000), peak(rounds));
    assert!(late - early < rounds, "{early} bytes, and then {late}");
}

#[test]
fn a_hundred_thousand_calls_through_the_heap_leak_nothing() {
    let (older, data) = (
        &mut older::Instance::new().unwrap(),
        json!({ "name": "ana" }),
    );
    keeps_its_size(20_000, || {
        older.echo("text")?;
        older.name_of(&data)?;
        older.parse(r#"{"a":["b"]}"#)?;
        older.parse("{").unwrap_err();
        drop(Counter::new(older, 1)?);
        Ok(())
    });
    assert_eq!(older.live().unwrap(), 0);
}

#[test]
fn a_hundred_thousand_calls_through_references_leak_nothing() {
    let (newer, data) = (
        &mut newer::Instance::new().unwrap(),
        json!({ "name": "ana" }),
    );
    newer
        .remember(json!(["kept", { "through": "every collection" }]))
        .unwrap();
    keeps_its_size(20_000, || {
        newer.words(&["a", ""])?;
        newer.label(&data)?;
        newer.raise("error").unwrap_err();
        let item = newer::InstanceType::new(newer, 1)?;
        newer.rewrap(vec![item]).map(drop)
    });
    assert_eq!(newer.live().unwrap(), 0);
    assert_eq!(
        newer.recall().unwrap(),
        json!(["kept", { "through": "every collection" }])
    );
}

#[test]
fn a_handle_works_only_with_its_instance_until_that_is_reset() -> Result<(), Trap> {
    let [own, other] = &mut [(); 2].map(|()| older::Instance::new().unwrap());
    let is_foreign = |trap: Trap| assert_eq!(trap.kind(), TrapKind::ForeignHandle);
    let (counter, local) = (Counter::new(own, 1)?, Counter::new(other, 2)?);
    is_foreign(counter.count(other).unwrap_err());
    is_foreign(
        local
            .absorb(other, "note", Counter::new(own, 3)?)
            .unwrap_err(),
    );
    is_foreign(Counter::new(own, 4)?.free(other).unwrap_err());
    assert_eq!((own.live()?, other.live()?), (4, 4));

    own.reset().unwrap();
    let successor = Counter::new(own, 5)?;
    is_foreign(counter.count(own).unwrap_err());
    drop(counter);
    assert_eq!((own.live()?, successor.count(own)?), (4, 5));

    let [own, other] = &mut [(); 2].map(|()| newer::Instance::new().unwrap());
    is_foreign(
        other
            .rewrap(vec![newer::InstanceType::new(own, 1)?])
            .unwrap_err(),
    );
    assert_eq!((own.live()?, other.live()?), (0, 0));
    Ok(())
}

#[test]
fn values_are_bounded_in_size_and_depth() {
    let builder = older::Instance::builder().limits(Limits::new().memory_bytes(4 << 20));
    let small = || builder.clone().build().unwrap();
    assert_eq!(small().tower(1, 0).unwrap(), json!([null, null]));
    for (depth, keep) in [(60, 0), (i32::MAX, 1)] {
        let trap = small().tower(depth, keep).unwrap_err();
        assert_eq!(trap.kind(), TrapKind::OutOfMemory, "{trap}");
    }
    for trap in [small().tower(5000, 0), small().cycle()].map(Result::unwrap_err) {
        assert!(trap.to_string().contains("nests more than 128"), "{trap}");
    }
    assert!(
        small()
            .forged()
            .unwrap_err()
            .to_string()
            .contains("does not hold")
    );
    // Several times the limit, but all of it garbage.
    small().churn(40_000).unwrap();
}
