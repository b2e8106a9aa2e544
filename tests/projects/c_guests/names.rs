use names::*;

struct Host;

impl EnvImports for Host {
    fn imported(_: &mut Context<'_, Self>, x: i32, _: &std::ffi::CStr) -> Result<ResultType, Trap> {
        let mut result = ResultType::default();
        result.set_x(x);
        Ok(result)
    }
}

#[test]
fn awkward_names_give_way() -> Result<(), Trap> {
    assert_eq!((None_, CX, AFTER_THEM, ANONYMOUS), (0, 4, 77, 1 << 31));
    assert_eq!((INFINITE, BYTES), (f64::INFINITY, &b"a\0b\xff"[..]));
    assert_eq!(
        (WIDE, HandlePtr::NULL),
        (Wide(1 << 40), Ptr::<Handle>::NULL)
    );
    assert_eq!(Env::default().when.tm_year, 0);
    let mut guest = Instance::new(Host).unwrap();
    assert_eq!(guest.type_(1, 2, 3, 4, 5)?, 5);
    assert_eq!(guest.each_with(1, |_, it| Ok(10 * it), 2)?, 12);
    assert_eq!((guest.find_with()?, guest.exported()?), (1, 2));
    let options = guest.options(1)?;
    assert_eq!((options.size, options.default_()), (4, 1));
    Ok(())
}
