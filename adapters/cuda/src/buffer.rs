//! Buffers. In a context of several GPUs, each gets a copy when it first uses the buffer, and the
//! contents move to where a command needs them.

use crate::event::Mark;
use crate::prelude::*;
use crate::queue::Lane;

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
    /// One for each site.
    copies: Vec<OnceLock<Result<Address>>>,
    /// For each site: `None` if its copy is stale, and otherwise the move that may still be filling it.
    current: Mutex<Vec<Option<Option<Mark>>>>,
    /// The program's own memory, which mappings use.
    host: Option<Address>,
    mappings: Mutex<Vec<Mapping>>,
    /// The site whose copy is the program's to free.
    borrowed: Option<usize>,
}

pub struct Mapping {
    pub start: Address,
    /// In the whole buffer.
    offset: usize,
    pub bytes: usize,
    pub writes: bool,
    _memory: Vec<u128>,
}

impl Buffer {
    fn wrap(
        sites: &Sites,
        home: usize,
        start: Address,
        bytes: usize,
        host: Option<Address>,
        owned: bool,
    ) -> Self {
        let each = || 0..sites.0.len();
        let storage = Storage {
            sites: sites.clone(),
            bytes,
            copies: each()
                .map(|site| if site == home { Ok(start).into() } else { OnceLock::new() })
                .collect(),
            current: Mutex::new(each().map(|site| (site == home).then_some(None)).collect()),
            host,
            mappings: Mutex::default(),
            borrowed: (!owned).then_some(home),
        };
        Self { storage: storage.into(), offset: 0, bytes }
    }

    pub fn new(sites: &Sites, flags: ur_mem_flags_t, bytes: usize, host: Option<Address>) -> Result<Self> {
        let _entered = sites.0[0].enter()?;
        let start = get!(cuMemAlloc_v2(bytes))?;
        let buffer = Self::wrap(
            sites,
            0,
            start,
            bytes,
            host.filter(|_| flags.contains(UR_MEM_FLAG_USE_HOST_POINTER)),
            true,
        );
        if let Some(host) = host {
            let lane = Lane::new(&sites.0[0], ur_queue_flags_t::NONE)?;
            cu!(cuMemcpyAsync(start, host, bytes, lane.stream))?;
            lane.finish()?;
        }
        Ok(buffer)
    }

    /// The buffer reaches from the device pointer to the end of its allocation.
    pub fn import(sites: &Sites, import: Import) -> Result<Self> {
        let start = Address(import.native);
        let found = crate::usm::describe(start)
            .and_then(|found| Some((found.native_device?, found.base.0 + found.bytes)));
        let (ordinal, end) = found.ok_or_else(|| {
            error!(UR_RESULT_ERROR_INVALID_MEM_OBJECT, "{:#x} is not device memory", start.0)
        })?;
        Ok(Self::wrap(sites, sites.index_of(ordinal as i32)?, start, end - start.0, None, import.owned))
    }

    /// Where the buffer lies on a GPU. [`Self::bring_to`] puts its contents there.
    #[inline]
    pub fn address(&self, site: &Site) -> Result<Address> {
        Ok(self.storage.copy(self.storage.sites.index_of(site.ordinal)?)?.offset(self.offset))
    }

    /// Queues whatever gives the lane's GPU the current contents.
    pub fn bring_to(&self, lane: &Lane, writes: bool) -> Result {
        let storage = &*self.storage;
        let (here, mut current) = (storage.sites.index_of(lane.site.ordinal)?, storage.current.lock());
        let source = if current[here].is_some() {
            here
        } else {
            current.iter().position(Option::is_some).unwrap_or(here)
        };
        // A write must also wait for the moves that are still reading this copy.
        for (_, arrival) in current.iter().enumerate().filter(|(site, _)| writes || *site == source) {
            arrival
                .iter()
                .flatten()
                .try_for_each(|arrival| cu!(cuStreamWaitEvent(lane.stream, arrival.0, 0)))?;
        }
        if source != here {
            let (to, from) = (storage.copy(here)?, storage.copy(source)?);
            cu!(cuMemcpyAsync(to, from, storage.bytes, lane.stream))?;
            current[here] = Some(Some(Mark::record(lane.stream, false)?));
        }
        current
            .iter_mut()
            .enumerate()
            .filter(|(site, _)| writes && *site != here)
            .for_each(|(_, copy)| *copy = None);
        Ok(())
    }

    /// Finds host memory for a part of the buffer, and returns its address.
    pub fn map(&self, offset: usize, bytes: usize, writes: bool) -> Result<Address> {
        let (offset, mut memory) = (self.offset + offset, Vec::new());
        if self.storage.host.is_none() {
            let reserved = memory.try_reserve_exact(bytes.div_ceil(size_of::<u128>()));
            ensure!(
                reserved.is_ok(),
                UR_RESULT_ERROR_OUT_OF_HOST_MEMORY,
                "the host has no {bytes} bytes for the mapping"
            );
        }
        let start = self.storage.host.map_or(Address::of(memory.as_mut_ptr()), |host| host.offset(offset));
        self.storage.mappings.lock().push(Mapping { start, offset, bytes, writes, _memory: memory });
        Ok(start)
    }

    /// Ends a mapping, and returns it with the device address that it mirrors.
    pub fn unmap(&self, start: Address, site: &Site) -> Result<(Mapping, Address)> {
        let mut mappings = self.storage.mappings.lock();
        let index = mappings.iter().position(|mapping| mapping.start == start);
        let mapping = mappings.remove(index.ok_or_else(|| {
            error!(UR_RESULT_ERROR_INVALID_VALUE, "the buffer is not mapped at {:#x}", start.0)
        })?);
        let mirrored = self.storage.copy(self.storage.sites.index_of(site.ordinal)?)?.offset(mapping.offset);
        Ok((mapping, mirrored))
    }
}

impl Storage {
    #[inline]
    fn copy(&self, site: usize) -> Result<Address> {
        self.copies[site].get_or_init(|| self.sites.0[site].run(|| get!(cuMemAlloc_v2(self.bytes)))).clone()
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let mut mappings = std::mem::take(self.mappings.get_mut());
        for (index, (site, copy)) in self.sites.0.iter().zip(&self.copies).enumerate() {
            if let Some(&Ok(start)) = copy.get().filter(|_| self.borrowed != Some(index)) {
                let mappings = std::mem::take(&mut mappings);
                site.release_when_idle(move || {
                    drop(mappings);
                    cu!(cuMemFree_v2(start))
                });
            }
        }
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
        Ok(Self { storage: self.storage.clone(), offset, bytes })
    }

    fn native_on(&self, ordinal: usize) -> Result<usize> {
        let sites = &self.storage.sites;
        let site = &sites.0[sites.index_of(ordinal as i32)?];
        if sites.0.len() > 1 {
            site.run(|| {
                Lane::new(site, ur_queue_flags_t::NONE)
                    .and_then(|lane| self.bring_to(&lane, true).and_then(|()| lane.finish()))
            })?;
        }
        Ok(self.address(site)?.0)
    }
}

/// Each buffer that a command touches, and whether it may write to it.
pub fn used_by<'a>(command: Command<'a, Cuda>) -> Vec<(&'a Buffer, bool)> {
    let at = |place, writes| if let Place::Buffer(buffer, _) = place { Some((buffer, writes)) } else { None };
    match command {
        Command::Copy { to, from, .. }
        | Command::CopyRect { to: Rect { start: to, .. }, from: Rect { start: from, .. }, .. } => {
            at(from, false).into_iter().chain(at(to, true)).collect()
        }
        Command::Fill { to, .. } => at(to, true).into_iter().collect(),
        Command::Map { buffer, .. } => vec![(buffer, false)],
        Command::Unmap { buffer, .. } => vec![(buffer, true)],
        Command::Native { buffers, .. } => buffers.iter().map(|&buffer| (buffer, true)).collect(),
        Command::Launch(launch) => {
            let buffer = |argument: &(_, Argument<'a, Cuda>)| match argument.1 {
                Argument::Buffer(buffer, access) => Some((buffer?, access != UR_MEM_FLAG_READ_ONLY)),
                _ => None,
            };
            launch.arguments.iter().filter_map(buffer).collect()
        }
        _ => Vec::new(),
    }
}
