//! Sharing between processes: USM, physical memory and events.
//!
//! The program carries a token of plain bytes to the other process. We keep each token, and what it
//! needs to stay valid, until the program puts it back.

mod courier;
pub mod event;
pub mod memory;
pub mod physical;

use super::owned::{self, Key};
use super::prelude::*;
use std::sync::Arc;

struct Token<T> {
    bytes: Box<[u8]>,
    _needed: T,
}

/// Keeps a token for the program, and returns the address of its bytes.
fn lend_token<B: Backend, T: Send + Sync + 'static>(
    context: &Context<B>,
    bytes: Vec<u8>,
    needed: T,
) -> *mut c_void {
    let token = Arc::new(Token {
        bytes: bytes.into(),
        _needed: needed,
    });
    let start = Address::of(token.bytes.as_ptr());
    owned::insert(context.id(), Key::Token(start), token);
    start.as_ptr()
}

fn put_token(data: *const c_void) -> Result {
    ensure!(
        owned::remove(Key::Token(Address::of(data))),
        UR_RESULT_ERROR_INVALID_VALUE,
        "{data:?} is no handle data that this process has got; was it put back already?"
    );
    Ok(())
}

/// The token that the program has brought, which must have the size of those that we make.
///
/// # Safety
/// The program has `given` bytes at `data` for `'a`.
unsafe fn read_token<'a>(data: *const c_void, given: usize, needed: usize) -> Result<&'a [u8]> {
    ensure!(
        given == needed,
        UR_RESULT_ERROR_INVALID_VALUE,
        "the handle data has {needed} bytes, not {given}"
    );
    // SAFETY: the program has that many bytes there.
    Ok(unsafe { InputList::new(data, given) }.bytes())
}
