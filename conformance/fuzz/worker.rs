//! A process that runs kernels on one device, so that a crash or a hang costs only one kernel.
//!
//! The process is this same program. It reads one [`Request`] a line and answers each with an
//! [`Outcome`]. It serves many modules, because a GPU takes longer to open than a kernel to run.

use crate::buffer;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::ffi::{CString, OsString};
use std::io::{BufRead, BufReader, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use ur_conformance::prelude::*;

/// Sets an answer apart from what a driver prints.
const ANSWER_PREFIX: &str = "outcome: ";

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub module: PathBuf,
    pub kernel: String,
    pub item_count: usize,
    pub group_size: usize,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Results(Vec<u32>),
    /// The module cannot be built, or the kernel cannot be made.
    Refused(String),
    /// The process has crashed, has hung, or has failed to launch the kernel.
    Died(String),
}

/// How to start a worker.
#[derive(Clone)]
pub struct Setup {
    pub loader: PathBuf,
    /// The device's place in [`Target::all`].
    pub device: usize,
    pub translates: bool,
    pub timeout: Duration,
    /// The environment as it was before a driver was loaded, because some ICD loaders cut
    /// `OCL_ICD_FILENAMES` short in place.
    pub environment: Vec<(OsString, OsString)>,
}

/// Starts its process when it is first asked, and again after that has died.
#[derive(Default)]
pub struct Worker(Option<Process>);

struct Process {
    child: Child,
    answers: Receiver<String>,
    log: std::fs::File,
}

impl Worker {
    pub fn run(&mut self, setup: &Setup, request: &Request) -> Result<Outcome> {
        let mut process = match self.0.take() {
            Some(process) => process,
            None => Process::start(setup)?,
        };
        let requests = process.child.stdin.as_mut().expect("it is a pipe");
        // If the process has died, the missing answer says so.
        _ = writeln!(requests, "{}", serde_json::to_string(request)?);
        match process.answers.recv_timeout(setup.timeout) {
            Ok(answer) => {
                self.0 = Some(process);
                Ok(serde_json::from_str(&answer)?)
            }
            Err(RecvTimeoutError::Timeout) => {
                Ok(Outcome::Died(format!("no end after {:?}", setup.timeout)))
            }
            Err(RecvTimeoutError::Disconnected) => {
                let status = process.child.wait()?;
                process.log.rewind()?;
                let log = std::io::read_to_string(&process.log).unwrap_or_default();
                let end = &log[log.ceil_char_boundary(log.len().saturating_sub(1000))..];
                Ok(Outcome::Died(format!("{status}\n{}", end.trim())))
            }
        }
    }
}

impl Process {
    fn start(setup: &Setup) -> Result<Self> {
        let log = tempfile::tempfile()?;
        let route = if setup.translates {
            "translate"
        } else {
            "native"
        };
        let mut child = Command::new(std::env::current_exe()?)
            .arg("serve")
            .arg(&setup.loader)
            .arg(setup.device.to_string())
            .envs(setup.environment.iter().cloned())
            .env("UR_OPENCL_SPIRV", route)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.try_clone()?)
            .spawn()?;
        let output = BufReader::new(child.stdout.take().expect("it is a pipe"));
        let (sender, answers) = mpsc::channel();
        std::thread::spawn(move || {
            for line in output.lines().map_while(Result::ok) {
                if let Some((_, answer)) = line.split_once(ANSWER_PREFIX) {
                    _ = sender.send(answer.to_owned());
                }
            }
        });
        Ok(Self {
            child,
            answers,
            log,
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// A module, and its program or the reason why it has none.
struct Built {
    module: PathBuf,
    program: Result<ur_program_handle_t, String>,
}

/// The worker's own side.
pub fn serve(loader: &Path, device: usize) -> Result<()> {
    ur_conformance::calls::open(loader)?;
    let rig = Rig::new(*Target::all().get(device).context("the device is gone")?);
    let block = rig.allocate(buffer::BYTES + buffer::ALIGNMENT);
    let memory = Pointer(block.0.next_multiple_of(buffer::ALIGNMENT));
    let mut last: Option<Built> = None;
    for line in std::io::stdin().lines() {
        let request: Request = serde_json::from_str(&line?)?;
        if let Some(stale) = last.take_if(|built| built.module != request.module)
            && let Ok(program) = stale.program
        {
            ok!(urProgramRelease(program));
        }
        let built = match last.take() {
            Some(built) => built,
            None => build(&rig, &request.module)?,
        };
        let outcome = match &built.program {
            Ok(program) => launch(&rig, *program, memory, &request)?,
            Err(message) => Outcome::Refused(format!("its whole module: {message}")),
        };
        println!("{ANSWER_PREFIX}{}", serde_json::to_string(&outcome)?);
        last = Some(built);
    }
    Ok(())
}

fn build(rig: &Rig, module: &Path) -> Result<Built> {
    let program = rig.program_from(&std::fs::read(module)?);
    let program = match call!(urProgramBuild(rig.context, program, null())) {
        UR_RESULT_SUCCESS => Ok(program),
        _ => Err(last_message()),
    };
    let module = module.into();
    Ok(Built { module, program })
}

fn launch(
    rig: &Rig,
    program: ur_program_handle_t,
    memory: Pointer,
    request: &Request,
) -> Result<Outcome> {
    let name = CString::new(request.kernel.as_str())?;
    let mut kernel = Default::default();
    if call!(urKernelCreate(program, name.as_ptr(), &mut kernel)) != UR_RESULT_SUCCESS {
        return Ok(Outcome::Refused(last_message()));
    }
    // This also wipes the results of the kernel before.
    let mut contents = buffer::input_bytes();
    contents.resize(buffer::BYTES, 0xa5);
    enqueue_copy(
        rig.queue,
        memory,
        Pointer::of(contents.as_ptr()),
        contents.len(),
    );
    rig.launch(kernel, [memory.into()])
        .over(&[request.item_count])
        .in_groups(&[request.group_size])
        .run();
    let results = rig.download(memory.plus(buffer::RESULTS_OFFSET), request.item_count);
    ok!(urKernelRelease(kernel));
    Ok(Outcome::Results(results))
}
