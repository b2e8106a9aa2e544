//! `preinitialize`, beside the same module that starts at run time.

use late::{TrapKind, Wasi};

use crate::Result;

/// All that can be seen of an instance of `early.wat`.
macro_rules! state {
    ($guest:ident) => {{
        let bytes =
            |memory: late::MemoryView<_, _>| memory.read_vec::<u8>(0, memory.len()).unwrap();
        let memories = [bytes($guest.memory()), bytes($guest.wide())];
        let globals = (
            $guest.order(),
            $guest.half(),
            $guest.lanes(),
            $guest.negative(),
        );
        let kind = |trap: late::Trap| trap.kind();
        let imported =
            [0, 1, 2, 3, 4].map(|at| $guest.call_indirect::<_, i64>(at, ()).map_err(kind));
        let own = [0, 2998, 2999, 3000].map(|at| $guest.call_own(at).map_err(kind));
        let chosen = $guest.call_chosen().map_err(kind);
        let segments = [0, 1, 2, 3].map(|it| $guest.use_segment(it).is_ok());
        let sizes = ($guest.table().size(), $guest.keys().size());
        (memories, (globals, imported, own, chosen, segments, sizes))
    }};
}

#[test]
fn an_instance_starts_where_the_export_ended() -> Result {
    let mut late = late::Instance::new(Wasi::default())?;
    late.init()?;
    let expected = state!(late);
    assert_eq!(
        (expected.1.3, expected.1.4),
        (Ok(123), [false, true, false, true])
    );

    let mut early = early::Instance::new(Wasi::default())?;
    for _ in 0..2 {
        let found = state!(early);
        assert_eq!(found.1, expected.1);
        assert!(found.0 == expected.0);
        early.init().unwrap_err();
        early.reset()?;
    }
    Ok(())
}

#[test]
fn the_state_counts_against_the_limits() {
    let limits = late::Limits::new().memory_bytes(3 << 16);
    let builder = early::Instance::builder().host(Wasi::default());
    assert!(builder.limits(limits).build().is_err());
}

#[test]
fn frozen_imports_and_nans_are_the_same_everywhere() -> Result {
    const NAN: u32 = 0x7fc0_0000;
    let mut guest = crate::polling::run(
        frozen::Instance::builder()
            .host(Wasi::default())
            .fuel(0)
            .build(),
    )?;
    assert_eq!(guest.order(), 12);
    let memory = guest.memory();
    let [time, first, second] = memory.load::<[u64; 3]>(104)?;
    assert_eq!(time, 0);
    assert_eq!([first, second], [8567141067434102042, 3445119337017844202]);
    assert_eq!(memory.load::<[u32; 5]>(128)?, [0, 0, 0x104, 8, NAN]);
    assert_eq!(memory.load::<u64>(152)?, 0x7ff8 << 48);
    assert_eq!(memory.load::<[u32; 4]>(160)?, [NAN, 2f32.to_bits(), NAN, 0]);
    let trap = crate::polling::run(guest.ask()).unwrap_err();
    assert_eq!(trap.kind(), TrapKind::OutOfFuel);
    Ok(())
}

#[test]
fn emscriptens_harmless_imports_work() -> Result {
    struct Host;
    impl constructed::Overrides for Host {
        fn double(
            _: &mut constructed::Context<'_, Self>,
            _: i32,
        ) -> std::result::Result<i32, late::Trap> {
            Ok(0)
        }
    }
    impl constructed::Env for Host {}
    let guest = constructed::Instance::new(Host)?;
    assert_eq!(guest.memory().load::<[u32; 4]>(100)?, [1, 0, 42, 3072]);
    assert_eq!(guest.memory().read_string(69000, 4)?, "text");
    Ok(())
}

#[test]
fn a_component_has_run_its_start_functions_and_the_export() -> Result {
    assert_eq!(warmed::Instance::new()?.order()?, 123);
    Ok(())
}
