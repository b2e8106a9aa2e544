use std::fs;

use older::{Context, Env, Instance, Trap, TrapKind};

use crate::{Result, scratch};

const DESTROY: i32 = 1;

#[test]
fn the_host_allocates_an_exception_and_frees_it_with_its_last_reference() -> Result {
    let mut guest = Instance::new(())?;
    assert_eq!((guest.allocate(8)?, guest.requested()), (1024, 32));
    guest.throw(1024, 20, DESTROY).unwrap_err();
    assert_eq!((guest.begin_catch(1024)?, guest.uncaught()?), (1024, 0));
    guest.rethrow().unwrap_err();
    guest.end_catch()?;
    guest.begin_catch(1024)?;
    assert_eq!(guest.current()?, 1024);
    guest.retain(1024)?;
    guest.end_catch()?;
    guest.release(1024)?;
    guest.release(0)?;
    assert_eq!((guest.destroyed(), guest.freed()), (0, 0));
    guest.release(1024)?;
    assert_eq!((guest.destroyed(), guest.freed()), (1024, 1000));

    guest.discard(2024)?;
    assert_eq!(guest.freed(), 2000);
    assert_eq!(
        guest.allocate(-1).unwrap_err().kind(),
        TrapKind::OutOfMemory
    );
    Ok(())
}

#[test]
fn a_host_that_implements_what_is_now_built_in_is_still_called() -> Result {
    struct Host;
    impl Env for Host {
        fn cxa_allocate_exception(
            _: &mut Context<'_, Self>,
            size: i32,
        ) -> std::result::Result<i32, Trap> {
            Ok(-size)
        }
    }
    assert_eq!(Instance::new(Host)?.allocate(8)?, -8);
    Ok(())
}

#[test]
fn mmap_returns_the_address_and_msync_knows_the_offset() -> Result {
    let root = scratch("older-mapping");
    let before = [vec![b'-'; 0x10000], b"hello".into()].concat();
    fs::write(root.join("file"), &before)?;
    let wasi = older_files::Wasi::builder()
        .writable_dir(&root, "/")
        .build()?;
    let mut guest = older_files::Instance::new(wasi)?;
    assert_eq!(guest.fchmodat(-100, 16, 0o600, 0)?, 0);
    let fd = guest.openat(-100, 16, 2, 0)?;
    assert_eq!(guest.mmap(5, 3, 1, 99, 0, 8)?, -8);

    guest.memory_mut().store(0x1fffc, -1)?;
    assert_eq!(guest.mmap(5, 3, 1, fd, 0x10000, 8)?, 0x10000);
    assert_eq!(
        (guest.memory().load(8)?, guest.memory().load(0x1fffc)?),
        (1, 0)
    );
    guest.memory_mut().write(0x10000, b"j")?;
    assert_eq!(guest.msync(0x10000, 5, 1, fd)?, 0);
    let after = fs::read(root.join("file"))?;
    assert!(after.starts_with(&before[..0x10000]) && after.ends_with(b"-jello"));

    assert_eq!(guest.munmap(0x10000, 5, 3, 1, fd, 0x10000)?, 0);
    guest.memory_mut().write(0x10000, b"c")?;
    assert_eq!(guest.msync(0x10000, 5, 1, fd)?, 0);
    assert_eq!(fs::read(root.join("file"))?, after);
    Ok(())
}
