//! Passing on the driver's answer to a query that means the same in both APIs.

use crate::driver::Info;
use opencl_sys::CL_INVALID_VALUE;
use ur_adapter_sdk::prelude::reflect::Type;
use ur_adapter_sdk::prelude::*;

/// Gives the answer the type that our API has for it. A query that the driver does not know is
/// left unanswered, so that the SDK's default applies.
pub fn forward(answer: Result<Info>, reply: &mut Reply) -> Result {
    let info = match answer {
        Err(error) if error.driver_code() == CL_INVALID_VALUE => return Ok(()),
        answer => answer?,
    };
    match reply.expected() {
        Type::Array(Type::Char, _) => reply.text(info.text()),
        Type::Array(..) => reply.list(info.bytes()),
        _ => reply.number(info.number()),
    }
}
