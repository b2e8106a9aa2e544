//! Finds compiled libraries in the shared object that a test has linked.

use std::mem::ManuallyDrop;

use libloading::Library;

#[derive(Clone, Copy)]
pub struct SharedObject(&'static ManuallyDrop<Library>);

impl SharedObject {
    /// It stays loaded until it is closed.
    pub fn open(path: &str) -> Self {
        // SAFETY: the tests' libraries are safe to load.
        let library = unsafe { Library::new(path) }.unwrap();
        Self(Box::leak(Box::new(ManuallyDrop::new(library))))
    }

    /// # Safety
    /// Neither it nor anything that it holds may be used afterwards.
    #[allow(dead_code, reason = "the runner keeps its libraries")]
    pub unsafe fn close(self) {
        // SAFETY: the caller's promise.
        unsafe { std::ptr::read(&**self.0) }.close().unwrap();
    }

    pub fn symbol<T>(self, name: &str) -> *const T {
        // SAFETY: it only takes the symbol's address.
        *unsafe { self.0.get(name.as_bytes()) }.unwrap()
    }
}
