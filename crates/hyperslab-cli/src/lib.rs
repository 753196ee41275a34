//! The `hyperslab` command.
