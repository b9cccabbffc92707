//! What a document says before its first action.

use crate::base::format::xml::escape;
use crate::base::model::Time;

/// The release that fixed this layout. A later one writes the same bytes, so that parts and
/// published files compare equal across an upgrade.
const FORMAT_VERSION: &str = "0.1.0";
const OSM_CREDIT: &str = "Map data © OpenStreetMap contributors, under the Open Database License (ODbL): \
    https://www.openstreetmap.org/copyright";
pub(super) const DOCUMENT_END: &[u8] = b"</osm>\n";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Meta {
    pub osm_base: Option<Time>,
    pub replication_id: Option<u64>,
    pub replication_url: Option<String>,
    /// The website of a map other than OpenStreetMap, whose licence we cannot know.
    pub map_site: Option<String>,
}

impl Meta {
    pub fn at(osm_base: Option<Time>, map_site: Option<String>) -> Meta {
        Meta { osm_base, map_site, ..Meta::default() }
    }

    /// An adiff without actions, which gives no time and so can stand for any number of them.
    pub fn timeless_document(&self) -> Vec<u8> {
        let head = Meta::at(None, self.map_site.clone()).head();
        [head.replace(&format!(" osm_base=\"{}\"", Time::UNKNOWN), "").as_bytes(), DOCUMENT_END]
            .concat()
    }

    /// All of a document before its first action. achavi wants the generator to start so.
    pub(super) fn head(&self) -> String {
        let site = self.map_site.as_deref().map(escape);
        let credit =
            site.as_ref().map_or(OSM_CREDIT.into(), |site| format!("Map data from {site}"));
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
             <osm version=\"0.6\" generator=\"Overpass API compatible; osm-adiff {FORMAT_VERSION}\">\n  \
             <note>{credit}</note>\n  \
             <meta{}/>\n",
            self.attributes()
        )
    }

    pub(super) fn attributes(&self) -> String {
        let mut text = format!(" osm_base=\"{}\"", self.osm_base.unwrap_or(Time::UNKNOWN));
        text.extend(self.map_site.as_deref().map(|site| format!(" map_site=\"{}\"", escape(site))));
        if let Some(id) = self.replication_id {
            text += &format!(" replication_id=\"{id}\"");
        }
        if let Some(url) = &self.replication_url {
            text += &format!(" replication_url=\"{}\"", escape(url));
        }
        text
    }
}
