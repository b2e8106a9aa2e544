//! Instances are cheap, apart from each other, and leave nothing behind.

use std::time::{Duration, Instant};

use runtime::raw::Access;
use runtime::{Limits, Trap, TrapKind};

use crate::guest::{self, FAULTS, Guest, Host, Instance, PAGE};
use crate::process;

const IMAGE_BYTES: u64 = 1 << 20;

fn has_its_data(instance: &Instance, end: u32) -> bool {
    let memory = instance.memory(0);
    let data = memory.read_vec::<u8>(99, IMAGE_BYTES + 2).unwrap();
    let expected = [&[0], &b"0123456789abcdef".repeat(1 << 16)[..], &[0]].concat();
    data == expected && memory.load::<[u8; 4]>(end).unwrap() == *b"end\0"
}

#[cfg(unix)]
fn images_mapped() -> usize {
    process::mappings().matches("wasm-native image").count()
}

#[cfg(unix)]
pub fn images_are_copied_on_write() {
    let mut first = guest::new("image");
    let before = process::bytes("RssAnon");
    let mut others: Vec<_> = (0..100).map(|_| guest::new("image")).collect();
    first.invoke("mark", 5000).unwrap();
    assert_eq!(first.outcome("load", 5000), Ok(1));
    others.push(guest::new("image"));
    assert!(others.iter().all(|other| has_its_data(other, 1_200_000)));
    let grown = process::bytes("RssAnon").saturating_sub(before);
    assert!(grown < 10 * IMAGE_BYTES, "they took {grown} bytes");
    assert_eq!(images_mapped(), 102);
}

#[cfg(unix)]
pub fn a_sparse_image_is_copied() {
    let instance = guest::new("sparse_image");
    assert!(has_its_data(&instance, 100_000_000));
    assert_eq!(images_mapped(), 0);
}

#[cfg(unix)]
pub fn a_file_size_limit_does_no_harm() {
    process::limit(libc::RLIMIT_FSIZE as _, 4096);
    assert!(has_its_data(&guest::new("image"), 1_200_000));
}

pub fn a_reused_reservation_keeps_nothing() {
    for _ in 0..3 {
        let mut faults = guest::new("faults");
        let end = faults.memory(0).len() as i32;
        assert_eq!(
            faults.outcome("load", end),
            Err(TrapKind::MemoryOutOfBounds)
        );
        faults.memory_mut(0).grow(1).unwrap();
        for address in [end - 4, end] {
            assert_eq!(faults.outcome("load", address), Ok(0));
            faults.memory_mut(0).write(address, &[0xffu8; 4]).unwrap();
        }
        drop(faults);
        assert!(process::bytes("VmSize") > 4 << 30, "it should be kept");
    }
}

pub fn growing_to_the_limit_takes_little() {
    let (mut faults, before) = (guest::new("faults"), process::bytes("VmRSS"));
    while faults.outcome("grow", 16) != Ok(-1) {}
    assert!(faults.memory(0).pages() > 65000);
    assert!(process::bytes("VmRSS") < before + (40 << 20));
}

pub fn reset_starts_over() {
    let mut image = guest::new("image");
    image.invoke("mark", 5000).unwrap();
    image.memory_mut(0).grow(3).unwrap();
    guest::reset(&mut image, "image").unwrap();
    assert!(has_its_data(&image, 1_200_000));
    assert_eq!(image.memory(0).pages(), 20);

    let mut faults = guest::with_limits("faults", Limits::new().memory_bytes(2 * PAGE)).unwrap();
    for _ in 0..2 {
        assert_eq!(
            faults.outcome("load", 65536),
            Err(TrapKind::MemoryOutOfBounds)
        );
        assert_eq!(faults.outcome("grow_table", 1), Ok(2));
        assert_eq!(faults.outcome("grow", 1), Ok(1));
        assert_eq!(faults.outcome("grow", 1), Ok(-1));
        let stale: runtime::Func = faults.item_named("load");
        guest::reset(&mut faults, "faults").unwrap();
        let refused = stale.call::<i32, i32>(&mut faults, 0).unwrap_err();
        assert_eq!(refused.kind(), TrapKind::ForeignHandle);
    }

    let mut starts = guest::with_host("starts", Host(|_, _| Ok(40)));
    assert_eq!(starts.outcome("count", 2), Ok(42));
    guest::reset(&mut starts, "starts").unwrap();
    assert_eq!(starts.outcome("count", 1), Ok(41));
    // A reset that fails leaves the instance as it was.
    *starts.host_mut() = Host(|_, _| Err(Trap::host("refused")));
    guest::reset(&mut starts, "starts").unwrap_err();
    assert_eq!(starts.outcome("count", 1), Ok(42));
}

pub fn ten_thousand_live_at_once() {
    // Windows copies the data into each.
    let name = if cfg!(windows) {
        "small_image"
    } else {
        "image"
    };
    let mut instances: Vec<_> = (0..10_000).map(|_| guest::new(name)).collect();
    for (instance, address) in instances.iter_mut().zip(100..) {
        instance.invoke("mark", address).unwrap();
    }
    for (instance, address) in instances.iter_mut().zip(100..) {
        assert_eq!(instance.outcome("load", address), Ok(1));
        assert_ne!(instance.outcome("load", address + 1), Ok(1));
        assert_eq!(
            instance.outcome("load", -1),
            Err(TrapKind::MemoryOutOfBounds)
        );
    }
}

/// After a round to warm up, a million traps and 100,000 instantiations.
pub fn soak() {
    const ROUNDS: usize = 10;
    let round = || {
        process::on_eight_threads(|| {
            let mut faults = FAULTS.iter().cycle();
            for turn in 0..100_000 / ROUNDS / 8 {
                let mut guest = guest::new("faults");
                for (name, argument, kind) in faults.by_ref().take(10) {
                    assert_eq!(guest.outcome(name, *argument), Err(*kind));
                }
                if turn % 10 == 0 {
                    let far = Instant::now() + Duration::from_secs(3600);
                    guest.interrupt_handle().set_deadline(Some(far)).unwrap();
                    guest::new("image").invoke("mark", 5000).unwrap();
                }
            }
        });
        let mappings = process::mappings().lines().count();
        (process::bytes("VmRSS"), mappings, process::descriptors())
    };
    // Wine keeps a byte for each page that was ever reserved, so the peak must not be left to chance.
    drop([(); 32].map(|()| guest::new("faults")));
    let first = round();
    let last = (0..ROUNDS).fold(first, |_, _| round());
    // The allocator may still add an arena for each thread, which is two mappings.
    assert!(
        last.0 < first.0 + (1 << 20) && last.1 <= first.1 + 16 && last.2 == first.2,
        "resident bytes, mappings and descriptors went from {first:?} to {last:?}"
    );
    println!("{first:?} to {last:?}");
}
