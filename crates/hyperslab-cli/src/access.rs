//! The flags that say how files are reached.

use clap::Args;
use hyperslab::StorageOptions;

use crate::failure::{Failure, Result};

#[derive(Args)]
#[command(next_help_heading = "Access")]
pub struct Access {
    /// The URL of a bucket's server, other than the cloud's own
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,

    /// The bucket's region
    #[arg(long, value_name = "NAME")]
    region: Option<String>,

    /// A profile in the AWS credentials and config files
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,

    /// Send no credentials
    #[arg(long)]
    anonymous: bool,

    /// Any other setting for URLs, such as timeout=60, requester_pays=true or account=NAME
    #[arg(long, value_name = "NAME=VALUE")]
    storage: Vec<String>,
}

impl Access {
    /// No message repeats a value, since it may be a secret.
    pub fn storage(&self) -> Result<StorageOptions> {
        let named = [
            ("endpoint", self.endpoint.as_deref()),
            ("region", self.region.as_deref()),
            ("profile", self.profile.as_deref()),
            ("anonymous", self.anonymous.then_some("true")),
        ];
        let mut settings = Vec::from_iter(named.into_iter().filter_map(|(name, value)| Some((name, value?))));
        for setting in &self.storage {
            settings
                .push(setting.split_once('=').ok_or_else(|| Failure::usage("--storage takes NAME=VALUE"))?);
        }
        let set = |options: StorageOptions, (name, value): (&str, &str)| options.set(name.trim(), value);
        settings.into_iter().try_fold(StorageOptions::default(), set).map_err(Failure::usage)
    }
}
