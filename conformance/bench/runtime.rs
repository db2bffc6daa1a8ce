//! The side that goes through a loader, ours or Intel's.

use crate::Side;
use crate::race::{Race, timed};
use std::path::Path;
use std::sync::Arc;
use ur_api::call::{Call, Entry, urDeviceGetInfo};
use ur_api::client::Client;
use ur_api::plugin::PluginRef;
use ur_api::plugin::abi_stable::library::lib_header_from_path;
use ur_conformance::prelude::*;
use ur_conformance::scaling::ObjectKind;

pub struct Runtime {
    client: &'static Client,
    pub rig: Arc<Rig>,
    launch: Launch,
    arguments: Vec<ur_exp_kernel_arg_properties_t>,
}

// SAFETY: the arguments point into `launch`, which moves with them.
unsafe impl Send for Runtime {}

/// Calls this side's own loader.
macro_rules! run {
    ($side:ident.$function:ident($($argument:expr),*)) => {{
        // SAFETY: the arguments are the rig's live objects.
        let result = unsafe { $side.client.$function($($argument),*) };
        assert_eq!(result, UR_RESULT_SUCCESS);
    }};
}

impl Runtime {
    pub fn new(target: Target) -> Self {
        let rig = Arc::new(Rig::new(target));
        let launch = rig.affine(rig.upload(&[0]), 1, 1, 1);
        Self {
            client: ur_conformance::calls::current(),
            rig,
            arguments: launch.properties(),
            launch,
        }
    }

    #[inline]
    fn launch_into(&self, event: *mut ur_event_handle_t) {
        let (Launch { queue, kernel, .. }, arguments) = (&self.launch, self.arguments.as_ptr());
        run!(self.urEnqueueKernelLaunchWithArgsExp(
            *queue,
            *kernel,
            1,
            null(),
            &1,
            &1,
            3,
            arguments,
            null(),
            0,
            null(),
            event
        ));
    }

    /// The time for each of many live objects, against that for each of a tenth as many.
    pub fn measure_crowds(&self, race: &Race) {
        for crowd in ObjectKind::ALL {
            let contender = |count: usize| {
                Some(Box::new(move || {
                    timed(1, || crowd.with_live(&self.rig, count, || ())) / count as f64
                }) as _)
            };
            let [few, many] = crowd.sizes();
            let work = format!("each of {many} {} (bare: {few})", crowd.name());
            race.run(&work, "ns", [contender(many), None, contender(few)]);
        }
    }

    /// The same query through the loader and straight to the adapter. The difference is the loader's cost.
    pub fn measure_loader(&self, race: &Race, loader: &Path) -> anyhow::Result<()> {
        let adapter =
            loader.with_file_name(format!("libur_adapter_{}.so.0", self.rig.backend.label()));
        if !adapter.exists() {
            return Ok(());
        }
        let direct = lib_header_from_path(&adapter)?
            .init_root_module::<PluginRef>()?
            .lookup()(urDeviceGetInfo::ID.0);
        // SAFETY: an entry is only called with its own signature.
        let routed = *unsafe { self.client.library().get::<Entry>("urDeviceGetInfo")? };
        let contender = |entry: Entry| {
            Some(Box::new(move || {
                let mut units = 0u32;
                let query = urDeviceGetInfo {
                    hDevice: self.rig.device,
                    propName: UR_DEVICE_INFO_MAX_COMPUTE_UNITS,
                    propSize: 4,
                    pPropValue: (&raw mut units).cast(),
                    pPropSizeRet: null_mut(),
                };
                // SAFETY: as above.
                timed(1_000_000, || {
                    assert_eq!(unsafe { query.invoke(entry) }, UR_RESULT_SUCCESS)
                })
            }) as _)
        };
        race.run(
            "call through the loader (bare: adapter)",
            "ns",
            [
                contender(routed),
                None,
                direct.into_option().and_then(contender),
            ],
        );
        Ok(())
    }
}

impl Side for Runtime {
    fn query(&self, times: usize) {
        let (device, mut units) = (self.rig.device, 0u32);
        for _ in 0..times {
            run!(self.urDeviceGetInfo(
                device,
                UR_DEVICE_INFO_MAX_COMPUTE_UNITS,
                4,
                (&raw mut units).cast(),
                null_mut()
            ));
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
            false.into(),
            to.raw(),
            from.raw(),
            bytes,
            0,
            null(),
            null_mut()
        ));
    }

    fn allocate(&self, bytes: usize) -> Pointer {
        let mut start = null_mut();
        run!(self.urUSMDeviceAlloc(
            self.rig.context,
            self.rig.device,
            null(),
            Default::default(),
            bytes,
            &mut start
        ));
        Pointer::of(start)
    }

    fn free(&self, memory: Pointer) {
        run!(self.urUSMFree(self.rig.context, memory.raw()));
    }

    fn for_thread(&self) -> Option<Box<dyn Side>> {
        ur_conformance::calls::choose(self.client);
        let launch = self
            .launch
            .clone()
            .on(self.rig.new_queue(Default::default()));
        Some(Box::new(Self {
            client: self.client,
            rig: self.rig.clone(),
            arguments: launch.properties(),
            launch,
        }))
    }

    fn record(&self, launches: usize) -> Option<Box<dyn Fn() + '_>> {
        ur_conformance::calls::choose(self.client);
        let how = ur_exp_command_buffer_desc_t {
            isInOrder: true.into(),
            ..ur_exp_command_buffer_desc_t::empty()
        };
        let commands = make!(urCommandBufferCreateExp(
            self.rig.context,
            self.rig.device,
            &how
        ));
        (0..launches).for_each(|_| _ = self.launch.append(commands, &[], &[], None));
        ok!(urCommandBufferFinalizeExp(commands));
        Some(Box::new(move || {
            run!(self.urEnqueueCommandBufferExp(self.launch.queue, commands, 0, null(), null_mut()))
        }))
    }
}
