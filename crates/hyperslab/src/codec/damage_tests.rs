//! Seeded damage to every decoder: the answer is bytes or an error, never a panic. Agreement with
//! the reference libraries is tested from Python.

use std::io::Write;
use std::sync::Arc;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;
use crate::ErrorKind;

const COUNT: u32 = 600;
const ROUNDS: usize = 300;

fn rng() -> TestRng {
    TestRng::deterministic_rng(RngAlgorithm::ChaCha)
}

/// Ramps, constant stretches and noise, in 12 bits of 32.
fn values() -> Vec<u32> {
    let mut rng = rng();
    (0..COUNT).map(|i| [i / 3, 7, rng.next_u32() % 4096, i % 5][i as usize / 50 % 4]).collect()
}

fn sample() -> Vec<u8> {
    values().into_iter().flat_map(u32::to_le_bytes).collect()
}

fn lossless_codecs() -> Vec<Arc<dyn Codec>> {
    let integer = |width| Number::new(NumberKind::Signed, width, false).unwrap();
    let mut codecs: Vec<Arc<dyn Codec>> = vec![
        Arc::new(Arithmetic::delta(integer(4), integer(2))),
        Arc::new(Arithmetic::fixed_scale_offset(integer(4), integer(2), 2.0, 100.0)),
        Arc::new(Bzip2::new(1)),
        Arc::new(Checksum::fletcher32()),
        Arc::new(Checksum::crc32(Location::Start)),
        Arc::new(Deflate::gzip(4)),
        Arc::new(Deflate::zlib(4)),
        Arc::new(Lz4::hdf5(500)),
        Arc::new(Lz4::numcodecs(1)),
        Arc::new(Lzf),
        Arc::new(Lzma::new(1, Some(0), Vec::new())),
        Arc::new(Lzma::new(2, Some(0), Vec::new())),
        Arc::new(Nbit::new(&[8, 0, COUNT, 1, 4, 0, 12, 0]).unwrap().unwrap()),
        Arc::new(ScaleOffset::new(&[2, 0, COUNT, 0, 4, 1, 0, 1, 7, 0]).unwrap().unwrap()),
        Arc::new(Shuffle::new(4)),
        Arc::new(Zstd::new(3, true)),
    ];
    for compressor in [0, 2, 3] {
        codecs.push(Arc::new(Bitshuffle::new(4, 64, compressor, 1).unwrap()));
    }
    for (options, bits) in [(32, 32), (0, 16), (32, 12), (32, 24)] {
        codecs.push(Arc::new(Szip::bare(options, bits, 8, 100).unwrap().with_size()));
    }
    let shuffles = [BloscShuffle::Bytes, BloscShuffle::Bits, BloscShuffle::None].into_iter().cycle();
    for (compressor, shuffle) in (0..).map_while(BloscCompressor::from_code).zip(shuffles) {
        codecs.push(Arc::new(Blosc::new(compressor, 5, shuffle, 4, 256)));
    }
    codecs
}

fn encode(pipeline: &Pipeline, decoded: &[u8]) -> Vec<u8> {
    let mut stored = vec![0xaa; 77];
    pipeline.encode(decoded, &mut stored).unwrap();
    stored
}

/// Changes a few bytes, half of them in the header, and sometimes cuts the end off.
fn damage(stored: &[u8], rng: &mut TestRng) -> Vec<u8> {
    let mut below = |bound: usize| rng.next_u32() as usize % bound;
    let mut bytes = stored.to_vec();
    for _ in 0..=below(3) {
        let span = [bytes.len(), bytes.len().min(32)][below(2)];
        let at = below(span);
        bytes[at] = [0, 0xff, below(256) as u8, bytes[at] ^ 1 << below(8)][below(4)];
    }
    if below(8) == 0 {
        bytes.truncate(below(bytes.len()));
    }
    bytes
}

/// The rounds in which damage gave other bytes without an error.
fn unnoticed_damage(pipeline: &Pipeline, stored: &[u8], decoded: &[u8]) -> usize {
    let (mut rng, mut out) = (rng(), vec![0; decoded.len()]);
    pipeline.decode(stored, 0, &mut out).unwrap();
    assert!(out == decoded, "{pipeline:?} changes intact data");
    let unnoticed = |_: &usize| {
        let damaged = damage(stored, &mut rng);
        _ = pipeline.decode_deferring(&damaged, 0, planes_of(4), &mut out);
        pipeline.decode(&damaged, 0, &mut out).is_ok() && out != decoded
    };
    (0..ROUNDS).filter(unnoticed).count()
}

#[test]
fn damage_never_panics_and_never_passes_a_checksum() {
    let decoded = sample();
    for codec in lossless_codecs() {
        let name = codec.name();
        let pipeline = Pipeline::new(vec![codec]);
        let unnoticed = unnoticed_damage(&pipeline, &encode(&pipeline, &decoded), &decoded);
        let checked =
            ["bzip2", "crc32", "deflate", "gzip", "zstd"].iter().any(|start| name.starts_with(start));
        assert!(!checked || unnoticed == 0, "{name} let damage through {unnoticed} times");
    }
}

#[test]
fn damaged_pcodec_never_panics() {
    for level in [0, 8] {
        let config = pco::ChunkConfig::default().with_compression_level(level);
        let stored = pco::standalone::simple_compress(&values(), &config).unwrap();
        assert!(unnoticed_damage(&Pipeline::new(vec![Arc::new(Pcodec)]), &stored, &sample()) < ROUNDS);
    }
}

#[test]
fn damaged_zfp_never_panics() {
    use zfp_rs::{ZfpBitStream, ZfpConfig, ZfpField, ZfpHeaderMask};
    let (values, config) = (values(), ZfpConfig::reversible());
    let field = ZfpField::new(bytemuck::cast_slice::<_, i32>(&values), [20_usize, 30]).unwrap();
    let mut stream = ZfpBitStream::new(1 << 16).unwrap();
    stream.write_header(&config, &field.metadata(), ZfpHeaderMask::FULL).unwrap();
    stream.compress(&config, &field).unwrap();
    let pipeline = Pipeline::new(vec![Arc::new(Zfp::numcodecs())]);
    assert!(unnoticed_damage(&pipeline, stream.as_bytes(), &sample()) < ROUNDS);
}

#[test]
fn damaged_jpeg_ls_never_panics() {
    // The worked example of ITU-T T.87, annex H.3.
    let header = b"\xff\xd8\xff\xf7\0\x0b\x08\0\x04\0\x04\x01\x01\x11\0\xff\xda\0\x08\x01\x01\0\0\0\0";
    let scan =
        b"\xc0\0\0\x6c\x80\x20\x8e\x01\xc0\0\0\x57\x40\0\0\x6e\xe6\0\0\x01\xbc\x18\0\0\x05\xd8\0\0\x91\x60";
    let stored = [&header[..], scan, b"\xff\xd9"].concat();
    let image = [0, 0, 90, 74, 68, 50, 43, 205, 64, 145, 145, 145, 100, 145, 145, 145];
    assert!(unnoticed_damage(&Pipeline::new(vec![Arc::new(JpegLs)]), &stored, &image) < ROUNDS);
}

#[test]
fn damaged_parameters_never_panic() {
    let nbit = [22, 0, 100, 3, 24, 3, 0, 1, 4, 1, 9, 3, 4, 2, 16, 1, 2, 0, 12, 2, 20, 4, 4];
    let (mut rng, stored, mut out, mut accepted) = (rng(), sample(), sample(), 0);
    let mut alter = |words: &[u32]| -> Vec<u32> {
        let mut words = words.to_vec();
        let at = rng.next_u32() as usize % words.len();
        words[at] = [0, u32::MAX, rng.next_u32() % 70, rng.next_u32()][rng.next_u32() as usize % 4];
        words
    };
    let mut run = |codec: Option<&dyn Codec>| {
        accepted += usize::from(codec.is_some_and(|codec| codec.decode(&stored, &mut out).is_ok()));
        codec.map(|codec| codec.encode(&stored, &mut Vec::new()));
    };
    for _ in 0..ROUNDS {
        run(Nbit::new(&alter(&nbit)).ok().flatten().as_ref().map(|codec| codec as _));
        let words = alter(&[0, 2, COUNT, 1, 4, 0, 0, 1, 0, 0]);
        run(ScaleOffset::new(&words).ok().flatten().as_ref().map(|codec| codec as _));
        let words = alter(&[32, 16, 8, 50]);
        run(Szip::bare(words[0], words[1], words[2], words[3]).ok().as_ref().map(|codec| codec as _));
        let words = alter(&[4, 64]);
        run(Bitshuffle::new(words[0] as usize, words[1] as usize, 0, 0)
            .ok()
            .as_ref()
            .map(|codec| codec as _));
    }
    assert!((1..4 * ROUNDS).contains(&accepted));
}

#[test]
fn a_chunk_of_the_wrong_size_is_corrupt() {
    let decoded = sample();
    for codec in lossless_codecs() {
        let pipeline = Pipeline::new(vec![codec]);
        let stored = encode(&pipeline, &decoded);
        for length in [decoded.len() - 4, decoded.len() + 4] {
            let error = pipeline.decode(&stored, 0, &mut vec![0; length]).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Corrupt, "{pipeline:?}");
        }
    }
}

#[test]
fn any_codec_may_follow_another() {
    let decoded = sample();
    let followers: [Arc<dyn Codec>; 3] =
        [Arc::new(Shuffle::new(8)), Arc::new(Lzf), Arc::new(Checksum::crc32c(Location::End))];
    for first in lossless_codecs() {
        for second in &followers {
            let pipeline = Pipeline::new(vec![first.clone(), second.clone(), Arc::new(Deflate::zlib(1))]);
            let (stored, mut out) = (encode(&pipeline, &decoded), vec![0; decoded.len()]);
            pipeline.decode(&stored, 0, &mut out).unwrap();
            assert!(out == decoded, "{pipeline:?}");
            assert!(pipeline.decode_unsized(&stored, 1 << 30).unwrap() == decoded, "{pipeline:?}");
        }
    }
}

fn planes_of(width: usize) -> Wanted {
    Wanted { planes: Some(width), bytes: 0..usize::MAX }
}

#[test]
fn deferred_planes_unshuffle_to_the_elements() {
    let decoded = sample();
    let blosc = Blosc::new(BloscCompressor::Zstd, 5, BloscShuffle::Bytes, 4, 1024);
    let cases: [(Vec<Arc<dyn Codec>>, _); 2] =
        [(vec![Arc::new(Shuffle::new(4)), Arc::new(Deflate::zlib(1))], 600), (vec![Arc::new(blosc)], 256)];
    for (codecs, block) in cases {
        let pipeline = Pipeline::new(codecs);
        let (stored, mut planes, mut out) = (encode(&pipeline, &decoded), sample(), vec![0; decoded.len()]);
        assert_eq!(
            pipeline.decode_deferring(&stored, 0, planes_of(4), &mut planes).unwrap(),
            Arrangement::Planes { block }
        );
        for (planes, out) in planes.chunks(block * 4).zip(out.chunks_mut(block * 4)) {
            crate::codec::planes::unshuffle(planes, 4, out);
        }
        assert_eq!(out, decoded);
        assert_eq!(
            pipeline.decode_deferring(&stored, 0, planes_of(2), &mut planes).unwrap(),
            Arrangement::Elements
        );
        assert_eq!(planes, decoded);
    }
}

#[test]
fn members_and_frames_in_a_row_are_all_read() {
    let zeros = vec![0; 3 << 20];
    let mut unsized_frame = ::zstd::Encoder::new(Vec::new(), 1).unwrap();
    unsized_frame.write_all(&zeros).unwrap();
    let unsized_frame = unsized_frame.finish().unwrap();
    let codecs: [(Arc<dyn Codec>, _); 2] =
        [(Arc::new(Deflate::gzip(1)), None), (Arc::new(Zstd::new(1, false)), Some(unsized_frame))];
    for (codec, second) in codecs {
        let pipeline = Pipeline::new(vec![codec]);
        let first = encode(&pipeline, &zeros);
        let stored = [first.clone(), second.unwrap_or(first)].concat();
        assert_eq!(pipeline.decode_unsized(&stored, 1 << 30).unwrap().len(), 2 * zeros.len());
        assert_eq!(pipeline.decode_unsized(&stored, zeros.len()).unwrap_err().kind(), ErrorKind::Limit);
    }
}

#[test]
fn fletcher32_accepts_the_historic_byte_order() {
    let pipeline = Pipeline::new(vec![Arc::new(Checksum::fletcher32())]);
    let mut stored = encode(&pipeline, b"abcde");
    stored[5..].chunks_mut(2).for_each(<[u8]>::reverse);
    assert_eq!(pipeline.decode_unsized(&stored, 5).unwrap(), b"abcde");
}
