//! `<id>.html`: one changeset's flags, picture and tag changes.

use serde_json::Value;

use super::html::{OSM, counts, document, mapper, mapper_url, text};
use crate::format::xml::escape;
use crate::model::{Action, Key};
use crate::ops::review::picture::{Change, Picture, Role, Tiles, title_of};

/// More than this many flags or objects are folded away at first.
const MAX_OPEN_FLAGS: usize = 12;
const MAX_OPEN_OBJECTS: usize = 60;

pub fn write(summary: &Value, actions: &[Action], tiles: Option<&Tiles>) -> String {
    let picture = Picture::new(actions, tiles);
    let title = format!("Changeset {} by {}", summary["changeset"], mapper(summary));
    let body = [
        header(summary),
        "<main>\n".into(),
        outside_note(actions).into(),
        flags(&picture),
        maps(&picture),
        changes(&picture),
        "</main>".into(),
    ];
    document(&title, &body.concat(), tiles.is_some())
}

fn header(summary: &Value) -> String {
    let (id, name) = (&summary["changeset"], format!("<bdi>{}</bdi>", mapper(summary)));
    let mapper =
        mapper_url(summary).map_or(name.clone(), |url| format!("<a href=\"{url}\">{name}</a>"));
    let [start, end] = ["start", "end"]
        .map(|field| text(&summary[field]).replace('T', " ").chars().take(16).collect::<String>());
    let when = if start == end { start } else { format!("{start} to {end}") };
    let hashtags: Vec<_> = summary["hashtags"].as_array().into_iter().flatten().map(text).collect();
    let facts = [
        ("Editor", text(&summary["editor"])),
        ("Source", text(&summary["source"])),
        ("Hashtags", hashtags.join(" ")),
    ];
    let facts = facts
        .iter()
        .filter(|fact| !fact.1.is_empty())
        .map(|(name, value)| format!(" · {name}: <bdi>{value}</bdi>"));
    let tools = [
        ("openstreetmap.org", format!("{OSM}/changeset/{id}")),
        ("OSMCha", format!("https://osmcha.org/changesets/{id}")),
        ("osm-revert", format!("https://revert.monicz.dev/?changesets={id}")),
        ("JOSM", format!("http://127.0.0.1:8111/import?url={OSM}/api/0.6/changeset/{id}/download")),
    ];
    format!(
        "<header><a href=\"index.html\">← All changesets</a>\n<h1>Changeset {id} by {mapper}</h1>\n\
         <p dir=\"auto\">{}</p>\n<p class=\"faint\">{when} · {}{}</p>\n<nav class=\"tools\" aria-label=\"Open in\">{}</nav></header>\n",
        text(&summary["comment"]),
        counts(summary),
        facts.collect::<String>(),
        tools.map(|(name, url)| format!("<a href=\"{url}\">{name}</a>")).concat()
    )
}

/// Without it, the page of such a changeset shows two maps that look alike, and no reason.
fn outside_note(actions: &[Action]) -> &'static str {
    if !actions.is_empty() && actions.iter().all(Action::is_parent) {
        "<p>Its own edits lie outside the area. They reshaped what is shown here.</p>\n"
    } else {
        ""
    }
}

/// The first `open` of the items, and the rest behind a summary.
fn folded(items: &[String], open: usize, what: &str, wrap: impl Fn(String) -> String) -> String {
    match items.split_at_checked(open).filter(|(_, rest)| rest.len() > 2) {
        Some((first, rest)) => {
            format!(
                "{}<details><summary>{} more {what}</summary>\n{}</details>\n",
                wrap(first.concat()),
                rest.len(),
                wrap(rest.concat())
            )
        }
        None => wrap(items.concat()),
    }
}

fn number(picture: &Picture, key: Key) -> String {
    picture
        .number_of(key)
        .map(|number| format!("<span class=\"number\">{number}</span> "))
        .unwrap_or_default()
}

fn object_link(key: Key, title: &str) -> String {
    format!("<a href=\"{OSM}/{}/{}\"><bdi>{}</bdi></a>", key.kind.name(), key.id, escape(title))
}

fn flags(picture: &Picture) -> String {
    let mut items = Vec::new();
    for (action, flags) in &picture.flagged {
        let (number, link) =
            (number(picture, action.key()), object_link(action.key(), &action.key().to_string()));
        let item = |flag: &crate::ops::review::summary::flags::Flag| {
            format!(
                "<li>{number}<span class=\"flag\">{}</span> {link}: <bdi>{}</bdi></li>\n",
                flag.name,
                escape(&flag.detail)
            )
        };
        items.extend(flags.iter().map(item));
    }
    if items.is_empty() {
        return String::new();
    }
    format!(
        "<h2>Flags</h2>\n{}",
        folded(&items, MAX_OPEN_FLAGS, "flags", |items| format!(
            "<ul class=\"flags\">\n{items}</ul>\n"
        ))
    )
}

fn maps(picture: &Picture) -> String {
    let entry = |(role, _): (Role, _)| {
        format!("<span><i style=\"background:{}\"></i>{}</span> ", role.colour(), role.label())
    };
    let legend: String =
        picture.legend().into_iter().filter(|(_, count)| *count > 0).map(entry).collect();
    let mut html = String::new();
    for (index, view) in picture.views.iter().enumerate() {
        html += &format!(
            "<h2>{}</h2>\n<div class=\"maps\">\n",
            escape(picture.caption(index).as_deref().unwrap_or("Map"))
        );
        for (after, heading) in [(false, "Before"), (true, "After")] {
            let attributes = format!("role=\"img\" aria-label=\"{heading}\"");
            html += &format!(
                "<figure><figcaption>{heading}</figcaption>\n{}</figure>\n",
                picture.panel(view, after, &attributes)
            );
        }
        html += &format!("</div>\n<p class=\"legend faint\">{legend}</p>\n");
    }
    let notes = picture
        .notes()
        .iter()
        .map(|note| format!("<p class=\"faint\">{}</p>\n", escape(note)))
        .collect::<String>();
    html + &notes
}

fn changes(picture: &Picture) -> String {
    let (objects, repeated) = (&picture.changes.objects, &picture.changes.repeated);
    let mut items = Vec::new();
    for (action, changes) in objects {
        let (key, role) = (action.key(), Role::of(action).label());
        let heading = format!(
            "{}{} <span class=\"faint\">{role}</span>",
            number(picture, key),
            object_link(key, &title_of(action))
        );
        items.push(format!("<h3>{heading}</h3>\n{}", table(changes)));
    }
    let mut html = folded(&items, MAX_OPEN_OBJECTS, "objects", |items| items);
    for (changes, actions) in repeated {
        let links: Vec<_> =
            actions.iter().map(|action| object_link(action.key(), &title_of(action))).collect();
        html += &format!(
            "<h3>The same on {} objects</h3>\n{}<details><summary>Which objects</summary>{}</details>\n",
            actions.len(),
            table(changes),
            links.join(", ")
        );
    }
    let untagged: Vec<_> = picture
        .changes
        .others
        .iter()
        .map(|action| {
            format!("{} {}", object_link(action.key(), &title_of(action)), Role::of(action).label())
        })
        .collect();
    if !untagged.is_empty() {
        html += &format!(
            "<details><summary>Objects without a tag change: {}</summary>{}</details>\n",
            untagged.len(),
            untagged.join(", ")
        );
    }
    format!("<h2>Tag changes</h2>\n{html}")
}

fn table(changes: &[Change]) -> String {
    let cell = |class: &str, value: &Option<String>| match value {
        Some(value) => format!("<td class=\"{class}\" dir=\"auto\">{}</td>", escape(value)),
        None => "<td></td>".into(),
    };
    let row = |change: &Change| {
        format!(
            "<tr><th scope=\"row\">{}</th>{}{}</tr>\n",
            escape(&change.key),
            cell("old", &change.old),
            cell("new", &change.new)
        )
    };
    format!(
        "<table><thead><tr><th>Key</th><th>Before</th><th>After</th></tr></thead>\n{}</table>\n",
        changes.iter().map(row).collect::<String>()
    )
}
