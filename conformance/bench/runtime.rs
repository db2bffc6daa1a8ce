//! A device through a loader, ours or Intel's.
//!
//! The calls of [`DeviceApi`] go straight to the loader's functions, with arguments that are made
//! beforehand. The client's macros would add a lock to each, and would call whichever loader is
//! current.

use crate::table::{Columns, Round, Table, Unit, timed};
use crate::{DeviceApi, Replay};
use std::path::Path;
use std::sync::Arc;
use ur_api::call::{Call, Entry, urDeviceGetInfo};
use ur_api::client::Client;
use ur_api::plugin::PluginRef;
use ur_api::plugin::abi_stable::library::lib_header_from_path;
use ur_conformance::calls;
use ur_conformance::prelude::*;
use ur_conformance::scaling::ObjectKind;

pub struct Runtime {
    client: &'static Client,
    pub rig: Arc<Rig>,
    /// Its queue is the one for all commands.
    launch: Launch,
    arguments: Vec<ur_exp_kernel_arg_properties_t>,
}

// SAFETY: only the pointers in `arguments` are not `Send`. They point to device memory, and to heap
// memory that `launch` owns and never changes.
unsafe impl Send for Runtime {}

/// Calls a runtime's own loader. The call must succeed.
macro_rules! run {
    ($runtime:ident.$function:ident($($argument:expr),* $(,)?)) => {{
        // SAFETY: the handles are the rig's, which are never released, or made by the same method.
        // The memory is the workload's, which frees it only after `finish`.
        let result = unsafe { $runtime.client.$function($($argument),*) };
        assert_eq!(result, UR_RESULT_SUCCESS);
    }};
}

impl Runtime {
    /// Prepares a device of the current loader.
    pub fn new(target: Target) -> Self {
        let rig = Arc::new(Rig::new(target));
        let launch = rig.affine(rig.upload(&[0]), 1, 1, 1);
        Self {
            client: calls::current(),
            rig,
            arguments: launch.properties(),
            launch,
        }
    }

    #[inline]
    fn launch_into(&self, event: *mut ur_event_handle_t) {
        run!(self.urEnqueueKernelLaunchWithArgsExp(
            self.launch.queue,
            self.launch.kernel,
            1,
            null(),
            &1,
            &1,
            3,
            self.arguments.as_ptr(),
            null(),
            0,
            null(),
            event
        ));
    }

    /// The time for each of many live objects, against that for each of a tenth as many. This
    /// runtime's loader must be the current one.
    pub fn measure_scaling(&self, table: &Table) {
        for kind in ObjectKind::ALL {
            let time_for_each = |count: usize| -> Round {
                Box::new(move || {
                    timed(1, || kind.with_live(&self.rig, count, || ())) / count as f64
                })
            };
            let [few, many] = kind.sizes();
            let work = format!("each of {many} {} (bare: {few})", kind.name());
            let columns = Columns {
                ours: Some(time_for_each(many)),
                intel: None,
                bare: Some(time_for_each(few)),
            };
            table.row(&work, Unit::Nanoseconds, columns);
        }
    }

    /// The same query through the loader and straight to the adapter. The difference is the
    /// loader's cost. There is no such row for an adapter that is not installed beside the loader.
    pub fn measure_loader(&self, table: &Table, loader: &Path) -> anyhow::Result<()> {
        let backend = self.rig.backend.label();
        let adapter = loader.with_file_name(format!("libur_adapter_{backend}.so.0"));
        if !adapter.exists() {
            return Ok(());
        }
        let plugin = lib_header_from_path(&adapter)?.init_root_module::<PluginRef>()?;
        let in_adapter = plugin.lookup()(urDeviceGetInfo::ID.0).into_option();
        // SAFETY: an `Entry` is a function's address, and this one is called only by
        // `urDeviceGetInfo::invoke`, which gives it its own signature.
        let in_loader = *unsafe { self.client.library().get::<Entry>("urDeviceGetInfo")? };

        let time_for_each = |entry: Entry| -> Round {
            Box::new(move || {
                let mut units = 0u32;
                let query = urDeviceGetInfo {
                    hDevice: self.rig.device,
                    propName: UR_DEVICE_INFO_MAX_COMPUTE_UNITS,
                    propSize: 4,
                    pPropValue: (&raw mut units).cast(),
                    pPropSizeRet: null_mut(),
                };
                timed(1_000_000, || {
                    // SAFETY: both entries are `urDeviceGetInfo`, and `units` has the four bytes.
                    let result = unsafe { query.invoke(entry) };
                    assert_eq!(result, UR_RESULT_SUCCESS);
                })
            })
        };
        let columns = Columns {
            ours: Some(time_for_each(in_loader)),
            intel: None,
            bare: in_adapter.map(time_for_each),
        };
        let work = "call through the loader (bare: adapter)";
        table.row(work, Unit::Nanoseconds, columns);
        Ok(())
    }
}

impl DeviceApi for Runtime {
    fn query(&self, times: usize) {
        let device = self.rig.device;
        let query = UR_DEVICE_INFO_MAX_COMPUTE_UNITS;
        let mut units = 0u32;
        let value = (&raw mut units).cast();
        for _ in 0..times {
            run!(self.urDeviceGetInfo(device, query, 4, value, null_mut()));
        }
    }

    fn launch(&self) {
        self.launch_into(null_mut());
    }

    fn launch_with_event(&self) {
        let mut event = Default::default();
        self.launch_into(&mut event);
        run!(self.urEventRelease(event));
    }

    fn finish(&self) {
        run!(self.urQueueFinish(self.launch.queue));
    }

    fn copy(&self, to: Pointer, from: Pointer, bytes: usize) {
        run!(self.urEnqueueUSMMemcpy(
            self.launch.queue,
            NON_BLOCKING,
            to.raw(),
            from.raw(),
            bytes,
            0,
            null(),
            null_mut()
        ));
    }

    fn allocate(&self, bytes: usize) -> Pointer {
        let rig = &self.rig;
        let mut start = null_mut();
        run!(self.urUSMDeviceAlloc(rig.context, rig.device, null(), NO_POOL, bytes, &mut start));
        Pointer::of(start)
    }

    fn free(&self, memory: Pointer) {
        run!(self.urUSMFree(self.rig.context, memory.raw()));
    }

    fn for_thread(&self) -> Option<Box<dyn DeviceApi>> {
        calls::choose(self.client);
        let launch = self.launch.clone().on(self.rig.new_queue(IN_ORDER));
        Some(Box::new(Self {
            client: self.client,
            rig: self.rig.clone(),
            arguments: launch.properties(),
            launch,
        }))
    }

    fn record(&self, launches: usize) -> Option<Replay<'_>> {
        calls::choose(self.client);
        let desc = ur_exp_command_buffer_desc_t {
            isInOrder: true.into(),
            ..ur_exp_command_buffer_desc_t::empty()
        };
        let commands = make!(urCommandBufferCreateExp(
            self.rig.context,
            self.rig.device,
            &desc
        ));
        for _ in 0..launches {
            self.launch.append(commands);
        }
        ok!(urCommandBufferFinalizeExp(commands));
        Some(Box::new(move || {
            run!(self.urEnqueueCommandBufferExp(self.launch.queue, commands, 0, null(), null_mut()))
        }))
    }

    fn capture(&self, launches: usize) -> Option<Replay<'_>> {
        calls::choose(self.client);
        if !self
            .rig
            .has(UR_DEVICE_INFO_GRAPH_RECORD_AND_REPLAY_SUPPORT_EXP)
        {
            return None;
        }
        let queue = self.launch.queue;
        ok!(urQueueBeginGraphCaptureExp(queue));
        for _ in 0..launches {
            self.launch();
        }
        let graph = make!(urQueueEndGraphCaptureExp(queue));
        let executable = make!(urGraphInstantiateGraphExp(graph));
        Some(Box::new(move || {
            run!(self.urEnqueueGraphExp(queue, executable, 0, null(), null_mut()))
        }))
    }
}
