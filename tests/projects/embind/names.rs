use minified::{Abort, Context, Env, Instance, Trap};

use crate::Result;

#[test]
fn exports_have_their_names_and_roles() -> Result {
    let mut module = Instance::new()?;
    assert_eq!(module.is_started()?, 1);
    assert_eq!(module.length(c"four")?, 4);
    Ok(())
}

#[test]
fn imports_are_known_by_what_they_do() -> Result {
    let mut module = Instance::new()?;
    assert_eq!((module.grow(3 << 16)?, module.memory().pages()), (1, 3));
    assert!(
        module
            .give_up()
            .unwrap_err()
            .downcast_ref::<Abort>()
            .is_some()
    );
    assert_eq!(module.close()?, 52);
    assert_eq!(module.jump()?, 1024 + 1);
    assert!(module.now()? > 1.7e12);
    Ok(())
}

#[test]
fn other_javascript_traps_unless_the_host_stands_in() -> Result {
    let mut module = Instance::new()?;
    assert!(module.ask().unwrap_err().to_string().contains("`a.d`"));
    assert!(module.ticket().unwrap_err().to_string().contains("`a.h`"));
    assert!(module.is_late().unwrap_err().to_string().contains("`a.z`"));

    struct Host;
    impl Env for Host {
        fn d(_: &mut Context<'_, Self>, value: i32) -> std::result::Result<i32, Trap> {
            Ok(value * 2)
        }
    }
    assert_eq!(Instance::builder().host(Host).build()?.ask()?, 40);
    Ok(())
}

#[test]
fn names_from_a_module_stay_text() -> Result {
    let mut module = guest::Instance::new()?;
    assert_eq!((module.odd_panic()?, module.reset_()?), (7, 8));
    Ok(())
}
