//! Components, glue and built-ins, with `async` and in snapshots.

use glued::serde_json::json;
use shop::{Bucket, Counter, Trap, TrapKind};

use crate::Result;
use crate::polling::{hopping, pend_once, poll_once, run};

#[derive(Clone, Default)]
struct Shopkeeper(Vec<String>);

type Answer<T> = std::result::Result<T, Trap>;

impl shop::StoreImports for Shopkeeper {
    async fn bucket_new(&mut self, _: String) -> Answer<Bucket> {
        Ok(Bucket::new(0u32))
    }

    async fn bucket_add(&mut self, this: &Bucket, amount: u32) -> Answer<u32> {
        pend_once().await;
        let mut contents = this.get::<u32>()?;
        *contents += amount;
        Ok(*contents)
    }

    async fn bucket_same(&mut self, a: &Bucket, b: &Bucket) -> Answer<bool> {
        Ok(a == b)
    }

    async fn log(&mut self, text: String) -> Answer<()> {
        pend_once().await;
        self.0.push(text);
        Ok(())
    }
}

impl shop::WorldImports for Shopkeeper {
    async fn now(&mut self) -> Answer<u64> {
        Ok(1)
    }
}

#[test]
fn a_component_awaits_its_imports() -> Result {
    let mut shop = run(shop::Instance::new(Shopkeeper::default()))?;
    let (greeting, suspensions) = hopping(shop.greet("wörld"));
    assert_eq!((&*greeting?, suspensions), ("hello, wörld", 1));
    let bucket = hopping(shop.fill("name", 5)).0?;
    assert_eq!(*bucket.get::<u32>()?, 5);
    let counter = run(Counter::new(&mut shop, 1))?;
    assert_eq!(hopping(counter.add(&mut shop, 2)).0?, 3);
    hopping(counter.free(&mut shop)).0?;

    assert!(poll_once(std::pin::pin!(shop.greet("dropped"))).is_pending());
    assert!(run(shop.greet("refused")).is_err());
    run(shop.reset())?;
    run(shop.greet("again"))?;
    assert_eq!(shop.host().0, ["wörld", "again"]);
    Ok(())
}

#[test]
fn a_handle_works_in_every_instance_from_a_snapshot_that_has_its_object() -> Result {
    let mut shop = run(shop::Instance::new(Shopkeeper::default()))?;
    let early = run(Counter::new(&mut shop, 1))?;
    let snapshot = shop.take_snapshot()?;
    let late = run(Counter::new(&mut shop, 100))?;
    let mut clone = shop.try_clone()?;
    assert_eq!(run(early.add(&mut shop, 10))?, 11);
    shop.restore_snapshot(&snapshot)?;
    assert_eq!(run(early.add(&mut shop, 1))?, 2);
    assert_eq!(run(late.add(&mut clone, 1))?, 101);
    assert_eq!(run(early.add(&mut clone.try_clone()?, 2))?, 3);
    let trap = run(late.add(&mut shop, 1)).unwrap_err();
    assert_eq!(trap.kind(), TrapKind::ForeignHandle);
    Ok(())
}

#[test]
fn glue_has_async_methods_whose_values_a_snapshot_keeps() -> Result {
    let mut glued = hopping(glued::Instance::new()).0?;
    assert_eq!(hopping(glued.echo("text")).0?, "text");
    let counter = hopping(glued::Counter::new(&mut glued, 7)).0?;
    let mut clone = glued.try_clone()?;
    assert_eq!(run(counter.count(&mut clone))?, 7);
    assert_eq!(hopping(clone.parse("[1]")).0?, json!([1]));
    run(counter.free(&mut glued))?;
    assert_eq!((run(glued.live())?, run(clone.live())?), (0, 4));

    // Embind's constructors have told the host of every class.
    let mut shapes = run(shapes::Instance::new())?.try_clone()?;
    let circle = hopping(shapes::Circle::new_1(&mut shapes, 5.0)).0?;
    assert_eq!(run(circle.radius(&mut shapes))?, 5.0);
    Ok(())
}

#[test]
fn a_call_is_suspended_inside_a_built_in_unless_the_host_overrides_that() -> Result {
    const DOUBLE: i32 = 1;
    const JUMP: i32 = 2;
    const NEST: i32 = 4;
    let mut guest = run(unwinding::Instance::builder().yield_after_fuel(1).build())?;
    let (sum, yields) = hopping(guest.invoke_ii(NEST, JUMP));
    assert!(sum? == 100 && yields >= 3, "{yields}");

    struct Host;
    impl unwinding::Env for Host {
        async fn invoke_ii(
            cx: &mut unwinding::Context<'_, Self>,
            at: i32,
            arg: i32,
        ) -> Answer<i32> {
            pend_once().await;
            Ok(cx.call_indirect::<_, i32>(at, arg).await? + 1)
        }
    }
    let mut guest = run(unwinding::Instance::builder().host(Host).build())?;
    assert_eq!(hopping(guest.invoke_ii(DOUBLE, 21)).0?, 43);
    Ok(())
}
