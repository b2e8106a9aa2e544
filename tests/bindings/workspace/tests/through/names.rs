use odd::{Context, Instance, Trap};

use crate::Outcome;

struct Host;

impl odd::Moduleaf1349 for Host {
    fn unnamed(_: &mut Context<'_, Self>) -> Result<i32, Trap> {
        Ok(1)
    }
}

impl odd::InstanceImports for Host {
    fn fn_(_: &mut Context<'_, Self>) -> Result<i32, Trap> {
        Ok(20)
    }
}

impl odd::Modulec11daa for Host {
    fn x(_: &mut Context<'_, Self>) -> Result<i32, Trap> {
        Ok(300)
    }
}

type Method = fn(&mut Instance<Host>) -> Result<i32, Trap>;

/// Users' code spells these names, so none may ever change.
#[test]
fn every_legal_name_has_a_method_of_its_own() -> Outcome {
    let methods: [Method; 33] = [
        Instance::unnamed_af1349,
        Instance::unnamed_16681c,
        Instance::a_b_ab628b,
        Instance::a_b,
        Instance::a_b_08b918,
        Instance::a_b_c95e5a,
        Instance::a_b_1bb40a,
        Instance::ab_b72d73,
        Instance::ab,
        Instance::n_9lives,
        Instance::self_efec39,
        Instance::self_b8d8f0,
        Instance::crate_,
        Instance::super_,
        Instance::type_,
        Instance::fn_,
        Instance::r_type,
        Instance::gen_,
        Instance::new_,
        Instance::drop_,
        Instance::clone_,
        Instance::memory_,
        Instance::pkg_api_calc_1_0_0_add,
        Instance::method_doc_len,
        Instance::gr_e,
        Instance::unnamed_dc42bf,
        Instance::x_65d032,
        Instance::say_hi,
        Instance::two_lines,
        Instance::nul_inside,
        Instance::nul,
        Instance::set_x,
        Instance::into_,
    ];
    let mut instance = Instance::new(Host)?;
    for (method, number) in methods.into_iter().zip(0..) {
        assert_eq!(method(&mut instance)?, number);
    }
    assert_eq!((instance.alias1()?, instance.alias2()?), (-1, -1));
    assert_eq!(instance.imported(0, false, 0)?, 321);
    instance.set_x_3ae7d8(5);
    assert_eq!(instance.x_3ae7d8(), 5);
    assert!(instance.export("nul\0inside").is_some());
    Ok(())
}
