use std::ffi::CString;

use basics::*;

use crate::{kind, Outcome};

fn first<T: Plain, Sharing>(memory: &MemoryRef<'_, Sharing>, at: impl Address) -> Result<T, Trap> {
    memory.load(at.to_u64())
}

fn pages<Access, Sharing>(memory: MemoryView<'_, Access, Sharing>) -> u64 {
    memory.pages()
}

/// The text outlives the view, and borrows only the instance.
fn greeting(instance: &Instance) -> Result<&str, Trap> {
    instance.memory().str(16, 5)
}

fn all_of(instance: &mut Instance) -> Result<&mut [u8], Trap> {
    instance.memory_mut().into_slice_mut(0, 1 << 16)
}

#[test]
fn it_is_read() -> Outcome {
    let instance = Instance::new()?;
    let memory: MemoryRef<'_, Unshared> = instance.memory();
    assert_eq!((memory.len(), memory.is_empty()), (65536_usize, false));
    assert_eq!(memory.ty(), MemoryType::new(1, Some(4)));
    assert_eq!(greeting(&instance)?, "hello");
    assert_eq!(memory.slice(16_u32, 2_usize)?, b"he");
    assert_eq!(first::<[u8; 2], _>(&memory, 17_i64)?, *b"el");
    assert_eq!(memory.load::<u16>(16_u64)?, u16::from_le_bytes(*b"he"));
    let mut buffer = [0_u8; 2];
    memory.read(19, &mut buffer)?;
    assert_eq!(memory.read_vec::<u8>(19, 2)?, buffer);
    let texts: (String, CString) = (memory.read_string(16, 4)?, memory.read_c_string(18)?);
    assert_eq!(texts, ("hell".into(), CString::new("llo")?));
    assert_eq!(kind(memory.str(22, 1)), TrapKind::InvalidUtf8);
    assert_eq!(kind(memory.load::<u128>(-1)), TrapKind::MemoryOutOfBounds);
    let copying: MemoryRef<'_, Shared> = memory.copying();
    assert_eq!(pages(copying.unshared().unwrap()), 1);
    assert!(instance.scratch().ty().is_64);
    Ok(())
}

#[test]
fn it_is_written_and_grown() -> Outcome {
    let mut instance = Instance::new()?;
    all_of(&mut instance)?[0] = 1;
    let mut memory: MemoryMut<'_> = instance.memory_mut();
    memory.write(1, b"\x02")?;
    memory.reborrow().store(2, [3_i8, 4])?;
    memory.slice_mut(4, 1)?[0] = 5;
    assert_eq!(memory.slice(0, 5)?, [1, 2, 3, 4, 5]);
    assert_eq!(memory.grow(1)?, 1_u64);
    assert_eq!(kind(memory.grow(3)), TrapKind::OutOfMemory);
    instance.scratch_mut().write(0, &[0.5_f64])?;

    let handle: Memory = instance.memory_handle();
    handle.view_mut(&mut instance)?.store(1 << 16, 6_u8)?;
    assert_eq!(
        (instance.load(1 << 16)?, pages(handle.view(&instance)?)),
        (6, 2)
    );
    Ok(())
}

#[test]
fn a_shared_one_belongs_to_no_store() -> Outcome {
    let mut ty = MemoryType::new(1, Some(2));
    ty.shared = true;
    let memory = SharedMemory::new(ty, Bounds::Guard, Limits::default())?;
    let instance = threaded::Instance::builder()
        .imports(Imports::new().with("env", "memory", memory.clone()))
        .host(threaded::Wasi::default())
        .build()?;
    let handle: SharedMemory = instance.memory_handle();
    std::thread::spawn(move || handle.view().store(8, 7_u8))
        .join()
        .unwrap()?;
    let view: MemoryRef<'_, Shared> = instance.memory();
    assert_eq!((view.load::<u8>(8)?, memory.notify(8, 1)), (7, 0_u32));
    assert!(view.unshared().is_none());
    Ok(())
}
