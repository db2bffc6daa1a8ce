//! Sharing memory and events with other APIs and processes, and importing host memory.
//!
//! Memory that this runtime exports stands in for another API's. `programs/sycl/vulkan.cpp` shares
//! memory and semaphores with a real one.

use super::bindless::pixels::{FORMAT, Pixels, numbers};
use super::*;
use std::os::fd::{IntoRawFd, RawFd};
use std::path::Path;

cases!(
    exported_memory_is_imported,
    imported_memory_holds_an_image,
    bad_exports_are_refused,
    only_semaphores_are_used_as_such,
    bad_descriptors_are_refused_and_stay_open,
    another_process_maps_physical_memory,
    another_process_signals_an_event,
    bad_tokens_are_refused,
    imported_host_memory_is_copied
);

const DESCRIPTOR: ur_exp_external_mem_type_t = UR_EXP_EXTERNAL_MEM_TYPE_OPAQUE_FD;
const VALUE: ur_result_t = UR_RESULT_ERROR_INVALID_VALUE;

fn is_open(descriptor: RawFd) -> bool {
    Path::new(&format!("/proc/self/fd/{descriptor}")).is_symlink()
}

fn open_descriptors() -> usize {
    std::fs::read_dir("/proc/self/fd").unwrap().count()
}

fn allocate_exportable(rig: &Rig, bytes: usize) -> Pointer {
    rig.need(UR_DEVICE_INFO_MEMORY_EXPORT_EXPORTABLE_DEVICE_MEM_EXP);
    let start: *mut c_void = make!(urMemoryExportAllocExportableMemoryExp(
        rig.context,
        rig.device,
        0,
        bytes,
        DESCRIPTOR
    ));
    Pointer::of(start)
}

fn export(rig: &Rig, exportable: Pointer) -> RawFd {
    let mut descriptor: RawFd = -1;
    ok!(urMemoryExportExportMemoryHandleExp(
        rig.context,
        rig.device,
        DESCRIPTOR,
        exportable.raw(),
        (&raw mut descriptor).cast()
    ));
    descriptor
}

fn try_import(
    rig: &Rig,
    descriptor: RawFd,
    bytes: usize,
) -> Result<ur_exp_external_mem_handle_t, ur_result_t> {
    let file = ur_exp_file_descriptor_t {
        fd: descriptor,
        ..ur_exp_file_descriptor_t::empty()
    };
    let mut description = ur_exp_external_mem_desc_t {
        pNext: (&raw const file).cast(),
        ..ur_exp_external_mem_desc_t::empty()
    };
    let mut memory = Default::default();
    match call!(urBindlessImagesImportExternalMemoryExp(
        rig.context,
        rig.device,
        bytes,
        DESCRIPTOR,
        &mut description,
        &mut memory
    )) {
        UR_RESULT_SUCCESS => Ok(memory),
        code => Err(code),
    }
}

/// The import takes the descriptor over, and its mapping outlives the import's release.
fn exported_memory_is_imported(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_EXTERNAL_MEMORY_IMPORT_SUPPORT_EXP);
    let (context, device) = (rig.context, rig.device);
    let can_import: ur_bool_t = make!(urBindlessImagesSupportsImportingHandleTypeExp(
        device, DESCRIPTOR
    ));
    assert!(bool::from(can_import));
    let bytes = rig.page_bytes();
    let round = || {
        let exportable = allocate_exportable(rig, bytes);
        wait(rig.affine(exportable, 2048, 0, 20).event());
        let imported = try_import(rig, export(rig, exportable), bytes).unwrap();

        let (whole, start) = (bytes as u64, &mut null_mut());
        fails!(
            VALUE,
            urBindlessImagesMapExternalLinearMemoryExp(
                context, device, 4096, whole, imported, start
            )
        );
        let mapped: *mut c_void = make!(urBindlessImagesMapExternalLinearMemoryExp(
            context, device, 4096, 4096, imported
        ));
        ok!(urBindlessImagesReleaseExternalMemoryExp(
            context, device, imported
        ));
        rig.affine(Pointer::of(mapped), 2, 2, 2).run();
        rig.holds(exportable.plus(4092), &[20, 42, 42, 20]);

        let unmap = || {
            call!(urBindlessImagesFreeMappedLinearMemoryExp(
                context, device, mapped
            ))
        };
        assert_eq!([unmap(), unmap()], [UR_RESULT_SUCCESS, VALUE]);
        let free = || {
            call!(urMemoryExportFreeExportableMemoryExp(
                context,
                device,
                exportable.raw()
            ))
        };
        assert_eq!([free(), free()], [UR_RESULT_SUCCESS, VALUE]);
    };
    round();
    let descriptors = open_descriptors();
    (0..10).for_each(|_| round());
    assert_eq!(open_descriptors(), descriptors);
}

/// Two images over the same memory have the same pixels.
fn imported_memory_holds_an_image(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_EXTERNAL_MEMORY_IMPORT_SUPPORT_EXP);
    let (context, device) = (rig.context, rig.device);
    let bytes = rig.page_bytes();
    let descriptor = export(rig, allocate_exportable(rig, bytes));
    let imported = try_import(rig, descriptor, bytes).unwrap();
    let map = |size| {
        let mut image = Pixels::of_image(Default::default(), UR_MEM_TYPE_IMAGE2D, size);
        let result = call!(urBindlessImagesMapExternalArrayExp(
            context,
            device,
            &FORMAT,
            &image.shape,
            imported,
            &mut image.memory
        ));
        (result, image)
    };
    assert_eq!(map([4096, 4096, 1]).0, UR_RESULT_ERROR_INVALID_IMAGE_SIZE);
    let [written, read] = [(); 2].map(|()| {
        let (result, image) = map([8, 4, 1]);
        assert_eq!(result, UR_RESULT_SUCCESS, "{}", last_message());
        image
    });
    ok!(urBindlessImagesReleaseExternalMemoryExp(
        context, device, imported
    ));
    written.write(rig, numbers(32));
    written.free(rig);
    assert_eq!(read.read(rig), numbers(32));
    read.free(rig);
}

fn only_semaphores_are_used_as_such(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_EXTERNAL_SEMAPHORE_IMPORT_SUPPORT_EXP);
    let (queue, no_value) = (rig.queue, false.into());
    let other = ur_exp_external_semaphore_handle_t(rig.new_queue(IN_ORDER).0);
    let results = [
        try_enqueue!(urBindlessImagesWaitExternalSemaphoreExp(
            queue, other, no_value, 0
        )),
        try_enqueue!(urBindlessImagesSignalExternalSemaphoreExp(
            queue, other, no_value, 0
        )),
        call!(urBindlessImagesReleaseExternalSemaphoreExp(
            rig.context,
            rig.device,
            other
        )),
    ];
    assert_eq!(results, [UR_RESULT_ERROR_INVALID_ARGUMENT; 3]);
    rig.finish();
}

fn bad_exports_are_refused(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_MEMORY_EXPORT_EXPORTABLE_DEVICE_MEM_EXP);
    let (context, device) = (rig.context, rig.device);
    let of_windows = UR_EXP_EXTERNAL_MEM_TYPE_WIN32_NT;
    for (alignment, bytes, kind, code) in [
        (3, 64, DESCRIPTOR, UR_RESULT_ERROR_UNSUPPORTED_ALIGNMENT),
        (1 << 40, 64, DESCRIPTOR, VALUE),
        (0, 0, DESCRIPTOR, UR_RESULT_ERROR_INVALID_USM_SIZE),
        (0, usize::MAX, DESCRIPTOR, UR_RESULT_ERROR_UNSUPPORTED_SIZE),
        (0, 64, of_windows, UR_RESULT_ERROR_UNSUPPORTED_FEATURE),
    ] {
        let start = &mut null_mut();
        fails!(
            code,
            urMemoryExportAllocExportableMemoryExp(context, device, alignment, bytes, kind, start)
        );
    }
    let ordinary = rig.allocate(64).raw();
    let message = fails!(
        VALUE,
        urMemoryExportExportMemoryHandleExp(context, device, DESCRIPTOR, ordinary, zeroes().raw())
    );
    mentions(message, "no exportable memory");
}

/// One descriptor is of a file that no driver has exported, and the others are not open.
fn bad_descriptors_are_refused_and_stay_open(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_EXTERNAL_MEMORY_IMPORT_SUPPORT_EXP);
    rig.need(UR_DEVICE_INFO_EXTERNAL_SEMAPHORE_IMPORT_SUPPORT_EXP);
    let plain_file = std::fs::File::open("/dev/null").unwrap().into_raw_fd();
    let round = || {
        for descriptor in [plain_file, -1, 100_000] {
            assert_eq!(try_import(rig, descriptor, 4096), Err(VALUE));
            mentions(last_message(), "descriptor");

            let file = ur_exp_file_descriptor_t {
                fd: descriptor,
                ..ur_exp_file_descriptor_t::empty()
            };
            let mut description = ur_exp_external_semaphore_desc_t {
                pNext: (&raw const file).cast(),
                ..ur_exp_external_semaphore_desc_t::empty()
            };
            let message = fails!(
                VALUE,
                urBindlessImagesImportExternalSemaphoreExp(
                    rig.context,
                    rig.device,
                    UR_EXP_EXTERNAL_SEMAPHORE_TYPE_OPAQUE_FD,
                    &mut description,
                    &mut Default::default()
                )
            );
            mentions(message, "descriptor");
        }
    };
    round();
    let descriptors = open_descriptors();
    (0..10).for_each(|_| round());
    assert_eq!(open_descriptors(), descriptors);
    assert!(is_open(plain_file));
}

fn map(rig: &Rig, physical: ur_physical_mem_handle_t) -> Pointer {
    let page = rig.page_bytes();
    let start: *mut c_void = make!(urVirtualMemReserve(rig.context, null(), page));
    let access = UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE;
    ok!(urVirtualMemMap(
        rig.context,
        start,
        page,
        physical,
        0,
        access
    ));
    Pointer::of(start)
}

fn physical_page(rig: &Rig, flags: ur_physical_mem_flags_t) -> ur_physical_mem_handle_t {
    let properties = ur_physical_mem_properties_t {
        flags,
        ..ur_physical_mem_properties_t::empty()
    };
    let page = rig.page_bytes();
    make!(urPhysicalMemCreate(
        rig.context,
        rig.device,
        page,
        &properties
    ))
}

fn another_process_maps_physical_memory(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_IPC_PHYSICAL_MEMORY_SUPPORT_EXP);
    let (context, device) = (rig.context, rig.device);
    if let Some(token) = token_from_parent() {
        let start = token.as_ptr().cast();
        let opened = make!(urIPCOpenPhysMemHandleExp(
            context,
            device,
            start,
            token.len()
        ));
        ask!(urPhysicalMemGetInfo(opened, UR_PHYSICAL_MEM_INFO_SIZE)).is(rig.page_bytes());
        let memory = map(rig, opened);
        wait(rig.affine(memory, 4, 2, 2).event());
        ok!(urVirtualMemUnmap(context, memory.raw(), rig.page_bytes()));
        ok!(urIPCClosePhysMemHandleExp(context, opened));
        return;
    }

    let physical = physical_page(rig, UR_PHYSICAL_MEM_FLAG_ENABLE_IPC);
    let memory = map(rig, physical);
    wait(rig.affine(memory, 4, 0, 20).event());
    let mut token = null_mut();
    let bytes = make!(urIPCGetPhysMemHandleExp(context, physical, &mut token));
    let copy = Pointer::of(token).on_host::<u8>(bytes).to_vec();
    run_again_with_token(&copy);
    rig.holds(memory, &[42; 4]);

    // A token that has been put back opens nothing.
    ok!(urIPCPutPhysMemHandleExp(context, token));
    let (stale, opened) = (copy.as_ptr().cast(), &mut Default::default());
    fails!(
        VALUE,
        urIPCOpenPhysMemHandleExp(context, device, stale, bytes, opened)
    );
}

/// The other process signals the event behind slow work, and leaves it to this one to wait.
fn another_process_signals_an_event(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_IPC_EVENT_SUPPORT_EXP);
    let context = rig.context;
    if let Some(tokens) = token_from_parent() {
        let (mut of_memory, of_event): (Vec<u8>, Vec<u8>) =
            serde_json::from_slice(&tokens).unwrap();
        let start = of_memory.as_mut_ptr().cast();
        let memory: *mut c_void = make!(urIPCOpenMemHandleExp(
            context,
            rig.device,
            start,
            of_memory.len()
        ));
        let start = of_event.as_ptr().cast();
        let event = make!(urIPCOpenEventHandleExp(context, start, of_event.len()));
        // The first process has signalled the event behind slow work of its own.
        let queue = rig.new_queue(OUT_OF_ORDER);
        let doubled = rig
            .affine(Pointer::of(memory), 1, 2, 0)
            .on(queue)
            .after(event);
        reusable_event::signal(queue, event, &[doubled.event()]);
        wait(event);
        ok!(urEventRelease(event));
        ok!(urIPCCloseMemHandleExp(context, memory));
        return;
    }

    let memory = rig.upload(&[0]);
    let event = reusable_event::create(rig, UR_EXP_EVENT_FLAG_IPC_EXP);
    let [mut of_memory, mut of_event] = [null_mut(); 2];
    let memory_bytes = make!(urIPCGetMemHandleExp(context, memory.raw(), &mut of_memory));
    let event_bytes = make!(urIPCGetEventHandleExp(event, &mut of_event));
    let tokens = (
        Pointer::of(of_memory).on_host::<u8>(memory_bytes),
        Pointer::of(of_event).on_host::<u8>(event_bytes),
    );
    // This outlasts the start of the other process.
    let slow = rig.slow(memory, 21);
    (0..30).for_each(|_| slow.run());
    reusable_event::signal(rig.queue, event, &[]);
    run_again_with_token(&serde_json::to_vec(&tokens).unwrap());
    wait(event);
    rig.holds(memory, &[42]);
    ok!(urIPCPutEventHandleExp(context, of_event));
    fails!(VALUE, urIPCPutEventHandleExp(context, of_event));
}

fn bad_tokens_are_refused(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_IPC_PHYSICAL_MEMORY_SUPPORT_EXP);
    rig.need(UR_DEVICE_INFO_IPC_EVENT_SUPPORT_EXP);
    let (context, device) = (rig.context, rig.device);
    let mut token = null_mut();
    let private = physical_page(rig, ur_physical_mem_flags_t::NONE);
    let message = fails!(
        UR_RESULT_ERROR_INVALID_ARGUMENT,
        urIPCGetPhysMemHandleExp(context, private, &mut token, &mut 0)
    );
    mentions(message, "UR_PHYSICAL_MEM_FLAG_ENABLE_IPC");
    let ordinary = event!(urEnqueueEventsWait(rig.queue));
    let message = fails!(
        UR_RESULT_ERROR_INVALID_EVENT,
        urIPCGetEventHandleExp(ordinary, &mut token, &mut 0)
    );
    mentions(message, "UR_EXP_EVENT_FLAG_IPC_EXP");

    let shared = physical_page(rig, UR_PHYSICAL_MEM_FLAG_ENABLE_IPC);
    let bytes = make!(urIPCGetPhysMemHandleExp(context, shared, &mut token));
    for (data, size) in [(token, bytes - 1), (zeroes().raw(), bytes)] {
        let opened = &mut Default::default();
        fails!(
            VALUE,
            urIPCOpenPhysMemHandleExp(context, device, data, size, opened)
        );
    }
    let event = reusable_event::create(rig, UR_EXP_EVENT_FLAG_IPC_EXP);
    let bytes = make!(urIPCGetEventHandleExp(event, &mut token));
    for (data, size) in [(token, bytes - 1), (zeroes().raw(), bytes)] {
        let opened = &mut Default::default();
        fails!(VALUE, urIPCOpenEventHandleExp(context, data, size, opened));
    }
}

/// An import changes no copy, whether that lies inside the range, or reaches across its edges.
fn imported_host_memory_is_copied(rig: &Rig) {
    const BYTES: usize = 64 * 4096;
    let values = random_bytes(BYTES);
    let host = host_pages(64);
    host.on_host(BYTES).copy_from_slice(&values);
    let device = rig.allocate(BYTES);
    let imported = host.plus(5000);
    for _ in 0..2 {
        ok!(urUSMImportExp(rig.context, imported.raw(), 100_000));
    }
    for (start, end) in [(6000, 9000), (0, 50_000), (50_000, BYTES), (0, BYTES)] {
        let part = host.plus(start);
        enqueue_copy(rig.queue, device, part, end - start);
        rig.holds(device, &values[start..end]);
        part.on_host(end - start).fill(0u8);
        enqueue_copy(rig.queue, part, device, end - start);
        rig.finish();
        assert!(host.on_host::<u8>(BYTES) == values, "from {start} to {end}");
    }
    ok!(urUSMReleaseExp(rig.context, imported.raw()));
    enqueue_copy(rig.queue, device, host, BYTES);
    rig.holds(device, &values);
}
