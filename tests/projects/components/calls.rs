use std::fmt::Debug;
use std::sync::Arc;
use std::time::{Duration, Instant};

use shop::{
    Access, Borrow, Bucket, Colour, Counter, Instance, Limits, Names, Pair, StoreImports, Trap,
    TrapKind, Violation, WorldImports,
};

#[derive(Default)]
struct Host {
    log: Vec<String>,
    /// Each bucket holds a clone.
    buckets: Arc<()>,
}

struct Contents(String, u32, #[allow(dead_code)] Arc<()>);

impl StoreImports for Host {
    fn bucket_new(&mut self, name: String) -> Result<Bucket, Trap> {
        Ok(Bucket::new(Contents(name, 0, self.buckets.clone())))
    }

    fn bucket_add(&mut self, this: &Bucket, amount: u32) -> Result<u32, Trap> {
        let mut contents = this.get::<Contents>()?;
        contents.1 += amount;
        Ok(contents.1)
    }

    fn bucket_same(&mut self, a: &Bucket, b: &Bucket) -> Result<bool, Trap> {
        let _held = a.get::<Contents>()?;
        Ok(a == b && b.get::<Contents>().is_err())
    }

    fn log(&mut self, text: String) -> Result<(), Trap> {
        match &*text {
            "fail" => return Err(Trap::host("no")),
            "panic" => panic!("as asked"),
            _ => self.log.push(text),
        }
        Ok(())
    }
}

impl WorldImports for Host {
    fn now(&mut self) -> Result<u64, Trap> {
        Ok(u64::MAX - 1)
    }
}

fn shop() -> Instance<Host> {
    Instance::new(Host::default()).unwrap()
}

#[track_caller]
fn violation<T: Debug>(result: Result<T, Trap>) -> Violation {
    *result.unwrap_err().downcast_ref().unwrap()
}

#[test]
fn a_result_is_read_before_the_guest_cleans_up() {
    let mut shop = shop();
    assert_eq!(shop.greet("wörld").unwrap(), "hello, wörld");
    assert_eq!(shop.greet("").unwrap(), "hello, ");
    assert_eq!(shop.cleanups().unwrap(), 2);
    assert_eq!(shop.host().log, ["wörld", ""]);
}

#[test]
fn names_give_way_to_each_other() {
    let mut shop = shop();
    assert_eq!(shop.live().unwrap(), u64::MAX - 1);
    assert_eq!(shop.counters_live().unwrap(), 0);
    let others = shop.reset_(Access::WRITE).unwrap();
    assert_eq!(others, Access::READ | Access::RUN_AS_ROOT);
    assert_eq!(
        format!("{others:?} {:?}", !others),
        "(READ|RUN_AS_ROOT) (WRITE)"
    );
    let names: Names = vec!["a".into(), "b".into()];
    assert_eq!(shop.count(&names).unwrap(), 2);
}

#[test]
fn a_guests_resource_is_destroyed_once() {
    let mut shop = shop();
    let [a, b, c, d] = [1, 20, 300, 4000].map(|it| Counter::new(&mut shop, it).unwrap());
    assert_eq!(a.add(&mut shop, 4).unwrap(), 5);
    assert_eq!(Counter::sum(&mut shop, &[&a, &b, &a]).unwrap(), 30);
    assert_eq!(shop.consume(b).unwrap(), 20);
    assert_eq!(shop.counters_live().unwrap(), 3);
    let lent = Borrow::from(&a);
    assert_eq!(shop.consume_pair(Pair { lent, given: c }).unwrap(), 305);
    drop(a);
    assert_eq!(shop.counters_live().unwrap(), 1);
    d.free(&mut shop).unwrap();
    assert_eq!(shop.counters_live().unwrap(), 0);
}

#[test]
fn a_guests_resource_stays_with_its_instance_and_its_borrower() {
    let (mut first, mut second) = (shop(), shop());
    let counter = Counter::new(&mut first, 1).unwrap();
    assert_eq!(
        counter.add(&mut second, 1).unwrap_err().kind(),
        TrapKind::ForeignHandle
    );
    let (lent, given) = (Borrow::from(&counter), counter);
    assert_eq!(
        violation(first.consume_pair(Pair { lent, given })),
        Violation::HandleLent
    );
    first.reset().unwrap();
    let counter = Counter::new(&mut first, 1).unwrap();
    first.reset().unwrap();
    assert_eq!(
        counter.free(&mut first).unwrap_err().kind(),
        TrapKind::ForeignHandle
    );
}

#[test]
fn a_hosts_resource_is_dropped_with_its_last_handle() {
    let mut shop = shop();
    let buckets = shop.host().buckets.clone();
    let live = || Arc::strong_count(&buckets) - 2;
    let bucket = shop.fill("sand", 7).unwrap();
    assert_eq!(shop.top_up(&bucket).unwrap(), 8);
    assert_eq!(bucket.get::<Contents>().unwrap().0, "sand");
    assert!(bucket.get::<String>().is_err());
    assert!(shop.is_itself(&bucket).unwrap());
    assert_eq!(live(), 1);
    shop.discard(bucket).unwrap();
    assert_eq!(live(), 0);

    let bucket = shop.fill("kept", 0).unwrap();
    assert_eq!(violation(shop.keep(&bucket)), Violation::BorrowKept);
    drop(bucket);
    assert_eq!(live(), 1);
    shop.reset().unwrap();
    assert_eq!(live(), 0);
}

#[test]
fn whatever_a_guest_gives_is_checked() {
    use Violation::*;
    const END: u32 = 32 << 16;
    assert_eq!(shop().text(16, 7).unwrap(), "hello, ");
    assert_eq!(shop().numbers(END - 4, 1).unwrap(), [0]);
    assert_eq!(shop().paint(1).unwrap(), Colour::Blue);
    assert_eq!(shop().overlap(3).unwrap().concat().len(), 3 << 20);
    assert_eq!(violation(shop().text(16, 8)), InvalidText);
    assert_eq!(violation(shop().text(END, 1)), OutOfBounds);
    assert_eq!(violation(shop().text(1, u32::MAX)), OutOfBounds);
    assert_eq!(violation(shop().numbers(2, 0)), Unaligned);
    assert_eq!(violation(shop().numbers(0, 1 << 30)), OutOfBounds);
    assert_eq!(violation(shop().letter(0xd800)), InvalidChar);
    assert_eq!(violation(shop().paint(2)), InvalidDiscriminant);
    assert_eq!(violation(shop().paint(256)), InvalidDiscriminant);
    assert_eq!(violation(shop().overlap(100_000)), TooLarge);
    for handle in [0, 1, u32::MAX] {
        assert_eq!(violation(shop().forge(handle)), UnknownHandle);
    }
    for (address, expected) in [
        (2, Unaligned),
        (END - 4, OutOfBounds),
        (u32::MAX - 3, OutOfBounds),
    ] {
        let mut shop = shop();
        shop.misplace(address).unwrap();
        assert_eq!(violation(shop.count(&["a".into()])), expected);
    }
}

#[test]
fn nothing_runs_after_a_trap_until_a_reset() {
    let failures: [fn(&mut Instance<Host>) -> bool; 5] = [
        |it| it.crash().is_err(),
        |it| it.greet("fail").is_err(),
        |it| it.letter(0xd800).is_err(),
        |it| it.text(16, 8).is_err(),
        |it| std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| it.greet("panic"))).is_err(),
    ];
    let mut shop = shop();
    for fails in failures {
        assert!(fails(&mut shop));
        assert_eq!(violation(shop.cleanups()), Violation::CannotEnter);
        assert_eq!(violation(shop.greet("x")), Violation::CannotEnter);
        shop.reset().unwrap();
        assert_eq!(shop.cleanups().unwrap(), 0);
    }
}

#[test]
fn limits_and_deadlines_apply() {
    let with = |limits| {
        Instance::builder()
            .limits(limits)
            .host(Host::default())
            .build()
    };
    assert!(with(Limits::new().memory_bytes(1 << 20)).is_err());
    let mut small = with(Limits::new().table_entries(1000)).unwrap();
    assert_eq!(violation(small.hoard()), Violation::TooManyHandles);
    let (mut shop, soon) = (shop(), Instant::now() + Duration::from_millis(20));
    shop.set_deadline(Some(soon)).unwrap();
    assert_eq!(shop.spin().unwrap_err().kind(), TrapKind::Interrupted);
}

#[test]
fn a_backtrace_has_the_files_names_and_offsets() {
    let trap = shop().crash().unwrap_err();
    let frame = &trap.backtrace()[0];
    assert_eq!(frame.name, Some("deep-inside"));
    // `br_if 0`, `end`, and the `unreachable` itself.
    let at = frame.offset as usize;
    assert_eq!(include_bytes!("shop.wasm")[at - 3..=at], [0x0d, 0, 0x0b, 0]);
}

#[test]
fn a_module_with_its_wit_has_the_same_api() {
    let mut it = described::Instance::new(()).unwrap();
    assert_eq!(it.letter(0x2603).unwrap(), '☃');
    let counter = described::Counter::new(&mut it, 2).unwrap();
    assert_eq!(counter.add(&mut it, 3).unwrap(), 5);
}
