//! Calls the guest's function pointers: through its table, or else through its `dynCall_*` exports,
//! which take the pointer first.

use runtime::raw::{Access, Cleanup, Item};
use runtime::{Func, Table, Trap, Val};

use super::registry::{Pointer, Type};
use super::{Embind, address, word};

impl<H> Embind<'_, H> {
    /// Gives 0 for a function without a result.
    pub(super) fn call_pointer(
        &mut self,
        pointer: Pointer,
        args: &[Val],
        result: Type,
    ) -> Result<Val, Trap> {
        let mut results = if self.layout.has_table {
            self.in_table(pointer)?
                .call_dynamic(&mut self.instance, args)?
        } else {
            let letters = self.letters(args, result);
            let args = [&[word(pointer)], args].concat();
            self.caller(&letters)?
                .call_dynamic(&mut self.instance, &args)?
        };
        Ok(results.pop().unwrap_or(word(0)))
    }

    /// Calls a function that takes addresses and gives one.
    pub(super) fn address_from(&mut self, pointer: Pointer, args: &[u32]) -> Result<u32, Trap> {
        let args = Vec::from_iter(args.iter().copied().map(word));
        address(self.call_pointer(pointer, &args, Type::Val)?)
    }

    pub(super) fn cleanup(&self, destructor: Pointer, address: u32) -> Result<Cleanup, Trap> {
        let (func, args) = match self.layout.has_table {
            true => (self.in_table(destructor)?, [address, 0]),
            false => (self.caller("vi")?, [destructor, address]),
        };
        let args = args.map(u64::from);
        Ok(Cleanup { func, args })
    }

    fn in_table(&self, pointer: Pointer) -> Result<Func, Trap> {
        let table = Table::try_from(self.instance.item(Item::Table(0)))?;
        table.view(&self.instance)?.func(pointer)
    }

    fn caller(&self, letters: &str) -> Result<Func, Trap> {
        let missing = || format!("the module exports neither its table nor `dynCall_{letters}`");
        let caller = self.layout.callers.iter().find(|it| it.0 == letters);
        let &(_, position) = caller.ok_or_else(|| Trap::host(missing()))?;
        self.instance.export_at(position).try_into()
    }

    fn letters(&mut self, args: &[Val], result: Type) -> String {
        let result = match result {
            Type::Void => 'v',
            Type::Float { is_double: true } => 'd',
            Type::Float { is_double: false } => 'f',
            _ if self.is_wide(result) => 'j',
            _ => 'i',
        };
        let params = args.iter().map(|arg| match arg {
            Val::I64(_) => 'j',
            Val::F32(_) => 'f',
            Val::F64(_) => 'd',
            _ => 'i',
        });
        [result].into_iter().chain(params).collect()
    }
}
