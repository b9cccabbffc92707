//! The versions of the nodes or the ways that objects are made of.
//!
//! They are appended to an unnamed file in TMPDIR, which is mapped once the type is complete. The
//! heap holds every 64th id and the mappers' names; the kernel can drop the mapped pages at will.

use std::fs::File;
use std::io::{BufWriter, Write};

use anyhow::Result;
use compact_str::CompactString;
use memmap2::Mmap;
use rustc_hash::FxHashMap;

use crate::base::geometry::is_area_way;
use crate::base::model::{Author, Element, Location, Time};
use crate::base::sys::AtPath;

/// A version is these words and then its body: a location, or a way's nodes.
const ID: usize = 0;
const TIME: usize = 1;
const CHANGESET_AND_MAPPER: usize = 2;
const LENGTH_AND_FLAGS: usize = 3;
const HEAD_WORDS: usize = 4;
/// The way is a polygon.
const AREA: u64 = 1 << 32;
const ELEMENTS_PER_MARK: usize = 64;

type Word = [u8; 8];

pub struct MemberWriter {
    file: BufWriter<File>,
    words: usize,
    elements: usize,
    marks: Vec<(u64, usize)>,
    mappers: FxHashMap<(u32, CompactString), u32>,
}

impl MemberWriter {
    pub fn new() -> Result<MemberWriter> {
        let file =
            BufWriter::with_capacity(1 << 16, tempfile::tempfile().at(&std::env::temp_dir())?);
        Ok(MemberWriter {
            file,
            words: 0,
            elements: 0,
            marks: Vec::new(),
            mappers: FxHashMap::default(),
        })
    }

    pub fn push(&mut self, versions: &[Element], times: &[Time]) -> Result<()> {
        if self.elements.is_multiple_of(ELEMENTS_PER_MARK) {
            self.marks.push((versions[0].id, self.words));
        }
        self.elements += 1;
        for (version, time) in versions.iter().zip(times) {
            let next = self.mappers.len() as u32;
            let mapper = *self
                .mappers
                .entry((version.author.uid, version.author.user.clone()))
                .or_insert(next);
            let location = version
                .location()
                .map(|at| u64::from(at.lon as u32) << 32 | u64::from(at.lat as u32));
            let body = if location.is_some() { location.as_slice() } else { version.nodes() };
            let who = u64::from(version.author.changeset) << 32 | u64::from(mapper);
            for word in [
                version.id,
                time.unix() as u64,
                who,
                body.len() as u64 | if is_area_way(version) { AREA } else { 0 },
            ]
            .iter()
            .chain(body)
            {
                if let Err(error) = self.file.write_all(&word.to_ne_bytes()) {
                    return Err(error).at(&std::env::temp_dir());
                }
            }
            self.words += HEAD_WORDS + body.len();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Members> {
        // SAFETY: the file has no name, and this is its only use from here on.
        let map = self.file.flush().and_then(|()| unsafe { Mmap::map(self.file.get_ref()) });
        let mut mappers = vec![Default::default(); self.mappers.len()];
        self.mappers.into_iter().for_each(|(mapper, index)| mappers[index as usize] = mapper);
        Ok(Members { map: map.at(&std::env::temp_dir())?, marks: self.marks, mappers })
    }
}

pub struct Members {
    map: Mmap,
    marks: Vec<(u64, usize)>,
    mappers: Vec<(u32, CompactString)>,
}

/// One stored version, and the words that follow it.
#[derive(Clone, Copy)]
pub struct StoredVersion<'a>(&'a [Word]);

impl<'a> StoredVersion<'a> {
    fn word(self, index: usize) -> u64 {
        u64::from_ne_bytes(self.0[index])
    }

    fn len(self) -> usize {
        HEAD_WORDS + self.word(LENGTH_AND_FLAGS) as u32 as usize
    }

    fn id(self) -> u64 {
        self.word(ID)
    }

    pub fn time(self) -> Time {
        Time::from_unix(self.word(TIME) as i64)
    }

    pub fn changeset(self) -> u32 {
        (self.word(CHANGESET_AND_MAPPER) >> 32) as u32
    }

    pub fn is_area(self) -> bool {
        self.word(LENGTH_AND_FLAGS) & AREA != 0
    }

    /// A way's nodes; none if it is deleted.
    pub fn nodes(self) -> impl Iterator<Item = u64> + 'a {
        (HEAD_WORDS..self.len()).map(move |index| self.word(index))
    }

    pub fn location(self) -> Option<Location> {
        self.nodes().next().map(|word| Location { lon: (word >> 32) as i32, lat: word as i32 })
    }
}

impl Members {
    fn all_from(&self, word: usize) -> impl Iterator<Item = StoredVersion<'_>> {
        let mut rest: &[Word] = &self.map.as_chunks().0[word..];
        std::iter::from_fn(move || {
            let version = Some(StoredVersion(rest)).filter(|_| !rest.is_empty())?;
            rest = &rest[version.len()..];
            Some(version)
        })
    }

    /// Oldest first.
    pub fn versions(&self, id: u64) -> impl Iterator<Item = StoredVersion<'_>> {
        let mark = self.marks.partition_point(|mark| mark.0 <= id).checked_sub(1);
        let from_mark = self.all_from(mark.map_or(0, |mark| self.marks[mark].1));
        from_mark
            .skip_while(move |version| version.id() < id)
            .take_while(move |version| version.id() == id)
    }

    pub fn author(&self, version: StoredVersion) -> Author {
        let (uid, user) = self.mappers[version.word(CHANGESET_AND_MAPPER) as u32 as usize].clone();
        Author { timestamp: version.time(), changeset: version.changeset(), uid, user }
    }
}
