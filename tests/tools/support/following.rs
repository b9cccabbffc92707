//! The two sources of a folder that follows published adiffs: a changeset feed, and adiffs in
//! osmx-adiff-builder's form.

use super::{Sandbox, gzip, osm};

pub const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;

/// A changeset as the feed lists it. Its mapper's uid is its id, unless `by` says otherwise.
#[derive(Clone, Copy)]
pub struct Listed {
    pub id: u32,
    pub uid: u32,
    pub edits: u32,
    pub created: i64,
    pub closed: Option<i64>,
    /// West, south, east and north.
    pub bbox: [f64; 4],
}

/// Closed at once, at longitude and latitude 1.
pub fn listed(id: u32, second: i64, edits: u32) -> Listed {
    Listed { id, uid: id, edits, created: second, closed: Some(second), bbox: [1.0; 4] }
}

impl Listed {
    pub fn worldwide(self) -> Listed {
        Listed { bbox: [-100.0, -40.0, 100.0, 60.0], ..self }
    }

    fn to_xml(self) -> String {
        let Listed { id, uid, edits, bbox: [west, south, east, north], .. } = self;
        let closed = self.closed.map(|second| format!("closed_at='{}'", osm::time(second)));
        format!(
            "<changeset id='{id}' created_at='{}' {} num_changes='{edits}' user='u{uid}' uid='{uid}' min_lon='{west}' \
             min_lat='{south}' max_lon='{east}' max_lat='{north}'><tag k='comment' v='about {id} #Fun'/></changeset>",
            osm::time(self.created),
            closed.unwrap_or_default()
        )
    }
}

impl Sandbox {
    /// Adds a file to the changeset feed in `folder`, and announces it.
    pub fn list_in(&self, folder: &str, file: u32, second: i64, changesets: &[Listed]) {
        let path = format!("{folder}/000/{:03}/{:03}", file / 1000, file % 1000);
        let body = String::from_iter(changesets.iter().map(|changeset| changeset.to_xml()));
        self.write(&format!("{path}.osm.gz"), gzip(format!("<osm>{body}</osm>")));
        let time = osm::time(second).replace('T', " ").replace('Z', ".0");
        let state = format!("---\nlast_run: {time} +00:00\nsequence: {}\n", file - 1);
        self.write(&format!("{path}.state.txt"), &state);
        self.write(&format!("{folder}/state.yaml"), state);
    }

    pub fn list(&self, file: u32, second: i64, changesets: &[Listed]) {
        self.list_in("cs", file, second, changesets);
    }

    /// Writes `src/changesets/ID.adiff`.
    pub fn build(&self, changeset: u32, actions: &[String]) {
        let text =
            format!("<osm version='0.6' generator='osmcha'>\n{}\n</osm>", actions.join("\n"));
        self.write(&format!("src/changesets/{changeset}.adiff"), gzip(text));
    }

    /// The changesets on the front page of the folder `work`.
    pub fn rows(&self, work: &str) -> String {
        let page = self.read(&format!("{work}/bucket-data/review/index.html"));
        let ids = page.split("data-id=\"").skip(1).filter_map(|rest| rest.split('"').next());
        let mut ids = Vec::from_iter(ids.map(|id| id.parse::<u32>().unwrap()));
        ids.sort_unstable();
        Vec::from_iter(ids.iter().map(u32::to_string)).join(" ")
    }
}

/// A named node at latitude 1, as a side of an action.
pub fn node(id: u32, version: u32, changeset: u32, lon: f64, name: &str) -> String {
    format!(
        "<node id='{id}' {} lon='{lon}' lat='1'><tag k='name' v='{name}'/></node>",
        by(version, changeset)
    )
}

/// A side's attributes. Later versions have later times.
pub fn by(version: u32, changeset: u32) -> String {
    let time = osm::time(version.into());
    format!(
        "version='{version}' changeset='{changeset}' timestamp='{time}' uid='{changeset}' user='u{changeset}'"
    )
}

pub fn create(new: String) -> String {
    format!("<action type='create'>{new}</action>")
}

pub fn modify(old: String, new: String) -> String {
    format!("<action type='modify'><old>{old}</old><new>{new}</new></action>")
}

pub fn delete(old: String, id: u32, version: u32, changeset: u32) -> String {
    let new = format!("<node id='{id}' {} visible='false'/>", by(version, changeset));
    format!("<action type='delete'><old>{old}</old><new>{new}</new></action>")
}
