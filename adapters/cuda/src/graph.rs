//! A command buffer as a CUDA graph.
//!
//! The graph is built node by node. Capturing a stream would be shorter, but a capture fails as soon as any
//! thread waits for the whole context, as every free does.

use crate::buffer::{Use, uses_of};
use crate::kernel::Ready;
use crate::prelude::*;
use crate::queue::{Lane, Rows, address_of, rows_of, writes_ordinary_memory};
use std::any::Any;

pub struct Graph {
    graph: Id,
    /// Absent from a graph that is only recorded to be part of another.
    executable: Option<Id>,
    /// For each command, the nodes that those after it wait for.
    ends: Vec<Vec<Id>>,
    effects: Mutex<Vec<Effects>>,
    site: Arc<Site>,
}

/// What a run must know of one command.
struct Effects {
    buffers: Vec<Use>,
    writes_ordinary_memory: bool,
}

impl Effects {
    fn of(site: &Site, command: Command<Cuda>) -> Self {
        Self {
            buffers: uses_of(command),
            writes_ordinary_memory: writes_ordinary_memory(site, command),
        }
    }
}

impl Graph {
    #[inline]
    pub fn of<'a>(command: Command<'a, Cuda>) -> Option<&'a Self> {
        if let Command::Graph(graph) = command {
            (graph as &dyn Any).downcast_ref()
        } else {
            None
        }
    }

    pub fn empty(site: &Arc<Site>) -> Result<Self> {
        let graph = site.run(|| get!(cuGraphCreate(0)))?;
        Ok(Self {
            graph,
            executable: None,
            ends: Vec::new(),
            effects: Mutex::default(),
            site: site.clone(),
        })
    }

    pub fn build(site: &Arc<Site>, nodes: &[Node<Cuda>]) -> Result<Self> {
        let _entered = site.enter()?;
        let mut graph = Self::empty(site)?;
        for node in nodes {
            let mut after: Vec<_> = node
                .after
                .iter()
                .flat_map(|&earlier| &graph.ends[earlier])
                .copied()
                .collect();
            after.sort_by_key(|node| node.0);
            after.dedup();
            let ends = graph.add(node.command, &after)?;
            graph.ends.push(ends);
            graph
                .effects
                .get_mut()
                .push(Effects::of(site, node.command));
        }
        graph.executable = Some(get!(cuGraphInstantiateWithFlags(graph.graph, 0))?);
        Ok(graph)
    }

    /// Adds the nodes of one command, and returns those that end it.
    fn add(&self, command: Command<Cuda>, after: &[Id]) -> Result<Vec<Id>> {
        let (graph, site) = (self.graph, &*self.site);
        let (first, count) = (
            if after.is_empty() {
                null()
            } else {
                after.as_ptr()
            },
            after.len(),
        );
        let add_copy = |rows| {
            get!(cuGraphAddMemcpyNode(
                graph,
                first,
                count,
                &copy_parameters(rows),
                site.context
            ))
        };
        match command {
            Command::Launch(launch) => {
                let mut node = Id(0);
                launch.kernel.prepare(site, launch, |ready| {
                    cu!(cuGraphAddKernelNode_v2(
                        &mut node,
                        graph,
                        first,
                        count,
                        &kernel_parameters(&ready)
                    ))
                })?;
                Ok(vec![node])
            }
            Command::Copy { to, from, bytes } => Ok(vec![add_copy(Rows::plain(
                address_of(to, site)?,
                address_of(from, site)?,
                bytes,
            ))?]),
            Command::CopyRect { to, from, size } => {
                rows_of(to, from, size, site)?.map(add_copy).collect()
            }
            Command::Fill { to, pattern, bytes } => {
                fill_parameters(address_of(to, site)?, pattern, bytes)
                    .map(|fill| {
                        get!(cuGraphAddMemsetNode(
                            graph,
                            first,
                            count,
                            &fill,
                            site.context
                        ))
                    })
                    .collect()
            }
            Command::Marker | Command::Prefetch { .. } | Command::Advise { .. } => Ok(after.into()),
            _ => {
                let child = Self::of(command).ok_or_else(|| command.unsupported())?;
                Ok(vec![get!(cuGraphAddChildGraphNode(
                    graph,
                    first,
                    count,
                    child.graph
                ))?])
            }
        }
    }

    pub fn bring_buffers_to(&self, lane: &Arc<Lane>) -> Result {
        self.effects
            .lock()
            .iter()
            .flat_map(|effects| &effects.buffers)
            .try_for_each(|used| used.bring_to(lane))
    }

    pub fn launch(&self, lane: &Lane) -> Result {
        cu!(cuGraphLaunch(
            self.executable.unwrap_or_default(),
            lane.stream
        ))?;
        let writes = self
            .effects
            .lock()
            .iter()
            .any(|effects| effects.writes_ordinary_memory);
        if writes {
            lane.add_device_hazard()
        } else {
            Ok(())
        }
    }
}

fn kernel_parameters(ready: &Ready) -> sys::CUDA_KERNEL_NODE_PARAMS {
    sys::CUDA_KERNEL_NODE_PARAMS {
        func: Address(ready.function.0).as_ptr(),
        gridDimX: ready.grid[0],
        gridDimY: ready.grid[1],
        gridDimZ: ready.grid[2],
        blockDimX: ready.block[0],
        blockDimY: ready.block[1],
        blockDimZ: ready.block[2],
        sharedMemBytes: ready.shared_bytes,
        kernelParams: ready.parameters.cast_mut().cast(),
        extra: null_mut(),
        kern: null_mut(),
        ctx: null_mut(),
    }
}

fn copy_parameters(rows: Rows) -> sys::CUDA_MEMCPY3D {
    // One row needs no pitch, and may be wider than the driver's limit for one.
    let pitch = |pitch| if rows.count == 1 { 0 } else { pitch };
    sys::CUDA_MEMCPY3D {
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        srcMemoryType: sys::CUmemorytype::CU_MEMORYTYPE_UNIFIED,
        srcHost: null(),
        srcDevice: rows.from.start.0 as u64,
        srcArray: null_mut(),
        reserved0: null_mut(),
        srcPitch: pitch(rows.from.pitch),
        srcHeight: 0,
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstMemoryType: sys::CUmemorytype::CU_MEMORYTYPE_UNIFIED,
        dstHost: null_mut(),
        dstDevice: rows.to.start.0 as u64,
        dstArray: null_mut(),
        reserved1: null_mut(),
        dstPitch: pitch(rows.to.pitch),
        dstHeight: 0,
        WidthInBytes: rows.width,
        Height: rows.count,
        Depth: 1,
    }
}

/// A pattern of up to four bytes is one row. Each word of a longer one is a column.
fn fill_parameters(
    to: Address,
    pattern: &[u8],
    bytes: usize,
) -> impl Iterator<Item = sys::CUDA_MEMSET_NODE_PARAMS> {
    let repeats = bytes / pattern.len();
    let (width, height) = if pattern.len() <= 4 {
        (repeats, 1)
    } else {
        (1, repeats)
    };
    pattern
        .chunks(4)
        .enumerate()
        .map(move |(column, element)| sys::CUDA_MEMSET_NODE_PARAMS {
            dst: to.offset(4 * column).0 as u64,
            pitch: if height == 1 { 0 } else { pattern.len() },
            value: element
                .iter()
                .rev()
                .fold(0, |value, &byte| value << 8 | u32::from(byte)),
            elementSize: element.len() as u32,
            width,
            height,
        })
}

impl backend::Native for Graph {
    fn native(&self) -> Result<usize> {
        Ok(self.graph.0)
    }
}

impl backend::Graph<Cuda> for Graph {
    fn finalize(&mut self) -> Result {
        Ok(())
    }

    fn update(&self, index: usize, launch: &Launch<Cuda>) -> Result {
        let _entered = self.site.enter()?;
        let (executable, node) = (self.executable.unwrap_or_default(), self.ends[index][0]);
        launch.kernel.prepare(&self.site, launch, |ready| {
            cu!(cuGraphExecKernelNodeSetParams_v2(
                executable,
                node,
                &kernel_parameters(&ready)
            ))
        })?;
        // The old buffers are let go of outside the lock, since that may wait for the GPU.
        let effects = Effects::of(&self.site, Command::Launch(launch));
        let _replaced = std::mem::replace(&mut self.effects.lock()[index], effects);
        Ok(())
    }
}

impl Drop for Graph {
    /// The driver lets runs that are already queued finish.
    fn drop(&mut self) {
        let _ = self
            .executable
            .map(|executable| cu!(cuGraphExecDestroy(executable)));
        let _ = cu!(cuGraphDestroy(self.graph));
    }
}
