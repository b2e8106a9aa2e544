//! What a snapshot holds, and what it refuses.

use state::{Builder, ExternRef, Imports, Instance, Limits, TrapKind, V128, Val};

use crate::Result;
use crate::polling::run;

const PAGE: usize = 1 << 16;

fn builder(base: i32) -> Builder {
    Instance::builder().imports(Imports::new().with("env", "base", Val::I32(base)))
}

fn changed() -> Result<Instance> {
    let mut guest = builder(0).build()?;
    guest.change()?;
    guest.take()?;
    guest.keys_mut().set(0, Some(ExternRef::new(9)))?;
    Ok(guest)
}

#[track_caller]
fn assert_changed_once(guest: &mut Instance) -> Result {
    assert_eq!((guest.count(), guest.lanes()), (11, V128(11 << 64 | 11)));
    assert_eq!(guest.memory().slice(0, 10)?, b"once\0\0\0\0\0\0");
    assert_eq!(
        (guest.other().len(), guest.other().load::<i64>(16)?),
        (PAGE, 11)
    );
    assert_eq!(guest.keys().get(0)?, Some(ExternRef::new(9)).into());
    assert_eq!(
        (guest.table().size(), guest.call_indirect::<_, i64>(0, ())?),
        (3, 1)
    );
    assert_eq!(
        guest.take().unwrap_err().kind(),
        TrapKind::MemoryOutOfBounds
    );
    // Its functions are its own, and not those of the instance that it came from.
    guest.set_count(5);
    assert_eq!(
        (guest.chosen()?, guest.call_indirect::<_, i64>(2, ())?),
        (5, 5)
    );
    Ok(())
}

#[test]
fn every_kind_of_state_comes_back() -> Result {
    let mut guest = changed()?;
    let snapshot = guest.take_snapshot()?;
    assert_changed_once(&mut guest.try_clone()?)?;
    for _ in 0..2 {
        guest.change()?;
        guest.memory_mut().grow(1)?;
        guest.memory_mut().write(0, &[1u8; 2 * PAGE])?;
        guest.restore_snapshot(&snapshot)?;
        assert_changed_once(&mut guest)?;
        assert_eq!(
            guest.peek(PAGE as i32).unwrap_err().kind(),
            TrapKind::MemoryOutOfBounds
        );
        guest.memory_mut().grow(1)?;
        assert_eq!((guest.peek(20)?, guest.peek(PAGE as i32)?), (0, 0));
    }
    drop(guest);
    let elsewhere = std::thread::spawn(move || builder(0).build_from(&snapshot));
    assert_changed_once(&mut elsewhere.join().unwrap()?)
}

#[test]
fn instances_of_a_large_snapshot_keep_their_writes_apart() -> Result {
    let (mut first, mut random) = (changed()?, fastrand::Rng::with_seed(1));
    first.memory_mut().grow(63)?;
    let mut bytes = first.memory().slice(0, 64 * PAGE)?.to_vec();
    for round in 0..20 {
        for _ in 0..round % 3 * 10 {
            let start = random.usize(..bytes.len() - PAGE);
            let value = random.u8(..2) * 7;
            bytes[start..start + random.usize(..PAGE)].fill(value);
        }
        first.memory_mut().write(0, &bytes)?;
        let (mut second, third) = (first.try_clone()?, first.try_clone()?);
        second.memory_mut().write(0, &vec![1u8; bytes.len()])?;
        assert!(third.memory().slice(0, bytes.len())? == bytes);
        assert!(first.memory().slice(0, bytes.len())? == bytes);
    }
    Ok(())
}

#[test]
fn a_refusal_leaves_the_instance_as_it_was() -> Result {
    let snapshot = changed()?.take_snapshot()?;
    let foreign = plain::Instance::new(())?.take_snapshot()?;
    let small = builder(0).limits(Limits::new().memory_bytes(PAGE as u64));
    let short = builder(0).limits(Limits::new().table_entries(3));
    for (builder, snapshot, why) in [
        (builder(0), &foreign, "it is of `plain`, and not of `state`"),
        (small, &snapshot, "`Limits::memory_bytes` is 65536"),
        (short, &snapshot, "`Limits::table_entries` is 3"),
        (builder(1), &snapshot, "a constant with another value"),
    ] {
        let mut guest = builder.build()?;
        let message = guest.restore_snapshot(snapshot).unwrap_err().to_string();
        assert!(message.contains(why), "{message}");
        guest.take()?;
        assert_eq!(guest.count(), 10);
    }
    Ok(())
}

#[test]
fn what_cannot_be_kept_is_refused() -> Result {
    let mut guest = changed()?;
    guest.hold()?;
    assert!(
        guest
            .take_snapshot()
            .unwrap_err()
            .to_string()
            .contains("an exception")
    );
    let guest = run(threaded::Instance::new(crate::yielding::Threads::default()))?;
    assert!(
        guest
            .try_clone()
            .unwrap_err()
            .to_string()
            .contains("a shared memory")
    );
    Ok(())
}
