//! Which GPUs hold the current contents of each byte of a buffer.
//!
//! The program orders the commands that touch the same bytes. So a command moves just the bytes that it reads,
//! and two GPUs can write different parts of a buffer at once.

use smallvec::{SmallVec, smallvec};
use std::collections::BTreeMap;
use std::ops::Range;

/// `A` stands for a move that may still be filling a copy.
pub struct Contents<A> {
    /// By their starts. Together they cover the buffer.
    pieces: BTreeMap<usize, Piece<A>>,
}

#[derive(Clone)]
pub struct Piece<A> {
    pub end: usize,
    /// Empty while the bytes are as the buffer was created.
    pub holders: SmallVec<[Holder<A>; 2]>,
}

#[derive(Clone, PartialEq)]
pub struct Holder<A> {
    pub site: usize,
    pub arrival: Option<A>,
}

impl<A: Clone + PartialEq> Contents<A> {
    pub fn new(bytes: usize, home: Option<usize>) -> Self {
        let holders = home
            .map(|site| Holder {
                site,
                arrival: None,
            })
            .into_iter()
            .collect();
        Self {
            pieces: BTreeMap::from([(
                0,
                Piece {
                    end: bytes,
                    holders,
                },
            )]),
        }
    }

    /// The pieces that make up exactly this range, with their starts.
    pub fn pieces(&mut self, range: Range<usize>) -> impl Iterator<Item = (usize, &mut Piece<A>)> {
        for cut in [range.start, range.end] {
            if let Some((_, piece)) = self
                .pieces
                .range_mut(..cut)
                .next_back()
                .filter(|found| found.1.end > cut)
            {
                let rest = piece.clone();
                piece.end = cut;
                self.pieces.insert(cut, rest);
            }
        }
        self.pieces
            .range_mut(range)
            .map(|(&start, piece)| (start, piece))
    }

    /// Makes `site` the only holder of a range.
    pub fn write(&mut self, range: Range<usize>, site: usize) {
        for (_, piece) in self.pieces(range) {
            let own = piece
                .holders
                .iter()
                .find(|holder| holder.site == site)
                .cloned();
            piece.holders = smallvec![own.unwrap_or(Holder {
                site,
                arrival: None
            })];
        }
    }

    /// Joins the pieces in and beside a range that have become alike.
    pub fn join(&mut self, range: Range<usize>) {
        let mut start = self
            .pieces
            .range(..range.start)
            .next_back()
            .map_or(0, |(&start, _)| start);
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
        let (mut contents, mut writers) = (Contents::<()>::new(64, None), [None; 64]);
        for _ in 0..2000 {
            let (start, site) = (random.usize(..64), random.usize(..3));
            let range = start..random.usize(start + 1..=64);
            contents.write(range.clone(), site);
            contents.join(range.clone());
            writers[range].fill(Some(site));
            let holder = |piece: &Piece<()>| piece.holders.first().map(|holder| holder.site);
            let held = contents
                .pieces
                .iter()
                .flat_map(|(&start, piece)| (start..piece.end).map(|_| holder(piece)));
            assert_eq!(held.collect::<Vec<_>>(), writers);
            assert_eq!(
                contents.pieces.len(),
                writers.chunk_by(|one, next| one == next).count()
            );
        }
    }
}
