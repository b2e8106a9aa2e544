//! Must not compile. Each line that ends in an error's code has to cause that error.

use basics::{Instance, Store, Trap};

fn slice_across_a_call(instance: &mut Instance) -> Result<u8, Trap> {
    let bytes = instance.memory().slice(0, 1)?;
    instance.peek(0)?; // E0502
    Ok(bytes[0])
}

fn slice_across_a_grow(instance: &mut Instance) -> Result<u8, Trap> {
    let mut memory = instance.memory_mut();
    let bytes = memory.slice(0, 1)?;
    memory.grow(1)?; // E0502
    Ok(bytes[0])
}

fn mutable_slice_across_a_call(instance: &mut Instance) -> Result<(), Trap> {
    let bytes = instance.memory_mut().into_slice_mut(0, 1)?;
    instance.grow(1)?; // E0499
    bytes[0] = 1;
    Ok(())
}

fn slice_across_a_reset(instance: &mut Instance) -> Result<u8, Trap> {
    let bytes = instance.memory().slice(0, 1)?;
    _ = instance.reset(); // E0502
    Ok(bytes[0])
}

fn slice_past_its_instance(instance: Instance) -> Result<u8, Trap> {
    let bytes = instance.memory().slice(0, 1)?;
    drop(instance); // E0505
    Ok(bytes[0])
}

fn slice_across_a_call_back(cx: &mut hosted::Context<'_>) -> Result<u8, Trap> {
    let bytes = cx.memory().slice(0, 1)?;
    cx.greet()?; // E0502
    Ok(bytes[0])
}

fn host_across_a_call_back(cx: &mut hosted::Context<'_, u8>) -> Result<(), Trap> {
    let host = cx.host_mut();
    cx.greet()?; // E0499
    *host = 1;
    Ok(())
}

fn slice_across_another_instances_call(
    store: &mut Store,
    a: provider::Linked,
    b: consumer::Linked,
) -> Result<u8, Trap> {
    let a = a.context(store)?;
    let bytes = a.memory().slice(0, 1)?;
    b.context(store)?.store_square(1)?; // E0499
    Ok(bytes[0])
}

fn context_past_its_store(linked: provider::Linked) -> Result<i32, Trap> {
    let mut store = Store::new();
    let mut context = linked.context(&mut store)?;
    drop(store); // E0505
    context.square(1)
}

fn slice_out_of_a_host_function(cx: &mut hosted::Context<'_, &'static [u8]>) -> Result<(), Trap> {
    let bytes = cx.memory().slice(0, 1)?;
    drop::<&'static [u8]>(bytes); // E0521
    Ok(())
}

fn host_that_dies_first() {
    let instance;
    {
        let text = String::new();
        instance = Instance::builder().host(&text).build(); // E0597
    }
    drop(instance);
}

fn main() {}
