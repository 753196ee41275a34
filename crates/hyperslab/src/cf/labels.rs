//! Coordinates whose values are text, such as the names of stations or bands.

use crate::Result;
use crate::model::{DataType, Index, Values};

/// How many labels an error lists.
const SHOWN: usize = 8;

pub struct Labels(Vec<String>);

impl Labels {
    /// `None` if the values are not text. Characters along a last axis are joined.
    pub fn new(values: &Values) -> Result<Option<Self>> {
        let texts = match (values.dtype(), values.shape()) {
            (DataType::FixedBytes(1), &[count, length]) => {
                values.clone().regroup(DataType::FixedBytes(length as usize), &[count])?
            }
            (DataType::FixedUnicode(_), _) => values.cast(&DataType::String)?,
            _ => values.clone(),
        };
        let label = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        Ok(texts.items().map(|items| Self(items.map(label).collect())))
    }

    /// The position of the one label that is `text`, or else that is so in another letter case.
    pub fn find(&self, text: &str) -> Result<i64> {
        let matching = |form: fn(&str) -> String| -> Vec<usize> {
            let wanted = form(text.trim());
            (0..self.0.len()).filter(|&position| form(&self.0[position]) == wanted).collect()
        };
        let exact = matching(str::to_owned);
        match if exact.is_empty() { matching(str::to_lowercase) } else { exact }[..] {
            [position] => Ok(position as i64),
            [] => {
                let more = if self.0.len() > SHOWN { " and more" } else { "" };
                bail!(Selection, "{text:?} is not among {:?}{more}", &self.0[..self.0.len().min(SHOWN)])
            }
            [first, second, ..] => bail!(Selection, "{text:?} is at both index {first} and index {second}"),
        }
    }

    /// The cells from one label to another, both included.
    pub fn find_range(&self, from: Option<&str>, to: Option<&str>) -> Result<Index> {
        let from = from.map_or(Ok(0), |text| self.find(text))?;
        let to = to.map_or(Ok(self.0.len() as i64 - 1), |text| self.find(text))?;
        Ok((from.min(to)..from.max(to) + 1).into())
    }
}
