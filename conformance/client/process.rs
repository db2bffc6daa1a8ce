//! What this process uses, as Linux counts it in `/proc/self/status`.

pub fn resident_bytes() -> usize {
    status_number("VmRSS:") * 1024
}

pub fn thread_count() -> usize {
    status_number("Threads:")
}

fn status_number(label: &str) -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let (_, after_label) = status.split_once(label).unwrap();
    let number = after_label.split_whitespace().next().unwrap();
    number.parse().unwrap()
}
