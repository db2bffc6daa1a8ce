//! Runs compilers, and spreads work over threads.

use anyhow::{Context, Result, ensure};
use std::process::Command;
use std::sync::Mutex;
use std::thread;

/// What a program prints. If it fails, the error has its status on one line and then its messages.
pub fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .with_context(|| format!("{program} cannot be started"))?;
    let messages = String::from_utf8_lossy(&output.stderr);
    let status = output.status;
    ensure!(status.success(), "{program} ends with {status}\n{messages}");
    Ok(String::from_utf8(output.stdout)?)
}

/// Gives each item to one of `jobs` threads. Each thread keeps a `State` from item to item.
pub fn in_parallel<Item: Sync, State: Default>(
    items: &[Item],
    jobs: usize,
    work: impl Fn(&mut State, &Item) -> Result<()> + Sync,
) -> Result<()> {
    let waiting = Mutex::new(items.iter());
    let next_item = || waiting.lock().unwrap().next();
    let work_to_the_end = || {
        let mut state = State::default();
        std::iter::from_fn(next_item).try_for_each(|item| work(&mut state, item))
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..jobs).map(|_| scope.spawn(work_to_the_end)).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })
}
