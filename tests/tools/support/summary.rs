//! An adiff's actions as one line each, read with a parser of its own:
//! `modify w1: v1 n1@0,0 n2@1,0 k=v -> v2 n1@0,0 n2@1,1 k=v`.

use quick_xml::XmlVersion;
use quick_xml::events::{BytesStart, Event};

pub fn actions(adiff: &str) -> Vec<String> {
    lines(adiff, |_| String::new())
}

/// The same, with each side's author and bounds and each member's role.
pub fn detailed_actions(adiff: &str) -> Vec<String> {
    lines(adiff, |tag| {
        let get = |name| attribute(tag, name).unwrap_or_default();
        let degrees = |name| get(name).parse::<f64>().unwrap().to_string();
        match tag.name().0 {
            "node" | "way" | "relation" => {
                format!(" by {}", ["user", "uid", "changeset", "timestamp"].map(get).join("/"))
            }
            "bounds" => {
                format!(" in {}", ["minlon", "minlat", "maxlon", "maxlat"].map(degrees).join(","))
            }
            "member" => format!(" as {}", get("role")),
            _ => String::new(),
        }
    })
}

fn lines(adiff: &str, detail: impl Fn(&BytesStart) -> String) -> Vec<String> {
    let (mut reader, mut actions) = (quick_xml::Reader::from_str(adiff), Vec::<String>::new());
    assert!(adiff.ends_with("</osm>\n"), "not a whole adiff: {adiff}");
    loop {
        match reader.read_event().unwrap() {
            Event::Eof => return actions,
            Event::Start(tag) if tag.name().0 == "action" => {
                let labels = ["changeset", "step"].map(|name| {
                    attribute(&tag, name).map(|value| format!("{}{value} ", &name[..1]))
                });
                actions.push(labels.into_iter().flatten().chain(attribute(&tag, "type")).collect());
            }
            Event::Start(tag) | Event::Empty(tag) => {
                if let Some(action) = actions.last_mut() {
                    *action += &describe(&tag, action.contains(':'));
                    *action += &detail(&tag);
                }
            }
            _ => {}
        }
    }
}

fn describe(tag: &BytesStart, has_side: bool) -> String {
    let get = |name| attribute(tag, name).unwrap_or_default();
    let degrees = |name| attribute(tag, name).map(|text| text.parse::<f64>().unwrap());
    let position = degrees("lon")
        .zip(degrees("lat"))
        .map(|(lon, lat)| format!("@{lon},{lat}"))
        .unwrap_or_default();
    match tag.name().0 {
        name @ ("node" | "way" | "relation") => {
            let opening =
                if has_side { " ->".to_owned() } else { format!(" {}{}:", &name[..1], get("id")) };
            format!(
                "{opening} v{}{position}{}",
                get("version"),
                if get("visible") == "false" { " gone" } else { "" }
            )
        }
        "nd" => format!(" n{}{position}", get("ref")),
        "member" => format!(" +{}{}{position}", &get("type")[..1], get("ref")),
        "tag" => format!(" {}={}", get("k"), get("v")),
        _ => String::new(),
    }
}

fn attribute(tag: &BytesStart, name: &str) -> Option<String> {
    Some(
        tag.try_get_attribute(name)
            .unwrap()?
            .normalized_value(XmlVersion::Implicit1_0)
            .unwrap()
            .into(),
    )
}

/// Each action without its sides, such as `modify w1`.
pub fn heads(actions: Vec<String>) -> Vec<String> {
    actions.iter().map(|action| action.split(':').next().unwrap().to_owned()).collect()
}
