//! Hands a file descriptor to the processes that bring its ticket.
//!
//! Taking a descriptor out of another process needs the right to trace it, which most systems deny.
//! So a thread offers it on a Unix socket. The socket's name is abstract, which leaves no file
//! behind, but every user can read it. So half of the ticket is a secret that a taker must send.

use crate::{Error, Result, background};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, Shutdown,
};
use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::sync::Arc;
use std::time::Duration;
use ur_api::*;

const HALF: usize = 16;

/// Neither side waits longer for the other, which may have been stopped.
const PATIENCE: Duration = Duration::from_secs(10);

/// The socket's name, and then the secret. Both are random.
pub type Ticket = [u8; 2 * HALF];

/// The descriptor can be fetched until this is dropped.
pub struct Offer {
    pub ticket: Ticket,
    listener: Arc<UnixListener>,
}

impl Drop for Offer {
    /// This wakes the thread, whose `accept` then fails.
    fn drop(&mut self) {
        let _ = rustix::net::shutdown(&*self.listener, Shutdown::Both);
    }
}

fn address(ticket: &Ticket) -> io::Result<SocketAddr> {
    let number = u128::from_le_bytes(std::array::from_fn(|index| ticket[index]));
    SocketAddr::from_abstract_name(format!("unified-runtime-{number:032x}"))
}

pub fn offer(file: OwnedFd) -> Result<Offer> {
    let listen = || -> io::Result<Offer> {
        let mut ticket = [0; _];
        getrandom::fill(&mut ticket)?;
        let listener = Arc::new(UnixListener::bind_addr(&address(&ticket)?)?);
        Ok(Offer { ticket, listener })
    };
    let offer = listen().map_err(|cause| {
        error!(
            UR_RESULT_ERROR_OUT_OF_RESOURCES,
            "cannot offer the memory on a socket: {cause}"
        )
    })?;
    let ticket = offer.ticket;
    let listener = offer.listener.clone();
    background::run(move || {
        while let Ok((taker, _)) = listener.accept() {
            // A taker that fails is told by the end of its connection.
            let _ = serve(taker, &ticket, &file);
        }
    });
    Ok(offer)
}

fn serve(mut taker: UnixStream, ticket: &Ticket, file: &OwnedFd) -> io::Result<()> {
    taker.set_read_timeout(Some(PATIENCE))?;
    let mut secret = [0; HALF];
    taker.read_exact(&mut secret)?;
    if secret != ticket[HALF..] {
        return Ok(());
    }
    let files = [file.as_fd()];
    let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut room);
    control.push(SendAncillaryMessage::ScmRights(&files));
    let message = [IoSlice::new(b"!")];
    rustix::net::sendmsg(&taker, &message, &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

pub fn fetch(ticket: &Ticket) -> Result<OwnedFd> {
    request(ticket).map_err(|cause| {
        let error = error!(
            UR_RESULT_ERROR_INVALID_VALUE,
            "the process that shares the memory does not hand it over ({cause})"
        );
        Error::with_advice(
            error,
            "it must keep the handle data until all have opened it, and be in the same network \
             namespace",
        )
    })
}

fn request(ticket: &Ticket) -> io::Result<OwnedFd> {
    let owner = UnixStream::connect_addr(&address(ticket)?)?;
    owner.set_read_timeout(Some(PATIENCE))?;
    rustix::net::send(&owner, &ticket[HALF..], SendFlags::NOSIGNAL)?;

    let mut byte = [0];
    let mut room = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut room);
    rustix::io::retry_on_intr(|| {
        let mut message = [IoSliceMut::new(&mut byte)];
        rustix::net::recvmsg(&owner, &mut message, &mut control, RecvFlags::CMSG_CLOEXEC)
    })?;
    let file = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut files) => files.next(),
        _ => None,
    });
    file.ok_or_else(|| io::ErrorKind::PermissionDenied.into())
}

#[cfg(test)]
#[cfg(not(miri))]
mod tests {
    use super::*;
    use std::fs::File;
    use std::io::Write;

    #[test]
    fn only_the_whole_ticket_fetches_the_descriptor_and_only_during_the_offer() {
        let (mut reader, writer) = io::pipe().unwrap();
        let offer = offer(writer.into()).unwrap();
        let ticket = offer.ticket;
        let mut guessed = ticket;
        guessed[HALF] ^= 1;
        assert!(fetch(&guessed).is_err());
        for _ in 0..2 {
            File::from(fetch(&ticket).unwrap()).write_all(b"x").unwrap();
        }
        drop(offer);
        assert!(fetch(&ticket).is_err());

        // The pipe ends only once the offer has closed its own descriptor.
        let mut written = String::new();
        reader.read_to_string(&mut written).unwrap();
        assert_eq!(written, "xx");
    }
}
