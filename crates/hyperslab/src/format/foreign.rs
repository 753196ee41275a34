//! Says what a file is when it is none of ours, and what to do about it.

use crate::Error;

/// Signatures at the start of a file, and the message for each.
const SIGNATURES: &[(&[&[u8]], &str)] = &[
    (&[b"\x1f\x8b"], "this is a gzipped file: unpack it with gunzip first"),
    (&[b"BZh"], "this is a bzip2 file: unpack it with bunzip2 first"),
    (&[b"\xfd7zXZ\0"], "this is an xz file: unpack it with unxz first"),
    (&[b"\x28\xb5\x2f\xfd"], "this is a zstd file: unpack it with unzstd first"),
    (&[b"\x1f\x9d"], "this is a .Z file: unpack it with uncompress first"),
    (
        &[b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"],
        "this is a TIFF or GeoTIFF file, which GDAL or rasterio reads",
    ),
    (&[b"version https://git-lfs"], "this is a Git LFS pointer, not the data: run `git lfs pull`"),
    (&[b"/annex/objects/"], "this is a git-annex pointer, not the data: run `git annex get`"),
    (&[b"\x93NUMPY"], "this is a NumPy .npy file, which numpy.load reads"),
    (&[b"MATLAB 5.0"], "this is a MATLAB file from before version 7.3: save it with -v7.3"),
    (&[b"\xcd\xf3\x00", b"\xcd\xf2\x60"], "this is NASA's CDF, which is not netCDF; cdflib reads it"),
    (&[b"SIMPLE  ="], "this is a FITS file, which astropy reads"),
    (
        &[b"\xff\xfe{\0", b"\xfe\xff\0{"],
        "this is JSON in UTF-16, as Windows PowerShell's > writes it: save it as UTF-8",
    ),
    (&[b"netcdf "], "this is CDL text: make a netCDF file of it with ncgen"),
];

pub fn is_tar(head: &[u8]) -> bool {
    matches!(head.get(257..263), Some(b"ustar\0" | b"ustar "))
        && !head.starts_with(&super::hdf5::superblock::SIGNATURE)
}

fn message_for(head: &[u8]) -> Option<&'static str> {
    let known = SIGNATURES.iter().find(|(marks, _)| marks.iter().any(|mark| head.starts_with(mark)));
    known.map(|(_, message)| *message)
}

/// Whether the file is of another format, whatever it may hold inside.
pub fn has_signature(head: &[u8]) -> bool {
    is_tar(head) || message_for(head).is_some()
}

/// The error for a file that starts with `head` and has no signature of ours.
pub fn refusal(head: &[u8]) -> Error {
    let has = |mark: &[u8]| memchr::memmem::find(head, mark).is_some();
    let text =
        String::from_utf8_lossy(head).trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n']).to_lowercase();
    let message = match message_for(head) {
        _ if head.is_empty() => return error!(Corrupt, "the file is empty"),
        Some(message) => message,
        None if text.starts_with('<') && (text.contains("html") || text.contains("<head")) => {
            "this is an HTML page, not data: the download probably got a login or error page"
        }
        None if text.starts_with('<') => {
            "this is an XML document, not data: the download probably got an error"
        }
        None if head.starts_with(b"GRIB") => "this GRIB file is cut off, or of neither edition 1 nor 2",
        // A bulletin's heading may come first.
        None if has(b"BUFR") => "this is a BUFR file, which ecCodes reads",
        None if is_tar(head) => "this is a tar archive: unpack it first",
        None if head.iter().all(|&byte| byte == 0) => {
            "it starts with zeros: it may still be being written or copied"
        }
        None => "this is not a netCDF, HDF5, HDF4, GRIB or Zarr file",
    };
    error!(Unsupported, "{message}")
}
