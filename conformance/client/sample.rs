//! A valid call to each function, made from the names and types of its arguments. A case then spoils one of them.

use crate::prelude::*;
use ur_api::reflect::{Field, Role, Type};

/// The size of the buffers and allocations in a sample.
pub const SAMPLE_BYTES: usize = 256;

pub const IMAGE_FORMAT: ur_image_format_t = ur_image_format_t {
    channelOrder: UR_IMAGE_CHANNEL_ORDER_RGBA,
    channelType: UR_IMAGE_CHANNEL_TYPE_SIGNED_INT32,
};

pub fn image_shape() -> ur_image_desc_t {
    ur_image_desc_t {
        r#type: UR_MEM_TYPE_IMAGE2D,
        width: 3,
        height: 2,
        depth: 1,
        arraySize: 1,
        ..ur_image_desc_t::empty()
    }
}

pub fn sampling() -> ur_sampler_desc_t {
    ur_sampler_desc_t {
        addressingMode: UR_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE,
        filterMode: UR_SAMPLER_FILTER_MODE_NEAREST,
        ..ur_sampler_desc_t::empty()
    }
}

/// Gives the address of a new object, or returns `None` if the device has no such objects.
macro_rules! new {
    ($function:ident($($argument:expr),*)) => {{
        let mut made = Default::default();
        let result = call!($function($($argument,)* &raw mut made));
        (result != UR_RESULT_ERROR_UNSUPPORTED_FEATURE).then_some(())?;
        crate::calls::expect(UR_RESULT_SUCCESS, result, stringify!($function));
        Handle::as_ptr(made).expose_provenance()
    }};
}

/// Gives the address of an object, with a reference for the call to give up.
macro_rules! shared {
    ($retain:ident($handle:expr)) => {{
        ok!($retain($handle));
        $handle.0.expose_provenance()
    }};
}

extern "C" fn do_nothing() {}

fn handle<H: Handle>(address: usize) -> H {
    H::from_ptr(Pointer(address).raw())
}

impl Rig {
    /// Leaves out the functions that need a kind of object or memory that the device does not have.
    pub fn samples(&self, chosen: impl Fn(&AnyCall) -> bool) -> impl Iterator<Item = AnyCall> {
        let lacks = |call: &AnyCall, part, query| call.name_has_any(part) && !self.has(query);
        let is_possible = move |call: &AnyCall| {
            !lacks(call, "HostAlloc", UR_DEVICE_INFO_USM_HOST_SUPPORT)
                && !lacks(
                    call,
                    "SharedAlloc",
                    UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT,
                )
        };
        AnyCall::all()
            .filter(chosen)
            .filter(is_possible)
            .filter_map(|blank| {
                blank.fields().iter().try_fold(blank, |call, field| {
                    let call = call.with(field.name, self.argument(&call, field)?);
                    if field.name == "region" {
                        call.record.plus(field.offset).on_host::<u64>(3)[1..].fill(1);
                    }
                    Some(call)
                })
            })
    }

    fn argument(&self, call: &AnyCall, field: &Field) -> Option<usize> {
        let is_output = field.role.has(Role::OUT);
        Some(match (field.name, *field.ty) {
            ("phEvent", _) if !field.role.has(Role::OPTIONAL) => zeroes().0,
            ("phEvent" | "phCommand" | "NumEntries" | "phPlatforms" | "phDevices", _)
                if is_output =>
            {
                0
            }
            ("pDst" | "pSrc" | "pMem" | "pMemory" | "pArgValue", _)
                if call.name_has_any("USM IPC ArgPointer") =>
            {
                self.allocate(SAMPLE_BYTES).0
            }
            ("pMappedPtr", _) => self.map(handle(*call.record.plus(8).on_host(1).first()?)),
            _ if is_output => zeroes().0,
            ("phKernelAlternatives", _) => 0,
            _ if field.role.has(Role::OPTIONAL) && field.name != "hDevice" => 0,
            (_, Type::Handle(kind)) => self.object(call, kind)?,
            (_, Type::Pointer(&Type::Handle(kind))) => leaked(self.object(call, kind)?),
            (name, Type::Address) if name.starts_with("pfn") => {
                Pointer::of(do_nothing as *const ()).0
            }
            ("pImageFormat", _) => leaked(IMAGE_FORMAT),
            ("pImageDesc", _) => leaked(image_shape()),
            ("pDesc", _) => leaked(sampling()),
            ("pRegion", _) => leaked(ur_buffer_region_t {
                size: 4,
                ..ur_buffer_region_t::empty()
            }),
            ("pKernelName", _) => Pointer::of(c"affine".as_ptr()).0,
            ("pGlobalWorkSize" | "pLocalWorkSize", _) => leaked(1usize),
            ("ppBinaries", _) => leaked(zeroes().0),
            ("pBinaries", _) => leaked(ur_device_binary_t {
                pDeviceTargetSpec: c"spir64".as_ptr(),
                ..ur_device_binary_t::empty()
            }),
            ("propName", _) if call.name_has_any("GetGroupInfo") => {
                UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE.0 as usize
            }
            ("propName", _) if call.name_has_any("PoolSetInfo") => {
                UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP.0 as usize
            }
            ("propSize", _) => SAMPLE_BYTES,
            ("DeviceType", _) => UR_DEVICE_TYPE_ALL.0 as usize,
            ("argSize", _) => 4,
            ("argIndex", _) => call.name_has_any("ArgValue").into(),
            ("size" | "width" | "widthInBytes" | "pitch" | "dstPitch" | "srcPitch", _) => 8,
            (
                "workDim" | "numWorkDim" | "patternSize" | "height" | "region" | "count"
                | "numDevices",
                _,
            ) => 1,
            ("DeviceCount" | "numEvents" | "NumBinaries" | "length" | "numKernelUpdates", _) => 1,
            ("blocking" | "blockingRead" | "blockingWrite" | "blockingMap" | "mapFlags", _) => 1,
            (_, Type::Enum(names)) => (0..).find(|&value| (names.name)(value).is_some())? as usize,
            (_, Type::Pointer(_)) => zeroes().0,
            _ => 0,
        })
    }

    fn map(&self, buffer: ur_mem_handle_t) -> usize {
        let (queue, flags) = (self.queue, UR_MAP_FLAG_READ);
        let mapped: *mut c_void = make!(urEnqueueMemBufferMap(
            queue,
            buffer,
            true.into(),
            flags,
            0,
            4,
            0,
            null(),
            null_mut()
        ));
        Pointer::of(mapped).0
    }

    fn object(&self, call: &AnyCall, kind: &str) -> Option<usize> {
        let (context, device, flags) = (self.context, self.device, UR_MEM_FLAG_READ_WRITE);
        Some(match kind.strip_prefix("ur_")?.strip_suffix("_handle_t")? {
            "adapter" => shared!(urAdapterRetain(self.adapter)),
            "platform" => self.platform.0.expose_provenance(),
            "device" => shared!(urDeviceRetain(device)),
            "context" => shared!(urContextRetain(context)),
            "queue" => shared!(urQueueRetain(self.queue)),
            "event" => {
                let queue = self.new_queue(UR_QUEUE_FLAG_PROFILING_ENABLE);
                let event = self.affine(self.upload(&[0]), 1, 1, 1).on(queue).event();
                ok!(urQueueFinish(queue));
                event.0.expose_provenance()
            }
            "mem" if call.name_has_any("Image") => {
                new!(urMemImageCreate(
                    context,
                    flags,
                    &IMAGE_FORMAT,
                    &image_shape(),
                    null_mut()
                ))
            }
            "mem" => new!(urMemBufferCreate(context, flags, SAMPLE_BYTES, null())),
            "sampler" => new!(urSamplerCreate(context, &sampling())),
            "program" if call.name_has_any("ProgramBuild ProgramCompile") => self
                .program_from(&self.image(Module::Basic))
                .0
                .expose_provenance(),
            "program" => shared!(urProgramRetain(self.program())),
            "kernel" => {
                let kernel = self.kernel(c"affine");
                ok!(urKernelSetArgPointer(
                    kernel,
                    0,
                    null(),
                    self.upload(&[0]).raw()
                ));
                (1..3)
                    .for_each(|at| ok!(urKernelSetArgValue(kernel, at, 4, null(), zeroes().raw())));
                kernel.0.expose_provenance()
            }
            "usm_pool" => new!(urUSMPoolCreate(context, &mut ur_usm_pool_desc_t::empty())),
            "physical_mem" => {
                self.has(UR_DEVICE_INFO_VIRTUAL_MEMORY_SUPPORT)
                    .then_some(())?;
                let page = UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM;
                let page = ask!(urVirtualMemGranularityGetInfo(context, device, 1, page)).value();
                new!(urPhysicalMemCreate(context, device, page, null()))
            }
            "exp_command_buffer" => {
                let how = ur_exp_command_buffer_desc_t::empty();
                let commands = new!(urCommandBufferCreateExp(context, device, &how));
                if call.name_has_any("urEnqueue") {
                    ok!(urCommandBufferFinalizeExp(handle(commands)));
                }
                commands
            }
            _ => return None,
        })
    }
}
