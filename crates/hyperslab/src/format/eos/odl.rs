//! The Object Description Language, as far as HDF-EOS writes it: one `name=value` a line, in
//! nested groups and objects.

/// Structure metadata nests four deep.
const DEEPEST: usize = 16;

#[derive(Default)]
pub struct Block {
    name: String,
    values: Vec<(String, String)>,
    blocks: Vec<Block>,
}

impl Block {
    /// Keeps only blocks that are closed, so text that is cut off gives no half of a grid.
    pub fn parse(text: &str) -> Self {
        let (mut outer, mut current) = (Vec::<Self>::new(), Self::default());
        for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
            match (name.trim(), value.trim()) {
                ("GROUP" | "OBJECT", _) if outer.len() == DEEPEST => break,
                ("GROUP" | "OBJECT", name) => {
                    outer
                        .push(std::mem::replace(&mut current, Self { name: name.into(), ..Self::default() }));
                }
                ("END_GROUP" | "END_OBJECT", _) => {
                    let Some(parent) = outer.pop() else { break };
                    let closed = std::mem::replace(&mut current, parent);
                    current.blocks.push(closed);
                }
                (name, value) => current.values.push((name.into(), value.into())),
            }
        }
        outer.into_iter().next().unwrap_or(current)
    }

    /// The blocks inside the block of this name.
    pub fn each(&self, name: &str) -> &[Self] {
        self.blocks.iter().find(|block| block.name == name).map_or(&[], |block| &block.blocks)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.values.iter().find(|(found, _)| found == name).map(|(_, value)| value.trim_matches('"'))
    }

    /// A constant of the library, which version 5 spells with a prefix.
    pub fn constant(&self, name: &str) -> Option<&str> {
        self.text(name).map(|value| value.trim_start_matches("HE5_"))
    }

    pub fn list(&self, name: &str) -> Vec<&str> {
        let items = self.text(name).map(|value| value.trim_matches(['(', ')']).split(','));
        items.into_iter().flatten().map(|item| item.trim().trim_matches('"')).collect()
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        finite(self.text(name)?)
    }

    pub fn numbers(&self, name: &str) -> Option<Vec<f64>> {
        self.list(name).into_iter().map(finite).collect()
    }
}

fn finite(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}
