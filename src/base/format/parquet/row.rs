//! The columns, and what one object puts into them. `Table::schema` and `Row::push` keep one order.

use geo::Centroid;
use rustc_hash::FxHashSet;

use super::cells::{Cells, Scalar};
use super::wkb;
use crate::base::format::changesets::Comment;
use crate::base::geometry::Shape;
use crate::base::model::{Author, Element, Kind, Tags, Time, known, rounded_degrees};

/// The end of a row that is still valid: 2222-01-01, as in ohsome-planet.
const OPEN_END_SECONDS: i64 = 7_952_342_400;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Table {
    Contributions,
    Snapshots,
    /// Without the columns that compare two states.
    Map,
}

impl Table {
    pub(super) fn schema(self) -> String {
        let time = |name| format!("optional int64 {name} (TIMESTAMP(MICROS, true));");
        let map = |name| {
            format!(
                "optional group {name} (MAP) {{ repeated group key_value {{
                    required binary key (STRING); required binary value (STRING); }} }}"
            )
        };
        let list = |name, element| {
            format!(
                "optional group {name} (LIST) {{ repeated group list {{ required {element} }} }}"
            )
        };
        let compared = |columns: &str| if self == Table::Map { "" } else { columns }.to_string();
        let columns = [
            "optional binary status (STRING);".into(),
            match self {
                Table::Contributions => time("valid_from") + &time("valid_to"),
                _ => time("timestamp"),
            },
            "optional binary osm_type (STRING); optional int64 osm_id; optional int32 osm_version;"
                .into(),
            compared("optional int32 osm_minor_version; optional int32 osm_edits;"),
            compared(&time("osm_last_edit")),
            "optional group user { optional int32 id; optional binary name (STRING); }".into(),
            map("tags"),
            compared(&map("tags_before")),
            "optional group changeset { optional int64 id;".into(),
            time("created_at") + &time("closed_at") + &map("tags"),
            list("hashtags", "binary element (STRING);"),
            "optional binary editor (STRING); }
            optional group bbox {
                required double xmin; required double ymin; required double xmax; required double ymax; }
            optional group centroid { required double x; required double y; }
            optional binary geometry_type (STRING); optional binary geometry;
            optional double area; optional double length;"
                .into(),
            compared("optional double area_delta; optional double length_delta;"),
            compared("optional binary contrib_type (STRING);"),
            list("refs", "int64 element;"),
            list(
                "members",
                "group element {
                    required binary type (STRING); required int64 id; required binary role (STRING); }",
            ),
        ];
        format!("message osm {{ {} }}", columns.join(" "))
    }
}

pub struct Row<'a> {
    /// For a deletion, the last state on the map.
    pub element: &'a Element,
    pub shape: &'a Shape,
    /// Area and length.
    pub measures: [f64; 2],
    pub time: Option<Time>,
    pub author: &'a Author,
    pub comment: Option<&'a Comment>,
    pub change: Option<Change<'a>>,
}

#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub contrib_type: &'static str,
    pub is_deletion: bool,
    pub previous: Option<Time>,
    pub next: Option<Time>,
    pub version: u32,
    pub minor_version: Option<u32>,
    pub number: Option<u32>,
    pub tags_before: Option<&'a Tags>,
    /// Of area and length.
    pub deltas: [f64; 2],
}

fn pairs(tags: Option<&Tags>) -> Option<impl Iterator<Item = [Scalar<'_>; 2]>> {
    // A map with a key twice cannot be read.
    let mut seen = FxHashSet::default();
    let all = tags.into_iter().flat_map(Tags::iter).filter(move |(key, _)| seen.insert(*key));
    Some(all.map(|(key, value)| [key.into(), value.into()]))
}

impl Row<'_> {
    /// `keys` fill the columns that the writer was given beside the table's.
    pub fn push<'k>(&self, table: Table, keys: impl Iterator<Item = Scalar<'k>>, out: &mut Cells) {
        let Row { element, author, change, .. } = *self;
        let is_deletion = change.is_some_and(|change| change.is_deletion);
        let next = change.and_then(|change| change.next);
        out.begin_row();
        out.value(match next {
            _ if is_deletion => "deleted",
            _ if self.shape.is_empty() => "invalid",
            Some(_) => "history",
            None => "latest",
        });
        out.value(self.time);
        if table == Table::Contributions {
            out.value(next.unwrap_or(Time::from_unix(OPEN_END_SECONDS)));
        }
        out.value(element.kind().name());
        out.value(element.id);
        out.value(known(change.map_or(element.version, |change| change.version)));
        if table != Table::Map {
            out.value(change.and_then(|change| change.minor_version));
            out.value(change.and_then(|change| change.number));
            out.value(change.and_then(|change| change.previous));
        }
        out.value(known(author.uid));
        out.value(Some(author.user.as_str()).filter(|name| !name.is_empty()));
        out.list(pairs((!is_deletion).then_some(&element.tags)));
        if table != Table::Map {
            out.list(pairs(change.and_then(|change| change.tags_before)));
        }
        self.push_changeset(out);
        self.push_geometry(out);
        if table != Table::Map {
            out.value(change.map(|change| change.deltas[0]));
            out.value(change.map(|change| change.deltas[1]));
            out.value(change.map(|change| change.contrib_type));
        }
        let refs = element.nodes().iter().map(|&node| [node.into()]);
        out.list((element.kind() == Kind::Way).then_some(refs));
        let members = element.members().iter().map(|member| {
            [member.key().kind.name().into(), member.key().id.into(), member.role().into()]
        });
        out.list((element.kind() == Kind::Relation).then_some(members));
        keys.for_each(|key| out.value(key));
    }

    fn push_changeset(&self, out: &mut Cells) {
        let comment = self.comment;
        let hashtags = self.comment.map(Comment::hashtags);
        out.value(known(self.author.changeset));
        out.value(comment.and_then(|comment| comment.created_at));
        out.value(comment.and_then(|comment| comment.closed_at));
        out.list(comment.map(|comment| {
            comment.tags.iter().map(|(key, value)| [key.as_str().into(), value.as_str().into()])
        }));
        out.list(
            hashtags.as_ref().map(|all| all.iter().map(|tag| [tag.trim_start_matches('#').into()])),
        );
        out.value(comment.and_then(|comment| comment.tag("created_by")));
    }

    fn push_geometry(&self, out: &mut Cells) {
        let shape = self.shape;
        let corners = |rect: geo::Rect| [rect.min().x, rect.min().y, rect.max().x, rect.max().y];
        out.group(shape.bounds().map(|rect| corners(rect).map(rounded_degrees)));
        out.group(centroid(shape).map(|point| [point.x(), point.y()].map(rounded_degrees)));
        let encoded = wkb::encode(shape);
        out.value(encoded.as_ref().map(|(name, _)| *name));
        out.value(encoded.as_ref().map(|(_, bytes)| Scalar::Bytes(bytes)));
        self.measures.into_iter().for_each(|measure| out.value(measure));
    }
}

/// Of the parts with the most dimensions.
fn centroid(shape: &Shape) -> Option<geo::Point> {
    let of_polygons = geo::MultiPolygon(shape.polygons.clone()).centroid();
    of_polygons
        .or_else(|| geo::MultiLineString(shape.lines.clone()).centroid())
        .or_else(|| geo::MultiPoint::from(shape.points.clone()).centroid())
}
