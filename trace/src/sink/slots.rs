//! The notes of the calls that are under way, in an area that is otherwise filler.

use std::ops::Range;

pub const NOTE_BYTES: usize = 1024;
/// Calls beyond this many at once have no note.
pub const SLOTS: usize = u64::BITS as usize;
pub const AREA_BYTES: usize = SLOTS * NOTE_BYTES;

#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Slot(usize);

impl Slot {
    pub const NONE: Self = Self(SLOTS);
}

pub struct Slots {
    taken: u64,
    lengths: [usize; SLOTS],
    /// How often each has been taken.
    pub turns: [u64; SLOTS],
    pub filler: u8,
}

impl Slots {
    pub fn new(filler: u8) -> Self {
        Self {
            taken: 0,
            lengths: [0; SLOTS],
            turns: [0; SLOTS],
            filler,
        }
    }

    /// The first slot ends where the area does, so that a lone note is the last thing in a file.
    fn place(&self, index: usize) -> Range<usize> {
        let end = AREA_BYTES - index * NOTE_BYTES;
        end - self.lengths[index]..end
    }

    /// The index and place of each note.
    pub fn notes(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        (0..SLOTS)
            .filter(|index| self.taken >> index & 1 != 0)
            .map(|index| (index, self.place(index)))
    }

    #[inline]
    pub fn put(&mut self, area: &mut [u8], note: &[u8]) -> Slot {
        let index = self.taken.trailing_ones() as usize;
        if index == SLOTS || note.len() > NOTE_BYTES {
            return Slot::NONE;
        }
        self.taken |= 1 << index;
        (self.lengths[index], self.turns[index]) = (note.len(), self.turns[index] + 1);
        area[self.place(index)].copy_from_slice(note);
        Slot(index)
    }

    #[inline]
    pub fn clear(&mut self, area: &mut [u8], Slot(index): Slot) {
        if index < SLOTS {
            area[self.place(index)].fill(self.filler);
            self.taken &= !(1 << index);
        }
    }
}
