use std::time::{Duration, UNIX_EPOCH};

use basics::{Abort, Instance, Limits, TrapKind};

use crate::Result;

const PAGE: i32 = 1 << 16;

#[test]
fn the_heap_grows_up_to_its_maximum() -> Result {
    let mut guest = Instance::new()?;
    assert_eq!(guest.heap_max()?, 100 * PAGE);
    assert_eq!((guest.resize_heap(PAGE)?, guest.memory().pages()), (1, 1));
    assert_eq!(
        (guest.resize_heap(90 * PAGE - 1)?, guest.memory().pages()),
        (1, 90)
    );
    assert_eq!(
        (guest.resize_heap(100 * PAGE + 1)?, guest.memory().pages()),
        (0, 90)
    );
    assert_eq!(guest.resize_heap(-1)?, 0);
    assert_eq!(
        (guest.resize_heap(91 * PAGE)?, guest.memory().pages()),
        (1, 100)
    );
    Ok(())
}

#[test]
fn the_heap_obeys_the_hosts_limit() -> Result {
    let limits = Limits::new().memory_bytes(51 << 16);
    let mut guest = Instance::builder().limits(limits).build()?;
    let results = [50, 51, 52].map(|pages| guest.resize_heap(pages * PAGE).unwrap());
    assert_eq!(results, [1, 1, 0]);
    Ok(())
}

#[test]
fn memcpy_overlaps_and_stays_in_bounds() -> Result {
    let mut guest = Instance::new()?;
    guest.memory_mut().write(8, b"abcdef")?;
    guest.memcpy(10, 8, 4)?;
    guest.memcpy(7, 8, 2)?;
    assert_eq!(guest.memory().slice(7, 7)?, b"abbabcd");
    for [to, from, length] in [[PAGE - 1, 0, 2], [0, PAGE - 1, 2], [0, 0, -1], [-1, -1, 1]] {
        let trap = guest.memcpy(to, from, length).unwrap_err();
        assert_eq!(trap.kind(), TrapKind::MemoryOutOfBounds);
    }
    Ok(())
}

#[test]
fn abort_and_assert_say_what_happened() -> Result {
    let mut guest = Instance::new()?;
    assert!(guest.abort().unwrap_err().downcast_ref::<Abort>().is_some());
    guest.memory_mut().write(8, b"n > 0\0a.c\0main\0")?;
    let trap = guest.assert_fail(8, 14, 7, 18).unwrap_err();
    assert_eq!(
        trap.to_string(),
        "assertion failed in `main` at a.c:7: n > 0"
    );
    Ok(())
}

#[test]
fn clocks_count_milliseconds() -> Result {
    let mut guest = Instance::new()?;
    let host = || UNIX_EPOCH.elapsed().unwrap().as_millis();
    let (before, date, after) = (host(), guest.date_now()? as u128, host());
    assert!((before..=after).contains(&date));
    let start = guest.now()?;
    std::thread::sleep(Duration::from_millis(3));
    assert!(guest.now()? - start >= 2.9);
    Ok(())
}

#[test]
fn dates_convert_both_ways() -> Result {
    const IN_2200: i64 = 7_263_216_001;
    let mut guest = Instance::new()?;
    assert_eq!(guest.gmtime(IN_2200, 64)?, 0);
    assert_eq!(
        guest.memory().load::<[i32; 10]>(64)?,
        [1, 0, 0, 1, 2, 300, 6, 59, 0, 0]
    );
    assert_eq!(
        (guest.mktime(64)?, guest.upper_half()?),
        (IN_2200 as i32, 1)
    );
    assert_eq!(guest.gmtime(i64::MAX, 64)?, 1);
    assert!(guest.gmtime(0, PAGE - 8).is_err());

    guest.memory_mut().write(8, b"%a %F\0")?;
    assert_eq!(
        (
            guest.strftime(200, 14, 8, 64)?,
            guest.strftime(200, 15, 8, 64)?
        ),
        (0, 14)
    );
    assert_eq!(&*guest.memory().read_c_string(200)?, c"Sat 2200-03-01");
    guest.tzset(8, 12, 200, 220)?;
    assert_eq!(guest.memory().load::<[i32; 2]>(8)?, [0, 0]);
    assert_eq!(&*guest.memory().read_c_string(200)?, c"UTC");
    Ok(())
}
