//! Tells the kernel which pages a scan needs next.

/// Reads ahead of a scan for as long as its rows follow each other in the file, as after an import.
#[derive(Default)]
pub struct Readahead {
    /// Both count pieces from address 0.
    last: usize,
    asked_up_to: usize,
}

impl Readahead {
    /// The kernel cuts a longer request down to its own readahead, by default this much.
    const PIECE_BYTES: usize = 128 << 10;
    const PIECES_AHEAD: usize = 128;

    /// `value` lies in the map.
    pub fn pass(&mut self, value: &[u8]) {
        let piece = value.as_ptr() as usize / Self::PIECE_BYTES;
        let step = piece.wrapping_sub(std::mem::replace(&mut self.last, piece));
        if !(1..=Self::PIECES_AHEAD).contains(&step) {
            return;
        }
        let end = piece + Self::PIECES_AHEAD;
        let start =
            if (piece..=end).contains(&self.asked_up_to) { self.asked_up_to } else { piece };
        self.asked_up_to = end;
        for address in (start..end).map(|piece| piece * Self::PIECE_BYTES) {
            // SAFETY: this advice changes no memory, and is refused for an address that is not mapped.
            unsafe { libc::madvise(address as *mut _, Self::PIECE_BYTES, libc::MADV_WILLNEED) };
        }
    }
}
