//! Protocol Buffers' variable-length integers.

#[inline]
pub fn push(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Zigzag coding, which keeps small negative numbers short.
#[inline]
pub fn push_signed(out: &mut Vec<u8>, value: i64) {
    push(out, ((value << 1) ^ (value >> 63)) as u64);
}

/// The step from `previous`, which becomes `value`.
#[inline]
pub fn push_difference(out: &mut Vec<u8>, previous: &mut u64, value: u64) {
    push_signed(out, value.wrapping_sub(std::mem::replace(previous, value)) as i64);
}

#[inline(always)]
pub fn take(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

#[inline(always)]
pub fn take_signed(bytes: &mut &[u8]) -> Option<i64> {
    take(bytes).map(|value| (value >> 1) as i64 ^ -((value & 1) as i64))
}

#[inline(always)]
pub fn take_difference(bytes: &mut &[u8], previous: &mut u64) -> Option<u64> {
    *previous = previous.wrapping_add_signed(take_signed(bytes)?);
    Some(*previous)
}
