//! `feed.atom` (RFC 4287). Its links are relative, so it works from any address.

use serde_json::Value;

use super::end_of;
use super::html::{OSM, counts, flag_counts, mapper, mapper_url, text};
use crate::model::Time;

const MAX_FLAGS: usize = 20;

/// `summaries` come newest first. Feeds with the same `identity` get the same id.
pub fn write(summaries: &[Value], identity: &str, now: Time) -> String {
    let mut checksum = flate2::Crc::new();
    checksum.update(identity.as_bytes());
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<feed xmlns=\"http://www.w3.org/2005/Atom\">\n\
         <id>urn:osm-adiff:review:{:08x}</id>\n<title>Recent changesets</title>\n<updated>{}</updated>\n\
         <link rel=\"self\" href=\"feed.atom\"/>\n<link rel=\"alternate\" type=\"text/html\" href=\"index.html\"/>\n\
         <rights>Map data © OpenStreetMap contributors, ODbL</rights>\n{}</feed>\n",
        checksum.sum(),
        summaries.first().map_or(now, end_of),
        summaries.iter().map(entry).collect::<String>()
    )
}

fn entry(summary: &Value) -> String {
    let (id, mapper, names) =
        (&summary["changeset"], mapper(summary), Vec::from_iter(flag_counts(summary).into_keys()));
    let comment = Some(text(&summary["comment"]))
        .filter(|text| !text.is_empty())
        .unwrap_or(format!("changeset {id}"));
    let marks = if names.is_empty() { String::new() } else { format!(" [{}]", names.join(", ")) };
    let flags = summary["flags"].as_array().into_iter().flatten().take(MAX_FLAGS);
    let flags = flags.map(|flag| {
        format!(
            "\n{}: {} {}: {}",
            text(&flag["flag"]),
            text(&flag["type"]),
            flag["id"],
            text(&flag["detail"])
        )
    });
    format!(
        "<entry>\n<id>{OSM}/changeset/{id}</id>\n<title>{mapper}: {comment}{marks}</title>\n<updated>{}</updated>\n\
         <author><name>{mapper}</name>{}</author>\n<link rel=\"alternate\" type=\"text/html\" href=\"{id}.html\"/>\n\
         {}<summary>{}{}</summary>\n</entry>\n",
        end_of(summary),
        mapper_url(summary).map(|url| format!("<uri>{url}</uri>")).unwrap_or_default(),
        names.iter().map(|name| format!("<category term=\"{name}\"/>\n")).collect::<String>(),
        counts(summary),
        flags.collect::<String>()
    )
}
