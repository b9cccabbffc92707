//! A structured value as it is stored: JSON, compressed against the words that most values share.
//! That more than halves the entries of a changeset which are kept for good.

use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Stored values point into it, so it must never change. Another needs another `PACKED`.
const DICTIONARY: &[u8] = include_bytes!("dictionary.txt");
/// No JSON begins with this byte. Stage format 3 has plain JSON.
const PACKED: u8 = 1;

pub fn pack(value: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let packed = compress_prepend_size_with_dict(&serde_json::to_vec(value)?, DICTIONARY);
    Ok([&[PACKED], &*packed].concat())
}

/// None if the bytes are damaged.
pub fn unpack<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    match bytes {
        [PACKED, packed @ ..] => {
            serde_json::from_slice(&decompress_size_prepended_with_dict(packed, DICTIONARY).ok()?)
                .ok()
        }
        plain => serde_json::from_slice(plain).ok(),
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
    fn a_value_comes_back_from_either_form_and_not_from_a_cut_one() {
        let value = serde_json::json!({"shown": {"id": 7, "user": "Zoë"}, "matches": {}});
        let packed = pack(&value).unwrap();
        assert_eq!(unpack(&packed), Some(value.clone()));
        assert_eq!(unpack(value.to_string().as_bytes()), Some(value));
        assert_eq!(unpack::<serde_json::Value>(&packed[..packed.len() - 3]), None);
    }
}
