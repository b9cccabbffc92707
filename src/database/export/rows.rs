//! The rows that one element gives. `docs/export.md` describes them.
//!
//! Rings are built from ways in any order and direction, by position. Nesting decides what is a hole, so
//! wrong roles do no harm. A way with another role than `outer`, `inner` or none counts only if the rings
//! do not close without it. A closed way that crosses itself is a line. Shells go clockwise.
//!
//! | | osm-flink-tools | Here |
//! |---|---|---|
//! | Quotes and pipes in text | Deleted; ambiguous | Kept, escaped |
//! | `area=no`, or an open way with `area` | A polygon | A line |
//! | Relations with `inner` or `outer` ways | Not in `rels.csv` | In it |
//! | Rings | Any direction, closing point doubled | Shapefile's direction, closed once |
//! | Missing nodes and ways | Skipped silently | Counted; no row |
//! | Coordinates | With noise, such as `4.6469399000000005` | The nearest double, printed shortest |

use anyhow::Result;
use serde_json::{Value, json};

use super::{CsvFile, Geometry, Options, TagForm, shape_record};
use crate::base::format::csv::{is_formula, push_field};
use crate::base::format::geojson::tags_object;
use crate::base::format::number::{push_integer, push_short_degrees};
use crate::base::geometry::{Flaw, Polygon, assemble, is_area_relation, is_area_way, is_closed};
use crate::base::model::{Element, Key, Kind, Location, Member, Placed};
use crate::database::osmx::Snapshot;

/// The text for each csv, and what could not be built.
pub struct CsvText<'a> {
    options: &'a Options,
    pub text: [Vec<u8>; CsvFile::ALL.len()],
    pub flaws: Vec<(Key, Flaw)>,
    field: String,
}

impl<'a> CsvText<'a> {
    pub fn new(options: &'a Options) -> CsvText<'a> {
        CsvText { options, text: Default::default(), flaws: Vec::new(), field: String::new() }
    }

    pub fn add_all(&mut self, elements: Vec<Element>, snapshot: &Snapshot) -> Result<()> {
        let members =
            snapshot.members(elements.iter().filter(|element| self.has_shape(element)))?;
        for element in elements {
            match element.kind() {
                Kind::Node => self.node(&element),
                Kind::Relation if self.options.wants(CsvFile::Rels) => self.relation(&element),
                _ => {}
            }
            if self.has_shape(&element) {
                match element.kind() {
                    Kind::Way => self.way(&members.place(element)),
                    _ => _ = self.area(&members.place(element)),
                }
            }
        }
        Ok(())
    }

    /// Whether a line or polygon is wanted of the element.
    fn has_shape(&self, element: &Element) -> bool {
        match element.kind() {
            Kind::Node => false,
            Kind::Way if element.tags.is_empty() && !self.options.untagged => false,
            Kind::Way => self.options.wants(CsvFile::Ways) || self.is_area(element),
            Kind::Relation => self.options.wants(CsvFile::Polygons) && is_area_relation(element),
        }
    }

    fn is_area(&self, way: &Element) -> bool {
        is_closed(way) && matches!(way.tags.get("area"), Some("yes" | "true"))
            || self.options.areas && is_area_way(way)
    }

    fn node(&mut self, node: &Element) {
        let Some(location) = node.location() else {
            return self.flaws.push((node.key(), Flaw::MissingNodes));
        };
        let out = self.start(CsvFile::Nodes, node);
        push_short_degrees(out, location.lon);
        out.push(b',');
        push_short_degrees(out, location.lat);
        self.end(CsvFile::Nodes, node);
    }

    /// An area that does not assemble is still a line, as long as it has all its nodes.
    fn way(&mut self, way: &Placed) {
        let line: Option<Vec<Location>> =
            way.lines.iter().flatten().map(|vertex| vertex.location).collect();
        match line {
            None => self.flaws.push((way.element.key(), Flaw::MissingNodes)),
            Some(line) if line.len() < 2 => self.flaws.push((way.element.key(), Flaw::TooFewNodes)),
            Some(_) if self.is_area(&way.element) && self.area(way) => {}
            Some(line) => self.shape(
                CsvFile::Ways,
                &way.element,
                &line[..],
                shape_record::push_line_record,
                shape_record::push_line_wkt,
            ),
        }
    }

    fn area(&mut self, area: &Placed) -> bool {
        let built = assemble(area).map_err(|flaw| self.flaws.push((area.element.key(), flaw)));
        let write = |polygons: Vec<Polygon>| {
            self.shape(
                CsvFile::Polygons,
                &area.element,
                &polygons[..],
                shape_record::push_polygon_record,
                shape_record::push_polygon_wkt,
            );
        };
        built.map(write).is_ok()
    }

    fn shape<T: Copy>(
        &mut self,
        csv: CsvFile,
        element: &Element,
        shape: T,
        record: fn(&mut Vec<u8>, T),
        wkt: fn(&mut Vec<u8>, T),
    ) {
        let geometry = self.options.geometry;
        let out = self.start(csv, element);
        match geometry {
            Geometry::Shapefile => record(out, shape),
            // It always holds a comma, and never a quote.
            Geometry::Wkt => {
                out.push(b'"');
                wkt(out, shape);
                out.push(b'"');
            }
        }
        self.end(csv, element);
    }

    fn relation(&mut self, relation: &Element) {
        self.start(CsvFile::Rels, relation);
        self.tags(CsvFile::Rels, relation);
        let members = match self.options.tags {
            TagForm::Pipes => members_in_pipes(relation.members()),
            TagForm::Json => members_in_json(relation.members()),
        };
        let out = &mut self.text[CsvFile::Rels as usize];
        out.push(b',');
        push_field(out, &members);
        out.push(b'\n');
    }

    fn start(&mut self, csv: CsvFile, element: &Element) -> &mut Vec<u8> {
        let out = &mut self.text[csv as usize];
        if csv == CsvFile::Polygons && self.options.typed_ids {
            out.extend_from_slice(element.kind().letter().as_bytes());
        }
        push_integer(out, element.id);
        out.push(b',');
        out
    }

    fn end(&mut self, csv: CsvFile, element: &Element) {
        self.text[csv as usize].push(b',');
        self.tags(csv, element);
        self.text[csv as usize].push(b'\n');
    }

    fn tags(&mut self, csv: CsvFile, element: &Element) {
        if self.options.tags == TagForm::Json {
            return push_field(
                &mut self.text[csv as usize],
                &tags_object(&element.tags).to_string(),
            );
        }
        self.field.clear();
        for (key, value) in element.tags.iter() {
            if !self.field.is_empty() {
                self.field.push('|');
            }
            push_escaped(&mut self.field, key, true);
            self.field.push('=');
            push_escaped(&mut self.field, value, false);
        }
        if is_formula(&self.field) {
            self.field.insert(0, '\\');
        }
        push_field(&mut self.text[csv as usize], &self.field);
    }
}

fn members_in_pipes(members: &[Member]) -> String {
    let mut field = String::new();
    for member in members {
        field += if field.is_empty() { "role=" } else { "||role=" };
        push_escaped(&mut field, member.role(), false);
        let Key { kind, id } = member.key();
        field.extend(["|type=", kind.name(), "|relid=", itoa::Buffer::new().format(id)]);
    }
    field
}

fn members_in_json(members: &[Member]) -> String {
    let object = |member: &Member| json!({"type": member.key().kind.name(), "ref": member.key().id, "role": member.role()});
    members.iter().map(object).collect::<Value>().to_string()
}

fn push_escaped(field: &mut String, text: &str, is_key: bool) {
    let mut start = 0;
    for (index, byte) in text.bytes().enumerate() {
        if byte == b'\\' || byte == b'|' || is_key && byte == b'=' {
            field.extend([&text[start..index], "\\"]);
            start = index;
        }
    }
    field.push_str(&text[start..]);
}
