//! Memory objects: what buffers and images share, and the making and splitting of buffers.

use super::interop;
use super::prelude::*;
use crate::memory::with_retry;
use backend::{BufferRequest, Context as _, Memory as _, NativeHandle};

/// A buffer or an image.
pub struct Memory<B: Backend> {
    pub backend: B::Memory,
    pub kind: MemoryKind,
    flags: ur_mem_flags_t,
    /// The buffer that this is a sub-buffer of.
    parent: Option<Ref<Self>>,
    pub context: Ref<Context<B>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MemoryKind {
    Buffer,
    Image,
}

impl<B: Backend> Memory<B> {
    pub fn publish(
        context: &Object<Context<B>>,
        backend: B::Memory,
        kind: MemoryKind,
        flags: ur_mem_flags_t,
    ) -> ur_mem_handle_t {
        Object::publish(Self {
            backend,
            kind,
            flags,
            parent: None,
            context: context.share(),
        })
    }

    pub fn native_to_import(
        context: &Object<Context<B>>,
        native: Input<ur_native_handle_t>,
        properties: Input<*const ur_mem_native_properties_t>,
    ) -> Result<NativeHandle<ur_mem_handle_t>> {
        context.begin_interop()?;
        let is_owned = properties.optional().map(|given| given.isNativeHandleOwned);
        native.native(interop::ownership(is_owned))
    }

    /// Looks up a memory object, which must be this context's.
    #[inline]
    pub fn look_up_in<'a>(
        context: &Object<Context<B>>,
        handle: Input<'a, ur_mem_handle_t>,
    ) -> Result<&'a Object<Self>> {
        let memory = handle.object::<B>()?;
        context.ensure_owns("memory object", &memory.context)?;
        Ok(memory)
    }
}

/// The program's memory that a new object uses or copies, if the flags ask for either.
pub fn host_memory(flags: ur_mem_flags_t, host: *mut c_void) -> Result<Option<Address>> {
    let is_asked_for =
        flags.intersects(UR_MEM_FLAG_USE_HOST_POINTER | UR_MEM_FLAG_ALLOC_COPY_HOST_POINTER);
    let is_given = !host.is_null();
    ensure!(
        is_asked_for == is_given,
        UR_RESULT_ERROR_INVALID_HOST_PTR,
        "pHost goes with the flag USE_HOST_POINTER or ALLOC_COPY_HOST_POINTER; pass both or neither"
    );
    Ok(is_given.then(|| Address::of(host)))
}

pub fn buffer_create<B: Backend>(call: &Checked<urMemBufferCreate>) -> Result {
    let context = call.hContext().object::<B>()?;
    let bytes = call.size;
    ensure!(
        (1..=isize::MAX as usize).contains(&bytes),
        UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
        "a buffer cannot have {bytes} bytes"
    );
    let properties = call.pProperties().optional();
    let host = properties.map(|given| given.pHost).unwrap_or_default();
    let host = host_memory(call.flags, host)?;
    let request = BufferRequest {
        flags: call.flags,
        bytes,
        // SAFETY: the program has `size` bytes at `pHost`, for as long as its flags need them.
        host: host.map(|start| unsafe { Region::new(start, bytes) }),
    };
    let buffer = with_retry(|| context.backend().allocate_buffer(&request))?;
    let handle = Memory::publish(context, buffer, MemoryKind::Buffer, call.flags);
    call.phBuffer().set(handle);
    Ok(())
}

pub fn buffer_partition<B: Backend>(call: &Checked<urMemBufferPartition>) -> Result {
    let parent = call.hBuffer().object::<B>()?;
    let &ur_buffer_region_t { origin, size, .. } = call.pRegion().required()?;
    let whole = parent.backend.size();
    ensure!(
        parent.kind == MemoryKind::Buffer && parent.parent.is_none(),
        UR_RESULT_ERROR_INVALID_MEM_OBJECT,
        "only a whole buffer can be partitioned"
    );
    ensure!(
        size != 0 && origin.saturating_add(size) <= whole,
        UR_RESULT_ERROR_INVALID_BUFFER_SIZE,
        "{size} bytes from {origin} are no part of a buffer of {whole}"
    );
    let inherits_access = call.flags == ur_mem_flags_t::NONE;
    for limit in [UR_MEM_FLAG_READ_ONLY, UR_MEM_FLAG_WRITE_ONLY] {
        ensure!(
            !parent.flags.contains(limit) || call.flags.contains(limit) || inherits_access,
            UR_RESULT_ERROR_INVALID_VALUE,
            "the buffer is {limit:?}, so its parts must be too"
        );
    }
    let part = Memory {
        backend: parent.backend.sub_buffer(call.flags, origin, size)?,
        kind: MemoryKind::Buffer,
        flags: call.flags,
        parent: Some(parent.share()),
        context: parent.context.clone(),
    };
    call.phMem().set(Object::publish(part));
    Ok(())
}

pub fn buffer_create_with_native_handle<B: Backend>(
    call: &Checked<urMemBufferCreateWithNativeHandle>,
) -> Result {
    let context = call.hContext().object::<B>()?;
    let native = Memory::native_to_import(context, call.hNativeMem(), call.pProperties())?;
    let buffer = context.backend().imports()?.import_memory(native)?;
    let handle = Memory::publish(context, buffer, MemoryKind::Buffer, UR_MEM_FLAG_READ_WRITE);
    call.phMem().set(handle);
    Ok(())
}

pub fn get_native_handle<B: Backend>(call: &Checked<urMemGetNativeHandle>) -> Result {
    let memory = call.hMem().object::<B>()?;
    memory.context.begin_interop()?;
    let device = call.hDevice().optional_object::<B>()?;
    let native = match device.and_then(|device| device.backend.native().ok()) {
        Some(native_device) => memory.backend.native_on(native_device)?,
        None => memory.backend.native()?,
    };
    call.phNativeMem().set(ur_native_handle_t(native));
    Ok(())
}

pub fn get_info<B: Backend>(call: &Checked<urMemGetInfo>) -> Result {
    let memory = call.hMemory().object::<B>()?;
    answer!(call, |reply| match call.propName {
        UR_MEM_INFO_SIZE => reply.number(memory.backend.size()),
        UR_MEM_INFO_CONTEXT => reply.value::<ur_context_handle_t>(memory.context.handle()),
        UR_MEM_INFO_REFERENCE_COUNT => reply.number(memory.references()),
        _ => Ok(()),
    })
}
