//! The tags that we read. The specification's names, less their `DFTAG_`, are in the comments.

/// NULL: an unused descriptor.
pub const UNUSED: u16 = 1;
/// LINKED: a linked block, or a table of them.
pub const LINKED: u16 = 20;
/// COMPRESSED: the coded bytes of a compressed element.
pub const COMPRESSED: u16 = 40;

/// FID, FD, DIL and DIA: annotations.
pub const FILE_LABEL: u16 = 100;
pub const FILE_DESCRIPTION: u16 = 101;
pub const LABEL: u16 = 104;
pub const DESCRIPTION: u16 = 105;
/// NT.
pub const NUMBER_TYPE: u16 = 106;

/// RLE, IMC, JPEG, GREYJPEG, JPEG5 and GREYJPEG5: the codings of images.
pub const RUN_LENGTH: u16 = 11;
pub const IMCOMP: u16 = 12;
pub const OLD_JPEG: u16 = 13;
pub const OLD_GREY_JPEG: u16 = 14;
pub const JPEG: u16 = 15;
pub const GREY_JPEG: u16 = 16;

/// ID8, IP8, RI8, CI8 and II8: the first form of images, tied together by their reference number.
pub const IMAGE_8_SIZE: u16 = 200;
pub const PALETTE_8: u16 = 201;
pub const IMAGE_8: u16 = 202;
pub const RUN_LENGTH_IMAGE_8: u16 = 203;
pub const IMCOMP_IMAGE_8: u16 = 204;

/// ID, LUT, RI, CI, RIG and LD.
pub const IMAGE_SIZE: u16 = 300;
pub const PALETTE: u16 = 301;
pub const IMAGE: u16 = 302;
pub const CODED_IMAGE: u16 = 303;
pub const IMAGE_GROUP: u16 = 306;
pub const PALETTE_SIZE: u16 = 307;

/// SDG, SDD, SD, SDS, SDL, SDU, SDF, SDM, SDC, NDG, CAL and FV: the parts of a data set.
pub const OLD_DATA_GROUP: u16 = 700;
pub const DATA_SHAPE: u16 = 701;
pub const DATA: u16 = 702;
pub const SCALES: u16 = 703;
pub const DATA_LABELS: u16 = 704;
pub const UNITS: u16 = 705;
pub const FORMATS: u16 = 706;
pub const RANGE: u16 = 707;
pub const COORDINATE_SYSTEM: u16 = 708;
pub const DATA_GROUP: u16 = 720;
pub const CALIBRATION: u16 = 731;
pub const FILL_VALUE: u16 = 732;

/// VH, VS and VG.
pub const VDATA: u16 = 1962;
pub const RECORDS: u16 = 1963;
pub const VGROUP: u16 = 1965;
