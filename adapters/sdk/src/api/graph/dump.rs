//! A graph's commands in Graphviz's DOT language.

use crate::backend::{Backend, Kernel as _};
use crate::command::SemaphoreAction;
use crate::owned_command::OwnedCommand;
use crate::recording::Recorded;

pub fn as_dot<B: Backend>(commands: &[Recorded<B>]) -> String {
    let mut text = String::from("digraph commands {\n");
    for (index, command) in commands.iter().enumerate() {
        let parts: Vec<_> = command.chain.iter().map(label).collect();
        // A kernel's name is the program's text, and must not end the label.
        let label = parts.join(", ").escape_default().to_string();
        text += &format!("  n{index} [label=\"{label}\"];\n");
        for earlier in &command.after {
            text += &format!("  n{earlier} -> n{index};\n");
        }
    }
    text + "}\n"
}

fn label<B: Backend>(command: &OwnedCommand<B>) -> String {
    match command {
        OwnedCommand::Marker => "marker".into(),
        OwnedCommand::Copy { bytes, .. } => format!("copy of {bytes} bytes"),
        OwnedCommand::Upload { source, .. } => format!("copy of {} bytes", source.len()),
        OwnedCommand::CopyRect { size, .. } => format!("copy of {size:?} bytes"),
        OwnedCommand::Fill { bytes, .. } => format!("fill of {bytes} bytes"),
        OwnedCommand::Prefetch { bytes, .. } => format!("prefetch of {bytes} bytes"),
        OwnedCommand::Advise { bytes, .. } => format!("advice about {bytes} bytes"),
        OwnedCommand::Launch(launch) => {
            let name = launch.kernel.backend.name().to_string_lossy();
            let name = ur_trace::demangle(&name).unwrap_or(name.into());
            format!("{name} over {:?}", launch.range.global)
        }
        OwnedCommand::Graph(_) => "native commands".into(),
        OwnedCommand::ImageTransfer { size, .. } | OwnedCommand::ImageCopy { size, .. } => {
            format!("copy of {size:?} pixels")
        }
        OwnedCommand::BindlessCopy { size, .. } => format!("copy of {size:?} bytes of an image"),
        OwnedCommand::Variable { name, .. } => format!("copy of {}", name.to_string_lossy()),
        OwnedCommand::Semaphore { action, .. } => match action {
            SemaphoreAction::Wait => "wait for a semaphore".into(),
            SemaphoreAction::Signal => "signal of a semaphore".into(),
        },
        OwnedCommand::HostTask(_) => "host task".into(),
    }
}
