//! The options that say how many files become one dataset.

use super::OpenOptions;
use crate::domain::steps::Repeats;

#[derive(Clone, Debug, Default)]
pub struct Joining {
    pub along: Vec<String>,
    pub repeats: Repeats,
    pub exclude: Vec<String>,
}

impl Joining {
    /// A bare name stands for what is so called in any group.
    pub fn excludes(&self, path: &str) -> bool {
        let is_meant = |stated: &String| match stated.contains('/') {
            true => stated.trim_matches('/') == path.trim_matches('/'),
            false => path.rsplit('/').next() == Some(stated),
        };
        path != "/" && self.exclude.iter().any(is_meant)
    }
}

impl OpenOptions {
    /// Sets the dimensions along which [`Self::open_many`] joins files. With several, each needs a
    /// coordinate.
    ///
    /// ```no_run
    /// let mosaic = hyperslab::OpenOptions::new().along(["y", "x"]).open_many(["tile*.nc"], None)?;
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    pub fn along<S: AsRef<str>>(mut self, dimensions: impl IntoIterator<Item = S>) -> Self {
        self.joining.along = trimmed(dimensions);
        self
    }

    /// Says which file counts where several hold the same step. [`Repeats`] has an example.
    pub fn repeats(mut self, rule: Repeats) -> Self {
        self.joining.repeats = rule;
        self
    }

    /// Leaves arrays or groups out of what [`Self::open_many`] gives, and so out of what the files must
    /// agree on. A name without a slash counts in every group.
    ///
    /// ```no_run
    /// let days = hyperslab::OpenOptions::new().exclude(["base_time"]).open_many(["daily/*.nc"], None)?;
    /// # Ok::<(), hyperslab::Error>(())
    /// ```
    pub fn exclude<S: AsRef<str>>(mut self, names: impl IntoIterator<Item = S>) -> Self {
        self.joining.exclude = trimmed(names);
        self
    }
}

fn trimmed<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Vec<String> {
    names.into_iter().map(|name| name.as_ref().trim().to_owned()).filter(|name| !name.is_empty()).collect()
}
