//! Events that are shared between processes.

use super::{lend_token, put_token, read_token};
use crate::api::event::{Event, Role};
use crate::api::prelude::*;
use backend::Context as _;

pub fn get_handle<B: Backend>(call: &Checked<urIPCGetEventHandleExp>) -> Result {
    let event = call.hEvent().object::<B>()?;
    let context = event.context();
    let sharing = context.backend().shared_events()?;
    ensure!(
        event.role() != Some(Role::Timed),
        UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
        "an event that has times cannot be shared"
    );
    ensure!(
        event.role() == Some(Role::Exported),
        UR_RESULT_ERROR_INVALID_EVENT,
        "only an event that this process has made with UR_EXP_EVENT_FLAG_IPC_EXP can be shared"
    );
    let shared = event.current()?.expect("a shared event is always bound");
    let token = sharing.export(&shared.last)?;
    call.pIPCEventHandleDataSizeRet().set(token.len());
    call.ppIPCEventHandleData()
        .set(lend_token(context, token, ()));
    Ok(())
}

pub fn put_handle<B: Backend>(call: &Checked<urIPCPutEventHandleExp>) -> Result {
    let Some(context) = call.hContext().object_for_release::<B>()? else {
        return Ok(());
    };
    context.backend().shared_events()?;
    put_token(call.pIPCEventHandleData)
}

pub fn open<B: Backend>(call: &Checked<urIPCOpenEventHandleExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let sharing = context.backend().shared_events()?;
    let size = call.ipcEventHandleDataSize;
    // SAFETY: the program has `ipcEventHandleDataSize` bytes at `pIPCEventHandleData`.
    let token = unsafe { read_token(call.pIPCEventHandleData, size, sharing.token_bytes())? };
    let shared = sharing.open(token)?;
    call.phEvent()
        .set(Event::publish_reusable(context, Role::Opened, Some(shared)));
    Ok(())
}
