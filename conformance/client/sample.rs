//! A valid call to each function, which a case can then spoil in one argument.
//!
//! A sample is made from the names and types of the function's arguments, first to last. It gets
//! objects of its own, or a reference of its own to the rig's, so that running a release does not
//! harm the next sample. A few functions need more than names can tell, and `errors.rs` in the
//! suite lists those.

use crate::calls::expect;
use crate::prelude::*;
use ur_api::reflect::{Field, Role, Type};

/// The size of the buffers and allocations in a sample.
pub const SAMPLE_BYTES: usize = 256;

pub const IMAGE_FORMAT: ur_image_format_t = ur_image_format_t {
    channelOrder: UR_IMAGE_CHANNEL_ORDER_RGBA,
    channelType: UR_IMAGE_CHANNEL_TYPE_SIGNED_INT32,
};

/// Three pixels by two.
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

/// A sampler that takes the nearest pixel, and repeats the edge.
pub fn sampling() -> ur_sampler_desc_t {
    ur_sampler_desc_t {
        addressingMode: UR_SAMPLER_ADDRESSING_MODE_CLAMP_TO_EDGE,
        filterMode: UR_SAMPLER_FILTER_MODE_NEAREST,
        ..ur_sampler_desc_t::empty()
    }
}

/// As `make!`, but gives the new object's address, or `None` if the device has no such objects.
macro_rules! make_if_supported {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut made = Default::default();
        let result = call!($function($($argument,)* &raw mut made));
        if result == UR_RESULT_ERROR_UNSUPPORTED_FEATURE {
            None
        } else {
            expect(UR_RESULT_SUCCESS, result, stringify!($function));
            Some(address(made))
        }
    }};
}

/// Gives the address of an existing object, with a new reference for the call to give up.
macro_rules! retained {
    ($retain:ident($handle:expr)) => {{
        ok!($retain($handle));
        Some(address($handle))
    }};
}

extern "C" fn do_nothing() {}

fn address(handle: impl Handle) -> usize {
    handle.as_ptr().expose_provenance()
}

impl Rig {
    /// A sample of each chosen function, made when the iterator reaches it. Functions that need a
    /// kind of object or memory that the device does not have are left out.
    pub fn samples(&self, chosen: impl Fn(&AnyCall) -> bool) -> impl Iterator<Item = AnyCall> {
        AnyCall::all()
            .filter(chosen)
            .filter(|blank| self.has_memory_for(blank))
            .filter_map(|blank| self.fill_in(blank))
    }

    fn has_memory_for(&self, call: &AnyCall) -> bool {
        if call.name_has_any("HostAlloc") {
            self.has(UR_DEVICE_INFO_USM_HOST_SUPPORT)
        } else if call.name_has_any("SharedAlloc") {
            self.has(UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT)
        } else {
            true
        }
    }

    fn fill_in(&self, mut call: AnyCall) -> Option<AnyCall> {
        for field in call.fields() {
            call = call.with(field.name, self.argument(&call, field)?);
            if field.name == "region" {
                // `with` has set only the width, and the height and the depth must not stay 0.
                call.place_of("region").on_host::<u64>(3)[1..].fill(1);
            }
        }
        Some(call)
    }

    /// A valid value for one argument. `call` has those before it filled in.
    fn argument(&self, call: &AnyCall, field: &Field) -> Option<usize> {
        let is_output = field.role.has(Role::OUT);
        let is_optional = field.role.has(Role::OPTIONAL);
        let takes_usm = call.name_has_any("USM IPC ArgPointer");
        let value = match field.name {
            "phEvent" if !is_optional => zeroes().0,
            "phEvent" | "phCommand" | "NumEntries" | "phPlatforms" | "phDevices" if is_output => 0,
            "pDst" | "pSrc" | "pMem" | "pMemory" | "pArgValue" if takes_usm => {
                self.allocate(SAMPLE_BYTES).0
            }
            "pMappedPtr" => self.map(call.place_of("hMem").on_host(1)[0]).0,
            // CUDA answers a mapping of less than a page as one that it does not support.
            "pStart" if call.name_has_any("VirtualMemMap") => self.reserved_page()?,
            "size" if call.name_has_any("VirtualMemMap") => self.page_bytes(),
            _ if is_output => zeroes().0,
            "phKernelAlternatives" => 0,
            name if is_optional && name != "hDevice" => 0,
            _ => match *field.ty {
                Type::Handle(kind) => self.object(call, kind)?,
                Type::Pointer(&Type::Handle(kind)) => leaked(self.object(call, kind)?),
                _ => plain_input(call, field),
            },
        };
        Some(value)
    }

    fn map(&self, buffer: ur_mem_handle_t) -> Pointer {
        let mapped: *mut c_void = make!(urEnqueueMemBufferMap(
            self.queue,
            buffer,
            BLOCKING,
            UR_MAP_FLAG_READ,
            0,
            4,
            0,
            null(),
            null_mut()
        ));
        Pointer::of(mapped)
    }

    /// An object of this handle type, in the state that the call needs.
    fn object(&self, call: &AnyCall, handle_type: &str) -> Option<usize> {
        let context = self.context;
        let flags = UR_MEM_FLAG_READ_WRITE;
        match handle_type.strip_prefix("ur_")?.strip_suffix("_handle_t")? {
            "adapter" => retained!(urAdapterRetain(self.adapter)),
            "platform" => Some(address(self.platform)),
            "device" => retained!(urDeviceRetain(self.device)),
            "context" => retained!(urContextRetain(context)),
            // A queue that is left capturing would take the commands of later samples.
            "queue" if call.name_has_any("Capture GetGraph") => Some(self.queue_to_capture(call)),
            "queue" => retained!(urQueueRetain(self.queue)),
            "event" => Some(address(self.profiled_event())),
            "mem" if call.name_has_any("Image") => {
                let shape = image_shape();
                let format = IMAGE_FORMAT;
                make_if_supported!(urMemImageCreate(
                    context,
                    flags,
                    &format,
                    &shape,
                    null_mut()
                ))
            }
            "mem" => make_if_supported!(urMemBufferCreate(context, flags, SAMPLE_BYTES, null())),
            "sampler" => make_if_supported!(urSamplerCreate(context, &sampling())),
            "program" if call.name_has_any("ProgramBuild ProgramCompile") => {
                Some(address(self.program_from(&self.image(Module::Basic))))
            }
            "program" => retained!(urProgramRetain(self.program())),
            "kernel" => Some(address(self.kernel_with_arguments())),
            "usm_pool" => {
                make_if_supported!(urUSMPoolCreate(context, &mut ur_usm_pool_desc_t::empty()))
            }
            "physical_mem" => self.physical_page(),
            "exp_command_buffer" => self.command_buffer_for(call),
            "exp_command_buffer_command" => self.recorded_command(),
            "exp_graph" => make_if_supported!(urGraphCreateExp(context)),
            "exp_executable_graph" => {
                let graph = make_if_supported!(urGraphCreateExp(context))?;
                let graph = ur_exp_graph_handle_t(Pointer(graph).raw());
                make_if_supported!(urGraphInstantiateGraphExp(graph))
            }
            _ => None,
        }
    }

    fn queue_to_capture(&self, call: &AnyCall) -> usize {
        let queue = self.new_queue(IN_ORDER);
        if call.name_has_any("EndGraphCapture GetGraph") {
            call!(urQueueBeginGraphCaptureExp(queue));
        }
        address(queue)
    }

    /// A command of a finalized command buffer that can be updated. It signals an event.
    fn recorded_command(&self) -> Option<usize> {
        let desc = ur_exp_command_buffer_desc_t {
            isUpdatable: true.into(),
            ..ur_exp_command_buffer_desc_t::empty()
        };
        let commands =
            make_if_supported!(urCommandBufferCreateExp(self.context, self.device, &desc))?;
        let commands = ur_exp_command_buffer_handle_t(Pointer(commands).raw());
        let command = make_if_supported!(urCommandBufferAppendUSMFillExp(
            commands,
            self.allocate(4).raw(),
            zeroes().raw(),
            4,
            4,
            0,
            null(),
            0,
            null(),
            null_mut(),
            &mut Default::default()
        ));
        ok!(urCommandBufferFinalizeExp(commands));
        command
    }

    fn profiled_event(&self) -> ur_event_handle_t {
        let queue = self.new_queue(UR_QUEUE_FLAG_PROFILING_ENABLE);
        let event = self.affine(self.upload(&[0]), 1, 1, 1).on(queue).event();
        ok!(urQueueFinish(queue));
        event
    }

    fn kernel_with_arguments(&self) -> ur_kernel_handle_t {
        let kernel = self.kernel(c"affine");
        let data = self.upload(&[0]);
        ok!(urKernelSetArgPointer(kernel, 0, null(), data.raw()));
        for index in [1, 2] {
            ok!(urKernelSetArgValue(
                kernel,
                index,
                4,
                null(),
                zeroes().raw()
            ));
        }
        kernel
    }

    fn reserved_page(&self) -> Option<usize> {
        if !self.has(UR_DEVICE_INFO_VIRTUAL_MEMORY_SUPPORT) {
            return None;
        }
        let start: *mut c_void =
            make!(urVirtualMemReserve(self.context, null(), self.page_bytes()));
        Some(Pointer::of(start).0)
    }

    fn physical_page(&self) -> Option<usize> {
        if !self.has(UR_DEVICE_INFO_VIRTUAL_MEMORY_SUPPORT) {
            return None;
        }
        let page = self.page_bytes();
        make_if_supported!(urPhysicalMemCreate(self.context, self.device, page, null()))
    }

    /// The least size of a mapping of virtual memory.
    pub fn page_bytes(&self) -> usize {
        let query = UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM;
        ask!(urVirtualMemGranularityGetInfo(
            self.context,
            self.device,
            1,
            query
        ))
        .value()
    }

    fn command_buffer_for(&self, call: &AnyCall) -> Option<usize> {
        let desc = ur_exp_command_buffer_desc_t::empty();
        let commands =
            make_if_supported!(urCommandBufferCreateExp(self.context, self.device, &desc))?;
        if call.name_has_any("urEnqueue") {
            let handle = ur_exp_command_buffer_handle_t(Pointer(commands).raw());
            ok!(urCommandBufferFinalizeExp(handle));
        }
        Some(commands)
    }
}

/// A valid value for a required input that is no object and needs no device.
fn plain_input(call: &AnyCall, field: &Field) -> usize {
    match field.name {
        name if name.starts_with("pfn") => Pointer::of(do_nothing as *const ()).0,
        "pImageFormat" => leaked(IMAGE_FORMAT),
        "pImageDesc" => leaked(image_shape()),
        "pDesc" => leaked(sampling()),
        "pRegion" => leaked(ur_buffer_region_t {
            size: 4,
            ..ur_buffer_region_t::empty()
        }),
        "filePath" => Pointer::of(c"/dev/null".as_ptr()).0,
        "pSamplerDesc" => leaked(sampling()),
        "pKernelName" => Pointer::of(c"affine".as_ptr()).0,
        // There are four because a case raises the dimensions to that, and the tracer reads them.
        "pGlobalWorkSize" | "pLocalWorkSize" => leaked([1usize; 4]),
        "ppBinaries" => leaked(zeroes().0),
        "pBinaries" => leaked(ur_device_binary_t {
            pDeviceTargetSpec: c"spir64".as_ptr(),
            ..ur_device_binary_t::empty()
        }),
        "propName" if call.name_has_any("GetGroupInfo") => {
            UR_KERNEL_GROUP_INFO_WORK_GROUP_SIZE.0 as usize
        }
        "propName" if call.name_has_any("PoolSetInfo") => {
            UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP.0 as usize
        }
        "propSize" => SAMPLE_BYTES,
        "DeviceType" => UR_DEVICE_TYPE_ALL.0 as usize,
        // The sample kernel's argument 0 is a pointer, and its argument 1 an `int`.
        "argIndex" if call.name_has_any("ArgValue") => 1,
        "argSize" => 4,
        "size" | "width" | "widthInBytes" | "pitch" | "dstPitch" | "srcPitch" => 8,
        "workDim" | "numWorkDim" | "patternSize" | "height" | "region" | "length" => 1,
        "count" | "numDevices" | "DeviceCount" | "numEvents" => 1,
        "NumBinaries" | "numKernelUpdates" => 1,
        "blocking" | "blockingRead" | "blockingWrite" | "blockingMap" | "mapFlags" => 1,
        _ => match *field.ty {
            Type::Enum(names) => first_enumerator(names),
            Type::Pointer(_) => zeroes().0,
            _ => 0,
        },
    }
}
