//! The storage formats, by the names that users type.

use std::{fmt, str::FromStr};

use crate::{Error, Result};

/// A storage format.
///
/// ```
/// assert_eq!(hyperslab::Format::Zarr3.to_string(), "zarr3");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Classic netCDF: CDF-1, CDF-2 or CDF-5.
    Netcdf3,
    /// netCDF on HDF5.
    Netcdf4,
    /// HDF5 without netCDF's conventions.
    Hdf5,
    /// HDF4, which is read only.
    Hdf4,
    /// Zarr version 2.
    Zarr2,
    /// Zarr version 3.
    Zarr3,
    /// kerchunk references to other files, which are read only.
    References,
    /// GRIB, edition 1 or 2, which is read only.
    Grib,
}

impl Format {
    const ALL: [Self; 8] = [
        Self::Netcdf3,
        Self::Netcdf4,
        Self::Hdf5,
        Self::Hdf4,
        Self::Zarr2,
        Self::Zarr3,
        Self::References,
        Self::Grib,
    ];

    /// The format that a new file of this name gets.
    pub(crate) fn for_target(name: &str) -> Result<Self> {
        let suffix = name.trim_end_matches('/').rsplit_once('.').map(|(_, suffix)| suffix.to_lowercase());
        match suffix.as_deref() {
            Some("nc" | "nc4" | "netcdf") => Ok(Self::Netcdf4),
            Some("nc3" | "cdf") => Ok(Self::Netcdf3),
            Some("h5" | "hdf5" | "he5") => Ok(Self::Hdf5),
            Some("zarr") => Ok(Self::Zarr3),
            _ => {
                bail!(Invalid, "the name does not tell the format: end it in .nc, .h5 or .zarr, or give one")
            }
        }
    }

    pub(crate) fn is_zarr(self) -> bool {
        matches!(self, Self::Zarr2 | Self::Zarr3)
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Netcdf3 => "netcdf3",
            Self::Netcdf4 => "netcdf4",
            Self::Hdf5 => "hdf5",
            Self::Hdf4 => "hdf4",
            Self::Zarr2 => "zarr2",
            Self::Zarr3 => "zarr3",
            Self::References => "references",
            Self::Grib => "grib",
        })
    }
}

/// Parses the name that a format displays.
///
/// ```
/// assert_eq!("HDF4".parse::<hyperslab::Format>()?, hyperslab::Format::Hdf4);
/// # Ok::<(), hyperslab::Error>(())
/// ```
impl FromStr for Format {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let name = text.trim().to_lowercase().replace(['-', '_', ' '], "");
        Self::ALL.into_iter().find(|format| format.to_string() == name).ok_or_else(|| {
            error!(
                Invalid,
                "there is no format {text:?}: to write, choose netcdf3, netcdf4, hdf5, zarr2 or zarr3"
            )
        })
    }
}
