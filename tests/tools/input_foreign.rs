//! Other programs' files, as they really are.

use crate::support::Sandbox;
use crate::support::summary::heads;

const LEFT: &str = r#"<osm><action type="delete"><old><node id="4" version="1" changeset="1" lat="1" lon="2"><tag k="a" v="b"/></node></old>
    <new><node id="4" visible="true" version="2" changeset="7"/></new></action></osm>"#;

#[test]
fn what_only_left_overpasss_query_is_not_deleted() {
    let sandbox = Sandbox::new();
    sandbox.write("in", LEFT);
    let merged = sandbox.ok("split-adiff in out > /dev/null; merge-adiffs out/7.adiff in");
    assert!(
        merged.contains("changeset=\"7\" visible=\"true\"/>") && !merged.contains("false"),
        "{merged}"
    );
    for (tool, deletion) in [
        ("adiff-to-osc", "<delete"),
        ("adiff-geojson", "delete"),
        ("adiff-svg", "deleted (1)"),
        ("osm-aggregate --by contribution", "deletion"),
    ] {
        let outcome = sandbox.run(&format!("{tool} out/7.adiff"));
        assert!(
            outcome.code == 0
                && !outcome.stdout.contains(deletion)
                && outcome.stderr.contains("only left"),
            "{tool}"
        );
    }
}

#[test]
fn without_versions_a_changed_element_is_an_edit_and_an_unchanged_one_a_parent() {
    let way = |id, lat, value| {
        format!(r#"<way id="{id}"><nd ref="1" lat="{lat}" lon="1"/><tag k="a" v="{value}"/></way>"#)
    };
    let action =
        |old, new| format!("<action type=\"modify\"><old>{old}</old><new>{new}</new></action>");
    let sandbox = Sandbox::new();
    sandbox.write(
        "in",
        format!(
            "<osm>{}{}</osm>",
            action(way(1, 1, "b"), way(1, 1, "c")),
            action(way(2, 1, "b"), way(2, 2, "b"))
        ),
    );
    let osc = sandbox.ok("adiff-to-osc in");
    assert!(osc.contains("<way id=\"1\"") && !osc.contains("<way id=\"2\""), "{osc}");
    assert_eq!(
        sandbox.ok("adiff-geojson in | grep -o '\"indirect\":[a-z]*' | uniq"),
        "\"indirect\":false\n\"indirect\":true\n"
    );
}

#[test]
fn every_reader_of_adiffs_takes_several_files() {
    let sandbox = Sandbox::with_map("n1 v1 @0,0");
    sandbox.osc("1", "n1 v2 c5 t1 @1,1 a=b");
    sandbox.osc("2", "n2 v1 c5 t9 @2,2 c=d");
    sandbox.ok("for n in 1 2; do augment db $n --by changeset > $n.adiff; done");
    for tool in ["adiff-geojson", "adiff-to-osc", "adiff-svg", "merge-adiffs", "osm-aggregate"] {
        let both = sandbox.ok(&format!("{tool} 1.adiff 2.adiff"));
        assert!(
            both == sandbox.ok(&format!("cat ?.adiff | {tool}"))
                && both != sandbox.ok(&format!("{tool} 1.adiff")),
            "{tool}"
        );
    }
    sandbox.ok("split-adiff 1.adiff 2.adiff out; merge-adiffs ?.adiff | cmp - out/5.adiff");
    assert_eq!(heads(sandbox.actions("cat out/5.adiff")), ["modify n1", "create n2"]);
}

#[test]
fn overpasss_repeats_and_geometry_are_used() {
    let sandbox = Sandbox::new();
    let ring: String = [(0, 0), (0, 1), (1, 1), (0, 0)]
        .map(|(lat, lon)| format!("<nd lat=\"{lat}\" lon=\"{lon}\"/>"))
        .concat();
    sandbox.write("osm", format!(r#"<osm version="0.6"><meta osm_base="1970-01-01T00:00:00Z"/>
        <node id="1" lat="1" lon="1"/><node id="1" version="3" lat="1" lon="1"><tag k="a" v="b"/></node><node id="1" lat="1" lon="1"/>
        <way id="1"><nd ref="1" lat="1" lon="1"/><nd ref="2" lat="2" lon="1"/><tag k="highway" v="path"/></way>
        <relation id="1"><member type="way" ref="9" role="outer">{ring}</member><tag k="type" v="multipolygon"/></relation></osm>"#));
    assert_eq!(
        sandbox.ok("osmx-import osm db; osmx-export db out --geometry wkt; cat out/{nodes,ways,polygons}.csv; osmx-query db timestamp"),
        "1,1,1,a=b\n1,\"LINESTRING(1 1,1 2)\",highway=path\n1,\"MULTIPOLYGON(((0 0,1 0,1 1,0 0)))\",type=multipolygon\n\n"
    );
    assert!(
        sandbox
            .ok("osm-aggregate --filter highway=* --reduce sum:length < osm")
            .contains("\n110575.")
    );
    sandbox.refuses(
        "sed 's/lon=\"1\"><tag/lon=\"2\"><tag/; s/ version=\"3\"//' osm | osmx-import new",
        1,
        "the two differ",
    );
}

#[test]
fn a_repeat_across_blocks_is_dropped_too() {
    let sandbox = Sandbox::new();
    let nodes: String =
        (1..=9000).map(|id| format!("<node id=\"{id}\" lat=\"1\" lon=\"1\"/>").repeat(3)).collect();
    sandbox.write("osm", format!("<osm version=\"0.6\">{nodes}</osm>"));
    assert!(sandbox.ok("osmx-import osm db; osmx-query db").starts_with("locations: 9000\n"));
}

#[test]
fn a_history_may_open_with_its_changesets() {
    let sandbox = Sandbox::new();
    let changesets =
        "<changeset id=\"1\" open=\"false\"><tag k=\"a\" v=\"b\"/></changeset>\n".repeat(9000);
    sandbox.write(
        "osh",
        format!(
            r#"<osm version="0.6">{changesets}<node id="1" version="1" lat="1" lon="1"/></osm>"#
        ),
    );
    assert_eq!(sandbox.ok("osm-aggregate osh"), "count\n1\n");
}

#[test]
fn a_foreign_file_is_called_by_its_name_and_so_is_tmpdir() {
    let sandbox = Sandbox::with_map("n1 v1 @0,0");
    for (start, as_area, as_osm) in [
        (&b"SQLite format 3\0\xff"[..], "a GeoPackage, not GeoJSON", "SQLite"),
        (b"PK\x03\x04\xff", "ZIP", "ZIP"),
        (b"\xff\xfe<\0", "UTF-16", "UTF-16"),
        (b"{\"elements\": []}", "not an area", "JSON"),
    ] {
        sandbox.write("file", start);
        sandbox.refuses("osm-aggregate base.osm --area file", 1, as_area);
        sandbox.refuses("osmx-import file new", 1, as_osm);
    }
    sandbox.refuses("osc-changesets db", 1, "this is a database");
    sandbox.refuses("cat base.osm | TMPDIR=gone osm-aggregate", 1, "set TMPDIR");
}
