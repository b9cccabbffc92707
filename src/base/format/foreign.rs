//! Tells files by their first bytes, to name those that people give us by mistake.

const TO_GEOJSON: &str = "convert it with `ogr2ogr -t_srs EPSG:4326 area.geojson FILE`, and a layer's name if it has several";
const TO_XML: &str = "convert it with `osmium cat FILE -o NEW`, where NEW ends in .osm or .osc";

/// What a file is, and what to do if an area was wanted.
pub fn instead_of_area(start: &[u8]) -> Option<String> {
    let head = String::from_utf8_lossy(&start[..start.len().min(1024)]);
    let (what, remedy) = match start {
        _ if start.starts_with(b"SQLite format 3") => ("a GeoPackage", TO_GEOJSON),
        [0, 0, 0x27, 0x0a, ..] => ("a Shapefile", TO_GEOJSON),
        [b'f', b'g', b'b', 3, ..] => ("a FlatGeobuf file", TO_GEOJSON),
        _ if is_xml(&head) && !head.contains("<osm") => ("XML, such as KML or GML", TO_GEOJSON),
        _ if is_xml(&head) || is_pbf(start) => (
            "OSM data",
            "make GeoJSON of its areas with `osmium export --geometry-types polygon FILE -o area.geojson`",
        ),
        _ => return container(start),
    };
    Some(format!("this is {what}, not GeoJSON or .poly; {remedy}"))
}

/// What a file is, and what to do if XML was wanted.
pub fn instead_of_xml(start: &[u8], expected: &str) -> Option<String> {
    let is_opl = matches!(start, [b'n' | b'w' | b'r', b'0'..=b'9', ..]);
    let (what, remedy) = match start {
        _ if is_pbf(start) => ("a PBF file", format!("give {expected}")),
        _ if is_opl => ("an OPL file", TO_XML.into()),
        [0xff, 0xe0, 4, b'o', b'5', ..] => ("an o5m file", TO_XML.into()),
        [b'{', ..] => {
            ("JSON", format!("give {expected} as XML, which Overpass writes with [out:xml]"))
        }
        _ if start.starts_with(b"SQLite format 3") => {
            ("an SQLite database or a GeoPackage", format!("give {expected}"))
        }
        _ if start.get(16..20) == Some(&0xbeef_c0de_u32.to_ne_bytes()) => {
            ("a database", format!("give {expected}; check the order of the arguments"))
        }
        _ => return container(start),
    };
    Some(format!("this is {what}; {remedy}"))
}

pub fn is_pbf(start: &[u8]) -> bool {
    start.starts_with(&[0, 0])
        && memchr::memmem::find(&start[..start.len().min(32)], b"OSMHeader").is_some()
}

fn is_xml(head: &str) -> bool {
    head.trim_start_matches('\u{feff}').trim_start().starts_with('<')
}

fn container(start: &[u8]) -> Option<String> {
    let advice = match start {
        [b'P', b'K', 3, 4, ..] => "this is a ZIP archive; unpack it",
        [0xfd, b'7', b'z', b'X', b'Z', ..] => "this is packed with xz; unpack it",
        [0x28, 0xb5, 0x2f, 0xfd, ..] => "this is packed with zstd; unpack it",
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "this is UTF-16; save it as UTF-8",
        _ => return None,
    };
    Some(advice.into())
}
