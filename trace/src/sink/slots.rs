//! What is shown only if the process dies, in an area that is otherwise filler.
//!
//! That is a note for each call that is under way, or else the draft of a summary. The area is
//! shared memory, which whoever reads it after a crash takes as it is, so what is cleared must
//! leave only filler. The bookkeeping here is private to the process, and its owner locks it.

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

/// [`AREA_BYTES`] of shared memory.
pub struct Area<'a> {
    pub bytes: &'a mut [u8],
    pub filler: u8,
}

pub struct Slots {
    /// One bit for each slot that holds a note.
    taken: u64,
    lengths: [usize; SLOT_COUNT],
    /// How often each slot has been taken, which tells one of its notes from the next.
    pub generations: [u64; SLOT_COUNT],
    /// The draft lies at the start of the area.
    draft_length: usize,
}

impl Default for Slots {
    fn default() -> Self {
        Self {
            taken: 0,
            lengths: [0; SLOT_COUNT],
            generations: [0; SLOT_COUNT],
            draft_length: 0,
        }
    }
}

impl Slots {
    /// The first slot ends where the area does, so that a lone note is the last thing in a file.
    pub fn range(&self, index: usize) -> Range<usize> {
        let end = AREA_BYTES - index * NOTE_BYTES;
        end - self.lengths[index]..end
    }

    /// The indices of the slots that hold a note.
    pub fn taken(&self) -> impl Iterator<Item = usize> {
        (0..SLOT_COUNT).filter(|index| self.taken & (1 << index) != 0)
    }

    /// The parts of the area that are not filler.
    pub fn contents(&self) -> impl Iterator<Item = Range<usize>> {
        let notes = self.taken().map(|index| self.range(index));
        notes.chain(std::iter::once(0..self.draft_length))
    }

    /// Moves the contents to another area.
    pub fn move_contents(&self, from: Area, to: Area) {
        for range in self.contents() {
            to.bytes[range.clone()].copy_from_slice(&from.bytes[range.clone()]);
            from.bytes[range].fill(from.filler);
        }
    }

    #[inline]
    pub fn put(&mut self, area: Area, note: &[u8]) -> Slot {
        let index = self.taken.trailing_ones() as usize;
        if index == SLOT_COUNT || note.len() > NOTE_BYTES {
            return Slot::NONE;
        }
        self.taken |= 1 << index;
        self.lengths[index] = note.len();
        self.generations[index] += 1;
        area.bytes[self.range(index)].copy_from_slice(note);
        Slot(index)
    }

    #[inline]
    pub fn clear(&mut self, area: Area, Slot(index): Slot) {
        if index < SLOT_COUNT {
            area.bytes[self.range(index)].fill(area.filler);
            self.taken &= !(1 << index);
        }
    }

    /// Replaces the draft with one that fits the area.
    pub fn set_draft(&mut self, area: Area, draft: &[u8]) {
        area.bytes[..draft.len()].copy_from_slice(draft);
        if draft.len() < self.draft_length {
            area.bytes[draft.len()..self.draft_length].fill(area.filler);
        }
        self.draft_length = draft.len();
    }
}
