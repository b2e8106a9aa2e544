//! Tests of the generated crates, and of the declarations that shape them.

mod declarations;
mod generated;
