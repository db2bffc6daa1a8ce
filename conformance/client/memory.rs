//! Making USM and buffers, and reading them back.
//!
//! The rig's transfers block, and go to its in-order queue. So each comes after the earlier
//! commands of that queue, and waits for no other.

use crate::prelude::*;
use std::fmt::Debug;

/// Lets an allocation come from the default pool.
pub const NO_POOL: ur_usm_pool_handle_t = ur_usm_pool_handle_t(null_mut());

/// An address of USM or host memory, which threads may share.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pointer(pub usize);

impl Pointer {
    pub const NULL: Self = Self(0);

    pub fn of<T>(pointer: *const T) -> Self {
        Self(pointer.expose_provenance())
    }

    /// Ordinary host memory that holds these values, and lasts as long as the process.
    pub fn leak<T>(values: Vec<T>) -> Self {
        Self::of(values.leak().as_mut_ptr())
    }

    pub fn raw(self) -> *mut c_void {
        std::ptr::with_exposed_provenance_mut(self.0)
    }

    pub fn plus(self, bytes: usize) -> Self {
        Self(self.0 + bytes)
    }

    /// The elements at this address. The host must be able to reach them.
    pub fn on_host<'a, T>(self, count: usize) -> &'a mut [T] {
        // SAFETY: cases use this on live host memory of that many `T`s, which no command is
        // writing. A mistake harms only the case's own process, as the crate's comment says.
        unsafe { std::slice::from_raw_parts_mut(self.raw().cast(), count) }
    }
}

/// Queues a USM copy that does not block and has no event.
#[track_caller]
pub fn enqueue_copy(queue: ur_queue_handle_t, to: Pointer, from: Pointer, bytes: usize) {
    enqueue!(urEnqueueUSMMemcpy(
        queue,
        NON_BLOCKING,
        to.raw(),
        from.raw(),
        bytes
    ));
}

impl Rig {
    /// New device memory. It skips the case on a device that has none.
    pub fn allocate(&self, bytes: usize) -> Pointer {
        self.need(UR_DEVICE_INFO_USM_DEVICE_SUPPORT);
        let start: *mut c_void = make!(urUSMDeviceAlloc(
            self.context,
            self.device,
            null(),
            NO_POOL,
            bytes
        ));
        Pointer::of(start)
    }

    pub fn free(&self, memory: Pointer) {
        ok!(urUSMFree(self.context, memory.raw()));
    }

    /// New device memory that holds these values.
    pub fn upload<T>(&self, values: &[T]) -> Pointer {
        let bytes = size_of_val(values);
        let from = values.as_ptr().cast();
        let to = self.allocate(bytes);
        enqueue!(urEnqueueUSMMemcpy(
            self.queue,
            BLOCKING,
            to.raw(),
            from,
            bytes
        ));
        to
    }

    /// New host USM that holds these values. It skips the case on a device that has none.
    pub fn host_usm<T: Copy>(&self, values: &[T]) -> Pointer {
        self.need(UR_DEVICE_INFO_USM_HOST_SUPPORT);
        let bytes = size_of_val(values);
        let start: *mut c_void = make!(urUSMHostAlloc(self.context, null(), NO_POOL, bytes));
        let memory = Pointer::of(start);
        memory.on_host(values.len()).copy_from_slice(values);
        memory
    }

    pub fn download<T: Default + Clone>(&self, from: Pointer, count: usize) -> Vec<T> {
        let mut values = vec![T::default(); count];
        let to = values.as_mut_ptr().cast();
        let bytes = count * size_of::<T>();
        enqueue!(urEnqueueUSMMemcpy(
            self.queue,
            BLOCKING,
            to,
            from.raw(),
            bytes
        ));
        values
    }

    /// Asserts that the memory starts with these values.
    #[track_caller]
    pub fn holds<T: Default + Clone + PartialEq + Debug>(&self, memory: Pointer, expected: &[T]) {
        let found = self.download::<T>(memory, expected.len());
        if let Some(at) = first_difference(&found, expected) {
            panic!("element {at} is {:?}, not {:?}", found[at], expected[at]);
        }
    }

    /// A new buffer that holds these values.
    pub fn buffer<T>(&self, values: &[T]) -> ur_mem_handle_t {
        let properties = ur_buffer_properties_t {
            pHost: values.as_ptr().cast_mut().cast(),
            ..ur_buffer_properties_t::empty()
        };
        let flags = UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER;
        let bytes = size_of_val(values);
        make!(urMemBufferCreate(self.context, flags, bytes, &properties))
    }

    /// `origin` and `size` are in bytes.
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
        let kind = UR_BUFFER_CREATE_TYPE_REGION;
        make!(urMemBufferPartition(
            whole,
            UR_MEM_FLAG_READ_WRITE,
            kind,
            &region
        ))
    }

    /// All of a buffer's contents.
    pub fn read<T: Default + Clone>(&self, buffer: ur_mem_handle_t) -> Vec<T> {
        let bytes: usize = ask!(urMemGetInfo(buffer, UR_MEM_INFO_SIZE)).value();
        let mut values = vec![T::default(); bytes / size_of::<T>()];
        let to = values.as_mut_ptr().cast();
        enqueue!(urEnqueueMemBufferRead(
            self.queue, buffer, BLOCKING, 0, bytes, to
        ));
        values
    }
}

pub(crate) fn first_difference<T: PartialEq>(one: &[T], other: &[T]) -> Option<usize> {
    one.iter()
        .zip(other)
        .position(|(left, right)| left != right)
}
