//! A guest gets no more than its limits, and what cannot be had is an error, never an abort.

use runtime::raw::Access;
use runtime::{Error, Limits, TrapKind};

use crate::guest::{self, Guest, PAGE};
#[cfg(unix)]
use crate::{guest::FAULTS, process};

fn refusal(name: &'static str, limits: Limits) -> String {
    match guest::with_limits(name, limits).map(drop) {
        Err(Error::Allocation(message)) => message,
        other => panic!("{name} gave {other:?}"),
    }
}

pub fn cap_memory_and_tables() {
    let limits = Limits::new().memory_bytes(3 * PAGE + 100).table_entries(5);
    let mut guest = guest::with_limits("faults", limits).unwrap();
    assert_eq!(
        [3, 2, 1, 0].map(|by| guest.invoke("grow", by).unwrap()),
        [-1, 1, -1, 3]
    );
    assert_eq!(
        [4, 3, 1, 0].map(|by| guest.invoke("grow_table", by).unwrap()),
        [-1, 2, -1, 5]
    );
    assert_eq!(guest.outcome("load", 3 * PAGE as i32 - 4), Ok(0));
    assert_eq!(
        guest.outcome("load", 3 * PAGE as i32),
        Err(TrapKind::MemoryOutOfBounds)
    );
    assert!(refusal("faults", limits.memory_bytes(PAGE - 1)).contains("Limits::memory_bytes"));
    assert!(refusal("faults", limits.table_entries(1)).contains("Limits::table_entries"));
}

pub fn count_an_instances_items_together() {
    let limits = Limits::new().memory_bytes(5 * PAGE).table_entries(25);
    let mut guest = guest::with_limits("several", limits).unwrap();
    for (name, by, result) in [
        ("grow_first", 2, 1),
        ("grow_second", 2, -1),
        ("grow_second", 1, 1),
        ("grow_first", 1, -1),
        ("grow_left", 3, 10),
        ("grow_right", 3, -1),
        ("grow_right", 2, 10),
    ] {
        assert_eq!(guest.outcome(name, by), Ok(result), "{name} by {by}");
    }
    refusal("several", limits.memory_bytes(PAGE));
    refusal("several", limits.table_entries(19));
}

pub fn too_large_is_an_error() {
    let unlimited = Limits::new().memory_bytes(u64::MAX).table_entries(u64::MAX);
    for limits in [Limits::new(), unlimited] {
        refusal("huge_memory", limits);
        refusal("huge_table", limits);
    }
    let mut guest = guest::with_limits("wide", Limits::new().table_entries(u64::MAX)).unwrap();
    for power in 18..64 {
        assert_eq!(guest.outcome("grow_by_power", power), Ok(-1));
        assert_eq!(
            guest.outcome("load_at_power", power),
            Err(TrapKind::MemoryOutOfBounds)
        );
    }
    for power in 56..64 {
        assert_eq!(guest.outcome("grow_table_by_power", power), Ok(-1));
    }
    assert_eq!(guest.outcome("grow_by_power", 17), Ok(1));
    assert_eq!(guest.outcome("load_at_power", 33), Ok(0));
    assert_eq!(
        guest.outcome("load_at_power", 34),
        Err(TrapKind::MemoryOutOfBounds)
    );
}

#[cfg(unix)]
pub fn explicit_bounds_run_in_a_small_address_space() {
    process::limit(libc::RLIMIT_AS as _, 256 << 20);
    let limits = Limits::new().memory_bytes(16 << 20);
    // The first instance also loads the library.
    guest::with_limits("faults", limits).unwrap();
    let before = process::bytes("VmSize");
    let mut guests = [(); 10].map(|()| guest::with_limits("faults", limits).unwrap());
    assert!(process::bytes("VmSize") - before < 161 << 20);
    for guest in &mut guests {
        for (name, argument, kind) in FAULTS {
            assert_eq!(guest.outcome(name, argument), Err(kind));
        }
        assert_eq!(guest.outcome("grow", 255), Ok(1));
        assert_eq!(guest.outcome("recurse", 0), Err(TrapKind::StackOverflow));
    }
    assert!(refusal("faults", Limits::new()).contains("lower `Limits::memory_bytes`"));
    // The system refuses these 80 MB, though the limit would allow them.
    let mut last = guest::with_limits("faults", limits.memory_bytes(32 << 20)).unwrap();
    assert_eq!(last.outcome("grow_table", 9_999_998), Ok(-1));
    let trap = last.invoke("abort", 0).unwrap_err();
    assert!(trap.to_string().ends_with("the system refused)"), "{trap}");
}

#[cfg(unix)]
pub fn a_failed_reservation_names_the_setting() {
    process::limit(libc::RLIMIT_AS as _, 256 << 20);
    assert!(refusal("faults", Limits::new()).contains("`bounds = \"explicit\"`"));
}

pub fn a_trap_names_the_one_that_refused() {
    let limits = Limits::new().memory_bytes(3 * PAGE).table_entries(5);
    let mut guest = guest::with_limits("faults", limits).unwrap();
    let mut abort_after = |calls: &[(&str, i32)]| {
        for (name, argument) in calls {
            guest.invoke(name, *argument).unwrap();
        }
        let text = guest.invoke("abort", 0).unwrap_err().to_string();
        text.replace("the module reached `unreachable`", "")
    };
    assert_eq!(
        abort_after(&[("grow", 3), ("grow", 0)]),
        " (a memory could not grow to 262144 bytes: `Limits::memory_bytes` is 196608)"
    );
    assert_eq!(abort_after(&[]), "");
    assert_eq!(abort_after(&[("grow", 3), ("grow", 1)]), "");
    assert_eq!(
        abort_after(&[("grow_table", 4)]),
        " (a table could not grow to 6 entries: `Limits::table_entries` is 5)"
    );
    let refused = guest.memory_mut(0).grow(2).unwrap_err();
    assert!(refused.to_string().contains("is 196608"), "{refused}");

    let mut guest = guest::new("faults");
    assert_eq!(guest.outcome("grow", 65536), Ok(-1));
    let trap = guest.invoke("load", -1).unwrap_err();
    assert!(
        trap.to_string().ends_with("its type allows 4294967296)"),
        "{trap}"
    );
}
