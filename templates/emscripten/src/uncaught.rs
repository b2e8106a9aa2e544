//! What a C++ exception says, when it ends a typed call.
//!
//! A `type_info` is its own table of virtual functions, its mangled name and, for a class with
//! one base at its start, that base's `type_info`. The word before a table names its class.

use runtime::{Trap, TrapKind};

use crate::Abort;
use crate::guest::{Guest, field};

const NAME: u64 = 4;
const BASE: u64 = 8;
/// In the table of a `std::exception`, after its two destructors.
const WHAT: u64 = 8;
const MOST_BASES: usize = 32;

const STD_EXCEPTION: &str = "St9exception";
const C_STRING: &str = "PKc";
const HAS_ONE_BASE: &str = "N10__cxxabiv120__si_class_type_infoE";

impl<H> Guest<'_, H> {
    /// Frees the exception that `outcome` stands for, if any, and puts its message in the trap.
    pub fn caught<T>(&mut self, outcome: Result<T, Trap>) -> Result<T, Trap> {
        outcome.map_err(|trap| {
            if !trap.downcast_ref().is_some_and(Abort::is_exception) {
                return trap;
            }
            match self.catch_in_host(Self::message) {
                Ok(Some(text)) => Abort::trap(format!("the module threw a C++ exception: {text}")),
                Ok(None) => Abort::trap("the module threw a C++ exception"),
                Err(stop) if stop.kind() == TrapKind::Interrupted => stop,
                Err(_) => trap,
            }
        })
    }

    fn message(&mut self, exception: i32, mut ty: i32) -> Result<Option<String>, Trap> {
        for _ in 0..MOST_BASES {
            let text: i32 = match self.type_name(ty)?.as_str() {
                C_STRING => self.memory().load(exception)?,
                STD_EXCEPTION => {
                    let table = self.memory().load(exception)?;
                    let what = self.memory().load(field(table, WHAT))?;
                    self.pointee(what)?.call(&mut self.instance, exception)?
                }
                _ => {
                    let table: i32 = self.memory().load(ty)?;
                    let kind = self.memory().load(table.wrapping_sub(4))?;
                    if self.type_name(kind)? != HAS_ONE_BASE {
                        break;
                    }
                    ty = self.memory().load(field(ty, BASE))?;
                    continue;
                }
            };
            return self.text(text).map(Some);
        }
        Ok(None)
    }

    fn type_name(&mut self, ty: i32) -> Result<String, Trap> {
        let name: i32 = self.memory().load(field(ty, NAME))?;
        self.text(name)
    }
}
