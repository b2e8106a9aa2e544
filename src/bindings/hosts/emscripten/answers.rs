//! What the built-ins do at build time, for `preinitialize`.

use crate::bindings::from::Declared;
use crate::options::preinitialize::Answer;
use crate::wasm::interpreter::ENOENT;

pub fn harmless(module: &Declared, name: &str) -> Option<Answer> {
    Some(match name {
        "emscripten_resize_heap" => Answer::ResizeHeap,
        "emscripten_notify_memory_growth" => Answer::Constant(0),
        _ if name.contains("emscripten_memcpy") => Answer::Memcpy,
        _ if name.starts_with("invoke_") => {
            let joiner = module.names.export(&name.replacen("invoke", "dynCall", 1));
            let joiner = joiner.map(|it| it.wasm.name.clone());
            Answer::Invoke { joiner }
        }
        _ => return None,
    })
}

pub fn frozen(name: &str) -> Option<Answer> {
    match name {
        "getentropy" => Some(Answer::Random),
        _ if name.starts_with("__syscall_") => Some(Answer::Constant(-ENOENT)),
        _ => None,
    }
}
