//! How keys and values are written as bytes. Released memories hold these bytes, so none may change.
//!
//! Numbers are big-endian, so that keys sort by them. The parts of a tuple follow each other.

use std::marker::PhantomData;

use anyhow::Result;
use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::model::{Location, Time};

/// A key, a part of one, or a value that is no JSON.
pub trait Encoding: Sized {
    fn write(&self, bytes: &mut Vec<u8>);

    /// Takes it off the front of `bytes`. None if they are damaged.
    fn read(bytes: &mut &[u8]) -> Option<Self>;
}

macro_rules! stored_numbers {
    ($($number:ty),+) => {$(
        impl Encoding for $number {
            fn write(&self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_be_bytes());
            }

            fn read(bytes: &mut &[u8]) -> Option<Self> {
                let (first, rest) = bytes.split_first_chunk()?;
                *bytes = rest;
                Some(Self::from_be_bytes(*first))
            }
        }
    )+};
}
stored_numbers!(u8, u32, u64, i32, f32);

/// Unix time, until 2106.
pub type Seconds = u32;

pub fn seconds(time: Time) -> Seconds {
    time.unix().clamp(0, Seconds::MAX.into()) as Seconds
}

impl Encoding for Location {
    fn write(&self, bytes: &mut Vec<u8>) {
        (self.lon, self.lat).write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<Location> {
        Some(Location { lon: i32::read(bytes)?, lat: i32::read(bytes)? })
    }
}

/// The value of a table whose keys say all.
impl Encoding for () {
    fn write(&self, _: &mut Vec<u8>) {}

    fn read(_: &mut &[u8]) -> Option<()> {
        Some(())
    }
}

impl<A: Encoding, B: Encoding> Encoding for (A, B) {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.0.write(bytes);
        self.1.write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<(A, B)> {
        Some((A::read(bytes)?, B::read(bytes)?))
    }
}

impl<A: Encoding, B: Encoding, C: Encoding> Encoding for (A, B, C) {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.0.write(bytes);
        self.1.write(bytes);
        self.2.write(bytes);
    }

    fn read(bytes: &mut &[u8]) -> Option<(A, B, C)> {
        Some((A::read(bytes)?, B::read(bytes)?, C::read(bytes)?))
    }
}

/// It has no mark of its own, so it must come last.
impl<T: Encoding> Encoding for Option<T> {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.iter().for_each(|value| value.write(bytes));
    }

    fn read(bytes: &mut &[u8]) -> Option<Option<T>> {
        if bytes.is_empty() { Some(None) } else { T::read(bytes).map(Some) }
    }
}

/// It has no length of its own, so it must come last.
impl<T: Encoding> Encoding for Vec<T> {
    fn write(&self, bytes: &mut Vec<u8>) {
        self.iter().for_each(|item| item.write(bytes));
    }

    fn read(bytes: &mut &[u8]) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !bytes.is_empty() {
            items.push(T::read(bytes)?);
        }
        Some(items)
    }
}

/// It has no length of its own, so it must come last.
impl Encoding for String {
    fn write(&self, bytes: &mut Vec<u8>) {
        bytes.extend(self.as_bytes());
    }

    fn read(bytes: &mut &[u8]) -> Option<String> {
        String::from_utf8(std::mem::take(bytes).to_vec()).ok()
    }
}

/// The form of a table's values: as they are [`Encoding`], or as [`Json`].
pub trait Form {
    type Value;

    fn encode(value: &Self::Value) -> Result<Vec<u8>>;

    /// None if the bytes are damaged.
    fn decode(bytes: &[u8]) -> Option<Self::Value>;
}

impl<T: Encoding> Form for T {
    type Value = T;

    fn encode(value: &T) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        value.write(&mut bytes);
        Ok(bytes)
    }

    fn decode(mut bytes: &[u8]) -> Option<T> {
        T::read(&mut bytes)
    }
}

/// JSON, compressed against the words that most values share. That more than halves the entries of
/// a changeset which are kept for good.
pub struct Json<T>(PhantomData<T>);

/// Encoding values point into it, so it must never change. Another needs another `PACKED`.
const DICTIONARY: &[u8] = include_bytes!("dictionary.txt");
/// No JSON begins with this byte. Stage format 3 has plain JSON.
const PACKED: u8 = 1;

impl<T: Serialize + DeserializeOwned> Form for Json<T> {
    type Value = T;

    fn encode(value: &T) -> Result<Vec<u8>> {
        let packed = compress_prepend_size_with_dict(&serde_json::to_vec(value)?, DICTIONARY);
        Ok([&[PACKED], &*packed].concat())
    }

    fn decode(bytes: &[u8]) -> Option<T> {
        let json = match bytes {
            [PACKED, packed @ ..] => {
                &decompress_size_prepended_with_dict(packed, DICTIONARY).ok()?
            }
            plain => plain,
        };
        serde_json::from_slice(json).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dictionary_is_the_one_that_stored_values_need() {
        assert_eq!(crate::base::sys::checksum(DICTIONARY), 0xa1d44a9f);
    }

    #[test]
    fn json_comes_back_packed_or_plain_and_not_when_it_is_cut() {
        type Any = Json<serde_json::Value>;
        let value = serde_json::json!({"shown": {"id": 7, "user": "Zoë"}, "matches": {}});
        let packed = Any::encode(&value).unwrap();
        assert_eq!(Any::decode(&packed), Some(value.clone()));
        assert_eq!(Any::decode(value.to_string().as_bytes()), Some(value));
        assert_eq!(Any::decode(&packed[..packed.len() - 3]), None);
    }

    #[test]
    fn parts_follow_each_other_and_a_cut_one_is_refused() {
        type Parts = (u8, u32, Vec<u32>);
        let bytes = [1, 0, 0, 1, 2, 0, 0, 0, 3];
        assert_eq!(Parts::encode(&(1, 258, vec![3])).unwrap(), bytes);
        assert_eq!(Parts::decode(&bytes), Some((1, 258, vec![3])));
        assert_eq!(Parts::decode(&bytes[..8]), None);
    }
}
