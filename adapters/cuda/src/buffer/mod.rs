//! Buffers. In a context of several GPUs, each gets a copy when it first uses the buffer, and the
//! contents move to where a command needs them.

mod contents;
mod host_memory;
mod uses;

pub use uses::{Access, Use, uses_of};

use crate::event::{Event, is_over};
use crate::prelude::*;
use crate::queue::{Lane, Rows, copy, drop_after_copies};
use contents::{Contents, Holder};
use host_memory::HostMemory;
use std::ops::Range;
use ur_adapter_sdk::memory::with_retry;

/// A whole buffer, or a sub-buffer.
#[derive(Clone)]
pub struct Buffer {
    storage: Arc<Storage>,
    offset: usize,
    bytes: usize,
}

struct Storage {
    sites: Sites,
    bytes: usize,
    /// If this is there it is the buffer, and no GPU has a copy.
    host_memory: Option<HostMemory>,
    /// One for each site.
    copies: Vec<OnceLock<Address>>,
    state: Mutex<State>,
    /// The program's own memory, which mappings use.
    host: Option<Address>,
    mappings: Mutex<Vec<Mapping>>,
    /// The site whose copy is the program's to free.
    borrowed: Option<usize>,
}

struct State {
    contents: Contents<Arrival>,
    /// What the buffer was created with, until each byte is on some GPU.
    first_contents: Option<Arc<Vec<u8>>>,
}

/// The end of a move to a GPU.
#[derive(Clone)]
struct Arrival(Arc<Event>);

impl PartialEq for Arrival {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

struct Mapping {
    start: Address,
    /// In the whole buffer.
    range: Range<usize>,
    writes: bool,
    _memory: Vec<u128>,
}

/// An empty vector with room for this many bytes.
fn host_room<T>(bytes: usize) -> Result<Vec<T>> {
    let mut room = Vec::new();
    let reserved = room.try_reserve_exact(bytes.div_ceil(size_of::<T>()));
    ensure!(
        reserved.is_ok(),
        UR_RESULT_ERROR_OUT_OF_HOST_MEMORY,
        "the host has no {bytes} bytes to spare"
    );
    Ok(room)
}

fn copy_of(start: Address, bytes: usize) -> Result<Vec<u8>> {
    let mut copy = host_room(bytes)?;
    // SAFETY: the program has passed this memory as the buffer's contents.
    copy.extend_from_slice(unsafe { std::slice::from_raw_parts(start.as_ptr(), bytes) });
    Ok(copy)
}

impl Storage {
    fn new(sites: &Sites, bytes: usize) -> Self {
        Self {
            sites: sites.clone(),
            bytes,
            host_memory: None,
            copies: vec![OnceLock::new(); sites.0.len()],
            state: Mutex::new(State {
                contents: Contents::new(bytes, None),
                first_contents: None,
            }),
            host: None,
            mappings: Mutex::default(),
            borrowed: None,
        }
    }

    fn into_buffer(self) -> Buffer {
        Buffer {
            bytes: self.bytes,
            storage: self.into(),
            offset: 0,
        }
    }

    /// Where the whole buffer lies for a site.
    #[inline]
    fn address(&self, site: usize) -> Result<Address> {
        match (self.copies[site].get(), &self.host_memory) {
            (Some(&start), _) => Ok(start),
            (None, Some(memory)) => Ok(memory.on_gpu),
            (None, None) => with_retry(|| self.allocate(site)),
        }
    }

    fn allocate(&self, site: usize) -> Result<Address> {
        let _one_at_a_time = self.mappings.lock();
        if let Some(&start) = self.copies[site].get() {
            return Ok(start);
        }
        let start = self.sites.0[site].run(|| get!(cuMemAlloc_v2(self.bytes)))?;
        Ok(*self.copies[site].get_or_init(|| start))
    }

    /// Queues whatever gives the lane's GPU the current contents of a range of the whole buffer.
    fn bring_to(&self, lane: &Arc<Lane>, range: Range<usize>, access: Access) -> Result {
        if self.sites.0.len() == 1 || self.host_memory.is_some() {
            return Ok(());
        }
        let here = self.sites.index_of(lane.site.ordinal)?;
        let own = self.address(here)?;
        let State {
            contents,
            first_contents,
        } = &mut *self.state.lock();
        for (start, piece) in contents.pieces(range.clone()) {
            let source = piece
                .holders
                .iter()
                .find(|holder| holder.site == here)
                .or(piece.holders.first());
            let source = source.map(|holder| holder.site);
            for holder in &mut piece.holders {
                holder.arrival.take_if(|arrival| is_over(arrival.0.end));
                // A write must also wait for the moves that are still reading these bytes.
                if access != Access::Read || Some(holder.site) == source {
                    holder
                        .arrival
                        .iter()
                        .try_for_each(|arrival| lane.wait_for(&arrival.0))?;
                }
            }
            let from = match (source, &*first_contents) {
                _ if source == Some(here) || access == Access::Overwrite => continue,
                (Some(site), _) => self.address(site)?,
                (None, Some(first)) => Address::of(first.as_ptr()),
                (None, None) => continue,
            };
            copy(
                lane,
                Rows::plain(own.offset(start), from.offset(start), piece.end - start),
                false,
            )?;
            if source.is_none() {
                drop_after_copies(lane, first_contents.clone())?;
            }
            piece.holders.push(Holder {
                site: here,
                arrival: Some(Arrival(Event::record(lane)?.into())),
            });
        }
        if access != Access::Read {
            contents.write(range.clone(), here);
        }
        contents.join(range);
        first_contents.take_if(|_| contents.is_all_held());
        Ok(())
    }
}

impl Buffer {
    pub fn new(
        sites: &Sites,
        flags: ur_mem_flags_t,
        bytes: usize,
        host: Option<Address>,
    ) -> Result<Self> {
        let mut storage = Storage::new(sites, bytes);
        storage.host = host.filter(|_| flags.contains(UR_MEM_FLAG_USE_HOST_POINTER));
        storage.host_memory = storage
            .host
            .and_then(|host| HostMemory::new(sites, host, bytes));
        match &sites.0[..] {
            _ if storage.host_memory.is_some() => {}
            [site] => {
                let start = storage.allocate(0)?;
                if let Some(host) = host {
                    let _entered = site.enter()?;
                    let lane = Lane::new(site, ur_queue_flags_t::NONE)?;
                    // The driver refuses to copy from memory that is pinned in part, as this may be.
                    let unpinned = storage.host.map(|host| copy_of(host, bytes)).transpose()?;
                    let from = unpinned
                        .as_ref()
                        .map_or(host, |copy| Address::of(copy.as_ptr()));
                    copy(&lane, Rows::plain(start, from, bytes), true)?;
                    lane.finish()?;
                }
            }
            // Which GPU will use it is not known yet.
            _ => {
                storage.state.get_mut().first_contents = host
                    .map(|host| copy_of(host, bytes))
                    .transpose()?
                    .map(Arc::new)
            }
        }
        Ok(storage.into_buffer())
    }

    /// The buffer reaches from the device pointer to the end of its allocation.
    pub fn import(sites: &Sites, import: Import) -> Result<Self> {
        let start = Address(import.native);
        let found = crate::usm::describe(start)
            .and_then(|found| Some((found.native_device?, found.base.0 + found.bytes)));
        let (ordinal, end) = found.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_MEM_OBJECT,
                "{:#x} is not device memory", start.0
            )
        })?;
        let home = sites.index_of(ordinal as i32)?;
        let mut storage = Storage::new(sites, end - start.0);
        storage.copies[home] = start.into();
        storage.state.get_mut().contents = Contents::new(storage.bytes, Some(home));
        storage.borrowed = (!import.owned).then_some(home);
        Ok(storage.into_buffer())
    }

    /// Where the buffer lies on a GPU. [`Use::bring_to`] puts its contents there.
    #[inline]
    pub fn address(&self, site: &Site) -> Result<Address> {
        Ok(self
            .storage
            .address(self.storage.sites.index_of(site.ordinal)?)?
            .offset(self.offset))
    }

    /// Queues the copy of a part of the buffer to host memory, and returns the address of that.
    pub fn map(
        &self,
        lane: &Arc<Lane>,
        part: Range<usize>,
        flags: ur_map_flags_t,
        may_block: bool,
    ) -> Result<Address> {
        let storage = &*self.storage;
        let range = self.offset + part.start..self.offset + part.end;
        let mut memory = if storage.host.is_none() {
            host_room(range.len())?
        } else {
            Vec::new()
        };
        let start = storage
            .host
            .map_or(Address::of(memory.as_mut_ptr()), |host| {
                host.offset(range.start)
            });
        let discards = flags.contains(UR_MAP_FLAG_WRITE_INVALIDATE_REGION);
        let writes = discards || flags.contains(UR_MAP_FLAG_WRITE);
        storage.mappings.lock().push(Mapping {
            start,
            range: range.clone(),
            writes,
            _memory: memory,
        });
        if !discards && storage.host_memory.is_none() {
            storage.bring_to(lane, range.clone(), Access::Read)?;
            copy(
                lane,
                Rows::plain(
                    start,
                    self.address(&lane.site)?.offset(part.start),
                    range.len(),
                ),
                may_block,
            )?;
        }
        Ok(start)
    }

    /// Ends a mapping, and queues the copy of what the host may have written.
    pub fn unmap(&self, lane: &Arc<Lane>, start: Address) -> Result {
        let storage = &*self.storage;
        let mut mappings = storage.mappings.lock();
        let index = mappings.iter().position(|mapping| mapping.start == start);
        let mapping = mappings.remove(index.ok_or_else(|| {
            error!(
                UR_RESULT_ERROR_INVALID_MEM_OBJECT,
                "the buffer is not mapped at {:#x}", start.0
            )
        })?);
        drop(mappings);
        let write_back = || {
            storage.bring_to(lane, mapping.range.clone(), Access::Overwrite)?;
            let to = storage
                .address(storage.sites.index_of(lane.site.ordinal)?)?
                .offset(mapping.range.start);
            copy(lane, Rows::plain(to, start, mapping.range.len()), false)
        };
        let outcome = if mapping.writes && storage.host_memory.is_none() {
            write_back()
        } else {
            Ok(())
        };
        outcome.and(drop_after_copies(lane, mapping))
    }
}

impl Use {
    /// Queues whatever gives the lane's GPU the current contents.
    pub fn bring_to(&self, lane: &Arc<Lane>) -> Result {
        let Buffer {
            storage, offset, ..
        } = &self.buffer;
        storage.bring_to(
            lane,
            offset + self.range.start..offset + self.range.end,
            self.access,
        )
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let mappings = std::mem::take(self.mappings.get_mut());
        let mut copies = Vec::new();
        for (index, (site, copy)) in self.sites.0.iter().zip(&self.copies).enumerate() {
            copies.extend(
                copy.get()
                    .map(|&start| (site.clone(), start, self.borrowed != Some(index))),
            );
        }
        if !copies.iter().any(|&(_, _, is_ours)| is_ours) && mappings.is_empty() {
            return;
        }
        ur_adapter_sdk::memory::release(move || {
            // A GPU may be reading another's copy, so all are idle before any is freed.
            copies.iter().for_each(|(site, ..)| site.release(|| Ok(())));
            drop(mappings);
            for (site, start, _) in copies.iter().filter(|&&(_, _, is_ours)| is_ours) {
                site.release(|| cu!(cuMemFree_v2(*start)));
            }
        });
    }
}

impl backend::Native for Buffer {
    fn native(&self) -> Result<usize> {
        let is_clear = self.storage.sites.0.len() == 1;
        ensure!(
            is_clear,
            UR_RESULT_ERROR_INVALID_NULL_HANDLE,
            "the buffer has an address on each GPU; pass hDevice"
        );
        Ok(self.address(&self.storage.sites.0[0])?.0)
    }
}

impl backend::Memory for Buffer {
    fn size(&self) -> usize {
        self.bytes
    }

    fn sub_buffer(&self, _: ur_mem_flags_t, offset: usize, bytes: usize) -> Result<Self> {
        Ok(Self {
            storage: self.storage.clone(),
            offset,
            bytes,
        })
    }

    fn native_on(&self, ordinal: usize) -> Result<usize> {
        let sites = &self.storage.sites;
        let site = &sites.0[sites.index_of(ordinal as i32)?];
        if sites.0.len() > 1 {
            let _entered = site.enter()?;
            let lane = Arc::new(Lane::new(site, ur_queue_flags_t::NONE)?);
            self.storage
                .bring_to(&lane, self.offset..self.offset + self.bytes, Access::Update)?;
            lane.finish()?;
        }
        Ok(self.address(site)?.0)
    }
}
