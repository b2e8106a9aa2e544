//! A typed call, as the values see it.

use runtime::raw::{Access, Borrowed, Typed, explained};
use runtime::{Trap, Val};

use crate::convert::{FromJs, ToJs};
use crate::error::{Completion, JsError};
use crate::realm::Js;
use crate::value::{Id, Value};

/// Where a module has what values can lead to, and what can lead to them.
pub struct Layout {
    pub memory: Option<usize>,
    /// The table in which it holds values as `externref`s.
    pub references: Option<u32>,
}

impl Layout {
    pub fn js<'a>(&self, instance: &'a mut impl Access) -> Js<'a> {
        Js::new(instance, self.memory)
    }

    /// Runs a step that no glue surrounds, so that what it throws is a trap.
    pub fn run<T>(
        &self,
        instance: &mut impl Access,
        step: impl FnOnce(&mut Js) -> Completion<T>,
    ) -> Result<T, Trap> {
        let mut js = self.js(instance);
        let outcome = step(&mut js);
        js.uncaught(outcome)
    }

    /// `in_use` and the table must hold every `externref` that the guest will use again.
    pub(crate) fn collect_if_due(&self, instance: &mut impl Access, in_use: &[Val]) {
        if !self.js(instance).is_due() {
            return;
        }
        let id = |value: &Val| match value {
            Val::Extern(Some(reference)) => Some(Id(reference.key())),
            _ => None,
        };
        let mut roots = Vec::from_iter(in_use.iter().filter_map(id));
        if let Some(table) = self.references.map(|index| instance.table(index)) {
            roots.extend((0..table.size()).filter_map(|at| id(&table.get(at).ok()?)));
        }
        self.js(instance).collect(roots);
    }
}

struct Scope<'a, H> {
    instance: Borrowed<'a, H>,
    pinned: usize,
    lent: usize,
}

impl<H> Drop for Scope<'_, H> {
    fn drop(&mut self) {
        let mut js = Js::new(&mut self.instance, None);
        js.realm.running_calls -= 1;
        js.realm.pinned.truncate(self.pinned);
        for number in js.realm.lent.split_off(self.lent) {
            // A guest that has dropped what it only borrowed has left nothing to do.
            _ = js.release(number);
        }
    }
}

/// Runs one typed call. Garbage is collected before the outermost, so all that it makes lasts
/// to its end, except that a wasm-bindgen import keeps only what came from [`to_js`].
pub fn scope<H, R>(
    mut instance: Borrowed<'_, H>,
    layout: &Layout,
    call: impl FnOnce(Borrowed<'_, H>) -> Result<R, Trap>,
) -> Result<R, Trap> {
    let realm = layout.js(&mut instance).realm;
    if realm.running_calls + realm.running_shims == 0 {
        layout.collect_if_due(&mut instance, &[]);
    }
    let realm = layout.js(&mut instance).realm;
    realm.running_calls += 1;
    realm.panic = None;
    let (pinned, lent) = (realm.pinned.len(), realm.lent.len());
    let mut scope = Scope {
        instance,
        pinned,
        lent,
    };
    call(scope.instance.borrow()).map_err(|trap| {
        match layout.js(&mut scope.instance).realm.panic.take() {
            Some(message) if trap.kind() == runtime::TrapKind::Unreachable => {
                explained(trap, JsError::panic(message))
            }
            _ => trap,
        }
    })
}

/// Inside a [`scope`], makes a value that lasts to its end.
///
/// Like [`from_js`] it runs the host's own code, whose thread-locals must stay out of the frame of
/// an `async` call.
#[inline(never)]
pub fn to_js(instance: &mut impl Access, layout: &Layout, it: impl ToJs) -> Result<Value, Trap> {
    layout.run(instance, |js| {
        let value = it.to_js(js)?;
        js.realm.pinned.push(value);
        Ok(value)
    })
}

#[inline(never)]
pub fn from_js<T: FromJs>(
    instance: &mut impl Access,
    layout: &Layout,
    value: Value,
) -> Result<T, Trap> {
    layout.run(instance, |js| T::from_js(js, value))
}
