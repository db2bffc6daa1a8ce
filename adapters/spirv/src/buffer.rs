//! The memory of a program's global variables.
//!
//! Kernels that are compiled apart must still share those variables, so they lie in one buffer that
//! each launch passes. A constant that only kernels see stays in each source instead, where the
//! compiler can fold it.

use crate::budget::SOURCE_BYTES;
use crate::ir::{Space, Variable, VariableId};
use crate::read::Linked;
use crate::{Options, Result};
use std::collections::BTreeMap;

/// OpenCL cannot tell a buffer's address, so a pointer in it starts as this. The first kernel that
/// finds it there puts the real one in its place.
pub const UNKNOWN_ADDRESS: u64 = 0xffff_ffff_ffff_fff1;

#[derive(Default)]
pub struct Buffer {
    pub bytes: usize,
    pub alignment: usize,
    offsets: BTreeMap<VariableId, usize>,
    /// The leading bytes of each variable that has any, by its offset.
    parts: Vec<(usize, Vec<u8>)>,
    /// Where each pointer lies, and the offset that it leads to if that is in the buffer.
    pointers: Vec<(usize, Option<u64>)>,
}

impl Buffer {
    /// `named` are the variables that the host can reach.
    pub(crate) fn lay_out(linked: &Linked, named: &[VariableId], options: Options) -> Self {
        let mut roots = named.to_vec();
        for (&id, variable) in &linked.variables {
            let is_shared = match variable.space {
                // OpenCL C's constant space cannot serve a pointer to global memory.
                Space::Global if !options.is_cuda() => true,
                Space::Global | Space::Constant if options.is_cuda() => {
                    !variable.is_read_only || !variable.addresses().is_empty()
                }
                _ => false,
            };
            roots.extend(is_shared.then_some(id));
        }
        let mut buffer = Self {
            alignment: 8,
            ..Self::default()
        };
        for id in linked.variables_reached_from(&roots) {
            // A variable that is left out makes the kernels that use it fail.
            if let Some(variable) = linked.variables.get(&id)
                && (options.is_cuda()
                    || variable.space == Space::Global && buffer.has_room_for(variable))
            {
                buffer.add(id, variable);
            }
        }
        for (id, &start) in &buffer.offsets {
            for address in linked.variables[id].addresses() {
                let target = buffer.offsets.get(&address.target);
                let target =
                    target.map(|&offset| (offset as u64).wrapping_add_signed(address.offset));
                buffer.pointers.push((start + address.at as usize, target));
            }
        }
        buffer
    }

    /// OpenCL's buffer starts as bytes on the host.
    fn has_room_for(&self, variable: &Variable) -> bool {
        self.bytes as u64 + variable.alignment + variable.bytes <= SOURCE_BYTES as u64
    }

    fn add(&mut self, id: VariableId, variable: &Variable) {
        let offset = self.bytes.next_multiple_of(variable.alignment as usize);
        self.offsets.insert(id, offset);
        self.bytes = offset + variable.bytes.max(1) as usize;
        self.alignment = self.alignment.max(variable.alignment as usize);
        if !variable.leading_bytes().is_empty() {
            self.parts.push((offset, variable.leading_bytes().into()));
        }
    }

    pub(crate) fn offset_of(&self, id: VariableId) -> Option<usize> {
        self.offsets.get(&id).copied()
    }

    /// Fails if a variable that OpenCL C cannot declare has found no room.
    pub(crate) fn require(&self, id: VariableId) -> Result<usize> {
        match self.offset_of(id) {
            Some(offset) => Ok(offset),
            None => bail!(
                "the global variables exceed the limit of {} MiB",
                SOURCE_BYTES >> 20
            ),
        }
    }

    /// What is not zero at the start, as offsets and bytes to write in this order, if the buffer
    /// lies at this device address.
    pub fn initial_contents(&self, address: u64) -> Vec<(usize, Vec<u8>)> {
        self.contents_with(|target| target.map_or(0, |offset| address.wrapping_add(offset)))
    }

    /// All its bytes, for OpenCL.
    pub(crate) fn without_addresses(&self) -> Vec<u8> {
        let mut whole = vec![0; self.bytes];
        for (offset, bytes) in self.contents_with(|_| UNKNOWN_ADDRESS) {
            whole[offset..][..bytes.len()].copy_from_slice(&bytes);
        }
        whole
    }

    fn contents_with(&self, pointer_to: impl Fn(Option<u64>) -> u64) -> Vec<(usize, Vec<u8>)> {
        let pointers = self.pointers.iter();
        let pointers = pointers.map(|&(at, target)| (at, pointer_to(target).to_le_bytes().into()));
        self.parts.iter().cloned().chain(pointers).collect()
    }
}
