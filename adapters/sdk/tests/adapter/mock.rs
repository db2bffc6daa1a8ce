//! A back end that runs each command at once, and logs what the SDK asks of it.
//!
//! Its optional features use the methods of release 1.0, so that the shims for them are tested too.

#![allow(deprecated)]

use backend::{BufferRequest, Image, Import, Metadata, UsmRequest};
use std::cell::{Cell, RefCell};
use std::ffi::CStr;
use ur_adapter_sdk::extension::Entry;
use ur_adapter_sdk::prelude::*;

pub const NATIVE_DEVICE: usize = 70;

thread_local! {
    static LOG: RefCell<Vec<String>> = RefCell::default();
    /// The last host task that a queue was given.
    pub static LAST_TASK: Cell<Option<HostTask>> = Cell::default();
    /// Whether a queue fails each host task that it is given.
    pub static REFUSES_TASKS: Cell<bool> = Cell::default();
}

pub fn log(line: impl Into<String>) {
    LOG.with_borrow_mut(|log| log.push(line.into()));
}

/// What has been logged on this thread since the last call.
pub fn take_log() -> Vec<String> {
    LOG.take()
}

pub struct Mock;

impl backend::Backend for Mock {
    const NAME: &str = "mock";
    const BACKEND: ur_backend_t = UR_BACKEND_OFFLOAD;

    type Platform = Mock;
    type Device = Mock;
    type Context = Object;
    type Queue = Object;
    type Event = Mock;
    type Memory = Object;
    type Program = Object;
    type Kernel = Object;

    fn platforms() -> Result<Vec<Self>> {
        Ok(vec![Self])
    }

    fn entry_point(function: ur_function_t) -> Option<Entry> {
        crate::extension::entry_point(function)
    }
}

/// Any object that has a name, which it logs when it is dropped.
pub struct Object(pub &'static str);

impl Drop for Object {
    fn drop(&mut self) {
        log(format!("drop {}", self.0));
    }
}

impl backend::Native for Object {}

impl backend::Native for Mock {
    fn native(&self) -> Result<usize> {
        Ok(NATIVE_DEVICE)
    }
}

impl backend::Platform<Mock> for Mock {
    fn info(&self, _: ur_platform_info_t, _: &mut Reply) -> Result {
        Ok(())
    }

    fn devices(&self) -> Result<Vec<Mock>> {
        Ok(vec![Mock])
    }

    fn create_context(&self, _: &[&Mock]) -> Result<Object> {
        Ok(Object("context"))
    }
}

impl backend::Device<Mock> for Mock {
    fn info(&self, query: ur_device_info_t, reply: &mut Reply) -> Result {
        match query {
            UR_DEVICE_INFO_NAME => reply.text("Mock"),
            UR_DEVICE_INFO_VENDOR_ID => reply.number(u64::MAX),
            UR_DEVICE_INFO_VENDOR => panic!("no vendor"),
            _ => Ok(()),
        }
    }

    fn binary_targets(&self) -> &[&CStr] {
        &[]
    }

    fn clocks(&self) -> Result<(u64, u64)> {
        Ok((1, 2))
    }

    fn set_peer_access(&self, _: &Mock, enabled: bool) -> Result {
        log(format!("peer access {enabled}"));
        Ok(())
    }
}

impl backend::Event for Mock {
    fn status(&self) -> Result<ur_event_status_t> {
        Ok(UR_EVENT_STATUS_COMPLETE)
    }

    fn wait(&self) -> Result {
        Ok(())
    }
}

impl backend::Context<Mock> for Object {
    fn create_queue(&self, _: &Mock, _: ur_queue_flags_t) -> Result<Object> {
        Ok(Object("queue"))
    }

    fn allocate_buffer(&self, _: &BufferRequest) -> Result<Object> {
        Ok(Object("buffer"))
    }

    fn create_program(&self, _: &[&Mock], _: Image, _: &Metadata) -> Result<Object> {
        Ok(Object("program"))
    }

    fn allocate(&self, request: &UsmRequest<Mock>) -> Result<Address> {
        assert!(request.freed().is_none());
        // No test follows this address.
        Ok(Address(1 << 40))
    }

    fn free(&self, address: Address, request: &UsmRequest<Mock>) {
        assert_eq!(request.freed().unwrap().start(), address);
        assert!(request.freed().is_none());
        log(format!("free {}", request.bytes));
    }

    fn link(&self, _: &[&Mock], _: &[&Object], _: &CStr) -> Result<(Object, Result)> {
        let failure = error!(UR_RESULT_ERROR_PROGRAM_LINK_FAILURE, "a symbol is missing");
        Ok((Object("linked program"), Err(failure)))
    }

    fn register_host_memory(&self, _: Address, bytes: usize, read_only: bool) -> Result {
        log(format!("register {bytes} {read_only}"));
        Ok(())
    }

    fn import_queue(
        &self,
        import: Import,
        _: Option<&Mock>,
    ) -> Result<(Object, usize, ur_queue_flags_t)> {
        log(format!("import {} {}", import.native, import.owned));
        let flags = UR_QUEUE_FLAG_PROFILING_ENABLE;
        Ok((Object("queue"), NATIVE_DEVICE, flags))
    }
}

impl backend::Memory for Object {
    fn size(&self) -> usize {
        64
    }

    fn sub_buffer(&self, _: ur_mem_flags_t, _: usize, _: usize) -> Result<Self> {
        Ok(Object("sub-buffer"))
    }
}

impl backend::Program<Mock> for Object {
    fn build(&self, _: &[&Mock], _: &CStr) -> Result {
        Ok(())
    }

    fn build_info(&self, _: &Mock, _: ur_program_build_info_t, _: &mut Reply) -> Result {
        Ok(())
    }

    fn kernel_names(&self) -> Result<Vec<String>> {
        Ok(vec!["kernel".into()])
    }

    fn create_kernel(&self, _: &CStr) -> Result<Option<Object>> {
        Ok(Some(Object("kernel")))
    }

    fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        Ok(Vec::new())
    }

    fn variable(&self, _: &Mock, _: &CStr) -> Result<(Address, usize)> {
        Ok((Address(4096), 12))
    }
}

impl backend::Kernel<Mock> for Object {
    fn name(&self) -> &CStr {
        c"kernel"
    }

    fn argument_count(&self) -> Option<usize> {
        None
    }

    fn group_info(&self, _: &Mock, _: ur_kernel_group_info_t, _: &mut Reply) -> Result {
        Ok(())
    }

    fn suggest_local_size(&self, _: &Object, _: &Range) -> Result<[usize; 3]> {
        Ok([1; 3])
    }
}

/// The program's memory at a place. It also checks that the grant reaches no other memory.
fn granted(place: Place<Mock>, bytes: usize, grant: &Grant) -> Region {
    let Place::Pointer(start) = place else {
        panic!("the mock's buffers have no memory");
    };
    assert!(grant.region(Address(4096), 1).is_err());
    assert!(grant.region(start, isize::MAX as usize).is_err());
    grant.region(start, bytes).unwrap()
}

fn copy(to: Region, from: Region) {
    let target = to.start().as_ptr::<u8>();
    // SAFETY: both regions are valid during the command, and have the same size.
    unsafe { target.copy_from(from.start().as_ptr(), to.bytes()) };
}

fn describe(launch: &Launch<Mock>) -> String {
    let mut parts = vec![format!("{:?}", launch.range.global)];
    for (index, argument) in launch.arguments {
        parts.push(match argument {
            Argument::Value(bytes) => format!("{index}={bytes:?}"),
            Argument::Buffer(Some(buffer), _) => format!("{index}={}", buffer.0),
            _ => format!("{index}=other"),
        });
    }
    parts.join(" ")
}

impl backend::Queue<Mock> for Object {
    fn submit(&self, command: Command<Mock>, submission: Submission<Mock>) -> Result<Option<Mock>> {
        let grant = submission.grant;
        match command {
            Command::Marker => {}
            Command::Launch(launch) => log(describe(launch)),
            Command::Copy { to, from, bytes } => {
                copy(granted(to, bytes, grant), granted(from, bytes, grant));
            }
            Command::CopyRect { to, from, size } => {
                let target = granted(to.start, to.extent(size), grant);
                let source = granted(from.start, from.extent(size), grant);
                for (to_row, from_row) in to.rows(size).zip(from.rows(size)) {
                    copy(
                        target.slice(to_row, size[0])?,
                        source.slice(from_row, size[0])?,
                    );
                }
            }
            Command::Fill { to, pattern, bytes } => {
                let target = granted(to, bytes, grant).start().as_ptr::<u8>();
                assert_eq!(pattern.len(), 1);
                // SAFETY: the region is valid during the command, and has this size.
                unsafe { target.write_bytes(pattern[0], bytes) };
            }
            Command::HostTask(task) => {
                LAST_TASK.set(Some(task));
                if REFUSES_TASKS.get() {
                    return Err(command.unsupported());
                }
            }
            _ => return Err(command.unsupported()),
        }
        Ok(submission.wants_event.then_some(Mock))
    }

    fn finish(&self) -> Result {
        Ok(())
    }
}
