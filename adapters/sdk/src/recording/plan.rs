//! Cuts a recording into segments, which a run submits one after another.
//!
//! Most recordings are one segment. A driver's graph knows nothing of the SDK's events, and cannot
//! hold every command, so those lie between segments.

use super::Recorded;
use crate::backend::Backend;

/// The indices of each segment's commands. Every command comes after those that it waits for.
pub fn segments<B: Backend>(commands: &[Recorded<B>]) -> Vec<Vec<usize>> {
    let mut segments: Vec<Vec<usize>> = Vec::new();
    let mut is_closed = true;
    for index in order_of_submission(commands) {
        let command = &commands[index];
        let stands_alone = command.signal.is_some() || !command.fits_a_graph();
        match segments.last_mut() {
            Some(open) if !is_closed && !stands_alone && command.waits.is_empty() => {
                open.push(index);
            }
            _ => segments.push(vec![index]),
        }
        is_closed = stands_alone;
    }
    segments
}

/// The order of recording, except that a command goes ahead of the waits which it does not need.
/// Otherwise it would be held up by an event that may be waiting for it in turn.
fn order_of_submission<B: Backend>(commands: &[Recorded<B>]) -> Vec<usize> {
    let mut latest_waits: Vec<Option<usize>> = Vec::new();
    for (index, command) in commands.iter().enumerate() {
        let own = command.may_wait_for_host().then_some(index);
        let inherited = command.after.iter().map(|&earlier| latest_waits[earlier]);
        latest_waits.push(inherited.fold(own, Option::max));
    }
    let mut order: Vec<usize> = (0..commands.len()).collect();
    order.sort_by_key(|&index| latest_waits[index]);
    order
}
