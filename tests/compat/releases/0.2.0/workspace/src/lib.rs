//! The program is in `tests/api`.
