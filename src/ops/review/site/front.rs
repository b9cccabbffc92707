//! `index.html`: the recent changesets by day.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde_json::Value;

use super::end_of;
use super::html::{counts, document, flag_counts, mapper, text};
use crate::format::xml::escape;
use crate::ops::review::summary::flags::NAMES;

const SCRIPT: &str = include_str!("narrow.js");
const MAX_KEYS: usize = 3;

/// `summaries` come newest first.
pub fn write(summaries: &[Value], days: u16, filter: &str) -> String {
    let flag_option = |name: &str| {
        let count =
            summaries.iter().filter(|summary| flag_counts(summary).contains_key(name)).count();
        format!("<option value=\"{name}\">{name} ({count})</option>")
    };
    let mappers: BTreeSet<String> = summaries.iter().map(mapper).collect();
    let mappers: String = mappers.iter().map(|name| format!("<option value=\"{name}\">")).collect();
    let scope = if filter.trim().is_empty() {
        String::new()
    } else {
        format!(" that match <code>{}</code>", escape(filter))
    };
    let mut body = format!(
        "<header><h1>Recent changesets</h1>\n<p class=\"faint\">Those of the last {days} days{scope}. \
         <a href=\"feed.atom\">Atom feed</a></p></header>\n<main>\n\
         <form id=\"narrow\" hidden><label>Flag <select name=\"flag\"><option value=\"\">all changesets</option>\
         <option value=\"any\">any flag</option>{}</select></label>\n\
         <label>Mapper <input name=\"mapper\" type=\"search\" list=\"mappers\" autocomplete=\"off\"></label>\
         <datalist id=\"mappers\">{mappers}</datalist></form>\n\
         <p id=\"shown\" class=\"faint\" role=\"status\">{} changesets</p>\n",
        NAMES.map(flag_option).concat(),
        summaries.len()
    );
    let date = |summary: &Value| end_of(summary).civil().date();
    for day in summaries.chunk_by(|a, b| date(a) == date(b)) {
        let heading = date(&day[0]).strftime("%A, %-d %B %Y");
        body += &format!(
            "<section class=\"day\"><h2>{heading}</h2>\n<ul>\n{}</ul></section>\n",
            day.iter().map(row).collect::<String>()
        );
    }
    document("Recent changesets", &format!("{body}</main>\n<script>\n{SCRIPT}</script>"), false)
}

fn row(summary: &Value) -> String {
    let (id, mapper, flags) = (&summary["changeset"], mapper(summary), flag_counts(summary));
    let chip = |(name, count): (&&str, &usize)| {
        format!(
            "<span class=\"flag\">{name}{}</span> ",
            if *count > 1 { format!(" ×{count}") } else { String::new() }
        )
    };
    let comment = match text(&summary["comment"]) {
        comment if comment.is_empty() => format!("Changeset {id}"),
        comment => comment,
    };
    format!(
        "<li data-mapper=\"{mapper}\" data-flags=\"{}\"><a href=\"{id}.html\"><bdi class=\"comment\">{comment}</bdi>\
         <span class=\"faint\">{} · <bdi class=\"mapper\">{mapper}</bdi> · {}{}</span><span>{}</span></a></li>\n",
        Vec::from_iter(flags.keys().copied()).join(" "),
        end_of(summary).civil().strftime("%H:%M"),
        counts(summary),
        main_keys(summary),
        flags.iter().map(chip).collect::<String>()
    )
}

/// The tag keys that changed most, which tell what a changeset is about even without a comment.
fn main_keys(summary: &Value) -> String {
    let mut keys: Vec<_> = summary["keys"].as_object().into_iter().flatten().collect();
    keys.sort_by_key(|(_, count)| Reverse(count.as_u64()));
    let names: Vec<_> = keys.iter().take(MAX_KEYS).map(|(key, _)| escape(key)).collect();
    if names.is_empty() { String::new() } else { format!(" · <bdi>{}</bdi>", names.join(", ")) }
}
