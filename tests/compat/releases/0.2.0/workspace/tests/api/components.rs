use std::net::{Ipv4Addr, SocketAddr};

use shop::*;

use crate::host::Host;
use crate::{Outcome, kind, run};

#[test]
fn values_cross() -> Outcome {
    let mut shop = Instance::new(Host::default())?;
    let (names, place): (Names, Place) = (vec!["é".to_owned()], Point { x: -1, y: 2 });
    let item = Item {
        type_: true,
        numbers: (
            1_u8, -2_i8, 3_u16, -4_i16, 5_u32, -6_i32, 7_u64, -8_i64, 0.5_f32, 1.5_f64, '☃',
        ),
        long: Tuple13(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12),
        names,
        prices: vec![("fig".to_owned(), 3_u32)],
        place: Some(place),
        outcome: Err::<(), _>(Shape::Named("ring".to_owned())),
        colour: Colour::SkyBlue,
        access: Access::READ | Access::RUN_AS_ROOT,
    };
    assert_eq!(shop.echo(&item)?, item);
    let () = shop.lend(
        "a",
        &[1_u8],
        Some("b"),
        Ok::<_, ()>("c"),
        ("d", 2),
        &Shape::Dot,
        place,
    )?;
    assert_eq!((shop.live()?, shop.counters_live()?), (u64::MAX, 0_u32));
    Ok(())
}

#[test]
fn flags_are_sets() {
    let mut access = Access::from_bits_truncate(0b1011);
    assert_eq!((access.bits(), Access::all().bits()), (3_u32, 7));
    assert!(access.contains(Access::WRITE) && access.intersects(!Access::READ));
    access |= Access::RUN_AS_ROOT;
    access &= Access::all() ^ Access::READ;
    access ^= Access::all() & !Access::READ;
    assert!(access.is_empty() && access == Access::empty());
}

#[test]
fn resources_have_methods() -> Outcome {
    let shop = &mut Instance::new(Host::default())?;
    let [a, b, c] = [1, 2, 3].map(|it| Counter::new(shop, it).unwrap());
    assert_eq!((c.get(shop)?, Counter::how_many(shop, &[&a, &b])?), (3, 2));
    let lent = Borrow::from(&a);
    assert_eq!(lent.clone().get(shop)?, 1);
    assert_eq!(shop.consume(Pair { lent, given: b })?, 1);
    let () = c.free(shop)?;
    drop(a);
    assert_eq!(shop.counters_live()?, 0);

    let bucket: Bucket = shop.fill("sand")?;
    assert!(shop.is_itself(&bucket.clone())?);
    let contents: std::sync::MutexGuard<'_, (String, u32)> = bucket.get()?;
    assert_eq!(*contents, ("sand".to_owned(), 7));
    Ok(())
}

#[test]
fn a_trap_lasts_until_a_reset() -> Outcome {
    let mut shop = Instance::builder().host(Host::default()).build()?;
    let ready = shop.take_snapshot()?;
    let trap = shop.reset_(0xd800).unwrap_err();
    assert_eq!(trap.downcast_ref(), Some(&Violation::InvalidChar));
    assert_eq!(kind(shop.live()), TrapKind::Unreachable);
    shop.reset()?;
    shop.restore_snapshot(&ready)?;
    assert_eq!(shop.reset_(0x2603)?, '☃');

    let mut store = Store::new();
    let linked = Instance::builder()
        .host(shop.into_host())
        .build_in(&mut store)?;
    assert_eq!(linked.context(&mut store)?.count(2000)?, 2);
    Ok(())
}

#[test]
fn wasi_is_built_in() -> Outcome {
    let mut builder = Wasi::builder();
    let local = SocketAddr::from((Ipv4Addr::LOCALHOST, 0));
    builder
        .allow_connect(local)
        .allow_listen(([127, 0, 0, 1], 0));
    builder
        .allow_lookup("localhost")
        .max_temporary_bytes(1_u64 << 20);
    let (wasi, relayed) = (builder.build()?, wasi::Capture::new());
    let mut shop = Instance::new(Host { wasi, relayed })?;
    shop.relay()?;
    assert_eq!(shop.host().relayed.text(), "fed");
    let status: ExitStatus = shop.run()?;
    assert_eq!(status.code(), 1);
    let _: fn(std::net::TcpStream) -> Pollable = Pollable::readable;
    Ok(())
}

#[test]
fn a_module_has_the_api_of_its_wit() -> Outcome {
    run(async {
        let module = &mut described::Instance::new(Host::default()).await?;
        let ticket = described::Ticket::new(module).await?;
        assert_eq!(ticket.number(module).await?, 42);
        ticket.free(module).await?;
        Ok(())
    })
}
