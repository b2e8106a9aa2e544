//! The things that compiled code names, and how IR spells those names.

use cranelift_codegen::ir::{
    self, ExtFuncData, ExternalName, Function, LibCall, Signature, UserExternalName,
};

use crate::abi::TrapCode;
use crate::wasm::Module;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Symbol {
    /// A function of the module. For an import, the code that forwards to it.
    Function(u32),
    /// A function that a pass has split off another.
    Part {
        parent: u32,
        number: u32,
    },
    /// Calls any function of the type at this position, for the host.
    Entry(u32),
    Stub(Stub),
    /// Calls a closure of the type at this position, given its arguments and then its pointer.
    Closure(u32),
    /// The routine at this position in [`LibCall::all_libcalls`].
    Helper(u32),
    /// The data of a constant table.
    Table(u32),
}

/// Hands control to the runtime for good. It has a frame of its own, through which the runtime
/// finds the place that called it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Stub {
    /// Takes the context, a tag and the slots of its values.
    Throw,
    /// Takes the context and an `exnref`.
    Rethrow,
    /// Takes the context.
    Raise(TrapCode),
}

impl Symbol {
    /// The function of the module that it is, or is a part of.
    pub fn function(self) -> Option<u32> {
        match self {
            Self::Function(index) | Self::Part { parent: index, .. } => Some(index),
            _ => None,
        }
    }

    /// Where that function's body starts in the module, or 0.
    pub fn body_offset(self, module: &Module<'_>) -> u32 {
        self.function().map_or(0, |it| module.body_offset(it))
    }

    pub fn name(self) -> UserExternalName {
        let (namespace, index) = match self {
            Self::Function(index) => (0, index),
            Self::Entry(ty) => (1, ty),
            Self::Stub(Stub::Throw) => (2, 0),
            Self::Stub(Stub::Rethrow) => (2, 1),
            Self::Closure(ty) => (2, 2 + ty),
            Self::Stub(Stub::Raise(code)) => (3, code as u32),
            Self::Helper(index) => (4, index),
            Self::Table(index) => (5, index),
            Self::Part { parent, number } => (6 + number, parent),
        };
        UserExternalName { namespace, index }
    }

    pub fn helper(libcall: LibCall) -> Self {
        let position = LibCall::all_libcalls()
            .iter()
            .position(|known| *known == libcall);
        Self::Helper(position.expect("the list is complete") as u32)
    }

    /// What `name` means in `func`.
    pub fn of(func: &Function, name: &ExternalName) -> Self {
        let UserExternalName { namespace, index } = match name {
            ExternalName::User(name) => func.params.user_named_funcs()[*name].clone(),
            ExternalName::LibCall(libcall) => return Self::helper(*libcall),
            other => unreachable!("nothing emits the name {other:?}"),
        };
        Self::named(namespace, index)
    }

    /// The inverse of [`Self::name`].
    pub fn named(namespace: u32, index: u32) -> Self {
        match (namespace, index) {
            (0, _) => Self::Function(index),
            (1, _) => Self::Entry(index),
            (2, 0) => Self::Stub(Stub::Throw),
            (2, 1) => Self::Stub(Stub::Rethrow),
            (2, _) => Self::Closure(index - 2),
            (3, _) => Self::Stub(Stub::Raise(
                TrapCode::from_number(index.into()).expect("`name` wrote a code"),
            )),
            (4, _) => Self::Helper(index),
            (5, _) => Self::Table(index),
            _ => Self::Part {
                parent: index,
                number: namespace - 6,
            },
        }
    }

    pub fn callee(func: &Function, callee: ir::FuncRef) -> Self {
        Self::of(func, &func.dfg.ext_funcs[callee].name)
    }

    /// An empty function of this name.
    pub fn define(self, signature: Signature) -> Function {
        Function::with_name_signature(ir::UserFuncName::User(self.name()), signature)
    }

    /// Lets `func` call this function.
    pub fn import(self, func: &mut Function, signature: Signature) -> ir::FuncRef {
        let name = ExternalName::User(func.declare_imported_user_function(self.name()));
        let signature = func.import_signature(signature);
        func.import_function(ExtFuncData {
            name,
            signature,
            colocated: true,
            patchable: false,
        })
    }

    /// Lets `func` take this data's address.
    pub fn import_data(self, func: &mut Function) -> ir::GlobalValue {
        let name = ExternalName::User(func.declare_imported_user_function(self.name()));
        func.create_global_value(ir::GlobalValueData::Symbol {
            name,
            offset: 0.into(),
            colocated: true,
            tls: false,
        })
    }
}
