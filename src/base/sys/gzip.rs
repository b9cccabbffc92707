//! Gzip for text that repeats itself from further away than deflate can see.
//!
//! The text is cut after some of its records. Their content picks them, so a stretch that comes
//! again is cut in the same places. Each piece is deflated by itself and ends on a whole byte, so one
//! that this process has met before is copied. The result is one ordinary gzip member.

use std::cell::Cell;
use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, Write};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use flate2::{Compress, Compression, Crc, FlushCompress, Status};
use memchr::memmem::find_iter;
use rustc_hash::{FxBuildHasher, FxHashMap};

/// Level 1 is half as large again; higher levels take far longer for a few percent.
pub const GZIP_LEVEL: Compression = Compression::new(2);
/// Deflate, with no name, time or system.
const HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];
const MEAN_PIECE_BYTES: usize = 16 << 10;
/// A longer piece is streamed, and not remembered.
const MAX_PIECE_BYTES: usize = 512 << 10;
const MAX_KNOWN_BYTES: usize = 24 << 20;
/// So much of a record's end decides about a cut.
const TELLING_BYTES: usize = 64;
const STEP_BYTES: usize = 64 << 10;

/// Pieces, and what they deflate to.
#[derive(Default)]
struct DeflatedStretches {
    pieces: FxHashMap<Box<[u8]>, Box<[u8]>>,
    bytes: usize,
}

static DEFLATED: LazyLock<Mutex<DeflatedStretches>> = LazyLock::new(Mutex::default);

// Making one costs more than deflating a small file.
thread_local!(static SPARE_DEFLATE: Cell<Option<Compress>> = const { Cell::new(None) });

/// A panic ends the process, so the lock does not stay poisoned.
fn deflated() -> MutexGuard<'static, DeflatedStretches> {
    DEFLATED.lock().unwrap_or_else(PoisonError::into_inner)
}

impl DeflatedStretches {
    fn insert(&mut self, text: Box<[u8]>, packed: Box<[u8]>) {
        if self.bytes > MAX_KNOWN_BYTES {
            *self = DeflatedStretches::default();
        }
        self.bytes += text.len() + packed.len();
        self.pieces.insert(text, packed);
    }
}

pub struct Gzip {
    pub file: File,
    /// Without it, nothing is cut.
    pub record_end: Option<&'static [u8]>,
    /// None between two pieces.
    deflate: Option<Compress>,
    checksum: Crc,
    /// What has not gone to `deflate` of the piece under way.
    text: Vec<u8>,
    /// How much has come since the last record ended.
    record_bytes: usize,
    packed: Vec<u8>,
}

impl Gzip {
    pub fn new(file: File) -> Gzip {
        Gzip {
            file,
            record_end: None,
            deflate: None,
            checksum: Crc::new(),
            text: Vec::new(),
            record_bytes: 0,
            packed: HEADER.into(),
        }
    }

    pub fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        for step in bytes.chunks(STEP_BYTES) {
            self.checksum.update(step);
            let mut text = std::mem::take(&mut self.text);
            let mut done = 0;
            text.extend_from_slice(step);
            for cut in self.cuts(&text, step.len()) {
                self.end_piece(&text[done..cut])?;
                done = cut;
            }
            if text.len() - done > MAX_PIECE_BYTES {
                self.pack(&text[done..text.len() - TELLING_BYTES], FlushCompress::None)?;
                done = text.len() - TELLING_BYTES;
            }
            text.drain(..done);
            self.text = text;
            if self.packed.len() >= STEP_BYTES {
                self.file.write_all(&self.packed)?;
                self.packed.clear();
            }
        }
        Ok(())
    }

    pub fn finish(&mut self) -> io::Result<()> {
        let text = std::mem::take(&mut self.text);
        self.pack(&text, FlushCompress::Finish)?;
        self.release_deflate();
        self.packed.extend(self.checksum.sum().to_le_bytes());
        self.packed.extend(self.checksum.amount().to_le_bytes());
        self.file.write_all(&self.packed)
    }

    /// Those in the last `fresh` bytes of `text`. A record's chance grows with its length.
    fn cuts(&mut self, text: &[u8], fresh: usize) -> Vec<usize> {
        let Some(mark) = self.record_end else { return Vec::new() };
        let mut counted = text.len() - fresh;
        let mut cuts = Vec::new();
        let from = counted.saturating_sub(mark.len() - 1);
        for end in find_iter(&text[from..], mark).map(|start| from + start + mark.len()) {
            let length = std::mem::take(&mut self.record_bytes) + end - counted;
            let hash = FxBuildHasher.hash_one(&text[end - length.min(TELLING_BYTES)..end]);
            cuts.extend((hash as usize % MEAN_PIECE_BYTES < length).then_some(end));
            counted = end;
        }
        self.record_bytes += text.len() - counted;
        cuts
    }

    fn end_piece(&mut self, text: &[u8]) -> io::Result<()> {
        let is_whole = self.deflate.is_none();
        let start = self.packed.len();
        if is_whole && let Some(packed) = deflated().pieces.get(text) {
            self.packed.extend_from_slice(packed);
            return Ok(());
        }
        self.pack(text, FlushCompress::Sync)?;
        self.release_deflate();
        if is_whole {
            let text = text.into();
            let packed = self.packed[start..].into();
            deflated().insert(text, packed);
        }
        Ok(())
    }

    fn release_deflate(&mut self) {
        SPARE_DEFLATE.set(self.deflate.take());
    }

    fn pack(&mut self, mut text: &[u8], flush: FlushCompress) -> io::Result<()> {
        let deflate = self.deflate.get_or_insert_with(|| match SPARE_DEFLATE.take() {
            Some(mut spare) => {
                spare.reset();
                spare
            }
            None => Compress::new(GZIP_LEVEL, false),
        });
        // `compress_vec` would clear all the spare capacity at each call.
        let mut room = [0; STEP_BYTES / 4];
        loop {
            let read = deflate.total_in();
            let written = deflate.total_out();
            let status = deflate.compress(text, &mut room, flush)?;
            text = &text[(deflate.total_in() - read) as usize..];
            let filled = (deflate.total_out() - written) as usize;
            self.packed.extend_from_slice(&room[..filled]);
            // Room left over says that a flush is complete.
            let is_flushed = flush != FlushCompress::Finish && filled < room.len();
            if status == Status::StreamEnd || text.is_empty() && is_flushed {
                return Ok(());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Seek};

    use super::*;

    fn gzip(text: &[u8], step: usize) -> Vec<u8> {
        let mut gzip = Gzip::new(tempfile::tempfile().unwrap());
        let mut packed = Vec::new();
        gzip.record_end = Some(b"END\n");
        text.chunks(step).for_each(|chunk| gzip.write_all(chunk).unwrap());
        gzip.finish().unwrap();
        gzip.file.rewind().unwrap();
        gzip.file.read_to_end(&mut packed).unwrap();
        packed
    }

    #[test]
    fn repeated_pieces_unpack_as_one_member_however_the_text_arrives() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut record = |most: usize| {
            let lines = (0..random.usize(most / 2..most)).map(|_| format!("{}\n", random.u32(..)));
            lines.collect::<String>() + "END\n"
        };
        let stretch: String = [2, 9, 200, 40].repeat(100).into_iter().map(&mut record).collect();
        let text = [&stretch, &record(120_000), &stretch, "END\nEND\n", &stretch[999..]].concat();

        let first = gzip(text.as_bytes(), text.len());
        let known_bytes = deflated().bytes;
        assert!((stretch.len() / 2..stretch.len() * 3).contains(&known_bytes), "{known_bytes}");
        for packed in [first, gzip(text.as_bytes(), 3), gzip(text.as_bytes(), 70_001)] {
            let mut unpacked = String::new();
            flate2::read::GzDecoder::new(&packed[..]).read_to_string(&mut unpacked).unwrap();
            assert!(unpacked == text);
        }
    }
}
