//! Codecs by name. Version 3 has numcodecs' under the same names and settings, behind a prefix.

use std::sync::Arc;

use serde_json::Value;

use super::dtype::{parse_named, parse_numpy};
use super::fill;
use super::json::{Extension, Object};
use crate::Result;
use crate::codec::{
    Arithmetic, Blosc, BloscCompressor, BloscShuffle, Bzip2, CastValue, Checksum, Codec, Deflate, Location,
    Lz4, Lzma, LzmaFilter, Number, NumberKind, Numeric, PackBits, Pcodec, Shuffle, Zfp, Zstd,
};
use crate::format::grib::{MessageCodec, Turning};
use crate::layout::{ByteOrder, Repr};
use crate::model::DataType;

/// What a codec takes and gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Changes each element on its own.
    Elementwise,
    /// Changes elements, and depends on their order.
    Sequential,
    /// Turns elements into bytes.
    Serializer,
    Bytes,
}

/// The type of the elements between two codecs.
pub type Flowing = (DataType, ByteOrder);

pub fn short_name(codec: &Extension) -> &str {
    codec.name.strip_prefix("numcodecs.").unwrap_or(&codec.name)
}

/// The codec, unless its name is unknown. `flowing` becomes the type that it stores.
pub fn build(codec: &Extension, flowing: &mut Flowing) -> Result<Option<(Arc<dyn Codec>, Role)>> {
    let (name, settings) = (short_name(codec), &codec.settings);
    let mut build = || -> Result<Option<(Arc<dyn Codec>, Role)>> {
        if let Some(codec) = on_bytes(name, settings, flowing.0.size())? {
            return Ok(Some((codec, Role::Bytes)));
        }
        Ok(Some(match name {
            "zfpy" => (Arc::new(Zfp::numcodecs()), Role::Serializer),
            "pcodec" => (Arc::new(Pcodec), Role::Serializer),
            "grib" | "gribberish" | "gribscan.rawgrib" => {
                (Arc::new(grib(settings, flowing)?), Role::Serializer)
            }
            "cast_value" => (Arc::new(cast_value(settings, flowing)?), Role::Elementwise),
            "packbits" => (Arc::new(PackBits), Role::Sequential),
            _ => {
                let Some(filter) = on_numbers(name, settings, flowing)? else { return Ok(None) };
                (Arc::new(filter), if name == "delta" { Role::Sequential } else { Role::Elementwise })
            }
        }))
    };
    build().map_err(|error| error.at(format_args!("the codec {:?}", codec.name)))
}

/// The error for a codec that [`build`] does not know.
pub fn refusal(codec: &Extension) -> crate::Error {
    match short_name(codec) {
        "pickle" => error!(Unsupported, "the codec \"pickle\" is refused, because it can run any code"),
        _ => error!(Unsupported, "the codec {:?} is not supported", codec.name),
    }
}

/// A setting that is a whole number. netCDF-C writes these as text.
fn whole(settings: &Object, name: &str) -> Result<Option<i64>> {
    let Some(value) = settings.get::<Value>(name)? else { return Ok(None) };
    let number = value.as_i64().or_else(|| value.as_str()?.parse().ok());
    number.map(Some).ok_or_else(|| error!(Corrupt, "{name:?} is {value}, not a whole number"))
}

fn on_bytes(name: &str, settings: &Object, width: usize) -> Result<Option<Arc<dyn Codec>>> {
    let number = |name, default| -> Result<i32> {
        Ok(whole(settings, name)?
            .map_or(default, |number| number.clamp(i32::MIN.into(), i32::MAX.into()) as i32))
    };
    let location = |default| match settings.get::<String>("location")?.as_deref() {
        None => Ok(default),
        Some("start") => Ok(Location::Start),
        Some("end") => Ok(Location::End),
        Some(other) => Err(error!(Corrupt, "{other:?} is not a location")),
    };
    Ok(Some(match name {
        "gzip" => Arc::new(Deflate::gzip(number("level", 1)?)),
        "zlib" => Arc::new(Deflate::zlib(number("level", 1)?)),
        "zstd" => Arc::new(Zstd::new(number("level", 0)?, settings.get("checksum")?.unwrap_or(false))),
        "lz4" => Arc::new(Lz4::numcodecs(number("acceleration", 1)?)),
        "bz2" => Arc::new(Bzip2::new(number("level", 1)?)),
        "lzma" => Arc::new(lzma(settings)?),
        "blosc" => Arc::new(blosc(settings, number("clevel", 5)?, width)?),
        // netCDF-C writes 0, and shuffles by the size of the type.
        "shuffle" => Arc::new(Shuffle::new(match number("elementsize", 4)? {
            0 => width,
            size => size.max(1) as usize,
        })),
        "crc32c" => Arc::new(Checksum::crc32c(location(Location::End)?)),
        "crc32" => Arc::new(Checksum::crc32(location(Location::Start)?)),
        "adler32" => Arc::new(Checksum::adler32(location(Location::Start)?)),
        "fletcher32" => Arc::new(Checksum::fletcher32()),
        "jenkins_lookup3" => Arc::new(Checksum::jenkins_lookup3(
            settings.get("initval")?.unwrap_or(0),
            settings.get("prefix")?.unwrap_or_default(),
        )),
        _ => return Ok(None),
    }))
}

fn grib(settings: &Object, flowing: &Flowing) -> Result<MessageCodec> {
    ensure!(flowing.1 == ByteOrder::NATIVE, Unsupported, "GRIB messages decode to this machine's byte order");
    let turning = Turning {
        north_up: settings.get("north_up")?.unwrap_or(false),
        from_antimeridian: settings.get("adjust_longitude_range")?.unwrap_or(false),
    };
    MessageCodec::new(&flowing.0, settings.get::<String>("var")?.as_deref(), turning)
}

fn blosc(settings: &Object, level: i32, width: usize) -> Result<Blosc> {
    let size =
        |name| Ok::<_, crate::Error>(whole(settings, name)?.and_then(|size| usize::try_from(size).ok()));
    let width = size("typesize")?.unwrap_or(width);
    let shuffle = settings.get::<Value>("shuffle")?.unwrap_or(1.into()).to_string();
    let shuffle = match shuffle.trim_matches('"') {
        "0" | "noshuffle" => BloscShuffle::None,
        "2" | "bitshuffle" => BloscShuffle::Bits,
        "-1" if width == 1 => BloscShuffle::Bits,
        _ => BloscShuffle::Bytes,
    };
    // Each chunk names its own compressor, so any will do for writing.
    let compressor = settings.get::<String>("cname")?.and_then(|name| BloscCompressor::from_name(&name));
    Ok(Blosc::new(
        compressor.unwrap_or(BloscCompressor::Lz4),
        level,
        shuffle,
        width,
        size("blocksize")?.unwrap_or(0),
    ))
}

fn lzma(settings: &Object) -> Result<Lzma> {
    let filter = |link: &Object| {
        Ok(LzmaFilter {
            id: link.require("id")?,
            preset: link.get("preset")?,
            dict_size: link.get("dict_size")?,
            lc: link.get("lc")?,
            lp: link.get("lp")?,
            pb: link.get("pb")?,
            dist: link.get("dist")?,
            start_offset: link.get("start_offset")?,
        })
    };
    let chain: Vec<Object> = settings.get("filters")?.unwrap_or_default();
    let filters = chain.iter().map(filter).collect::<Result<_>>()?;
    Ok(Lzma::new(settings.get("format")?.unwrap_or(1), settings.get("preset")?, filters))
}

pub fn number_type((dtype, order): &Flowing) -> Result<Number> {
    let kind = match dtype {
        DataType::DateTime(_) | DataType::TimeDelta(_) => NumberKind::Signed,
        DataType::Bool => NumberKind::Unsigned,
        _ if dtype.is_float() => NumberKind::Float,
        _ if dtype.is_signed_integer() => NumberKind::Signed,
        _ if dtype.is_integer() => NumberKind::Unsigned,
        _ => bail!(Unsupported, "it does not apply to the type {dtype}"),
    };
    Number::new(kind, dtype.size(), *order == ByteOrder::Big)
}

fn on_numbers(name: &str, settings: &Object, flowing: &mut Flowing) -> Result<Option<Arithmetic>> {
    let stated = |name, default: &Flowing| match settings.get::<String>(name)? {
        Some(text) => parse_numpy(&text),
        None => Ok(default.clone()),
    };
    let (decoded_key, stored_key) = match name {
        "scale_offset" => return scale_offset(settings, flowing).map(Some),
        "astype" => ("decode_dtype", "encode_dtype"),
        "delta" | "fixedscaleoffset" | "quantize" | "bitround" => ("dtype", "astype"),
        _ => return Ok(None),
    };
    let decoded = stated(decoded_key, flowing)?;
    *flowing = stated(stored_key, &decoded)?;
    let (decoded, stored) = (number_type(&decoded)?, number_type(flowing)?);
    Ok(Some(match name {
        "astype" => Arithmetic::astype(decoded, stored),
        "delta" => Arithmetic::delta(decoded, stored),
        "quantize" => Arithmetic::quantize(decoded, stored, settings.require("digits")?),
        "bitround" => Arithmetic::bitround(decoded, settings.require("keepbits")?),
        _ => Arithmetic::fixed_scale_offset(
            decoded,
            stored,
            settings.require("scale")?,
            settings.require("offset")?,
        ),
    }))
}

/// A number that is spelled as a fill value of `dtype` is.
fn scalar(spelled: &Value, dtype: &DataType) -> Result<Numeric> {
    let native = number_type(&(dtype.clone(), ByteOrder::NATIVE))?;
    Ok(native.value(native.load(fill::parse(spelled, dtype, &Repr::Native)?.bytes())))
}

fn scale_offset(settings: &Object, flowing: &Flowing) -> Result<Arithmetic> {
    let term = |name, default: u8| scalar(&settings.get(name)?.unwrap_or(Value::from(default)), &flowing.0);
    Ok(Arithmetic::scale_offset(number_type(flowing)?, term("scale", 1)?, term("offset", 0)?))
}

fn cast_value(settings: &Object, flowing: &mut Flowing) -> Result<CastValue> {
    let stored = (parse_named(&settings.require("data_type")?, 0)?, ByteOrder::Little);
    let decoded = std::mem::replace(flowing, stored.clone());
    // Decoding rounds only if it narrows, or gives floats of fewer digits than the integers have.
    let is_exact = stored.0.widens_to(&decoded.0);
    let is_nearest = settings.get::<String>("rounding")?.is_none_or(|mode| mode == "nearest-even");
    ensure!(is_exact || is_nearest, Unsupported, "its mode of rounding is not supported");
    let pairs: Vec<[Value; 2]> =
        settings.get::<Object>("scalar_map")?.unwrap_or_default().get("decode")?.unwrap_or_default();
    let exception = |[from, to]: &[Value; 2]| Ok((scalar(from, &stored.0)?, scalar(to, &decoded.0)?));
    let exceptions = pairs.iter().map(exception).collect::<Result<_>>()?;
    let fit = match settings.get::<String>("out_of_range")?.as_deref() {
        None => Number::checked_cast,
        Some("wrap") => |number: Number, value| Ok(number.cast(value)),
        Some("clamp") => Number::clamped_cast,
        Some(other) => bail!(Unsupported, "{other:?} for values out of range is not supported"),
    };
    Ok(CastValue { decoded: number_type(&decoded)?, stored: number_type(&stored)?, exceptions, fit })
}
