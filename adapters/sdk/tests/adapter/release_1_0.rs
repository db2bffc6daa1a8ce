//! The optional methods of release 1.0, whose tuples and booleans the shims must keep straight.

use crate::client::*;
use crate::mock::take_log;
use ur_adapter_sdk::prelude::*;

#[test]
fn clocks_and_peer_access_reach_the_old_methods() {
    let client = Client::new();
    let device = client.device;
    let mut host_time = 0;
    let device_time = output!(urDeviceGetGlobalTimestamps {
        hDevice: device,
        pHostTimestamp: &raw mut host_time,
    } -> pDeviceTimestamp);
    assert_eq!([device_time, host_time], [1, 2]);

    succeed!(urUsmP2PEnablePeerAccessExp {
        commandDevice: device,
        peerDevice: device
    });
    succeed!(urUsmP2PDisablePeerAccessExp {
        commandDevice: device,
        peerDevice: device
    });
    assert_eq!(take_log(), ["peer access true", "peer access false"]);
}

#[test]
fn a_failed_link_still_gives_its_program_and_a_global_its_size() {
    let client = Client::new();
    client.with_queue(|context, _| {
        let part = new_program(context);
        let mut linked = ur_program_handle_t::default();
        let code = attempt!(urProgramLink {
            hContext: context,
            count: 1,
            phPrograms: &part,
            phProgram: &raw mut linked,
        });
        assert_eq!(code, UR_RESULT_ERROR_PROGRAM_LINK_FAILURE);

        let mut bytes = 0;
        let start = output!(urProgramGetGlobalVariablePointer {
            hDevice: client.device,
            hProgram: linked,
            pGlobalVariableName: c"global".as_ptr(),
            pGlobalVariableSizeRet: &raw mut bytes,
        } -> ppGlobalVariablePointerRet);
        assert_eq!([Address::of(start).0, bytes], [4096, 12]);

        succeed!(urProgramRelease { hProgram: linked });
        succeed!(urProgramRelease { hProgram: part });
        assert_eq!(take_log(), ["drop linked program", "drop program"]);
    });
}

#[test]
fn an_import_says_who_owns_the_handle() {
    Client::new().with_queue(|context, _| {
        for is_owned in [false, true] {
            let properties = ur_queue_native_properties_t {
                isNativeHandleOwned: is_owned.into(),
                ..ur_queue_native_properties_t::empty()
            };
            let queue = output!(urQueueCreateWithNativeHandle {
                hNativeQueue: ur_native_handle_t(5),
                hContext: context,
                pProperties: &properties,
            } -> phQueue);
            let flags =
                query!(urQueueGetInfo { hQueue: queue }, UR_QUEUE_INFO_FLAGS => ur_queue_flags_t);
            assert_eq!(flags, UR_QUEUE_FLAG_PROFILING_ENABLE);
            succeed!(urQueueRelease { hQueue: queue });
            assert_eq!(take_log(), [&format!("import 5 {is_owned}"), "drop queue"]);
        }
    });
}

#[test]
fn a_capability_has_the_old_methods_that_exist_and_lacks_the_rest() {
    Client::new().with_queue(|context, _| {
        let mut memory = [0u8; 16];
        let properties = ur_exp_usm_host_alloc_register_properties_t {
            flags: UR_EXP_USM_HOST_ALLOC_REGISTER_FLAG_READ_ONLY,
            ..ur_exp_usm_host_alloc_register_properties_t::empty()
        };
        succeed!(urUSMHostAllocRegisterExp {
            hContext: context,
            pHostMem: memory.as_mut_ptr().cast(),
            size: memory.len(),
            pProperties: &properties,
        });
        assert_eq!(take_log(), ["register 16 true"]);
        let code = attempt!(urUSMHostAllocUnregisterExp {
            hContext: context,
            pHostMem: memory.as_mut_ptr().cast(),
        });
        assert_eq!(code, UR_RESULT_ERROR_UNSUPPORTED_FEATURE);
    });
}
