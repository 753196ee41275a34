//! The native module of the `hyperslab` Python package.
