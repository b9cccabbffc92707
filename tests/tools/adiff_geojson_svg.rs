//! `adiff-geojson` and `adiff-svg`.

use serde_json::{Value, json};

use crate::support::Sandbox;

#[test]
fn features_carry_sides_changes_and_counter_clockwise_polygons() {
    let sandbox = Sandbox::with_map(
        "n1 v1 @0,0; n2 v1 @0,1; n3 v1 @1,1; w1 v1 [n1,n2,n3,n1] building=yes; w2 v1 [n1,n2,n9,n3,n1]",
    );
    sandbox.osc("osc", "w1 v2 c5 [n1,n2,n3,n1] building=\"hut\"; -w2 v2 c5");
    let collection: Value =
        serde_json::from_str(&sandbox.ok("augment db osc | adiff-geojson --collection")).unwrap();
    let lines: Value = sandbox
        .ok("augment db osc | adiff-geojson")
        .lines()
        .map(|line| line.parse::<Value>().unwrap())
        .collect();
    assert_eq!(collection["features"], lines);
    assert_eq!(
        lines[1]["geometry"],
        json!({"type": "Polygon", "coordinates": [[[0.0, 0.0], [1.0, 1.0], [0.0, 1.0], [0.0, 0.0]]]})
    );
    assert_eq!(
        lines[1]["properties"]["tag_changes"],
        json!({"building": {"old": "yes", "new": "\"hut\""}})
    );
    assert_eq!(lines[1]["properties"]["changed"], json!(["tags"]));
    assert_eq!(
        (&lines[2]["geometry"]["type"], &lines[2]["properties"]["complete"]),
        (&json!("MultiLineString"), &json!(false))
    );
    assert_eq!(
        (&lines[3]["geometry"], &lines[3]["properties"]["side"]),
        (&Value::Null, &json!("new"))
    );
}

#[test]
fn a_picture_is_framed_on_the_edits_and_keeps_text_as_text() {
    let sandbox =
        Sandbox::with_map("n1 v1 @0,0; n2 v1 @50,0; w1 v1 [n1,n2]; r1 v1 [w1] type=route");
    sandbox.osc("osc", "n1 v2 c5 @0,0.0001 name=</text><script>&");
    let svg = sandbox.ok("augment db osc | adiff-svg");
    assert!(svg.contains("&lt;/text&gt;&lt;script&gt;&amp;") && !svg.contains("<script>"), "{svg}");
    assert!(svg.contains(">10 m<") && svg.contains("Changeset 5 by u5"), "{svg}");
    assert!(sandbox.ok("echo '<osm/>' | adiff-svg").contains("Nothing here has a position"));
}

#[test]
fn a_way_of_one_node_twice_is_a_point() {
    let sandbox = Sandbox::with_map("n1 v1 @1,2");
    sandbox.osc("osc", "w1 v1 c5 [n1,n1] highway=path");
    let feature: Value = sandbox.ok("augment db osc | adiff-geojson").parse().unwrap();
    assert_eq!(feature["geometry"], json!({"type": "Point", "coordinates": [1.0, 2.0]}));
}
