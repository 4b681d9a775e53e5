//! Compares files as bytes, and says where they first differ.

use super::explain::explain;
use super::reader::{BUFFER_BYTES, newlines, shared_length};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

/// How many bytes are shown on each side of a difference in text.
const CONTEXT: u64 = 40;

/// How files start in gzip, zlib at four levels, Zstandard, xz, bzip2, LZ4, zip, PNG, JPEG, GIF,
/// Ogg and FLAC. Their bytes are no numbers of the program's.
#[rustfmt::skip]
const COMPRESSED: [&[u8]; 15] = [
    b"\x1f\x8b", b"x\x01", b"x\x5e", b"x\x9c", b"x\xda", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh",
    b"\x04\x22\x4d\x18", b"PK\x03\x04", b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"OggS", b"fLaC",
];

const UNPACK: &str = "this looks like a compressed file: to see which values differ, have the program write them as they are";

/// A file, from some byte on.
pub(super) type Tail<'a> = (&'a Path, u64);

pub(super) fn are_equal(a: &Path, b: &Path) -> io::Result<bool> {
    let (left, right) = (a.metadata()?, b.metadata()?);
    let is_one_file = (left.dev(), left.ino()) == (right.dev(), right.ino());
    Ok(is_one_file || left.len() == right.len() && first_difference([(a, 0), (b, 0)])?.is_none())
}

/// How many bytes and whole lines they share before they differ.
fn first_difference(tails: [Tail; 2]) -> io::Result<Option<(u64, u64)>> {
    let [a, b] = tails.map(|(path, start)| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(start))?;
        io::Result::Ok(BufReader::with_capacity(BUFFER_BYTES, file))
    });
    let (mut a, mut b, mut bytes, mut lines) = (a?, b?, 0, 0);
    loop {
        let (left, right) = (a.fill_buf()?, b.fill_buf()?);
        let shared = shared_length(left, right);
        if shared == 0 {
            return Ok((left.len() + right.len() > 0).then_some((bytes, lines)));
        }
        (bytes, lines) = (bytes + shared as u64, lines + newlines(&left[..shared]));
        a.consume(shared);
        b.consume(shared);
    }
}

/// A file as one short value. Equal values mean equal bytes.
pub(super) fn summary(path: &Path) -> io::Result<String> {
    let mut digest = blake3::Hasher::new();
    digest.update_reader(File::open(path)?)?;
    Ok(format!("{} bytes, BLAKE3 {:.32}", digest.count(), digest.finalize().to_hex()))
}

/// Notes on the first place where two files differ. `names` say whose they are.
pub(super) fn describe(tails: [Tail; 2], names: [&str; 2]) -> io::Result<Vec<String>> {
    let Some((at, lines)) = first_difference(tails)? else { return Ok(Vec::new()) };
    let read = |from: u64, length: u64| {
        let [a, b] = tails.map(|(path, start)| {
            let mut bytes = vec![0; length as usize];
            let count = File::open(path)?.read_at(&mut bytes, start + from)?;
            bytes.truncate(count);
            io::Result::Ok(bytes)
        });
        io::Result::Ok([a?, b?])
    };
    let before = at.min(CONTEXT);
    let around = read(at - before, before + CONTEXT)?;
    let is_text =
        around.iter().flatten().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    let (place, [a, b], causes) = if is_text {
        let [a, b] = around.map(|bytes| {
            let (start, rest) = bytes.split_at((before as usize).min(bytes.len()));
            let start = start.rsplit(|&byte| byte == b'\n').next().unwrap_or_default();
            [start, rest.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default()].concat()
        });
        let line = if tails[0].1 == 0 { format!(", in line {}", lines + 1) } else { String::new() };
        (line, [&a, &b].map(|text| format!("\"{}\"", text.escape_ascii())), explain("", &a, &b))
    } else {
        let words = read(at / 8 * 8, 8)?;
        let hex = |bytes: &mut dyn Iterator<Item = &u8>| {
            Vec::from_iter(bytes.map(|byte| format!("{byte:02x}")))
        };
        // The aligned word that holds the difference, as a little-endian machine stored it.
        let as_word = |from: usize, width: usize| {
            let [a, b] = [&words[0], &words[1]].map(|bytes| {
                Some(format!(
                    "0x{}",
                    hex(&mut bytes.get(from..from + width)?.iter().rev()).concat()
                ))
            });
            Some(explain("", a?.as_bytes(), b?.as_bytes())).filter(|notes| !notes.is_empty())
        };
        let [start, _] = read(0, 8)?;
        let causes = match COMPRESSED.iter().any(|magic| start.starts_with(magic)) {
            true => vec![UNPACK.to_owned()],
            false => as_word(0, 8).or_else(|| as_word(at as usize & 4, 4)).unwrap_or_default(),
        };
        (
            format!("; from offset {}", at / 8 * 8),
            [&words[0], &words[1]].map(|bytes| format!("[{}]", hex(&mut bytes.iter()).join(" "))),
            causes,
        )
    };
    let first = format!(
        "the first difference is at offset {at}{place}: {} has {a}, {} has {b}",
        names[0], names[1]
    );
    Ok([first].into_iter().chain(causes).collect())
}
