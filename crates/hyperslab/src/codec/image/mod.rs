//! Codings of images.

pub(super) mod imcomp;
pub(super) mod jpeg;
pub(super) mod jpeg_ls;
