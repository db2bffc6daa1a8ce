//! The way back from the SDK's trait objects to this adapter's own types.

use std::any::Any;
use ur_adapter_sdk::backend::Native;

pub fn own<T: Native>(object: &dyn Native) -> &T {
    let found = (object as &dyn Any).downcast_ref();
    found.expect("the SDK passes what this adapter has made")
}
