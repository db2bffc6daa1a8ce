//! `urtrace` with the files that users really have: of a second run, of thousands of ranks, and
//! saved again by other tools.

use crate::formats::{parse_json_lines, stored_trace};
use crate::support::*;
use serde_json::{Value, json};

tests!(
    a_second_run_replaces_each_rank_s_file,
    more_ranks_merge_than_files_can_be_open,
    traces_that_were_saved_again_open,
    a_full_stdout_is_an_error
);

fn a_second_run_replaces_each_rank_s_file() {
    let folder = scratch();
    // Rank 1 has two processes in each run, and the second must add to the first.
    let script = r#"for rank in 0 1 1; do PMI_RANK=$rank "$@"; done"#;
    for _run in 0..2 {
        let urtrace = tool("urtrace")
            .args("--format json --filter urLoaderInit --file rank%r.json -- sh -c")
            .args_of([script, "sh"])
            .current_dir(folder.path());
        child(|| drop(open()))
            .on(Driver::Host)
            .under(urtrace)
            .succeeds();
        for (name, calls) in [("rank0.json", 1), ("rank1.json", 2)] {
            let trace = fs::read_to_string(folder.path().join(name)).unwrap();
            assert_eq!(trace.lines().count(), calls, "{trace}");
        }
    }
}

fn more_ranks_merge_than_files_can_be_open() {
    const RANKS: u64 = 2000;
    let folder = scratch();
    let trace = fs::read_to_string(stored_trace("v1.jsonl")).unwrap();
    let mut record = parse_json_lines(&trace).remove(0);
    for rank in 0..RANKS {
        record["time_ns"] = rank.into();
        fs::write(
            folder.path().join(format!("{rank}.json")),
            record.to_string(),
        )
        .unwrap();
    }
    let merged = run("sh")
        .args_of(["-c", r#"ulimit -n 256; "$0" merge --format json *.json"#])
        .arg(dist("bin/urtrace"))
        .current_dir(folder.path())
        .succeeds();
    let records = parse_json_lines(&merged.stdout);
    let times = records
        .iter()
        .map(|record| record["time_ns"].as_u64().unwrap());
    assert!(times.eq(0..RANKS));
}

fn traces_that_were_saved_again_open() {
    let folder = scratch();
    let records_in = |file: &Path| {
        let output = tool("urtrace")
            .args("merge --format json")
            .arg(file)
            .succeeds();
        assert_eq!(output.stderr, "");
        parse_json_lines(&output.stdout)
    };
    let assert_same = |original: &str, text: String| {
        let expected = records_in(&stored_trace(original));
        assert!(!expected.is_empty());
        let file = folder.path().join("saved");
        fs::write(&file, text).unwrap();
        assert_eq!(records_in(&file), expected);
        run("gzip").arg("--force").arg(&file).succeeds();
        assert_eq!(records_in(&file.with_extension("gz")), expected);
    };

    let lines = fs::read_to_string(stored_trace("v1.jsonl")).unwrap();
    let records = parse_json_lines(&lines);
    let pretty: String = records
        .iter()
        .map(|record| format!("{record:#}\r\n"))
        .collect();
    let joined = lines.replace('\n', "\n\u{feff}");
    for text in [lines, joined, pretty, json!(records).to_string()] {
        assert_same("v1.jsonl", text);
    }
    let timeline = fs::read_to_string(stored_trace("v1.chrome.json")).unwrap();
    let events: Value = serde_json::from_str(&timeline).unwrap();
    for text in [
        format!("{events}"),
        format!("\u{feff}{events:#}"),
        format!(r#"{{ "traceEvents": {events:#}, "displayTimeUnit": "ns" }}"#),
    ] {
        assert_same("v1.chrome.json", text);
    }
}

fn a_full_stdout_is_an_error() {
    for task in ["summary", "merge"] {
        let output = run("sh")
            .args_of(["-c", r#""$0" "$@" >/dev/full"#])
            .arg(dist("bin/urtrace"))
            .arg(task)
            .arg(stored_trace("v1.jsonl"))
            .fails();
        contains_all(&output.stderr, &["urtrace: ", "No space left"]);
        lacks(&output.stderr, "panic");
    }
}
