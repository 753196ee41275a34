//! Every public name, with its signature and its traits. A program that was written against a release
//! must keep compiling, so lines are added here and never changed or removed. Compiling is the test.

#![allow(dead_code, clippy::redundant_closure, clippy::type_complexity)]

use std::borrow::Cow;
use std::fmt::{Debug, Display};
use std::fs::File;
use std::hash::Hash;
use std::ops::{Deref, Range, RangeFrom, RangeFull, RangeTo};
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use hyperslab::*;

macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {{
        fn holds<T: $($bounds)+>() {}
        holds::<$type>();
    }};
}

fn functions() {
    let _: fn(&Path) -> Result<Dataset> = |a| hyperslab::create(a);
    let _: fn(&Dataset, &Dataset) -> Result<Vec<Difference>> = hyperslab::diff;
    let _: fn(fn() -> bool, fn() -> f32) -> f32 = |a, b| hyperslab::interruptible(a, b);
    let _: fn(fn(hyperslab::Note), fn() -> f32) -> f32 = |a, b| hyperslab::with_notes(a, b);
    let _: fn(&Path) -> Result<Dataset> = |a| hyperslab::open(a);
    let _: fn(Vec<&Path>, Option<&str>) -> Result<Dataset> = |a, b| hyperslab::open_many(a, b);
    let _: [fn(&str) -> Result<f64>; 2] = [hyperslab::parse_latitude, hyperslab::parse_longitude];
    let _: fn(&[u64], &[u64], &Selection) = |a, b, c| {
        let _: Option<ChunkProjection> = hyperslab::project(a, b, c).unwrap().next();
    };
    let _: fn(&Dataset, fn(Error)) -> Result<String> = |a, b| hyperslab::references(a, b);
    let _: fn(&[u64], &Selection) = |a, b| {
        let _: Option<(u64, u64, u64)> = hyperslab::runs(a, b).unwrap().next();
    };
    let _: fn(usize) = hyperslab::set_cache_size;
    let _: fn(usize) = hyperslab::set_threads;
}

fn array() {
    implements!(Array: Clone + Debug + Send + Sync);
    let _: fn(&Array) -> &str = Array::path;
    let _: fn(&Array) -> &str = Array::name;
    let _: fn(&Array) -> &str = Array::source_name;
    let _: fn(&Array) -> bool = Array::is_writable;
    let _: fn(&Array) -> Vec<u64> = Array::shape;
    let _: fn(&Array) -> DataType = Array::dtype;
    let _: fn(&Array) -> Result<Vec<String>> = Array::dims;
    let _: fn(&Array) -> Vec<Option<u64>> = Array::max_shape;
    let _: fn(&Array) -> Option<Vec<u64>> = Array::chunks;
    let _: fn(&Array) -> Option<Vec<u64>> = Array::shards;
    let _: fn(&Array) -> Option<char> = Array::separator;
    let _: fn(&Array) -> Option<Values> = Array::fill_value;
    let _: fn(&Array) -> Vec<String> = Array::filters;
    let _: fn(&Array) -> Result<Attributes> = Array::attributes;
    let _: fn(&Array, &Selection) -> Result<Values> = Array::read_values;
    let _: fn(&Array, &Selection) -> Result<Slab<f32>> = |a, b| Array::read(a, b);
    let _: fn(&Array, &Selection, &mut [f32]) -> Result<()> = |a, b, c| Array::read_into(a, b, c);
    let _: fn(&Array, &Selection) -> Result<Plan> = Array::explain;
    let _: fn(&Array) -> Result<Coordinates> = Array::coordinates;
    let _: fn(&Array) -> Result<Decoded> = Array::decoded;
    let _: fn(&Array) -> Result<Attributes> = Array::cf_attributes;
    let _: fn(&Array, &Selection, &Values) -> Result<()> = Array::write_values;
    let _: fn(&Array, &Selection, &[f32]) -> Result<()> = |a, b, c| Array::write(a, b, c);
    let _: fn(&Array, &Block, &Values) -> Result<()> = Array::write_block;
    let _: fn(&Array, &[u64]) -> Result<()> = Array::resize;
    let _: fn(&Array, &str, Attribute) -> Result<()> = |a, b, c| Array::set_attribute(a, b, c);
    let _: fn(&Array, &str) -> Result<()> = Array::remove_attribute;
}

fn array_options() {
    implements!(ArrayOptions: Clone + Debug + Default + Send + Sync);
    let _: fn() -> ArrayOptions = ArrayOptions::new;
    let _: fn(ArrayOptions, Vec<String>) -> ArrayOptions = |a, b| ArrayOptions::dims(a, b);
    let _: fn(ArrayOptions, Vec<String>) -> ArrayOptions = |a, b| ArrayOptions::unlimited(a, b);
    let _: fn(ArrayOptions, &[u64]) -> ArrayOptions = ArrayOptions::chunks;
    let _: fn(ArrayOptions, &[u64]) -> ArrayOptions = ArrayOptions::shards;
    let _: fn(ArrayOptions, char) -> ArrayOptions = ArrayOptions::separator;
    let _: fn(ArrayOptions, String) -> ArrayOptions = |a, b| ArrayOptions::compression(a, b);
    let _: fn(ArrayOptions, bool) -> ArrayOptions = ArrayOptions::shuffle;
    let _: fn(ArrayOptions, Values) -> ArrayOptions = |a, b| ArrayOptions::fill_value(a, b);
}

fn attribute() {
    implements!(Attribute: Clone + Debug + From<&'static str> + From<Values> + From<f32> + Send + Sync);
    let _: fn(&str) -> Attribute = Attribute::from_json;
    let _: fn(&Attribute) -> Option<&Values> = Attribute::values;
    let _: fn(&Attribute) -> Option<&str> = Attribute::json;
    let _: fn(&Attribute) -> Option<Cow<'_, str>> = Attribute::text;
    let _: fn(&Attribute) -> Option<f64> = Attribute::number;
}

fn attributes() {
    implements!(Attributes: Clone + Debug + Default + Send + Sync);
    let _: for<'a> fn(&'a Attributes, &str) -> Result<Option<&'a Attribute>> = Attributes::get;
    let _: fn(&Attributes) = |a| {
        let _: Option<(&str, Result<&Attribute>)> = Attributes::iter(a).next();
    };
}

fn block() {
    implements!(Block: Clone + Debug + Default + Eq + PartialEq + Send + Sync);
    let _: fn() -> Block = Block::new;
    let _: fn(Block, &[i64]) -> Block = Block::shape;
    let _: fn(Block, &[i64]) -> Block = Block::index;
    let _: fn(Block, &[i64]) -> Block = Block::offset;
    let _: fn(Block, usize, i64) -> Block = Block::bind;
}

fn calendar() {
    implements!(Calendar: Clone + Copy + Debug + Display + Eq + Hash + PartialEq + Send + Sync);
    let _ = [Calendar::Gregorian, Calendar::Julian, Calendar::NoLeap, Calendar::AllLeap, Calendar::Day360];
    let _ = Calendar::Standard;
    let _: fn(Calendar, &Values) -> bool = Calendar::matches_numpy;
    let _: fn(Calendar, i64, TimeUnit) -> Option<Date> = Calendar::date;
}

fn block_stream() {
    implements!(BlockStream: Debug + Iterator<Item = Result<(Vec<Range<u64>>, Values)>> + Send + Sync);
    let _: fn(BlockStream) -> BlockStream = BlockStream::in_order;
    let _: fn(&Array, &Selection, &str) -> Result<BlockStream> = |a, b, c| Array::blocks(a, b, c);
    let _: fn(&Decoded, &Selection, u64) -> Result<BlockStream> = |a, b, c| Decoded::blocks(a, b, c);
    let _: fn(&Array, &Selection, &str, fn(&[Range<u64>]) -> Result<Values>) -> Result<()> =
        |a, b, c, d| Array::write_blocks(a, b, c, d);
}

fn buffers_and_strings() {
    let _: fn(&Array, &Selection, &mut [u8]) -> Result<()> = Array::read_bytes_into;
    let _: fn(&Decoded, &Selection, &mut [u8]) -> Result<()> = Decoded::read_bytes_into;
    let _: fn(&Decoded, &Selection, &mut [f32]) -> Result<()> = |a, b, c| Decoded::read_into(a, b, c);
    let _: fn(&Array, &Selection) -> Result<Slab<String>> = Array::read_strings;
    let _: fn(&Array, &Selection, &[&str]) -> Result<()> = |a, b, c| Array::write_strings(a, b, c);
}

fn hdf_eos() {
    let _: [fn(&Group) -> Result<Vec<Group>>; 2] = [Group::grids_and_swaths, Group::merged_groups];
}

fn conversions() {
    let _: fn(&Attribute) -> Option<i128> = Attribute::integer;
    implements!(Attribute: From<String> + From<bool> + From<Vec<f32>> + From<[u8; 2]> + From<Vec<String>>);
    implements!(Index: From<usize> + From<u64> + From<std::ops::RangeInclusive<usize>> + From<Vec<u64>>);
    let _ = [element::<bool>, element::<half::f16>, element::<num_complex::Complex<f32>>];
    let _: Selection = select![0, 1..;2, Index::Points(Vec::new())];
}

fn chunk_projection() {
    implements!(ChunkProjection: Clone + Debug + Eq + PartialEq + Send + Sync);
    let _: fn(&ChunkProjection) -> &[u64] = ChunkProjection::coords;
    let _: fn(&ChunkProjection) -> &[Index] = ChunkProjection::in_chunk;
    let _: fn(&ChunkProjection) -> &[Index] = ChunkProjection::in_result;
    let _: fn(&ChunkProjection) -> bool = ChunkProjection::is_whole;
}

fn conversion() {
    implements!(Conversion: Debug + Send + Sync);
    let _: fn(&Conversion) -> &[String] = Conversion::notes;
    let _: fn(Conversion, fn(u64, u64)) -> Result<()> = |a, b| Conversion::run(a, b);
}

fn convert_options() {
    implements!(ConvertOptions: Clone + Default + Send + Sync);
    let _: fn() -> ConvertOptions = ConvertOptions::new;
    let _: fn(ConvertOptions, Format) -> ConvertOptions = ConvertOptions::format;
    let _: fn(ConvertOptions, Vec<String>) -> ConvertOptions = |a, b| ConvertOptions::arrays(a, b);
    let _: fn(ConvertOptions, Query) -> ConvertOptions = ConvertOptions::select;
    let _: fn(ConvertOptions, Vec<(String, i64)>) -> ConvertOptions = |a, b| ConvertOptions::chunks(a, b);
    let _: fn(ConvertOptions, Vec<(String, i64)>) -> ConvertOptions = |a, b| ConvertOptions::shards(a, b);
    let _: fn(ConvertOptions, String) -> ConvertOptions = |a, b| ConvertOptions::compression(a, b);
    let _: fn(ConvertOptions, bool) -> ConvertOptions = ConvertOptions::shuffle;
    let _: fn(ConvertOptions, f64) -> ConvertOptions = |a, b| ConvertOptions::max_memory(a, b);
    let _: fn(ConvertOptions, String) -> ConvertOptions = |a, b| ConvertOptions::append(a, b);
    let _: fn(ConvertOptions, bool) -> ConvertOptions = ConvertOptions::verify;
    let _: fn(ConvertOptions, bool) -> ConvertOptions = ConvertOptions::overwrite;
    let _: fn(ConvertOptions, StorageOptions) -> ConvertOptions = ConvertOptions::storage;
    let _: fn(&ConvertOptions, &Dataset, &Path) -> Result<Conversion> =
        |a, b, c| ConvertOptions::start(a, b, c);
    let _: fn(&ConvertOptions, &Dataset, &Path, Option<&str>) -> Result<Tasks> =
        |a, b, c, d| ConvertOptions::tasks(a, b, c, d);
}

fn coordinates() {
    implements!(Coordinates: Debug + Send + Sync);
    let _: fn(&Coordinates, usize) -> Option<&Array> = Coordinates::of_axis;
    let _: fn(&Coordinates) = |a| {
        let _: Option<(&Array, &[usize])> = Coordinates::iter(a).next();
    };
    let _: fn(&Coordinates, &Query) -> Result<Vec<Index>> = Coordinates::locate;
}

fn create_options() {
    implements!(CreateOptions: Clone + Default + Send + Sync);
    let _: fn() -> CreateOptions = CreateOptions::new;
    let _: fn(CreateOptions, Format) -> CreateOptions = CreateOptions::format;
    let _: fn(CreateOptions, bool) -> CreateOptions = CreateOptions::overwrite;
    let _: fn(CreateOptions, StorageOptions) -> CreateOptions = CreateOptions::storage;
    let _: fn(&CreateOptions, &Path) -> Result<Dataset> = |a, b| CreateOptions::create(a, b);
}

fn data_type() {
    implements!(DataType: Clone + Debug + Display + Eq + PartialEq + Send + Sync);
    let _ = [
        DataType::Bool,
        DataType::Int8,
        DataType::Int16,
        DataType::Int32,
        DataType::Int64,
        DataType::UInt8,
        DataType::UInt16,
        DataType::UInt32,
        DataType::UInt64,
        DataType::Float16,
        DataType::Float32,
        DataType::Float64,
        DataType::Complex64,
        DataType::Complex128,
        DataType::String,
        DataType::Bytes,
    ];
    let _: fn(usize) -> DataType = DataType::FixedBytes;
    let _: fn(usize) -> DataType = DataType::FixedUnicode;
    let _: fn(usize) -> DataType = DataType::Opaque;
    let _: fn(TimeUnit) -> DataType = DataType::DateTime;
    let _: fn(TimeUnit) -> DataType = DataType::TimeDelta;
    let _: fn(Arc<DataType>) -> DataType = DataType::Sequence;
    let _: fn(Arc<DataType>, Arc<[(String, i128)]>) -> DataType = DataType::Enum;
    let _: fn(Arc<[Field]>) -> DataType = DataType::Compound;
    let _: fn(Arc<DataType>, Arc<[u64]>) -> DataType = DataType::Array;
    let _: fn(&DataType) -> usize = DataType::size;
    let _: fn(&DataType) -> bool = DataType::is_integer;
    let _: fn(&DataType) -> bool = DataType::is_float;
    let _: fn(&DataType) -> bool = DataType::is_variable;
}

fn dataset() {
    implements!(Dataset: Clone + Debug + Deref + Send + Sync);
    let _: fn(&Dataset) -> Format = Dataset::format;
    let _: fn(&Dataset) -> Option<&str> = Dataset::location;
    let _: fn(&Dataset) -> &[String] = Dataset::files;
    let _: fn(&Dataset) -> Option<&str> = Dataset::version;
    let _: fn(&Dataset) -> Option<&str> = Dataset::fingerprint;
    let _: fn(&Dataset) -> Result<()> = Dataset::flush;
    let _: fn(&Dataset) -> Result<()> = Dataset::close;
    let _: fn(&Dataset) -> Result<()> = Dataset::discard;
}

fn date() {
    implements!(Date: Clone + Copy + Debug + Display + Eq + Hash + Ord + PartialEq + PartialOrd + Send + Sync);
    let _: fn(Date) -> (i64, u8, u8) = Date::day;
    let _: fn(Date) -> (u8, u8, u8, u32) = Date::time;
}

fn decoded() {
    implements!(Decoded: Clone + Debug + Send + Sync);
    let _: fn(&Decoded) -> DataType = Decoded::dtype;
    let _: fn(&Decoded) -> Option<Calendar> = Decoded::calendar;
    let _: fn(&Decoded) -> Option<Packing> = Decoded::packing;
    let _: fn(&Decoded, &Selection) -> Result<Values> = Decoded::read_values;
    let _: fn(&Decoded, &Selection) -> Result<Slab<f32>> = |a, b| Decoded::read(a, b);
}

fn difference() {
    implements!(Difference: Clone + Debug + Display + Send + Sync);
    let _: fn(&Difference) -> &str = Difference::path;
    let _: fn(&Difference) -> Option<u64> = Difference::count;
    let _: fn(&Difference) -> Option<&[u64]> = Difference::first;
    let _: fn(&Difference) -> Option<f64> = Difference::largest;
}

fn dimension() {
    implements!(Dimension: Clone + Debug + Eq + PartialEq + Send + Sync);
    let _: fn(&Dimension) -> &str = Dimension::name;
    let _: fn(&Dimension) -> u64 = Dimension::length;
    let _: fn(&Dimension) -> bool = Dimension::is_unlimited;
}

fn element<T: Element>() {
    let _: DataType = T::DTYPE;
    fn holds<T: Copy + Send + Sync + 'static>() {}
    holds::<T>();
    let _ = [element::<i8>, element::<i16>, element::<i32>, element::<i64>, element::<f32>, element::<f64>];
    let _ = [element::<u8>, element::<u16>, element::<u32>, element::<u64>];
}

fn error() {
    implements!(Error: Clone + Debug + Display + From<Error> + Send + Sync + std::error::Error);
    let _: fn(&Error) -> ErrorKind = Error::kind;
}

fn error_kind() {
    implements!(ErrorKind: Clone + Copy + Debug + Eq + Hash + PartialEq + Send + Sync);
    let _ = [
        ErrorKind::NotFound,
        ErrorKind::Name,
        ErrorKind::Selection,
        ErrorKind::Invalid,
        ErrorKind::Corrupt,
        ErrorKind::Unsupported,
        ErrorKind::Limit,
        ErrorKind::Exists,
        ErrorKind::Permission,
        ErrorKind::Locked,
        ErrorKind::Changed,
        ErrorKind::Interrupted,
        ErrorKind::Io,
    ];
}

fn field() {
    implements!(Field: Clone + Debug + Eq + PartialEq + Send + Sync);
    let _: fn(String, DataType) -> Field = |a, b| Field::new(a, b);
    let _: fn(&Field) -> &str = Field::name;
    let _: fn(&Field) -> &DataType = Field::dtype;
}

fn format() {
    implements!(Format: Clone + Copy + Debug + Display + Eq + FromStr + Hash + PartialEq + Send + Sync);
    let _ = [
        Format::Netcdf3,
        Format::Netcdf4,
        Format::Hdf5,
        Format::Hdf4,
        Format::Grib,
        Format::Zarr2,
        Format::Zarr3,
        Format::References,
    ];
}

fn group() {
    implements!(Group: Clone + Debug + PartialEq + Send + Sync);
    let _: fn(&Group) -> &str = Group::path;
    let _: fn(&Group) -> &str = Group::source_name;
    let _: fn(&Group) -> bool = Group::is_writable;
    let _: fn(&Group) -> Result<Attributes> = Group::attributes;
    let _: fn(&Group) -> Result<Vec<Dimension>> = Group::dimensions;
    let _: fn(&Group) -> Result<Vec<String>> = Group::names;
    let _: fn(&Group, &str) -> Result<bool> = Group::contains;
    let _: fn(&Group, &str) -> Result<Item> = Group::get;
    let _: fn(&Group, &str) -> Result<Array> = Group::array;
    let _: fn(&Group, &str) -> Result<Group> = Group::group;
    let _: fn(&Group) = |a| {
        let _: Option<Result<Array>> = Group::walk(a).next();
    };
    let _: fn(&Group) = |a| {
        let _: Option<Result<Item>> = Group::walk_items(a).next();
    };
    let _: fn(&Group, &str) -> Result<Group> = Group::create_group;
    let _: fn(&Group, &str, &[u64], DataType, &ArrayOptions) -> Result<Array> = Group::create_array;
    let _: fn(&Group, &str, Option<u64>) -> Result<()> = Group::create_dimension;
    let _: fn(&Group, &str, Attribute) -> Result<()> = |a, b, c| Group::set_attribute(a, b, c);
    let _: fn(&Group, &str) -> Result<()> = Group::remove_attribute;
}

fn index() {
    implements!(Index: Clone + Debug + Eq + From<Range<i64>> + From<RangeFrom<i64>> + From<RangeFull> + From<RangeTo<i64>> + From<i64> + FromStr + PartialEq + Send + Sync);
    let _ = [Index::Ellipsis, Index::NewAxis];
    let _: fn(i64) -> Index = Index::At;
    let _: fn(Option<i64>, Option<i64>, i64) -> Index =
        |start, stop, step| Index::Slice { start, stop, step };
    let _: fn(Vec<i64>) -> Index = Index::List;
    let _: fn(Vec<bool>) -> Index = Index::Mask;
}

fn item() {
    implements!(Item: Clone + Debug + Send + Sync);
    let _: fn(Group) -> Item = Item::Group;
    let _: fn(Array) -> Item = Item::Array;
}

fn open_options() {
    implements!(OpenOptions: Clone + Default + Send + Sync);
    let _: fn() -> OpenOptions = OpenOptions::new;
    let _: fn(OpenOptions, bool) -> OpenOptions = OpenOptions::writable;
    let _: fn(OpenOptions, StorageOptions) -> OpenOptions = OpenOptions::storage;
    let _: fn(OpenOptions, &Path) -> OpenOptions = |a, b| OpenOptions::trust(a, b);
    let _: fn(OpenOptions, &str) -> OpenOptions = OpenOptions::version;
    let _: fn(OpenOptions, Packing) -> OpenOptions = OpenOptions::packing;
    let _: fn(OpenOptions, &str, Packing) -> OpenOptions = OpenOptions::packing_of;
    let _: fn(OpenOptions, bool) -> OpenOptions = OpenOptions::valid_range;
    let _: fn(OpenOptions, &str, &str) -> OpenOptions = OpenOptions::coordinate;
    let _: fn(&OpenOptions, &Path) -> Result<Dataset> = |a, b| OpenOptions::open(a, b);
    let _: fn(&OpenOptions, Vec<u8>) -> Result<Dataset> = |a, b| OpenOptions::open_bytes(a, b);
    let _: fn(&OpenOptions, &str, File) -> Result<Dataset> = |a, b, c| OpenOptions::open_reader(a, b, c);
    let _: fn(&OpenOptions, Vec<&Path>, Option<&str>) -> Result<Dataset> =
        |a, b, c| OpenOptions::open_many(a, b, c);
}

fn packing() {
    implements!(Packing: Clone + Copy + Debug + Display + Eq + FromStr + Hash + PartialEq + Send + Sync);
    let _ = [Packing::Cf, Packing::Hdf4, Packing::Divide];
}

fn plan() {
    implements!(Plan: Clone + Debug + Eq + PartialEq + Send + Sync);
    let _: fn(&Plan) -> u64 = Plan::chunks;
    let _: fn(&Plan) -> u64 = Plan::runs;
    let _: fn(&Plan) -> u64 = Plan::bytes;
    let _: fn(&Plan) -> u64 = Plan::requests;
    let _: fn(&Plan) -> u64 = Plan::requested_bytes;
}

fn query() {
    implements!(Query: Clone + Debug + Default + PartialEq + Send + Sync);
    let _: fn() -> Query = Query::new;
    let _: fn(Query, &str, f64) -> Query = |a, b, c| Query::at(a, b, c);
    let _: fn(Query, &str, Vec<f64>) -> Query = |a, b, c| Query::each(a, b, c);
    let _: fn(Query, &str, Option<&str>, Option<&str>) -> Query = Query::range;
    let _: fn(Query, f64, f64, f64, f64) -> Query = Query::bbox;
    let _: fn(Query, f64, f64) -> Query = Query::place;
    let _: fn(Query, &str, Index) -> Query = |a, b, c| Query::index(a, b, c);
}

fn selection() {
    implements!(Selection: Clone + Debug + Eq + FromStr + PartialEq + Send + Sync);
    let _: fn(&str) -> Result<Selection> = Selection::section;
    let _: fn(&Selection, &[u64]) -> Result<Vec<u64>> = Selection::shape;
    let _: fn(&Selection, &[u64]) -> Result<Vec<Index>> = Selection::indices;
    let _: fn() -> Selection = Selection::all;
    let _: fn(Vec<Index>) -> Selection = |a| Selection::new(a);
    let _: fn(Vec<Index>) -> Selection = |a| Selection::outer(a);
    let _: fn(Vec<Vec<i64>>) -> Selection = |a| Selection::points(a);
    let _: fn(Block) -> Selection = Selection::block;
}

fn slab() {
    implements!(Slab<f32>: Clone + Debug + Deref + PartialEq + Send + Sync);
    let _: fn(&Slab<f32>) -> &[u64] = Slab::shape;
    let _: fn(Slab<f32>) -> Vec<f32> = Slab::into_vec;
    #[cfg(feature = "ndarray")]
    let _: fn(Slab<f32>) -> Result<ndarray::ArrayD<f32>> = TryFrom::try_from;
}

fn storage_options() {
    implements!(StorageOptions: Clone + Debug + Default + Send + Sync);
    let _: fn(StorageOptions, &str, &str) -> Result<StorageOptions> = StorageOptions::set;
    let _: fn(&StorageOptions) = |a| {
        let _: Option<(&str, &str)> = StorageOptions::without_secrets(a).next();
    };
}

fn tasks() {
    implements!(Tasks: Debug + Send + Sync);
    let _: fn(&Tasks) -> &[String] = Tasks::notes;
    let _: fn(&Tasks) -> Result<String> = Tasks::ticket;
    let _: fn(&Tasks) -> Vec<u64> = Tasks::counts;
    let _: fn(&Tasks, usize, u64) -> Result<()> = Tasks::run;
    let _: fn(Tasks) -> Result<()> = Tasks::finish;
}

fn reductions() {
    implements!(ReduceOptions: Clone + Debug + Send + Sync);
    let _: fn(Vec<String>) -> ReduceOptions = |a| ReduceOptions::new(a);
    let _: fn(ReduceOptions, Vec<String>) -> ReduceOptions = |a, b| ReduceOptions::arrays(a, b);
    let _: fn(ReduceOptions, Query) -> ReduceOptions = ReduceOptions::select;
    let _: fn(ReduceOptions, &str) -> ReduceOptions = |a, b| ReduceOptions::regions(a, b);
    let _: fn(ReduceOptions, &str) -> ReduceOptions = |a, b| ReduceOptions::regions_geojson(a, b);
    let _: fn(ReduceOptions, &str) -> ReduceOptions = |a, b| ReduceOptions::weights(a, b);
    let _: fn(ReduceOptions, Option<&str>, Option<&str>) -> ReduceOptions = ReduceOptions::baseline;
    let _: fn(ReduceOptions, f64) -> ReduceOptions = ReduceOptions::min_valid;
    let _: fn(ReduceOptions, &str) -> ReduceOptions = |a, b| ReduceOptions::max_memory(a, b);
    let _: fn(&ReduceOptions, &Dataset) -> Result<Reduction> = ReduceOptions::start;
    let _: fn(&Dataset, &ReduceOptions) -> Result<Dataset> = Dataset::reduce;
    let _: fn(ConvertOptions, ReduceOptions) -> ConvertOptions = ConvertOptions::reduce;

    implements!(Reduction: Debug + Send + Sync);
    let _: fn(&Reduction) -> Result<Plan> = Reduction::explain;
    let _: fn(&Reduction, &str) -> Result<Vec<u64>> = Reduction::shape_of;
    let _: fn(Reduction, fn(u64, u64)) -> Result<Dataset> = |a, b| Reduction::run(a, b);
    let _: fn(Reduction) -> ReductionTasks = Reduction::tasks;

    implements!(ReductionTasks: Debug + Send + Sync);
    let _: fn(&ReductionTasks) -> Vec<u64> = ReductionTasks::counts;
    let _: fn(&ReductionTasks) -> u32 = ReductionTasks::fingerprint;
    let _: fn(&ReductionTasks, usize, u64) -> Result<Vec<u8>> = ReductionTasks::run;
    let _: fn(&ReductionTasks, usize, u64, &[u8]) -> Result<()> = ReductionTasks::accept;
    let _: fn(&ReductionTasks) -> Result<Dataset> = ReductionTasks::finish;
}

fn archives() {
    implements!(Repeats: Clone + Copy + Debug + Default + Eq + FromStr + Hash + Send + Sync);
    let _ = [Repeats::Error, Repeats::First, Repeats::Last];
    let _: fn(Vec<&Path>, &Path) -> Result<()> = |a, b| hyperslab::index(a, b);
    let _: fn(&Path) -> bool = |a| hyperslab::is_pattern(a);
    let _: fn(OpenOptions, Vec<&str>) -> OpenOptions = |a, b| OpenOptions::along(a, b);
    let _: fn(OpenOptions, Vec<&str>) -> OpenOptions = |a, b| OpenOptions::exclude(a, b);
    let _: fn(OpenOptions, Repeats) -> OpenOptions = OpenOptions::repeats;
    let _: fn(&OpenOptions, Vec<&Path>) -> Result<Dataset> = |a, b| OpenOptions::open_sources(a, b);
    let _: fn(&OpenOptions, Vec<&Path>, &Path) -> Result<()> = |a, b, c| OpenOptions::index(a, b, c);
    let _: fn(ConvertOptions, Repeats) -> ConvertOptions = ConvertOptions::repeats;
    let _: fn(&Dataset) -> &[String] = Dataset::sources;
    let _: fn(&Array) -> Result<Option<Array>> = Array::unified;
}

fn time_unit() {
    implements!(TimeUnit: Clone + Copy + Debug + Display + Eq + FromStr + PartialEq + Send + Sync);
    let _: fn(TimeUnit) -> &'static str = TimeUnit::code;
    let _: fn(TimeUnit) -> u32 = TimeUnit::multiple;
}

fn values() {
    implements!(Values: Clone + Debug + From<f32> + Send + Sync);
    let _: fn(&Values, &DataType) -> Result<Values> = Values::cast;
    let _: fn(&[u64], Vec<(String, Values)>) -> Result<Values> = |a, b| Values::from_fields(a, b);
    let _: fn(DataType, &[u64], Vec<Values>) -> Result<Values> = |a, b, c| Values::from_sequences(a, b, c);
    let _: fn(&[u64], &[f32]) -> Result<Values> = |a, b| Values::new(a, b);
    let _: fn(&[u64], Vec<String>) -> Result<Values> = |a, b| Values::from_strings(a, b);
    let _: fn(DataType, &[u64], Vec<u8>) -> Result<Values> = |a, b, c| Values::from_bytes(a, b, c);
    let _: fn(&Values) -> &DataType = Values::dtype;
    let _: fn(&Values) -> &[u64] = Values::shape;
    let _: fn(&Values) -> usize = Values::len;
    let _: fn(&Values) -> bool = Values::is_empty;
    let _: fn(&Values) -> &[u8] = Values::bytes;
    let _: fn(&mut Values) -> Result<&mut [u8]> = Values::bytes_mut;
    let _: fn(&Values) -> Option<&[f32]> = |a| Values::as_slice(a);
    let _: fn(&Values) = |a| {
        let _: Option<&[u8]> = Values::items(a).unwrap().next();
    };
    let _: fn(&Values, usize) -> Result<Values> = Values::sequence;
    let _: fn(&Values, &str) -> Result<Values> = Values::field;
    let _: fn(Values) -> Values = Values::flatten_array_type;
}

fn editing() {
    implements!(Array: Eq + Hash);
    implements!(Group: Eq + Hash);
    let _: fn(&Group, &str) -> Result<()> = Group::delete;
    let _: [fn(&Group, &str, &str) -> Result<()>; 2] = [Group::r#move, Group::rename_dimension];
    let _: fn(&Group, &str) -> Result<Group> = Group::require_group;
    let _: fn(&Group, &str, &Values, &ArrayOptions) -> Result<Array> = Group::create_array_from;
    let _: fn(&Group) -> Result<usize> = Group::member_count;
    let _: fn(&Group, &str) -> Result<Option<Attribute>> = Group::attribute;
    let _: fn(&Array, &str) -> Result<Option<Attribute>> = Array::attribute;
    let _: fn(&Group) -> Result<()> = Group::refresh;
    let _: fn(&Array) -> Result<()> = Array::refresh;
    let _: fn(&Array, &[u64]) -> Result<()> = Array::shrink;
    let _: fn(&Array, &[&str], &Selection) -> Result<Values> = Array::fields;
    let _: fn(&Array) -> Result<Values> = Array::missing_marker;
    let _: fn(&Decoded, &Selection, &Values) -> Result<()> = Decoded::write_values;
    let _: [fn(ArrayOptions, bool) -> ArrayOptions; 2] = [ArrayOptions::chunked, ArrayOptions::references];
    let _: [fn(OpenOptions, bool) -> OpenOptions; 2] = [OpenOptions::live, OpenOptions::or_create];
    let _: fn(CreateOptions, bool) -> CreateOptions = CreateOptions::atomic;

    implements!(Edits: Clone + Debug + Default + Send + Sync);
    let _: fn() -> Edits = Edits::new;
    let _: fn(Edits, &str) -> Edits = Edits::delete;
    let _: [fn(Edits, &str, &str) -> Edits; 4] =
        [Edits::rename, Edits::rename_dimension, Edits::set, Edits::set_text];
    let _: fn(&Dataset, &Edits) -> Result<()> = Dataset::edit;
}

fn links() {
    implements!(Link: Clone + Debug + Display + Eq + Send + Sync);
    let _: [fn(String) -> Link; 2] = [Link::soft, Link::hard];
    let _: fn(String, String) -> Link = Link::external;
    let _: fn(&Link) -> &str = Link::path;
    let _: fn(&Link) -> Option<&str> = Link::file;
    let _: fn(&Link) -> bool = Link::is_hard;
    let _: fn(&Group, &str, &Link) -> Result<()> = Group::link;
    let _: fn(&Group) -> Result<Vec<(String, Link)>> = Group::links;
    let _: fn(&Array) -> Result<bool> = Array::holds_references;
    let _: fn(&Array) -> Result<Vec<Link>> = Array::sources;
    let _: fn(&str) -> Attribute = Attribute::reference;
}
