//! Which function serves which entry point. An entry point that is not listed, and that the adapter
//! does not supply itself, is unsupported.
//!
//! Each entry is the one place where a call's raw arguments become a [`Checked`], and where an
//! error or a panic becomes a result code.

use crate::api::*;
use crate::backend::Backend;
use crate::checked::Checked;
use crate::object::Object;
use std::marker::PhantomData;
use ur_api::call::{self, Call, Entry, Handler};
use ur_api::{error, ur_function_t, ur_result_t};

/// The handler of all the SDK's entry points for the back end `B`.
struct Sdk<B>(PhantomData<B>);

macro_rules! handler {
    ($name:ident, |$call:ident| $body:expr) => {
        impl<B: Backend> Handler<call::$name> for Sdk<B> {
            #[inline(always)]
            unsafe fn handle(arguments: call::$name) -> ur_result_t {
                // SAFETY: the program keeps its pointers and handles valid during its call.
                let $call = &unsafe { Checked::new(arguments) };
                let result = error::boundary(|| $body);
                if call::$name::FUNCTION.may_throw() {
                    // SAFETY: the panic boundary is behind us, and the entry is
                    // `extern "C-unwind"`.
                    unsafe { crate::callback::rethrow_kept() };
                }
                result
            }
        }
    };
}

/// The rows before the semicolon are objects whose retain and release only count.
macro_rules! entries {
    (
        $($retain:ident, $release:ident => $handle:ident: $($object:ident)::+,)*
        ;
        $($name:ident => $($function:ident)::+,)*
    ) => {
        $(handler!($retain, |call| call.$handle().object::<B>().map(Object::retain));)*
        $(handler!($release, |call| {
            // SAFETY: the handle is this call's, and nothing here borrows its object.
            unsafe { Object::<$($object)::+<B>>::release(call.$handle) }
        });)*
        $(handler!($name, |call| $($function)::+::<B>(call));)*
        entries!(@lookup $($retain $release)* $($name)*);
    };
    (@lookup $($name:ident)*) => {
        fn lookup_in_sdk<B: Backend>(function: ur_function_t) -> Option<Entry> {
            match function {
                $(call::$name::ID => Some(call::$name::entry::<Sdk<B>>()),)*
                _ => None,
            }
        }
    };
}

/// The C function for an entry point: the adapter's own if it has one, or else the SDK's.
pub fn lookup<B: Backend>(function: ur_function_t) -> Option<Entry> {
    let own = B::entry_point(function).and_then(|entry| entry.address_for(function));
    own.or_else(|| lookup_in_sdk::<B>(function))
}

entries! {
    urContextRetain, urContextRelease => hContext: context::Context,
    urEventRetain, urEventRelease => hEvent: event::Event,
    urMemRetain, urMemRelease => hMem: memory::Memory,
    urSamplerRetain, urSamplerRelease => hSampler: sampler::Sampler,
    urProgramRetain, urProgramRelease => hProgram: program::Program,
    urKernelRetain, urKernelRelease => hKernel: kernel::Kernel,
    urUSMPoolRetain, urUSMPoolRelease => pPool: pool::Pool,
    urPhysicalMemRetain, urPhysicalMemRelease => hPhysicalMem: virtual_memory::PhysicalMemory,
    urCommandBufferRetainExp, urCommandBufferReleaseExp => hCommandBuffer: command_buffer::CommandBuffer,
    ;
    urAdapterGet => adapter::get,
    urAdapterRetain => adapter::retain,
    urAdapterRelease => adapter::release,
    urAdapterGetLastError => adapter::get_last_error,
    urAdapterGetInfo => adapter::get_info,
    urAdapterSetLoggerCallback => adapter::set_logger_callback,
    urAdapterSetLoggerCallbackLevel => adapter::set_logger_level,
    urBindlessImagesImageAllocateExp => bindless::allocate,
    urBindlessImagesImageFreeExp => bindless::free,
    urBindlessImagesMipmapFreeExp => bindless::free_mipmap,
    urBindlessImagesMipmapGetLevelExp => bindless::get_level,
    urBindlessImagesImageGetInfoExp => bindless::get_info,
    urBindlessImagesGetImageMemoryHandleTypeSupportExp => bindless::supports_memory,
    urBindlessImagesGetImageUnsampledHandleSupportExp => bindless::supports_unsampled,
    urBindlessImagesGetImageSampledHandleSupportExp => bindless::supports_sampled,
    urBindlessImagesImageCopyExp => bindless::copy::copy,
    urBindlessImagesUnsampledImageCreateExp => bindless::handles::create_unsampled,
    urBindlessImagesSampledImageCreateExp => bindless::handles::create_sampled,
    urBindlessImagesUnsampledImageHandleDestroyExp => bindless::handles::destroy_unsampled,
    urBindlessImagesSampledImageHandleDestroyExp => bindless::handles::destroy_sampled,
    urCommandBufferAppendKernelLaunchExp => command_buffer::append::launch,
    urCommandBufferAppendKernelLaunchWithArgsExp => command_buffer::append::launch_with_args,
    urCommandBufferAppendUSMMemcpyExp => command_buffer::append::usm_memcpy,
    urCommandBufferAppendUSMFillExp => command_buffer::append::usm_fill,
    urCommandBufferAppendUSMPrefetchExp => command_buffer::append::usm_prefetch,
    urCommandBufferAppendUSMAdviseExp => command_buffer::append::usm_advise,
    urCommandBufferAppendMemBufferCopyExp => command_buffer::append::buffer_copy,
    urCommandBufferAppendMemBufferWriteExp => command_buffer::append::buffer_write,
    urCommandBufferAppendMemBufferReadExp => command_buffer::append::buffer_read,
    urCommandBufferAppendMemBufferFillExp => command_buffer::append::buffer_fill,
    urCommandBufferAppendMemBufferCopyRectExp => command_buffer::append::buffer_copy_rect,
    urCommandBufferAppendMemBufferWriteRectExp => command_buffer::append::buffer_write_rect,
    urCommandBufferAppendMemBufferReadRectExp => command_buffer::append::buffer_read_rect,
    urCommandBufferAppendNativeCommandExp => command_buffer::append::native_command,
    urCommandBufferCreateExp => command_buffer::create,
    urCommandBufferFinalizeExp => command_buffer::finalize,
    urEnqueueCommandBufferExp => command_buffer::run,
    urCommandBufferGetInfoExp => command_buffer::get_info,
    urCommandBufferGetNativeHandleExp => command_buffer::get_native_handle,
    urCommandBufferUpdateKernelLaunchExp => command_buffer::update::launches,
    urCommandBufferUpdateSignalEventExp => command_buffer::update::signal_event,
    urCommandBufferUpdateWaitEventsExp => command_buffer::update::wait_events,
    urContextCreate => context::create,
    urContextCreateWithNativeHandle => context::create_with_native_handle,
    urContextGetInfo => context::get_info,
    urContextGetNativeHandle => context::get_native_handle,
    urContextSetExtendedDeleter => context::set_extended_deleter,
    urDeviceGetInfo => device::get_info,
    urDeviceGet => device::get,
    urDeviceRetain => device::retain,
    urDeviceRelease => device::release,
    urDevicePartition => device::partition,
    urDeviceSelectBinary => device::select_binary,
    urDeviceGetNativeHandle => device::get_native_handle,
    urDeviceCreateWithNativeHandle => device::create_with_native_handle,
    urDeviceGetGlobalTimestamps => device::get_global_timestamps,
    urDeviceWaitExp => device::wait,
    urUsmP2PEnablePeerAccessExp => device::enable_peer_access,
    urUsmP2PDisablePeerAccessExp => device::disable_peer_access,
    urUsmP2PPeerAccessGetInfoExp => device::get_peer_info,
    urEnqueueEventsWait => enqueue::events_wait,
    urEnqueueEventsWaitWithBarrier => enqueue::barrier,
    urEnqueueEventsWaitWithBarrierExt => enqueue::barrier_ext,
    urEnqueueTimestampRecordingExp => enqueue::timestamp,
    urEnqueueHostTaskExp => enqueue::host_task,
    urEnqueueNativeCommandExp => enqueue::native_command,
    urEventCreateWithNativeHandle => event::create_with_native_handle,
    urEventGetInfo => event::get_info,
    urEventGetProfilingInfo => event::get_profiling_info,
    urEventWait => event::wait,
    urEventGetNativeHandle => event::get_native_handle,
    urEventSetCallback => event::set_callback,
    urEventCreateExp => event::reusable::create,
    urBindlessImagesSupportsImportingHandleTypeExp => external::can_import,
    urBindlessImagesImportExternalMemoryExp => external::import_memory,
    urBindlessImagesReleaseExternalMemoryExp => external::release_memory,
    urBindlessImagesMapExternalArrayExp => external::map_image,
    urBindlessImagesMapExternalLinearMemoryExp => external::map_range,
    urBindlessImagesFreeMappedLinearMemoryExp => external::unmap_range,
    urBindlessImagesImportExternalSemaphoreExp => external::import_semaphore,
    urBindlessImagesReleaseExternalSemaphoreExp => external::release_semaphore,
    urBindlessImagesWaitExternalSemaphoreExp => external::wait,
    urBindlessImagesSignalExternalSemaphoreExp => external::signal,
    urGraphCreateExp => graph::create,
    urGraphDestroyExp => graph::destroy,
    urGraphIsEmptyExp => graph::is_empty,
    urGraphGetIdExp => graph::get_id,
    urGraphSetDestructionCallbackExp => graph::set_destruction_callback,
    urGraphDumpContentsExp => graph::dump_contents,
    urGraphGetNativeHandleExp => graph::get_native_handle,
    urGraphInstantiateGraphExp => graph::instantiate,
    urGraphExecutableGraphDestroyExp => graph::destroy_executable,
    urGraphExecutableGraphGetNativeHandleExp => graph::get_native_executable,
    urEnqueueGraphExp => graph::run,
    urQueueBeginGraphCaptureExp => graph::capture::begin,
    urQueueBeginCaptureIntoGraphExp => graph::capture::begin_into,
    urQueueEndGraphCaptureExp => graph::capture::end,
    urQueueIsGraphCaptureEnabledExp => graph::capture::is_enabled,
    urQueueGetGraphExp => graph::capture::get_graph,
    urIPCGetMemHandleExp => ipc::memory::get_handle,
    urIPCPutMemHandleExp => ipc::memory::put_handle,
    urIPCOpenMemHandleExp => ipc::memory::open,
    urIPCCloseMemHandleExp => ipc::memory::close,
    urIPCGetPhysMemHandleExp => ipc::physical::get_handle,
    urIPCPutPhysMemHandleExp => ipc::physical::put_handle,
    urIPCOpenPhysMemHandleExp => ipc::physical::open,
    urIPCClosePhysMemHandleExp => ipc::physical::close,
    urIPCGetEventHandleExp => ipc::event::get_handle,
    urIPCPutEventHandleExp => ipc::event::put_handle,
    urIPCOpenEventHandleExp => ipc::event::open,
    urKernelCreate => kernel::create,
    urKernelCreateWithNativeHandle => kernel::create_with_native_handle,
    urKernelSetArgValue => kernel::set_arg_value,
    urKernelSetArgLocal => kernel::set_arg_local,
    urKernelSetArgPointer => kernel::set_arg_pointer,
    urKernelSetArgMemObj => kernel::set_arg_memory,
    urKernelSetArgSampler => kernel::set_arg_sampler,
    urKernelSetExecInfo => kernel::set_exec_info,
    urKernelGetInfo => kernel::get_info,
    urKernelGetGroupInfo => kernel::get_group_info,
    urKernelGetSubGroupInfo => kernel::get_sub_group_info,
    urKernelGetNativeHandle => kernel::get_native_handle,
    urKernelGetSuggestedLocalWorkSize => kernel::suggest_local_size,
    urKernelGetSuggestedLocalWorkSizeWithArgs => kernel::suggest_local_size_with_args,
    urKernelSuggestMaxCooperativeGroupCount => kernel::suggest_cooperative_groups,
    urEnqueueKernelLaunchWithArgsExp => launch::with_args,
    urEnqueueKernelLaunch => launch::with_stored_args,
    urMemBufferCreate => memory::buffer_create,
    urMemImageCreate => image::create,
    urMemBufferPartition => memory::buffer_partition,
    urMemBufferCreateWithNativeHandle => memory::buffer_create_with_native_handle,
    urMemImageCreateWithNativeHandle => image::create_with_native_handle,
    urMemGetNativeHandle => memory::get_native_handle,
    urMemGetInfo => memory::get_info,
    urMemImageGetInfo => image::get_info,
    urMemoryExportAllocExportableMemoryExp => memory_export::allocate,
    urMemoryExportFreeExportableMemoryExp => memory_export::free,
    urMemoryExportExportMemoryHandleExp => memory_export::export,
    urPlatformGet => platform::get,
    urPlatformGetInfo => platform::get_info,
    urPlatformGetApiVersion => platform::get_api_version,
    urPlatformGetNativeHandle => platform::get_native_handle,
    urPlatformCreateWithNativeHandle => platform::create_with_native_handle,
    urPlatformGetBackendOption => platform::get_backend_option,
    urUSMPoolCreate => pool::create,
    urUSMPoolCreateExp => pool::create_for_device,
    urUSMPoolDestroyExp => pool::destroy,
    urUSMPoolGetInfo => pool::get_info,
    urUSMPoolGetInfoExp => pool::get_info_unsized,
    urUSMPoolSetInfoExp => pool::set_info,
    urUSMPoolGetDefaultDevicePoolExp => pool::get_default,
    urUSMPoolGetDevicePoolExp => pool::get_current,
    urUSMPoolSetDevicePoolExp => pool::set_current,
    urUSMPoolTrimToExp => pool::trim,
    urProgramCreateWithIL => program::create_with_il,
    urProgramCreateWithBinary => program::create_with_binary,
    urProgramCreateWithNativeHandle => program::create_with_native_handle,
    urProgramBuild => program::build,
    urProgramBuildExp => program::build_for_devices,
    urProgramCompile => program::compile,
    urProgramCompileExp => program::compile_for_devices,
    urProgramLink => program::link,
    urProgramLinkExp => program::link_for_devices,
    urProgramDynamicLinkExp => program::dynamic_link::link,
    urProgramSetSpecializationConstants => program::specialization::set_on_program,
    urKernelSetSpecializationConstants => program::specialization::set_on_kernel,
    urProgramGetFunctionPointer => program::get_function_pointer,
    urProgramGetGlobalVariablePointer => program::get_variable_pointer,
    urProgramGetInfo => program::get_info,
    urProgramGetBuildInfo => program::get_build_info,
    urProgramGetNativeHandle => program::get_native_handle,
    urQueueCreate => queue::create,
    urQueueRetain => queue::retain,
    urQueueRelease => queue::release,
    urQueueCreateWithNativeHandle => queue::create_with_native_handle,
    urQueueGetInfo => queue::get_info,
    urQueueGetNativeHandle => queue::get_native_handle,
    urQueueFinish => queue::finish,
    urQueueFlush => queue::flush,
    urSamplerCreate => sampler::create,
    urSamplerCreateWithNativeHandle => sampler::create_with_native_handle,
    urSamplerGetInfo => sampler::get_info,
    urSamplerGetNativeHandle => sampler::get_native_handle,
    urEnqueueMemBufferRead => transfer::buffer_read,
    urEnqueueMemBufferWrite => transfer::buffer_write,
    urEnqueueMemBufferCopy => transfer::buffer_copy,
    urEnqueueMemBufferReadRect => transfer::buffer_read_rect,
    urEnqueueMemBufferWriteRect => transfer::buffer_write_rect,
    urEnqueueMemBufferCopyRect => transfer::buffer_copy_rect,
    urEnqueueMemBufferFill => transfer::buffer_fill,
    urEnqueueMemBufferMap => transfer::buffer_map,
    urEnqueueMemUnmap => transfer::unmap,
    urEnqueueMemImageRead => image::read,
    urEnqueueMemImageWrite => image::write,
    urEnqueueMemImageCopy => image::copy,
    urEnqueueUSMMemcpy => transfer::usm_memcpy,
    urEnqueueUSMMemcpy2D => transfer::usm_memcpy_2d,
    urEnqueueUSMFill => transfer::usm_fill,
    urEnqueueUSMFill2D => transfer::usm_fill_2d,
    urEnqueueUSMPrefetch => transfer::usm_prefetch,
    urEnqueueUSMAdvise => transfer::usm_advise,
    urEnqueueDeviceGlobalVariableWrite => transfer::variable_write,
    urEnqueueDeviceGlobalVariableRead => transfer::variable_read,
    urEnqueueWriteHostPipe => transfer::pipe_write,
    urEnqueueReadHostPipe => transfer::pipe_read,
    urUSMHostAlloc => usm::allocate::host,
    urUSMDeviceAlloc => usm::allocate::device,
    urUSMSharedAlloc => usm::allocate::shared,
    urUSMPitchedAllocExp => usm::allocate::pitched,
    urUSMFree => usm::free::now,
    urUSMGetMemAllocInfo => usm::get_info,
    urUSMContextMemcpyExp => usm::context_memcpy,
    urUSMHostAllocRegisterExp => usm::register_host_memory,
    urUSMHostAllocUnregisterExp => usm::unregister_host_memory,
    urUSMImportExp => usm::import,
    urUSMReleaseExp => usm::release,
    urEnqueueUSMDeviceAllocExp => usm::allocate::enqueue_device,
    urEnqueueUSMSharedAllocExp => usm::allocate::enqueue_shared,
    urEnqueueUSMHostAllocExp => usm::allocate::enqueue_host,
    urEnqueueUSMFreeExp => usm::free::in_order,
    urVirtualMemGranularityGetInfo => virtual_memory::get_granularity,
    urVirtualMemReserve => virtual_memory::reserve,
    urVirtualMemFree => virtual_memory::free,
    urVirtualMemMap => virtual_memory::map,
    urVirtualMemUnmap => virtual_memory::unmap,
    urVirtualMemSetAccess => virtual_memory::set_access,
    urVirtualMemGetInfo => virtual_memory::get_info,
    urPhysicalMemCreate => virtual_memory::physical_create,
    urPhysicalMemGetInfo => virtual_memory::physical_get_info,
}
