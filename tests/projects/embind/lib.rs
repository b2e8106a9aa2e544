//! Embind and minified names, as a program sees them.

#![cfg(test)]

mod classes;
mod lifetimes;
mod names;
mod values;

type Result = std::result::Result<(), Box<dyn std::error::Error>>;
