//! Integers, times and coordinates as text, without passing through floating point.

use std::io::Write;

use crate::base::model::Time;

const UNITS_PER_DEGREE: u32 = 10_000_000;

pub fn push_integer(out: &mut Vec<u8>, value: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

pub fn push_time(out: &mut Vec<u8>, time: Time) {
    // Writing to a vector cannot fail.
    let _ = write!(out, "{time}");
}

/// Writes 1e-7 degrees with all seven decimals.
#[inline]
pub fn push_degrees(out: &mut Vec<u8>, units: i32) {
    let magnitude = units.unsigned_abs();
    let whole = magnitude / UNITS_PER_DEGREE;
    let fraction = magnitude % UNITS_PER_DEGREE;
    if units < 0 {
        out.push(b'-');
    }
    for power in [100, 10] {
        if whole >= power {
            out.push(b'0' + (whole / power % 10) as u8);
        }
    }
    let mut text = [b'0' + (whole % 10) as u8; 9];
    text[1..].copy_from_slice(&eight_digits(fraction));
    text[1] = b'.';
    out.extend_from_slice(&text);
}

/// Splits all digits at once, in the lanes of one word: fours, then pairs, then singles.
#[inline]
fn eight_digits(number: u32) -> [u8; 8] {
    let fours = u64::from(number / 10_000) | u64::from(number % 10_000) << 32;
    let high_pairs = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let pairs = high_pairs | (fours - 100 * high_pairs) << 16;
    let tens = ((pairs * 103) >> 10) & 0x000f_000f_000f_000f;
    (tens | (pairs - 10 * tens) << 8 | 0x3030_3030_3030_3030).to_le_bytes()
}

/// Writes 1e-7 degrees without trailing zeros, which is also the nearest double's shortest form.
pub fn push_short_degrees(out: &mut Vec<u8>, units: i32) {
    push_degrees(out, units);
    while out.pop_if(|byte| *byte == b'0').is_some() {}
    out.pop_if(|byte| *byte == b'.');
}

/// Reads degrees as 1e-7 degrees, rounding half away from zero.
pub fn parse_degrees(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    if !(1..=3).contains(&whole.len()) || !digits(whole) || !digits(fraction) {
        // Rare spellings such as 1e-05 and .5
        let degrees = text.trim().parse::<f64>().ok().filter(|degrees| degrees.is_finite())?;
        return Some((degrees * f64::from(UNITS_PER_DEGREE)).round() as i64);
    }
    let eight_decimals = fraction.bytes().chain(std::iter::repeat(b'0')).take(8);
    let tenths = whole
        .bytes()
        .chain(eight_decimals)
        .fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
    let units = (tenths + 5) / 10;
    Some(if text.starts_with('-') { -units } else { units })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn degrees_keep_their_sign_and_zeros() {
        for (units, long, short) in [
            (-5_000_000, "-0.5000000", "-0.5"),
            (0, "0.0000000", "0"),
            (1, "0.0000001", "0.0000001"),
            (-1_800_000_000, "-180.0000000", "-180"),
        ] {
            let mut padded = Vec::new();
            let mut trimmed = Vec::new();
            push_degrees(&mut padded, units);
            push_short_degrees(&mut trimmed, units);
            assert_eq!((&padded[..], &trimmed[..]), (long.as_bytes(), short.as_bytes()));
            assert_eq!(parse_degrees(long), Some(units.into()));
            assert_eq!(parse_degrees(short), Some(units.into()));
        }
    }

    #[test]
    fn digits_are_those_of_the_standard_library() {
        for number in (0..10_000).flat_map(|four| [four, four * 10_000, four * 10_001]) {
            assert_eq!(eight_digits(number), format!("{number:08}").as_bytes());
        }
    }

    #[test]
    fn odd_spellings_are_read_and_nonsense_is_not() {
        assert_eq!(parse_degrees("-1.00000005"), Some(-10_000_001));
        assert_eq!(parse_degrees("1e-05"), Some(100));
        assert_eq!(parse_degrees(".5"), Some(5_000_000));
        for text in ["", "-", ".", "1,5", "NaN", "inf", "1.2.3"] {
            assert_eq!(parse_degrees(text), None, "{text}");
        }
    }
}
