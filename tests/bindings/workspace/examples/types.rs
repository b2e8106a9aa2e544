//! Must not compile. Each line that ends in an error's code has to cause that error.

use std::rc::Rc;

fn is_send<T: Send>() {}

fn is_sync<T: Sync>() {}

fn main() {
    is_send::<basics::Instance<String>>();
    is_send::<basics::Instance<Rc<()>>>(); // E0277
    is_send::<basics::Context<'_>>(); // E0277
    is_sync::<basics::Instance>(); // E0277
    _ = basics::Instance::builder()
        .host(Rc::new(()))
        .build_in(todo!()); // E0277

    let mut shared = threads::Instance::new().unwrap();
    _ = shared.memory().slice(0, 1); // E0599
    _ = shared.memory_mut().slice_mut(0, 1); // E0599
    _ = shared.memory_handle().view().slice(0, 1); // E0599

    let mut instance = basics::Instance::new().unwrap();
    _ = instance.memory().write(0, b"read only"); // E0599
    _ = instance.as_context().reset(); // E0599
    _ = instance.interrupt_handle(); // E0599
    instance.set_version(8); // E0599
    _ = instance.initialize(); // E0599
    _ = instance.raw; // E0616

    _ = hosted::Instance::new(()); // E0277
    _ = minified::Instance::new(()).unwrap().unused(); // E0599
}
