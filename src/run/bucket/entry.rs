//! The kinds of published file: the path of each, its headers, and its place in the order.

use crate::base::format::state::sequence_path;

pub(super) const GZIP: &str = "Content-Encoding: gzip";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entry {
    /// The adiff of one change file.
    Adiff(u64),
    /// The adiff of one Overpass minute.
    Onramp(u64),
    Changeset(u32),
    Index(u64),
    AdiffState,
    IndexState,
    OnrampStatus,
    Withdrawn,
    /// What another folder needs to hide as much as this one.
    WithdrawnNodes,
    Summary(u32),
    Page(u32),
    /// Any other file of the review site, by its path there.
    Site(String),
}

/// Files that share their headers, in the order in which they are sent: nothing arrives before
/// what it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Wave {
    Adiffs,
    Changesets,
    Index,
    States,
    Documents,
    Lists,
    Feeds,
}

impl Wave {
    /// Where no type is given, rclone takes it from the name.
    pub fn headers(self) -> &'static [&'static str] {
        const XML: &str = "Content-Type: application/xml";
        const TEXT: &str = "Content-Type: text/plain";
        const BRIEF: &str = "Cache-Control: max-age=60";
        const FRESH: &str = "Cache-Control: no-cache";
        match self {
            Wave::Adiffs => &[XML, GZIP],
            Wave::Changesets => &[XML, GZIP, BRIEF],
            Wave::Index => &[TEXT],
            Wave::States => &[TEXT, FRESH],
            Wave::Documents => &[BRIEF],
            Wave::Lists => &[FRESH],
            Wave::Feeds => &["Content-Type: application/atom+xml", FRESH],
        }
    }

    pub fn is_site(self) -> bool {
        self >= Wave::Documents
    }
}

impl Entry {
    pub fn path(&self) -> String {
        match self {
            Entry::Adiff(sequence) => format!("replication/minute/{sequence}.adiff"),
            Entry::Onramp(minute) => format!("onramp/{}", sequence_path(*minute, ".xml.gz")),
            Entry::Changeset(id) => format!("changesets/{id}.adiff"),
            Entry::Index(sequence) => format!("index/{sequence}.txt"),
            Entry::AdiffState => "replication/minute/state.txt".into(),
            Entry::IndexState => "index/state.txt".into(),
            Entry::OnrampStatus => "onramp/status.txt".into(),
            Entry::Withdrawn => "withdrawn.txt".into(),
            Entry::WithdrawnNodes => "withdrawn-nodes.txt".into(),
            Entry::Summary(id) => format!("summaries/{id}.json"),
            Entry::Page(id) => format!("review/{id}.html"),
            Entry::Site(name) => format!("review/{name}"),
        }
    }

    /// None for a file that is not ours.
    pub fn parse(path: &str) -> Option<Entry> {
        let digits: String = path.chars().filter(char::is_ascii_digit).collect();
        let number: u64 = digits.parse().unwrap_or(0);
        let id = number.try_into().unwrap_or(0);
        let is_site_file = |name: &&str| {
            [".html", ".js", ".css", ".atom"].iter().any(|ending| name.ends_with(ending))
                && !name.contains(char::is_control)
        };
        let site = path.strip_prefix("review/").filter(is_site_file);
        let numbered = [Entry::Adiff(number), Entry::Onramp(number), Entry::Index(number)];
        let own = [Entry::Changeset(id), Entry::Summary(id), Entry::Page(id)];
        let fixed = [
            Entry::AdiffState,
            Entry::IndexState,
            Entry::OnrampStatus,
            Entry::Withdrawn,
            Entry::WithdrawnNodes,
        ];
        let mut known = own.into_iter().chain(numbered).chain(fixed);
        known.find(|entry| entry.path() == path).or(site.map(|name| Entry::Site(name.into())))
    }

    pub fn wave(&self) -> Wave {
        match self {
            Entry::Adiff(_) | Entry::Onramp(_) => Wave::Adiffs,
            Entry::Changeset(_) => Wave::Changesets,
            Entry::Index(_) => Wave::Index,
            Entry::AdiffState
            | Entry::IndexState
            | Entry::OnrampStatus
            | Entry::Withdrawn
            | Entry::WithdrawnNodes => Wave::States,
            Entry::Summary(_) | Entry::Page(_) => Wave::Documents,
            Entry::Site(name) if name.ends_with(".atom") => Wave::Feeds,
            Entry::Site(name) if name.starts_with("assets/") || name.starts_with("context/") => {
                Wave::Documents
            }
            Entry::Site(_) => Wave::Lists,
        }
    }

    /// Whether only browsers and feed readers ask for it, which all unpack gzip.
    pub fn is_of_site(&self) -> bool {
        matches!(self, Entry::Page(_) | Entry::Site(_))
    }

    pub fn is_adiff(&self) -> bool {
        self.wave() <= Wave::Changesets
    }

    /// The changeset whose own file this is.
    pub fn changeset(&self) -> Option<u32> {
        match self {
            Entry::Changeset(id) | Entry::Summary(id) | Entry::Page(id) => Some(*id),
            _ => None,
        }
    }

    pub fn of_changeset(id: u32) -> [Entry; 3] {
        [Entry::Changeset(id), Entry::Summary(id), Entry::Page(id)]
    }
}
