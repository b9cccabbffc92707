//! `osmx-export`. Its records meet an independent reader in tests/external.

use crate::support::Sandbox;

const MAP: &str = r#"n1 v1 @0,0; n2 v1 @0,1; n3 v1 @1,1 -a=b|c\ d=e=f,"g"; n4 v1 @1,0;
    w1 v1 [n1,n2,n3,n1] area=yes; w2 v1 [n1,n2,n3,n1] building=yes; w3 v1 [n1,n9] a=b; w4 v1 [n1,n2];
    w5 v1 [n1,n3,n2,n4,n1] area=yes; r1 v1 [w2,n1] type=multipolygon; r2 v1 [w4] type=boundary"#;

#[test]
fn each_element_goes_to_its_table_or_to_the_list() {
    let sandbox = Sandbox::with_map(MAP);
    let outcome = sandbox.run("osmx-export db out --geometry wkt --typed-ids --incomplete list");
    assert!(
        outcome.stderr.contains("1 with missing nodes, 1 with open ring, 1 with crossing rings"),
        "{}",
        outcome.stderr
    );
    assert_eq!(sandbox.read("out/nodes.csv"), concat!(r#"3,1,1,"\-a=b\|c\\|d\=e=f,""g""""#, "\n"));
    assert_eq!(
        sandbox.read("out/ways.csv"),
        "2,\"LINESTRING(0 0,0 1,1 1,0 0)\",building=yes\n5,\"LINESTRING(0 0,1 1,0 1,1 0,0 0)\",area=yes\n"
    );
    let triangle = "\"MULTIPOLYGON(((0 0,1 1,0 1,0 0)))\"";
    assert_eq!(
        sandbox.read("out/polygons.csv"),
        format!("w1,{triangle},area=yes\nr1,{triangle},type=multipolygon\n")
    );
    assert!(
        sandbox
            .read("out/rels.csv")
            .starts_with("1,type=multipolygon,role=|type=way|relid=2||role=|type=node|relid=1\n2,")
    );
    assert_eq!(
        sandbox.read("list"),
        "way,3,missing nodes\nway,5,crossing rings\nrelation,2,open ring\n"
    );
    assert_eq!(
        sandbox.ok("osmx-export db - --only ways --areas --untagged | cut -d , -f 1"),
        "4\n5\n"
    );
}

#[test]
fn a_way_of_another_role_counts_only_where_it_closes_a_ring() {
    let map = "n1 v1 @0,0; n2 v1 @0,9; n3 v1 @9,9; n4 v1 @1,5; n5 v1 @1,6; n6 v1 @2,6;
        w1 v1 [n1,n2,n3,n1]; w2 v1 [n4,n5,n6,n4]; w3 v1 [n1,n2,n3]; w4 v1 [n3,n1];
        r1 v1 [w1,w2] type=boundary; r2 v1 [w3,w4] type=boundary";
    let sandbox = Sandbox::with_map(map);
    sandbox.ok(r#"sed -E 's/(ref="[24]" role=")/\1admin_centre/g' base.osm > roles.osm
        osmx-import roles.osm roles; osmx-export roles out --geometry wkt"#);
    let triangle = "\"MULTIPOLYGON(((0 0,9 9,0 9,0 0)))\"";
    assert_eq!(
        sandbox.read("out/polygons.csv"),
        format!("1,{triangle},type=boundary\n2,{triangle},type=boundary\n")
    );
}

#[test]
fn output_is_kept_unless_overwritten_and_chunks_add_up() {
    let sandbox = Sandbox::with_map(MAP);
    sandbox.ok("osmx-export db out --untagged; cp -r out whole");
    sandbox.refuses("osmx-export db out", 1, "--overwrite");
    sandbox.ok("osmx-export db out --untagged --overwrite --chunks 3; for name in $(ls whole); do cat out/$name/* | cmp - whole/$name; done");
    assert_eq!(sandbox.names("out").len(), 12);
    assert!(sandbox.tree("out/nodes.csv").values().all(|chunk| !chunk.is_empty()));
}

#[test]
fn a_header_begins_every_file_and_tags_can_be_json() {
    let sandbox =
        Sandbox::with_map("n1 v1 @0,0 a=\"b\"; n2 v1 @1,0; w1 v1 [n1,n2] k=v; r1 v1 [w1]");
    sandbox.ok("osmx-export db csv --header --tags json --geometry wkt --chunks 2");
    assert_eq!(
        sandbox.ok("cat csv/{nodes,ways,rels}.csv/1 csv/polygons.csv/2"),
        r#"id,lon,lat,tags
1,0,0,"{""a"":""\""b\""""}"
id,WKT,tags
1,"LINESTRING(0 0,1 0)","{""k"":""v""}"
id,tags,members
1,{},"[{""type"":""way"",""ref"":1,""role"":""""}]"
id,WKT,tags
"#
    );
}
