//! A closure may borrow what outlives its scope:
//!
//! ```
//! # use hostile::*; type Step = FnPtr<i32, i32>; let mut guest = Instance::new().unwrap();
//! let outer = 1;
//! Closures::scope(&mut guest, |_, closures| closures.add::<Step>(|_, _| Ok(outer)));
//! ```
//!
//! But nothing that ends sooner:
//!
//! ```compile_fail
//! # use hostile::*; type Step = FnPtr<i32, i32>; let mut guest = Instance::new().unwrap();
//! Closures::scope(&mut guest, |_, closures| {
//!     let inner = 1;
//!     closures.add::<Step>(|_, _| Ok(inner));
//! });
//! ```
//!
//! The scope cannot be taken out:
//!
//! ```compile_fail
//! # use hostile::*; type Step = FnPtr<i32, i32>; let mut guest = Instance::new().unwrap();
//! let _escaped = Closures::scope(&mut guest, |_, closures| closures);
//! ```
//!
//! Its instance cannot move to another thread meanwhile:
//!
//! ```compile_fail
//! # use hostile::*; type Step = FnPtr<i32, i32>; let mut guest = Instance::new().unwrap();
//! Closures::scope(&mut guest, |cx, _| std::thread::scope(|it| drop(it.spawn(|| cx.grow(0)))));
//! ```
//!
//! A kept closure travels with its instance, so it must be `Send`:
//!
//! ```compile_fail
//! # use hostile::*; type Step = FnPtr<i32, i32>; let mut guest = Instance::new().unwrap();
//! let shared = std::rc::Rc::new(1);
//! Closures::keep::<Step>(&mut guest, move |_, _| Ok(*shared));
//! ```
