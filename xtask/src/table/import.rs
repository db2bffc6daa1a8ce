//! Reads the facts of a oneAPI release from its headers: names, types, values, directions and lengths.
//!
//! Of the headers' comments it reads only the bracketed tags, such as `[in][optional]`. Their prose
//! must never reach the table, so a new function arrives with no sentence.

use super::{Access, Argument, Item, Kind, Member, Phase, Requirement, Table};
use anyhow::{Context, Result};
use regex::{Captures, Regex};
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
    let mut function_ids = HashMap::new();
    for found in Regex::new(r"::(ur\w+)\s+(UR_FUNCTION_\w+)")?.captures_iter(api) {
        let (_, [function, id]) = found.extract();
        function_ids.insert(function, id);
    }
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
        items.push(item(&found, &function_ids)?);
    }
    // Both follow from other rows: a flag set from its flags, a parameter struct from its function.
    items.retain(|item| !item.name.ends_with("_flags_t") && !item.name.ends_with("_params_t"));
    Ok(items)
}

fn item(found: &Captures, function_ids: &HashMap<&str, &str>) -> Result<Item> {
    let part = |name| found.name(name).map(|part| part.as_str());
    if let Some(name) = part("string") {
        return Ok(Item::new(Kind::String, name, &found["text"], vec![]));
    }
    if let Some(name) = part("alias") {
        return Ok(Item::new(Kind::Alias, name, &found["base"], vec![]));
    }
    if let Some(name) = part("handle") {
        let code = "UR_RESULT_ERROR_INVALID_ARGUMENT";
        return Ok(Item::new(Kind::Handle, name, code, vec![]));
    }
    if let Some(name) = part("callback") {
        let parameters = fields(&found["arguments"], ',');
        return Ok(Item::new(
            Kind::Callback,
            name,
            &found["result"],
            parameters,
        ));
    }
    if let Some(name) = part("function") {
        let id = function_ids.get(name);
        let id = id.with_context(|| format!("{name} has no enumerator"))?;
        return Ok(function(name, id, &found["parameters"]));
    }
    let name = &found["name"];
    let body = &found["body"];
    Ok(match &found["kind"] {
        "struct" => Item::new(Kind::Struct, name, "", fields(body, ';')),
        "union" => Item::new(Kind::Union, name, "", fields(body, ';')),
        _ if name.ends_with("_flag_t") => Item::new(Kind::Flags, name, "", enumerators(body)?),
        _ => Item::new(Kind::Enum, name, "", enumerators(body)?),
    })
}

/// A function, with the roles and the one condition that follow from the API's naming conventions.
fn function(name: &str, id: &str, parameters: &str) -> Item {
    let mut function = Item::new(Kind::Function, name, id, fields(parameters, ','));
    let only_lends = name.contains("Get") || name.starts_with("urIPC");
    for parameter in &mut function.members {
        let is_memory = parameter.name == "ppMem";
        if is_memory || ["pDst", "pSrc", "pMem", "pMemory"].contains(&parameter.name.as_str()) {
            parameter.attributes.push("usm".into());
        }
        let is_handle = parameter.value.ends_with("_handle_t *")
            && !parameter.value.ends_with("native_handle_t *");
        if only_lends && parameter.has("out") && (is_memory || is_handle) {
            parameter.attributes.push("borrowed".into());
        }
        if parameter.has("wait_list") {
            function.requirements.push(Requirement {
                phase: Phase::Require,
                condition: "no_failed_event".into(),
                arguments: vec![Argument {
                    parameter: parameter.name.clone(),
                    access: Access::List,
                }],
                code: None,
            });
        }
    }
    function
}

/// A member as the header has it.
#[derive(Default)]
struct Declaration {
    /// The comment lines above it, joined.
    comment: String,
    code: String,
}

fn split_members(body: &str, separator: char) -> Vec<Declaration> {
    let mut members = Vec::new();
    let mut current = Declaration::default();
    for line in body.lines().map(str::trim) {
        if let Some(comment) = line.strip_prefix("///") {
            current.comment += comment;
            continue;
        }
        current.code += &format!(" {}", line.trim_end_matches(separator));
        if line.ends_with(separator) {
            members.push(std::mem::take(&mut current));
        }
    }
    members.push(current);
    members.retain(|Declaration { code, .. }| {
        !matches!(code.trim(), "" | "void") && !code.contains("FORCE_UINT32")
    });
    members
}

fn enumerators(body: &str) -> Result<Vec<Member>> {
    let enumerator = Regex::new(r"(\w+)(?: \[\[deprecated\]\])? =\s+(.*)")?;
    // A query names the type of its answer; a structure type names its struct.
    let payload = Regex::new(r"^ \[(?:::)?([a-z][\w *]*(?:\[\d*\])?)\]|^ ::(ur_\w+_t)$")?;
    let mut members = Vec::new();
    for Declaration { comment, code } in split_members(body, ',') {
        let found = enumerator.captures(&code);
        let found = found.with_context(|| format!("not an enumerator: {code}"))?;
        let mut attributes = Vec::new();
        if let Some(tag) = payload.captures(&comment)
            && let Some(c_type) = tag.get(1).or(tag.get(2))
            && c_type.as_str() != "deprecated"
        {
            attributes.push(format!("type={}", c_type.as_str()));
        }
        members.push(Member::new(
            &found[1],
            &number(found[2].trim())?,
            attributes,
        ));
    }
    Ok(members)
}

/// Evaluates the two macros that the headers write values with.
fn number(text: &str) -> Result<String> {
    let arguments_of = |name: &str| Some(text.strip_prefix(name)?.trim_matches(['(', ')']));
    if let Some(bit) = arguments_of("UR_BIT") {
        return Ok(format!("{:#x}", 1u32 << bit.parse::<u32>()?));
    }
    if let Some(version) = arguments_of("UR_MAKE_VERSION")
        && let Some((major, minor)) = version.split_once(", ")
    {
        let version = major.parse::<u32>()? << 16 | minor.parse::<u32>()?;
        return Ok(format!("{version:#x}"));
    }
    Ok(text.to_lowercase())
}

fn fields(body: &str, separator: char) -> Vec<Member> {
    static FIELD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^(.*?)(\w+)(\[\d+\])?$").unwrap());
    let mut members = Vec::new();
    for Declaration { comment, code } in split_members(body, separator) {
        let code = Vec::from_iter(code.split_whitespace()).join(" ");
        let Some(found) = FIELD.captures(&code) else {
            continue;
        };
        let name = &found[2];
        let length = found.get(3).map_or("", |length| length.as_str());
        let c_type = format!("{}{length}", found[1].trim());
        let attributes = attributes(name, &c_type, &comment);
        members.push(Member::new(name, &c_type, attributes));
    }
    members
}

fn attributes(name: &str, c_type: &str, comment: &str) -> Vec<String> {
    static TAGS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^ (\[[^\]]*\])+").unwrap());
    let tags = TAGS.find(comment).map_or("", |tags| tags.as_str());
    let tags = tags.replace("[in][out]", "[in,out]");
    // The headers also tag as outputs some values that no call writes through.
    let can_be_output = c_type.ends_with('*') && name != "pNext" && name != "pUserData";
    let mut words = Vec::new();
    for tag in tags.trim().trim_matches(['[', ']']).split("][") {
        let tag = tag.trim_end_matches(')');
        let (tag, arguments) = tag.split_once('(').unwrap_or((tag, ""));
        let arguments: Vec<_> = arguments.split(',').map(str::trim).collect();
        match (tag, &arguments[..]) {
            ("out" | "in,out", _) if can_be_output => words.push("out".into()),
            ("optional" | "retain" | "release", _) => words.push(tag.into()),
            ("nocheck", _) if !c_type.ends_with("native_handle_t") => {
                words.push("unchecked".into());
            }
            ("range", [_, count]) => words.push(format!("count={count}")),
            ("typename", [query, size]) => {
                words.extend([format!("bytes={size}"), format!("tag={query}")]);
            }
            ("tagged_by", [tag]) => words.push(format!("tag={tag}")),
            _ => {}
        }
    }
    // The headers leave these lengths and roles to a naming convention.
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
    let field = Regex::new(r"(\w+) (\w+);")?;
    let slot = Regex::new(r"ur_pfn(\w+)_t\s")?;
    let mut tables = Vec::new();
    for found in field.captures_iter(&struct_body(ddi, "ur_dditable_t")?) {
        let (_, [struct_name, table_name]) = found.extract();
        let slots: Vec<_> = slot
            .captures_iter(&struct_body(ddi, struct_name)?)
            .map(|slot| format!("ur{}", &slot[1]))
            .collect();
        let getter = format!("urGet{table_name}ProcAddrTable");
        tables.push(Member::new(&getter, &slots.join(" "), vec![]));
    }
    Ok(Item::new(Kind::Layout, release, "", tables))
}

fn struct_body(ddi: &str, name: &str) -> Result<String> {
    let definition = Regex::new(&format!(r"(?s)typedef struct {name} \{{(.*?)\}}"))?;
    let found = definition.captures(ddi);
    let found = found.with_context(|| format!("ur_ddi.h lacks {name}"))?;
    Ok(found[1].to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_arrives_with_its_roles_and_without_prose() {
        let header = "\
/// ::urEnqueueNew
  UR_FUNCTION_ENQUEUE_NEW = 999,
/// @brief Their words.
UR_APIEXPORT ur_result_t UR_APICALL urEnqueueNew(
    /// [in] their words
    const void *pSrc,
    /// [in] their words
    uint32_t count,
    /// [in][optional][range(0, count)] their words
    const ur_event_handle_t *phEventWaitList,
    /// [out][optional] their words
    ur_event_handle_t *phEvent);
";
        let expected = "\
function urEnqueueNew UR_FUNCTION_ENQUEUE_NEW
  pSrc: const void * | usm
  count: uint32_t
  phEventWaitList: const ur_event_handle_t * | optional, count=count, wait_list
  phEvent: ur_event_handle_t * | out, optional
  require no_failed_event(phEventWaitList[])
";
        assert_eq!(declarations(header).unwrap()[0].to_string(), expected);
    }
}
