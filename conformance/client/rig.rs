//! A device, with a context and an in-order queue on it.

use crate::prelude::*;
use std::sync::OnceLock;
use ur_api::client::{Query, list};

#[derive(Clone, Copy)]
pub struct Target {
    pub adapter: ur_adapter_handle_t,
    pub platform: ur_platform_handle_t,
    pub device: ur_device_handle_t,
    pub backend: ur_backend_t,
}

impl Target {
    /// Every device that the current loader selects.
    pub fn all() -> Vec<Self> {
        let mut targets = Vec::new();
        for adapter in list(|room, to, count| call!(urAdapterGet(room, to, count))).unwrap() {
            for platform in
                list(|room, to, count| call!(urPlatformGet(adapter, room, to, count))).unwrap()
            {
                let backend = ask!(urPlatformGetInfo(platform, UR_PLATFORM_INFO_BACKEND)).value();
                let devices = list(|room, to, count| {
                    call!(urDeviceGetSelected(
                        platform,
                        UR_DEVICE_TYPE_ALL,
                        room,
                        to,
                        count
                    ))
                });
                let target = |device| Self {
                    adapter,
                    platform,
                    device,
                    backend,
                };
                targets.extend(devices.unwrap_or_default().into_iter().map(target));
            }
        }
        targets
    }

    pub fn name(&self) -> String {
        let [device, driver] = [UR_DEVICE_INFO_NAME, UR_DEVICE_INFO_DRIVER_VERSION]
            .map(|query| self.ask(query).text());
        format!("{}: {} [{driver}]", self.backend.label(), device.trim())
    }

    pub fn ask(&self, query: ur_device_info_t) -> Ask<impl Query> {
        Ask("urDeviceGetInfo", move |room, to, size| {
            call!(urDeviceGetInfo(self.device, query, room, to, size))
        })
    }

    pub fn has(&self, query: ur_device_info_t) -> bool {
        self.ask(query)
            .bytes()
            .is_ok_and(|answer| answer.iter().any(|&byte| byte != 0))
    }

    pub fn is_gpu(&self) -> bool {
        self.ask(UR_DEVICE_INFO_TYPE).value::<ur_device_type_t>() == UR_DEVICE_TYPE_GPU
    }

    /// Skips the case if the device says that it lacks this.
    pub fn need(&self, query: ur_device_info_t) {
        if !self.has(query) {
            skip(&format!("the device has no {query:?}"));
        }
    }

    pub fn need_backend(&self, backend: ur_backend_t) {
        if self.backend != backend {
            skip(&format!(
                "it is about the {} driver's own API",
                backend.label()
            ));
        }
    }
}

/// An address of USM or host memory, which threads may share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pointer(pub usize);

impl Pointer {
    pub fn of<T>(pointer: *const T) -> Self {
        Self(pointer.expose_provenance())
    }

    pub fn raw(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    pub fn plus(self, bytes: usize) -> Self {
        Self(self.0 + bytes)
    }

    /// For memory that the host can reach.
    pub fn on_host<'a, T>(self, count: usize) -> &'a mut [T] {
        // SAFETY: the case vouches for the memory, as a C program would.
        unsafe { std::slice::from_raw_parts_mut(self.raw().cast(), count) }
    }
}

pub struct Rig {
    target: Target,
    pub context: ur_context_handle_t,
    pub queue: ur_queue_handle_t,
    pub(crate) basic: OnceLock<ur_program_handle_t>,
    pub(crate) affine: OnceLock<ur_kernel_handle_t>,
}

impl std::ops::Deref for Rig {
    type Target = Target;

    fn deref(&self) -> &Target {
        &self.target
    }
}

impl Rig {
    pub fn new(target: Target) -> Self {
        Self::within(target, make!(urContextCreate(1, &target.device, null())))
    }

    pub fn within(target: Target, context: ur_context_handle_t) -> Self {
        let queue = make!(urQueueCreate(context, target.device, null()));
        Self {
            target,
            context,
            queue,
            basic: OnceLock::new(),
            affine: OnceLock::new(),
        }
    }

    /// One for each device.
    pub fn sharing_a_context(targets: &[Target]) -> Vec<Self> {
        let devices: Vec<_> = targets.iter().map(|target| target.device).collect();
        let context = make!(urContextCreate(
            devices.len() as u32,
            devices.as_ptr(),
            null()
        ));
        targets
            .iter()
            .map(|&target| Self::within(target, context))
            .collect()
    }

    pub fn new_queue(&self, flags: ur_queue_flags_t) -> ur_queue_handle_t {
        let properties = ur_queue_properties_t {
            flags,
            ..ur_queue_properties_t::empty()
        };
        make!(urQueueCreate(self.context, self.device, &properties))
    }

    pub fn finish(&self) {
        ok!(urQueueFinish(self.queue));
    }

    pub fn allocate(&self, bytes: usize) -> Pointer {
        self.need(UR_DEVICE_INFO_USM_DEVICE_SUPPORT);
        let start: *mut c_void = make!(urUSMDeviceAlloc(
            self.context,
            self.device,
            null(),
            Default::default(),
            bytes
        ));
        Pointer::of(start)
    }

    pub fn free(&self, memory: Pointer) {
        ok!(urUSMFree(self.context, memory.raw()));
    }

    /// New device memory that holds these values.
    pub fn upload<T>(&self, values: &[T]) -> Pointer {
        let (to, bytes) = (self.allocate(size_of_val(values)), size_of_val(values));
        enqueue!(urEnqueueUSMMemcpy(
            self.queue,
            true.into(),
            to.raw(),
            values.as_ptr().cast(),
            bytes
        ));
        to
    }

    /// New host USM that holds these values.
    pub fn host_usm<T: Copy>(&self, values: &[T]) -> Pointer {
        self.need(UR_DEVICE_INFO_USM_HOST_SUPPORT);
        let start: *mut c_void = make!(urUSMHostAlloc(
            self.context,
            null(),
            Default::default(),
            size_of_val(values)
        ));
        Pointer::of(start)
            .on_host(values.len())
            .copy_from_slice(values);
        Pointer::of(start)
    }

    pub fn download<T: Default + Clone>(&self, from: Pointer, count: usize) -> Vec<T> {
        let mut values = vec![T::default(); count];
        let (to, bytes) = (values.as_mut_ptr().cast(), count * size_of::<T>());
        enqueue!(urEnqueueUSMMemcpy(
            self.queue,
            true.into(),
            to,
            from.raw(),
            bytes
        ));
        values
    }

    #[track_caller]
    pub fn holds<T: Default + Clone + PartialEq + std::fmt::Debug>(
        &self,
        memory: Pointer,
        expected: &[T],
    ) {
        let found = self.download::<T>(memory, expected.len());
        if let Some(at) = found
            .iter()
            .zip(expected)
            .position(|(found, expected)| found != expected)
        {
            panic!("element {at} is {:?}, not {:?}", found[at], expected[at]);
        }
    }

    /// A new buffer that holds these values.
    pub fn buffer<T>(&self, values: &[T]) -> ur_mem_handle_t {
        let host = ur_buffer_properties_t {
            pHost: values.as_ptr().cast_mut().cast(),
            ..ur_buffer_properties_t::empty()
        };
        make!(urMemBufferCreate(
            self.context,
            UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER,
            size_of_val(values),
            &host
        ))
    }

    pub fn sub_buffer(
        &self,
        whole: ur_mem_handle_t,
        origin: usize,
        size: usize,
    ) -> ur_mem_handle_t {
        let region = ur_buffer_region_t {
            origin,
            size,
            ..ur_buffer_region_t::empty()
        };
        make!(urMemBufferPartition(
            whole,
            UR_MEM_FLAG_READ_WRITE,
            UR_BUFFER_CREATE_TYPE_REGION,
            &region
        ))
    }

    pub fn read<T: Default + Clone>(&self, buffer: ur_mem_handle_t) -> Vec<T> {
        let bytes: usize = ask!(urMemGetInfo(buffer, UR_MEM_INFO_SIZE)).value();
        let mut values = vec![T::default(); bytes / size_of::<T>()];
        enqueue!(urEnqueueMemBufferRead(
            self.queue,
            buffer,
            true.into(),
            0,
            bytes,
            values.as_mut_ptr().cast()
        ));
        values
    }
}

fn process_status(field: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status
        .split(field)
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap()
        .parse()
        .unwrap()
}

pub fn resident_bytes() -> usize {
    process_status("VmRSS:") << 10
}

pub fn thread_count() -> usize {
    process_status("Threads:")
}
