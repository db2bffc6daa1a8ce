use super::*;

cases!(
    host_and_shared_memory_work_where_claimed,
    allocations_describe_themselves,
    allocations_are_aligned,
    bad_allocations_and_frees_are_refused,
    fills_take_any_pattern,
    rectangles_are_filled_and_copied,
    large_copies_keep_their_place_in_the_queue,
    hints_change_no_contents,
    a_context_copies_without_a_queue,
    host_memory_can_be_registered,
    virtual_memory_is_mapped_and_protected,
    another_process_opens_device_memory
);

fn host_and_shared_memory_work_where_claimed(rig: &Rig) {
    for (kind, claim) in [
        (UR_USM_TYPE_HOST, UR_DEVICE_INFO_USM_HOST_SUPPORT),
        (UR_USM_TYPE_SHARED, UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT),
    ] {
        let (mut start, pool) = (null_mut(), Default::default());
        let result = match kind {
            UR_USM_TYPE_HOST => call!(urUSMHostAlloc(rig.context, null(), pool, 400, &mut start)),
            _ => call!(urUSMSharedAlloc(
                rig.context,
                rig.device,
                null(),
                pool,
                400,
                &mut start
            )),
        };
        assert_eq!(
            result == UR_RESULT_SUCCESS,
            rig.has(claim),
            "{kind:?}: {result:?}"
        );
        if !rig.has(claim) {
            mentions(ur_conformance::calls::last_error().0, "SVM");
            continue;
        }
        let memory = Pointer::of(start);
        ask!(urUSMGetMemAllocInfo(
            rig.context,
            start,
            UR_USM_ALLOC_INFO_TYPE
        ))
        .is(kind);
        memory.on_host(100).fill(20);
        wait(rig.affine(memory, 100, 2, 2).event());
        assert_eq!(memory.on_host::<i32>(100), [42; 100]);
        rig.free(memory);
    }
}

fn allocations_describe_themselves(rig: &Rig) {
    let memory = rig.allocate(1000);
    let about = |pointer: Pointer, query| {
        ask!(urUSMGetMemAllocInfo(rig.context, pointer.raw(), query)).number()
    };
    assert_eq!(
        about(memory.plus(999), UR_USM_ALLOC_INFO_TYPE),
        u64::from(UR_USM_TYPE_DEVICE.0)
    );
    assert_eq!(
        about(memory.plus(999), UR_USM_ALLOC_INFO_BASE_PTR),
        memory.0 as u64
    );
    assert_eq!(about(memory, UR_USM_ALLOC_INFO_SIZE), 1000);
    assert_eq!(
        about(memory, UR_USM_ALLOC_INFO_DEVICE),
        rig.device.0.addr() as u64
    );
    rig.free(memory);
    for unknown in [memory, Pointer::of(&memory)] {
        assert_eq!(
            about(unknown, UR_USM_ALLOC_INFO_TYPE),
            u64::from(UR_USM_TYPE_UNKNOWN.0)
        );
    }
}

fn allocations_are_aligned(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_USM_DEVICE_SUPPORT);
    for align in [1, 16, 128, 4096, 1 << 16] {
        let how = ur_usm_desc_t {
            align,
            ..ur_usm_desc_t::empty()
        };
        let start: *mut c_void = make!(urUSMDeviceAlloc(
            rig.context,
            rig.device,
            &how,
            Default::default(),
            100
        ));
        assert!(start.addr().is_multiple_of(align as usize));
        rig.affine(Pointer::of(start), 25, 0, 7).run();
        rig.holds(Pointer::of(start), &[7; 25]);
        rig.free(Pointer::of(start));
    }
    let mut start = null_mut();
    let pitch: usize = make!(urUSMPitchedAllocExp(
        rig.context,
        rig.device,
        null(),
        Default::default(),
        100,
        3,
        4,
        &mut start
    ));
    assert!(
        pitch >= 100
            && ask!(urUSMGetMemAllocInfo(
                rig.context,
                start,
                UR_USM_ALLOC_INFO_SIZE
            ))
            .value::<usize>()
                >= 3 * pitch
    );
}

fn bad_allocations_and_frees_are_refused(rig: &Rig) {
    let memory = rig.allocate(64);
    let allocate = |align, bytes| {
        let how = ur_usm_desc_t {
            align,
            ..ur_usm_desc_t::empty()
        };
        call!(urUSMDeviceAlloc(
            rig.context,
            rig.device,
            &how,
            Default::default(),
            bytes,
            &mut null_mut()
        ))
    };
    assert_eq!(
        [allocate(0, 0), allocate(0, usize::MAX)],
        [UR_RESULT_ERROR_INVALID_USM_SIZE; 2]
    );
    assert_eq!(allocate(3, 64), UR_RESULT_ERROR_INVALID_VALUE);
    assert_ne!(allocate(0, 1 << 50), UR_RESULT_SUCCESS);
    fails!(
        UR_RESULT_ERROR_INVALID_MEM_OBJECT,
        urUSMFree(rig.context, memory.plus(4).raw())
    );
    rig.free(memory);
    mentions(
        fails!(
            UR_RESULT_ERROR_INVALID_MEM_OBJECT,
            urUSMFree(rig.context, memory.raw())
        ),
        "freed already",
    );
}

fn fills_take_any_pattern(rig: &Rig) {
    for queue in ORDERS.map(|order| rig.new_queue(order)) {
        for (length, offset) in [
            (1, 1),
            (2, 2),
            (3, 1),
            (4, 4),
            (4, 1),
            (8, 8),
            (16, 16),
            (24, 8),
            (128, 128),
            (4097, 0),
        ] {
            let (pattern, repeats) = (random_bytes(length), 100_000 / length);
            let memory = rig.upload(&vec![0u8; offset + length * repeats + 1]);
            wait(event!(urEnqueueUSMFill(
                queue,
                memory.plus(offset).raw(),
                length,
                pattern.as_ptr().cast(),
                length * repeats
            )));
            rig.holds(
                memory,
                &[vec![0; offset], pattern.repeat(repeats), vec![0]].concat(),
            );
        }
    }
    fails!(
        UR_RESULT_ERROR_INVALID_SIZE,
        urEnqueueUSMFill(
            rig.queue,
            rig.allocate(8).raw(),
            3,
            [0u8; 3].as_ptr().cast(),
            8,
            0,
            null(),
            null_mut()
        )
    );
}

fn rectangles_are_filled_and_copied(rig: &Rig) {
    let (from, to, mut host) = (
        rig.upload(&[0u8; 10 * 7]),
        rig.upload(&[9u8; 8 * 7]),
        [0u8; 6 * 7],
    );
    enqueue!(urEnqueueUSMFill2D(
        rig.queue,
        from.raw(),
        10,
        3,
        [1u8, 2, 3].as_ptr().cast(),
        6,
        7
    ));
    rig.holds(from, &[1u8, 2, 3, 1, 2, 3, 0, 0, 0, 0].repeat(7));
    enqueue!(urEnqueueUSMMemcpy2D(
        rig.queue,
        false.into(),
        to.raw(),
        8,
        from.plus(1).raw(),
        10,
        5,
        7
    ));
    enqueue!(urEnqueueUSMMemcpy2D(
        rig.queue,
        true.into(),
        host.as_mut_ptr().cast(),
        6,
        to.raw(),
        8,
        6,
        7
    ));
    assert_eq!(host[..], [2, 3, 1, 2, 3, 9].repeat(7));
}

fn large_copies_keep_their_place_in_the_queue(rig: &Rig) {
    for bytes in [1 << 20, (70 << 20) + 13] {
        let (mut source, mut between, mut result) =
            (random_bytes(bytes), vec![0u8; bytes], vec![0u8; bytes]);
        let [one, other, middle] = [
            rig.upload(&source),
            rig.allocate(bytes),
            Pointer::of(between.as_mut_ptr()),
        ];
        rig.slow(one, 7).run();
        for (to, from) in [
            (middle, one),
            (other, middle),
            (Pointer::of(result.as_mut_ptr()), other),
        ] {
            enqueue!(urEnqueueUSMMemcpy(
                rig.queue,
                false.into(),
                to.raw(),
                from.raw(),
                bytes
            ));
        }
        rig.finish();
        source[..4].copy_from_slice(&7i32.to_ne_bytes());
        assert!(result == source, "{bytes} bytes");
    }
}

fn hints_change_no_contents(rig: &Rig) {
    let (queue, code) = (rig.queue, UR_RESULT_ERROR_INVALID_NULL_POINTER);
    fails!(
        code,
        urEnqueueUSMPrefetch(queue, null(), 4, Default::default(), 0, null(), null_mut())
    );
    fails!(
        code,
        urEnqueueUSMAdvise(queue, null(), 4, UR_USM_ADVICE_FLAG_DEFAULT, null_mut())
    );
    rig.need(UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT);
    let shared: *mut c_void = make!(urUSMSharedAlloc(
        rig.context,
        rig.device,
        null(),
        Default::default(),
        4096
    ));
    Pointer::of(shared).on_host(1024).fill(5);
    for memory in [Pointer::of(shared), rig.upload(&[5; 1024])] {
        for &advice in ur_usm_advice_flags_t::KNOWN {
            wait(make!(urEnqueueUSMAdvise(
                rig.queue,
                memory.raw(),
                4096,
                advice
            )));
        }
        for &direction in ur_usm_migration_flags_t::KNOWN {
            enqueue!(urEnqueueUSMPrefetch(
                rig.queue,
                memory.raw(),
                4096,
                direction
            ));
        }
        rig.holds(memory, &[5; 1024]);
    }
}

fn a_context_copies_without_a_queue(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_USM_CONTEXT_MEMCPY_SUPPORT_EXP);
    let to = rig.upload(&[0, 0]);
    ok!(urUSMContextMemcpyExp(
        rig.context,
        to.raw(),
        rig.upload(&[4, 2]).raw(),
        8
    ));
    rig.holds(to, &[4, 2]);
}

fn host_memory_can_be_registered(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_USM_HOST_ALLOC_REGISTER_SUPPORT_EXP);
    let host = Pointer(
        vec![20; 4096]
            .leak()
            .as_ptr()
            .expose_provenance()
            .next_multiple_of(4096),
    );
    ok!(urUSMHostAllocRegisterExp(
        rig.context,
        host.raw(),
        4096,
        null()
    ));
    wait(rig.affine(host, 1024, 2, 2).event());
    ok!(urUSMHostAllocUnregisterExp(rig.context, host.raw()));
    fails!(
        UR_RESULT_ERROR_INVALID_VALUE,
        urUSMHostAllocUnregisterExp(rig.context, host.raw())
    );
    assert_eq!(host.on_host::<i32>(1024), [42; 1024]);
}

fn virtual_memory_is_mapped_and_protected(rig: &Rig) {
    rig.need(UR_DEVICE_INFO_VIRTUAL_MEMORY_SUPPORT);
    let page: usize = ask!(urVirtualMemGranularityGetInfo(
        rig.context,
        rig.device,
        1,
        UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM
    ))
    .value();
    fails!(
        UR_RESULT_ERROR_INVALID_SIZE,
        urPhysicalMemCreate(
            rig.context,
            rig.device,
            page + 1,
            null(),
            &mut Default::default()
        )
    );
    let start: *mut c_void = make!(urVirtualMemReserve(rig.context, null(), 2 * page));
    let (views, physical) = (
        [Pointer::of(start), Pointer::of(start).plus(page)],
        make!(urPhysicalMemCreate(rig.context, rig.device, page, null())),
    );
    views.iter().for_each(|view| {
        ok!(urVirtualMemMap(
            rig.context,
            view.raw(),
            page,
            physical,
            0,
            UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE
        ))
    });
    ask!(urPhysicalMemGetInfo(physical, UR_PHYSICAL_MEM_INFO_SIZE)).is(page);
    wait(rig.affine(views[0], 16, 0, 42).event());
    ok!(urVirtualMemSetAccess(
        rig.context,
        views[1].raw(),
        page,
        UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY
    ));
    ask!(urVirtualMemGetInfo(
        rig.context,
        views[1].raw(),
        page,
        UR_VIRTUAL_MEM_INFO_ACCESS_MODE
    ))
    .is(UR_VIRTUAL_MEM_ACCESS_FLAG_READ_ONLY);
    rig.holds(views[1], &[42; 16]);
    views
        .iter()
        .for_each(|view| ok!(urVirtualMemUnmap(rig.context, view.raw(), page)));
    counts_references!(
        physical,
        urPhysicalMemRetain,
        urPhysicalMemRelease,
        urPhysicalMemGetInfo,
        UR_PHYSICAL_MEM_INFO_REFERENCE_COUNT
    );
    ok!(urVirtualMemFree(rig.context, start, 2 * page));
}

/// The case starts itself again, with the token in this variable.
fn another_process_opens_device_memory(rig: &Rig) {
    const TOKEN: &str = "UR_CONFORMANCE_TOKEN";
    rig.need(UR_DEVICE_INFO_IPC_MEMORY_SUPPORT_EXP);
    if let Ok(token) = std::env::var(TOKEN) {
        let mut token: Vec<u8> = serde_json::from_str(&token).unwrap();
        let opened: *mut c_void = make!(urIPCOpenMemHandleExp(
            rig.context,
            rig.device,
            token.as_mut_ptr().cast(),
            token.len()
        ));
        wait(rig.affine(Pointer::of(opened), 4, 2, 2).event());
        return ok!(urIPCCloseMemHandleExp(rig.context, opened));
    }
    let (_neighbour, memory, mut token) = (rig.upload(&[0; 4]), rig.upload(&[20; 4]), null_mut());
    let bytes = make!(urIPCGetMemHandleExp(rig.context, memory.raw(), &mut token));
    fails!(
        UR_RESULT_ERROR_INVALID_VALUE,
        urIPCOpenMemHandleExp(rig.context, rig.device, token, bytes - 1, &mut null_mut())
    );
    let mut child = std::process::Command::new(std::env::current_exe().unwrap());
    child.args(std::env::args_os().skip(1)).env(
        TOKEN,
        serde_json::to_string(Pointer::of(token).on_host::<u8>(bytes)).unwrap(),
    );
    assert!(child.status().unwrap().success());
    ok!(urIPCPutMemHandleExp(rig.context, token));
    rig.holds(memory, &[42; 4]);
}
