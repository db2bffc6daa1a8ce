//! Which GPUs hold the current contents of each byte of a buffer, or each pixel of an image.
//!
//! The program orders the commands that touch the same bytes. So a command moves just the bytes
//! that it reads, and two GPUs can write different parts of a buffer at once. The buffer is split
//! into pieces whose bytes have the same holders, and the pieces always cover it exactly.

use smallvec::{SmallVec, smallvec};
use std::collections::BTreeMap;
use std::ops::Range;

/// An `Arrival` stands for a move that may still be filling a GPU's copy.
pub struct Contents<Arrival> {
    /// The key is the piece's start.
    pieces: BTreeMap<usize, Piece<Arrival>>,
}

#[derive(Clone)]
pub struct Piece<Arrival> {
    pub end: usize,
    /// There are none while the bytes are as the buffer was created.
    pub holders: SmallVec<[Holder<Arrival>; 2]>,
}

#[derive(Clone, PartialEq)]
pub struct Holder<Arrival> {
    /// The GPU's index in the UR context.
    pub device: usize,
    pub arrival: Option<Arrival>,
}

impl<Arrival> Holder<Arrival> {
    /// A holder whose bytes are there already.
    fn settled(device: usize) -> Self {
        Self {
            device,
            arrival: None,
        }
    }
}

impl<Arrival> Piece<Arrival> {
    pub fn holder(&self, device: usize) -> Option<&Holder<Arrival>> {
        self.holders.iter().find(|holder| holder.device == device)
    }
}

impl<Arrival: Clone + PartialEq> Contents<Arrival> {
    /// The contents of a new buffer, all of which the device `home` may hold already.
    pub fn new(bytes: usize, home: Option<usize>) -> Self {
        let holders = home.into_iter().map(Holder::settled).collect();
        let whole = Piece {
            end: bytes,
            holders,
        };
        Self {
            pieces: BTreeMap::from([(0, whole)]),
        }
    }

    /// The pieces that make up exactly this range, with their starts.
    pub fn pieces(
        &mut self,
        range: Range<usize>,
    ) -> impl Iterator<Item = (usize, &mut Piece<Arrival>)> {
        self.split_at(range.start);
        self.split_at(range.end);
        self.pieces
            .range_mut(range)
            .map(|(&start, piece)| (start, piece))
    }

    fn split_at(&mut self, offset: usize) {
        if let Some((_, piece)) = self.pieces.range_mut(..offset).next_back()
            && piece.end > offset
        {
            let rest = piece.clone();
            piece.end = offset;
            self.pieces.insert(offset, rest);
        }
    }

    /// Makes `device` the only holder of a range.
    pub fn write(&mut self, range: Range<usize>, device: usize) {
        for (_, piece) in self.pieces(range) {
            let holder = piece
                .holder(device)
                .cloned()
                .unwrap_or(Holder::settled(device));
            piece.holders = smallvec![holder];
        }
    }

    /// Joins the pieces in and beside a range that have become alike.
    pub fn join(&mut self, range: Range<usize>) {
        let before = self.pieces.range(..range.start).next_back();
        let mut start = before.map_or(0, |(&start, _)| start);
        while start < range.end {
            let piece = &self.pieces[&start];
            let next_start = piece.end;
            match self.pieces.get(&next_start) {
                Some(next) if next.holders == piece.holders => {
                    let joined = next.clone();
                    self.pieces.remove(&next_start);
                    self.pieces.insert(start, joined);
                }
                _ => start = next_start,
            }
        }
    }

    /// Whether every byte is on some GPU.
    pub fn is_all_held(&self) -> bool {
        self.pieces.values().all(|piece| !piece.holders.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_byte_is_held_by_its_last_writer_and_no_two_neighbours_are_alike() {
        let mut random = fastrand::Rng::with_seed(7);
        let mut contents = Contents::<()>::new(64, None);
        let mut writers = [None; 64];
        for _ in 0..2000 {
            let start = random.usize(..64);
            let device = random.usize(..3);
            let range = start..random.usize(start + 1..=64);
            contents.write(range.clone(), device);
            contents.join(range.clone());
            writers[range].fill(Some(device));

            let mut holders = Vec::new();
            for (&start, piece) in &contents.pieces {
                let holder = piece.holders.first().map(|holder| holder.device);
                holders.extend(std::iter::repeat_n(holder, piece.end - start));
            }
            assert_eq!(holders, writers);
            let runs = writers.chunk_by(|one, next| one == next).count();
            assert_eq!(contents.pieces.len(), runs);
        }
    }
}
