//! Passes that look at the whole module, and plan what the translator does.

pub mod const_globals;
pub mod const_tables;
pub mod dead_params;
pub mod devirtualize;
pub mod inline;
pub mod quick_glue;
