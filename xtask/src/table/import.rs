//! Reads the facts of a oneAPI release from its headers: names, types, values, directions and lengths.

use super::{Item, Member, Table};
use anyhow::{Context, Result};
use regex::Regex;
use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

/// `folder` holds `ur_api.h` and `ur_ddi.h`; `release` names its dispatch table layout.
pub fn read(folder: &Path, release: &str) -> Result<Table> {
    let api = std::fs::read_to_string(folder.join("ur_api.h"))?;
    let ddi = std::fs::read_to_string(folder.join("ur_ddi.h"))?;
    let mut items = declarations(&api)?;
    items.push(layout(&ddi, release)?);
    Ok(Table {
        items,
        ..Table::default()
    })
}

fn declarations(api: &str) -> Result<Vec<Item>> {
    let ids: HashMap<_, _> = Regex::new(r"::(ur\w+)\s+(UR_FUNCTION_\w+)")?
        .captures_iter(api)
        .map(|found| (found[1].to_owned(), found[2].to_owned()))
        .collect();
    let declaration = Regex::new(concat!(
        r#"(?ms)^#define (?<string>UR_\w+) (?<text>"[^"]*")"#,
        r"|^typedef (?<kind>enum|struct|union) (?<name>\w+) \{(?<body>.*?)^\}",
        r"|^typedef struct \w+\s+\*(?<handle>\w+);",
        r"|^typedef (?<result>\w+) \(\*(?<callback>\w+)\)\((?<arguments>.*?)\);$",
        r"|^typedef (?<base>\w+) (?<alias>\w+);",
        r"|^UR_APIEXPORT ur_result_t UR_APICALL\s+(?<function>\w+)\((?<parameters>.*?)\);$",
    ))?;
    let mut items = Vec::new();
    for found in declaration.captures_iter(api) {
        let part = |name| found.name(name).map(|part| part.as_str());
        items.push(if let Some(name) = part("string") {
            Item::new("string", name, &found["text"], vec![])
        } else if let Some(name) = part("handle") {
            Item::new("handle", name, "UR_RESULT_ERROR_INVALID_ARGUMENT", vec![])
        } else if let Some(name) = part("callback") {
            Item::new(
                "callback",
                name,
                &found["result"],
                fields(&found["arguments"], ','),
            )
        } else if let Some(name) = part("function") {
            let id = ids
                .get(name)
                .with_context(|| format!("{name} has no enumerator"))?;
            Item::new("function", name, id, fields(&found["parameters"], ','))
        } else if let Some(name) = part("alias") {
            Item::new("alias", name, &found["base"], vec![])
        } else if &found["kind"] == "enum" {
            let kind = if found["name"].ends_with("_flag_t") {
                "flags"
            } else {
                "enum"
            };
            Item::new(kind, &found["name"], "", enumerators(&found["body"])?)
        } else {
            Item::new(
                &found["kind"],
                &found["name"],
                "",
                fields(&found["body"], ';'),
            )
        });
    }
    // Both follow from other rows: a flag set from its flags, a parameter struct from its function.
    items.retain(|item| !item.name.ends_with("_flags_t") && !item.name.ends_with("_params_t"));
    Ok(items)
}

/// Splits a body into (the comment before it, code) for each member.
fn members(body: &str, separator: char) -> Vec<(String, String)> {
    let mut members = vec![(String::new(), String::new())];
    for line in body.lines().map(str::trim) {
        let last = members.len() - 1;
        match line.strip_prefix("///") {
            Some(comment) => members[last].0 += comment,
            None => members[last].1 += &format!(" {}", line.trim_end_matches(separator)),
        }
        if !line.starts_with("///") && line.ends_with(separator) {
            members.push(Default::default());
        }
    }
    members
        .retain(|(_, code)| !matches!(code.trim(), "" | "void") && !code.contains("FORCE_UINT32"));
    members
}

fn enumerators(body: &str) -> Result<Vec<Member>> {
    let enumerator = Regex::new(r"(\w+)(?: \[\[deprecated\]\])? =\s+(.*)")?;
    // A query names the type of its answer; a structure type names its struct.
    let payload = Regex::new(r"^ \[(?:::)?([a-z][\w *]*(?:\[\d*\])?)\]|^ ::(ur_\w+_t)$")?;
    let parse = |(comment, code): (String, String)| {
        let found = enumerator
            .captures(&code)
            .with_context(|| format!("not an enumerator: {code}"))?;
        let ty = payload
            .captures(&comment)
            .and_then(|ty| ty.get(1).or(ty.get(2)));
        let ty = ty.map(|ty| ty.as_str()).filter(|ty| *ty != "deprecated");
        let attributes = ty.map(|ty| format!("type={ty}")).into_iter().collect();
        Ok(Member::new(
            &found[1],
            &number(found[2].trim())?,
            attributes,
        ))
    };
    members(body, ',').into_iter().map(parse).collect()
}

fn number(text: &str) -> Result<String> {
    let inside = |name| {
        text.strip_prefix(name)
            .map(|rest: &str| rest.trim_matches(['(', ')']))
    };
    Ok(if let Some(bit) = inside("UR_BIT") {
        format!("{:#x}", 1u32 << bit.parse::<u32>()?)
    } else if let Some((major, minor)) =
        inside("UR_MAKE_VERSION").and_then(|pair| pair.split_once(", "))
    {
        format!("{:#x}", major.parse::<u32>()? << 16 | minor.parse::<u32>()?)
    } else {
        text.to_lowercase()
    })
}

fn fields(body: &str, separator: char) -> Vec<Member> {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(.*?)(\w+)(\[\d+\])?$").unwrap());
    let parse = |(comment, code): (String, String)| {
        let code = code.split_whitespace().collect::<Vec<_>>().join(" ");
        let found = FIELD.captures(&code)?;
        let ty = format!(
            "{}{}",
            found[1].trim(),
            found.get(3).map_or("", |length| length.as_str())
        );
        Some(Member::new(
            &found[2],
            &ty,
            attributes(&found[2], &ty, &comment),
        ))
    };
    members(body, separator)
        .into_iter()
        .filter_map(parse)
        .collect()
}

fn attributes(name: &str, ty: &str, comment: &str) -> Vec<String> {
    static TAGS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^ (\[[^\]]*\])+").unwrap());
    let tags = TAGS
        .find(comment)
        .map_or("", |tags| tags.as_str())
        .replace("[in][out]", "[in,out]");
    let mut words = Vec::new();
    for tag in tags.trim().trim_matches(['[', ']']).split("][") {
        let (tag, arguments) = tag
            .trim_end_matches(')')
            .split_once('(')
            .unwrap_or((tag, ""));
        let arguments: Vec<_> = arguments.split(',').map(str::trim).collect();
        match (tag, &arguments[..]) {
            ("out" | "in,out", _)
                if !ty.ends_with('*') || name == "pNext" || name == "pUserData" => {}
            ("in,out", _) => words.push("out".into()),
            ("out" | "optional" | "retain" | "release", _) => words.push(tag.into()),
            ("nocheck", _) if !ty.ends_with("native_handle_t") => words.push("unchecked".into()),
            ("range", [_, count]) => words.push(format!("count={count}")),
            ("typename", [query, size]) => {
                words.extend([format!("bytes={size}"), format!("tag={query}")])
            }
            ("tagged_by", [tag]) => words.push(format!("tag={tag}")),
            _ => {}
        }
    }
    // Lengths and roles that the headers leave to a naming convention.
    let implied: &[&str] = match name {
        "stype" => &["unchecked"],
        "pNext" => &["chain"],
        "pPropSizeRet" => &["or=pPropValue"],
        "pPattern" => &["bytes=patternSize"],
        "pSyncPointWaitList" => &["count=numSyncPointsInWaitList", "sync_points"],
        "phEventWaitList" if tags.contains("optional") => &["wait_list"],
        "pGlobalWorkOffset" | "pGlobalWorkSize" | "pLocalWorkSize" => {
            &["count=workDim", "dimensions"]
        }
        "pNewGlobalWorkOffset" | "pNewGlobalWorkSize" | "pNewLocalWorkSize" => &["dimensions"],
        _ => &[],
    };
    words.extend(implied.iter().map(|word| word.to_string()));
    words
}

/// One member for each `urGet*ProcAddrTable`, in the order of the combined table, listing its slots.
fn layout(ddi: &str, release: &str) -> Result<Item> {
    let body = |name: &str| -> Result<String> {
        let found = Regex::new(&format!(r"(?s)typedef struct {name} \{{(.*?)\}}"))?.captures(ddi);
        Ok(found.with_context(|| format!("ur_ddi.h lacks {name}"))?[1].to_owned())
    };
    let slot = Regex::new(r"ur_pfn(\w+)_t\s")?;
    let mut tables = Vec::new();
    for table in Regex::new(r"(\w+) (\w+);")?.captures_iter(&body("ur_dditable_t")?) {
        let slots: Vec<_> = slot
            .captures_iter(&body(&table[1])?)
            .map(|f| format!("ur{}", &f[1]))
            .collect();
        tables.push(Member::new(
            &format!("urGet{}ProcAddrTable", &table[2]),
            &slots.join(" "),
            vec![],
        ));
    }
    Ok(Item::new("table", release, "", tables))
}
