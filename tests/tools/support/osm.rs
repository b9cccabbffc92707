//! OSM data in one line: `n1 v2 c10 t50 @3,4 key=value; w1 v1 [n1,n2]; -r1 v3`.
//!
//! `c` is the changeset, whose user is `uC` unless `u` names another; `t` is seconds from 2024-05-01; `@` is longitude and
//! latitude; a leading minus is a deletion; a member's role follows a colon.

use quick_xml::escape::escape;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Version {
    /// Such as `n1`.
    pub key: String,
    pub version: u32,
    pub deleted: bool,
    pub changeset: u32,
    pub uid: Option<u32>,
    pub second: i64,
    pub position: String,
    pub members: Vec<String>,
    /// Of the first members; the others have none.
    pub roles: Vec<String>,
    pub tags: Vec<String>,
}

pub fn parse(text: &str) -> Vec<Version> {
    let version = |text: &str| {
        let mut words = text.split_whitespace();
        let key = words.next()?;
        let mut version = Version {
            key: key.trim_start_matches('-').into(),
            deleted: key.starts_with('-'),
            ..Version::default()
        };
        for word in words {
            match word.split_at(1) {
                _ if word.contains('=') => version.tags.push(word.into()),
                ("v", number) => version.version = number.parse().unwrap(),
                ("c", number) => version.changeset = number.parse().unwrap(),
                ("u", number) => version.uid = number.parse().ok(),
                ("t", number) => version.second = number.parse().unwrap(),
                ("@", position) => version.position = position.into(),
                ("[", list) => {
                    for member in list.split_terminator([',', ']']).filter(|key| !key.is_empty()) {
                        let (key, role) = member.split_once(':').unwrap_or((member, ""));
                        version.members.push(key.into());
                        version.roles.push(role.into());
                    }
                    while version.roles.pop_if(|role| role.is_empty()).is_some() {}
                }
                _ => panic!("unknown word {word}"),
            }
        }
        Some(version)
    };
    text.split(';').filter_map(version).collect()
}

pub fn time(second: i64) -> String {
    jiff::Timestamp::from_second(1_714_521_600 + second).unwrap().to_string()
}

fn type_name(key: &str) -> &'static str {
    ["node", "way", "relation"].into_iter().find(|name| name[..1] == key[..1]).unwrap()
}

fn xml(element: &Version) -> String {
    let Version { key, version, changeset, .. } = element;
    let name = type_name(key);
    let mut xml = format!(
        "<{name} id=\"{}\" version=\"{version}\" timestamp=\"{}\"",
        &key[1..],
        time(element.second)
    );
    if *changeset != 0 {
        let uid = element.uid.unwrap_or(*changeset);
        xml += &format!(" changeset=\"{changeset}\" uid=\"{uid}\" user=\"u{uid}\"");
    }
    if let Some((lon, lat)) = element.position.split_once(',') {
        xml += &format!(" lat=\"{lat}\" lon=\"{lon}\"");
    }
    xml += if element.deleted { " visible=\"false\">" } else { ">" };
    for (index, member) in element.members.iter().enumerate() {
        xml += &match name {
            "way" => format!("<nd ref=\"{}\"/>", &member[1..]),
            _ => format!(
                "<member type=\"{}\" ref=\"{}\" role=\"{}\"/>",
                type_name(member),
                &member[1..],
                element.roles.get(index).map_or("", String::as_str)
            ),
        };
    }
    for (key, value) in element.tags.iter().filter_map(|tag| tag.rsplit_once('=')) {
        xml += &format!("<tag k=\"{}\" v=\"{}\"/>", escape(key), escape(value));
    }
    xml + &format!("</{name}>\n")
}

/// A snapshot or a history.
pub fn snapshot(versions: &[Version]) -> String {
    let header = format!(
        "osmosis_replication_sequence_number=\"998\" osmosis_replication_timestamp=\"{}\"",
        time(0)
    );
    format!(
        "<osm version=\"0.6\" {header}>\n{}</osm>\n",
        versions.iter().map(xml).collect::<String>()
    )
}

pub fn change(versions: &[Version]) -> String {
    let section = |version: &Version| {
        let name = if version.deleted { "delete" } else { "modify" };
        format!("<{name}>{}</{name}>", xml(version).replace(" visible=\"false\"", ""))
    };
    format!(
        "<osmChange version=\"0.6\">\n{}</osmChange>\n",
        versions.iter().map(section).collect::<String>()
    )
}
