//! Where the files lie in the site.

use crate::base::model::Time;
use crate::review::memory::list::{Day, List};

impl List {
    pub fn front(&self) -> String {
        match self {
            List::All => "index.html".into(),
            List::Watch(name) => format!("watch/{name}.html"),
            List::Mapper(uid) => format!("mapper/{uid}.html"),
        }
    }

    pub fn feed(&self) -> Option<String> {
        match self {
            List::All => Some("feed.atom".into()),
            List::Watch(name) => Some(format!("watch/{name}.atom")),
            List::Mapper(_) => None,
        }
    }

    /// The page that links to all its days.
    pub fn calendar(&self) -> Option<String> {
        self.feed().map(|_| format!("archive/{}index.html", self.name()))
    }

    /// A day's first sheet needs no changeset in its name.
    pub fn sheet_name(&self, day: Day, first: Option<u32>) -> String {
        let first = first.map(|id| format!(".{id}")).unwrap_or_default();
        match self {
            List::Mapper(_) => format!("{}first{first}", self.name()),
            _ => format!("{}{}{first}", self.name(), date(day)),
        }
    }
}

pub fn date(day: Day) -> jiff::civil::Date {
    Time::from_unix(i64::from(day) * 86_400).civil().date()
}

/// The script that names the members on a changeset's page.
pub fn member_names(changeset: u32) -> String {
    format!("context/members-{changeset}.js")
}
