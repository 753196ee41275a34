//! Raster images and palettes, in their three forms: GR Vgroups, raster image groups, and the
//! first 8-bit images. The library writes an image in several forms at once, on the same bytes.
//!
//! An image has the axes row and column, and then component if it has more than one.

use std::sync::Arc;

use super::array::{Contents, Parts};
use super::file::{File, Key, first_of};
use super::number::NumberType;
use super::storage::{Repeated, Storage};
use super::tag;
use super::vset::Vsets;
use crate::Result;
use crate::codec::{Codec, Imcomp, Jpeg, RunLength};
use crate::layout::Order;
use crate::limits::MAX_CHUNK_BYTES;
use crate::model::byte_count;
use crate::store::{Blob, Extents};

pub const PIXEL_TAGS: [u16; 5] =
    [tag::IMAGE, tag::CODED_IMAGE, tag::IMAGE_8, tag::RUN_LENGTH_IMAGE_8, tag::IMCOMP_IMAGE_8];
pub const PALETTE_TAGS: [u16; 2] = [tag::PALETTE, tag::PALETTE_8];

const BY_LINE: u16 = 1;
const BY_PLANE: u16 = 2;
const COLOURS: u64 = 3;

/// What the size element of an image or a palette says.
struct Raster {
    width: u64,
    height: u64,
    components: u64,
    interlace: u16,
    number: NumberType,
    /// The tag names the coding. For the old JPEG, the element holds the start of the stream.
    coding: Key,
}

impl Raster {
    fn of_bytes(width: u64, height: u64, components: u64, coding: u16) -> Self {
        Self {
            width,
            height,
            components,
            interlace: 0,
            number: NumberType::UINT8,
            coding: Key::new(coding, 0),
        }
    }

    fn read(file: &File, key: Key) -> Result<Self> {
        file.parse(key, |cursor| {
            let (width, height, number) =
                (cursor.u32_be()?.into(), cursor.u32_be()?.into(), Key::parse(cursor)?);
            let (components, interlace, coding) =
                (cursor.u16_be()?.into(), cursor.u16_be()?, Key::parse(cursor)?);
            let is_stated = number.tag > tag::UNUSED && number.reference != 0;
            let number = is_stated.then(|| NumberType::read(file, number)).transpose()?;
            let number = number.filter(|number| !number.is_text()).unwrap_or(NumberType::UINT8);
            Ok(Self { width, height, components, interlace, number, coding })
        })
    }

    fn of_image(file: &File, members: &[Key]) -> Result<Self> {
        let size = first_of(members, &[tag::IMAGE_SIZE, tag::IMAGE_8_SIZE]);
        let size = size.ok_or_else(|| error!(Corrupt, "the image has no size"))?;
        if size.tag == tag::IMAGE_SIZE {
            return Self::read(file, size);
        }
        let coding = match first_of(members, &PIXEL_TAGS).map(|pixels| pixels.tag) {
            Some(tag::RUN_LENGTH_IMAGE_8) => tag::RUN_LENGTH,
            Some(tag::IMCOMP_IMAGE_8) => tag::IMCOMP,
            _ => 0,
        };
        file.parse(size, |cursor| {
            Ok(Self::of_bytes(cursor.u16_be()?.into(), cursor.u16_be()?.into(), 1, coding))
        })
    }

    fn parts(&self, shape: Vec<u64>, order: Order) -> Parts {
        Parts { order, ..Parts::new(shape, self.number.dtype.clone(), self.number.repr()) }
    }

    /// Puts the image's own coding on top of the storage of its element.
    fn decoded(&self, file: &File, storage: Storage, len: u64) -> Result<Storage> {
        let codec: Arc<dyn Codec> = match self.coding.tag {
            0 | tag::UNUSED => return Ok(storage),
            tag::RUN_LENGTH => Arc::new(RunLength::IMAGES),
            tag::IMCOMP => Arc::new(Imcomp::new(self.height, self.width)?),
            tag::JPEG | tag::OLD_JPEG => Arc::new(Jpeg { grey: false }),
            tag::GREY_JPEG | tag::OLD_GREY_JPEG => Arc::new(Jpeg { grey: true }),
            other => bail!(Unsupported, "the image coding {other} is not known"),
        };
        ensure!(
            len <= MAX_CHUNK_BYTES,
            Limit,
            "a coded image of {len} bytes passes the limit of {MAX_CHUNK_BYTES}"
        );
        let Some(mut coded) = storage.into_blob()? else { return Ok(Storage::Unwritten) };
        if matches!(self.coding.tag, tag::OLD_JPEG | tag::OLD_GREY_JPEG) {
            let joined = Extents::join(vec![file.blob(file.require(self.coding)?), coded])?;
            coded = Blob::range(&joined, 0, joined.len()?);
        }
        Ok(Storage::Coded { codec, coded, len })
    }
}

pub fn image(file: &Arc<File>, sets: &Vsets, members: &[Key]) -> Result<Contents> {
    let raster = Raster::of_image(file, members)?;
    let mut shape = vec![raster.height, raster.width];
    shape.extend((raster.components != 1).then_some(raster.components));
    let len = byte_count(&shape, raster.number.size())? as u64;
    let storage = first_of(members, &PIXEL_TAGS).map_or(Ok(Storage::Unwritten), |key| Storage::of(file, key));
    let mut storage = storage.and_then(|storage| raster.decoded(file, storage, len));
    let mut order = match raster.interlace {
        BY_LINE if shape.len() == 3 => Order::Axes(vec![0, 2, 1]),
        BY_PLANE if shape.len() == 3 => Order::Axes(vec![2, 0, 1]),
        _ => Order::C,
    };
    if matches!(storage, Ok(Storage::Unwritten))
        && let Some(fill) = sets.tables_in(members).find(|table| table.attribute_name() == Some("FillValue"))
    {
        (storage, order) =
            (fill.read(file).map(|pixel| Storage::Plain(Repeated::blob(&pixel, len))), Order::C);
    }
    Ok(raster.parts(shape, order).stored_in(storage))
}

/// A palette has the axes entry and component. Without a size, it holds red, green and blue bytes.
pub fn palette(file: &Arc<File>, colours: Key, size: Option<Key>) -> Result<Contents> {
    let storage = Storage::of(file, colours)?;
    let raster = match size {
        Some(size) => Raster::read(file, size)?,
        None => Raster::of_bytes(storage.len()? / COLOURS, 1, COLOURS, 0),
    };
    let order =
        if matches!(raster.interlace, BY_LINE | BY_PLANE) { Order::Axes(vec![1, 0]) } else { Order::C };
    Ok(raster.parts(vec![raster.width, raster.components], order).stored_in(Ok(storage)))
}
