//! Finds compiled libraries in the shared object that a test has linked.

use std::ffi::{CStr, CString, c_void};

#[derive(Clone, Copy)]
pub struct SharedObject(*mut c_void);

impl SharedObject {
    /// It stays loaded until it is closed.
    pub fn open(path: &str) -> Self {
        let path = CString::new(path).unwrap();
        // SAFETY: the path is a C string, and the tests' libraries are safe to load.
        Self(found(unsafe {
            libc::dlopen(path.as_ptr(), libc::RTLD_NOW)
        }))
    }

    /// # Safety
    /// Nothing that it holds may be used afterwards.
    #[allow(dead_code, reason = "the runner keeps its libraries")]
    pub unsafe fn close(self) {
        // SAFETY: the handle is open.
        assert_eq!(unsafe { libc::dlclose(self.0) }, 0);
    }

    pub fn symbol<T>(self, name: &str) -> *const T {
        let name = CString::new(name).unwrap();
        // SAFETY: the handle is open, and the name is a C string.
        found(unsafe { libc::dlsym(self.0, name.as_ptr()) }).cast()
    }
}

fn found(pointer: *mut c_void) -> *mut c_void {
    if pointer.is_null() {
        // SAFETY: the call that gave null has left a message.
        panic!("{:?}", unsafe { CStr::from_ptr(libc::dlerror()) });
    }
    pointer
}
