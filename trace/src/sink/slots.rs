//! The notes of the calls that are under way, in an area that is otherwise filler.
//!
//! A note is the line that will be seen if its call never returns. The area is shared memory, which
//! whoever reads it after a crash takes as it is, so a note that is cleared must leave only filler.
//! The bookkeeping here is private to the process, and its owner locks it.

use std::ops::Range;

/// The longest note.
pub const NOTE_BYTES: usize = 1024;
/// Calls beyond this many at once have no note.
pub const SLOT_COUNT: usize = u64::BITS as usize;
pub const AREA_BYTES: usize = SLOT_COUNT * NOTE_BYTES;

/// The place of one call's note. It crosses between libraries, in the sink's port.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Slot(usize);

impl Slot {
    /// For a call that has no note.
    pub const NONE: Self = Self(SLOT_COUNT);
}

pub struct Slots {
    /// One bit for each slot that holds a note.
    taken: u64,
    lengths: [usize; SLOT_COUNT],
    /// How often each slot has been taken, which tells one of its notes from the next.
    pub generations: [u64; SLOT_COUNT],
    pub filler: u8,
}

pub struct Note {
    pub slot_index: usize,
    /// Its bytes within the area.
    pub range: Range<usize>,
}

impl Slots {
    pub fn new(filler: u8) -> Self {
        Self {
            taken: 0,
            lengths: [0; SLOT_COUNT],
            generations: [0; SLOT_COUNT],
            filler,
        }
    }

    /// The first slot ends where the area does, so that a lone note is the last thing in a file.
    fn range(&self, index: usize) -> Range<usize> {
        let end = AREA_BYTES - index * NOTE_BYTES;
        end - self.lengths[index]..end
    }

    pub fn notes(&self) -> impl Iterator<Item = Note> {
        (0..SLOT_COUNT)
            .filter(|index| self.taken & (1 << index) != 0)
            .map(|index| Note {
                slot_index: index,
                range: self.range(index),
            })
    }

    #[inline]
    pub fn put(&mut self, area: &mut [u8], note: &[u8]) -> Slot {
        let index = self.taken.trailing_ones() as usize;
        if index == SLOT_COUNT || note.len() > NOTE_BYTES {
            return Slot::NONE;
        }
        self.taken |= 1 << index;
        self.lengths[index] = note.len();
        self.generations[index] += 1;
        area[self.range(index)].copy_from_slice(note);
        Slot(index)
    }

    #[inline]
    pub fn clear(&mut self, area: &mut [u8], Slot(index): Slot) {
        if index < SLOT_COUNT {
            area[self.range(index)].fill(self.filler);
            self.taken &= !(1 << index);
        }
    }
}
