//! Makes the names of a file fit into paths.

use std::collections::{HashMap, HashSet};

/// The names that are taken in one group or one record.
#[derive(Default)]
pub struct Names {
    taken: HashSet<String>,
    /// The last number that each repeated name got.
    repeats: HashMap<String, usize>,
}

impl Names {
    /// The name itself the first time, and then with `~2`, `~3` and so on.
    pub fn claim(&mut self, name: &str) -> String {
        let mut unique = name.to_owned();
        while !self.taken.insert(unique.clone()) {
            let count = self.repeats.entry(name.to_owned()).or_insert(1);
            *count += 1;
            unique = format!("{name}~{count}");
        }
        unique
    }
}

/// The name as one step of a path.
pub fn path_step(name: &str) -> String {
    if matches!(name, "" | ".") { "_".to_owned() } else { name.replace('/', "_") }
}
