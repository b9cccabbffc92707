//! The rules of docs/adiff.md, through `augment`.

use crate::support::summary::heads;
use crate::support::{Sandbox, town};

const MAP: &str = "n1 v1 @0,0; n2 v1 @1,0; w1 v1 [n1,n2] k=a; r1 v1 [w1]; r2 v1 [r1]";

fn augment(change: &str, flags: &str) -> Vec<String> {
    let sandbox = Sandbox::with_map(MAP);
    sandbox.osc("osc", change);
    sandbox.actions(&format!("augment db osc {flags}"))
}

#[test]
fn the_document_is_as_its_readers_expect() {
    let sandbox = Sandbox::with_map("n1 v1 @2,1; w8 v4 c12 [n1,n2] highway=path");
    sandbox.osc("osc", "n3 v1 c70 t7 @-0.25,1.5; -w8 v5 c70 t7");
    let outcome = sandbox.run("augment db < osc");
    let expected = r#"  <meta osm_base="2024-05-01T00:00:07Z"/>
  <action type="create">
    <node id="3" version="1" timestamp="2024-05-01T00:00:07Z" changeset="70" uid="70" user="u70" lat="1.5000000" lon="-0.2500000"/>
  </action>
  <action type="delete">
    <old>
      <way id="8" version="4" timestamp="2024-05-01T00:00:00Z" changeset="12" uid="12" user="u12">
        <bounds minlat="1.0000000" minlon="2.0000000" maxlat="1.0000000" maxlon="2.0000000"/>
        <nd ref="1" lat="1.0000000" lon="2.0000000"/>
        <nd ref="2"/>
        <tag k="highway" v="path"/>
      </way>
    </old>
    <new>
      <way id="8" version="5" timestamp="2024-05-01T00:00:07Z" changeset="70" uid="70" user="u70" visible="false"/>
    </new>
  </action>
</osm>
"#;
    assert!(outcome.stdout.ends_with(expected), "{}", outcome.stdout);
    assert!(outcome.stdout.contains("generator=\"Overpass API compatible; osm-adiff "));
    assert!(outcome.stderr.contains("1 nodes and 0 ways are missing"));
}

#[test]
fn each_changeset_sees_the_map_as_it_was_at_its_own_edits() {
    let actions = augment("n1 v2 c20 t9 @0,5; w1 v2 c10 t1 [n1,n2] k=b", "--by changeset");
    let expected = [
        "c10 modify w1: v1 n1@0,0 n2@1,0 k=a -> v2 n1@0,0 n2@1,0 k=b",
        "c20 modify n1: v1@0,0 -> v2@0,5",
        "c20 modify w1: v2 n1@0,0 n2@1,0 k=b -> v2 n1@0,5 n2@1,0 k=b",
        "c20 modify r1: v1 +w1 n1@0,0 n2@1,0 -> v1 +w1 n1@0,5 n2@1,0",
    ];
    assert_eq!(actions, expected);
}

#[test]
fn the_context_decides_which_edits_reach_parents() {
    let (retag, shift) = ("n1 v2 c1 @0,0 a=b", "n1 v2 c1 @0,1");
    assert_eq!(heads(augment(retag, "")), ["modify n1"]);
    assert_eq!(heads(augment(retag, "--context any")), ["modify n1", "modify w1", "modify r1"]);
    assert_eq!(heads(augment(shift, "--context=none")), ["modify n1"]);
}

#[test]
fn steps_end_at_another_changeset_or_a_repeat_and_count_when_empty() {
    let change =
        "n1 v2 c1 t1 @0,1; n1 v3 c1 t2 @0,2; n2 v2 c1 t3 @2,2; -n9 v2 c2 t4; n2 v3 c1 t5 @3,3";
    let steps = ["c1 s1 modify n1", "c1 s2 modify n1", "c1 s2 modify n2", "c1 s4 modify n2"];
    assert_eq!(heads(augment(change, "--by version --context none")), steps);
}

#[test]
fn known_versions_are_skipped_and_odd_ones_make_sense() {
    let change = "n1 v1 c1 @9,9; -n2 v1 c1; n5 v7 c1 @5,5; n5 v7 c1 @5,5; -n6 v2 c1";
    assert_eq!(
        augment(change, "--context none"),
        ["delete n2: v1@1,0 -> v1 gone", "create n5: v7@5,5"]
    );
}

#[test]
fn a_changeset_that_cancels_out_gets_an_empty_file_and_a_repeated_one_none() {
    let sandbox = Sandbox::with_map(MAP);
    sandbox.osc("osc", "n1 v1 c4 @0,0; n7 v1 c5 t1 @1,1; -n7 v2 c5 t2");
    assert_eq!(sandbox.ok("augment db osc --by changeset | split-adiff out"), "out/5.adiff\n");
    assert!(sandbox.actions("cat out/5.adiff").is_empty());
}

#[test]
fn a_file_without_changeset_ids_cannot_be_grouped_by_them() {
    let sandbox = Sandbox::with_map(MAP);
    sandbox.osc("osc", "n1 v2 @0,1");
    sandbox.refuses("augment db osc --by changeset", 1, "no changeset ids");
    let filled = sandbox.ok("augment db osc --fill-metadata");
    assert!(filled.contains(
        r#"version="1" timestamp="1970-01-01T00:00:00Z" changeset="0" uid="0" user="" lat"#
    ));
}

#[test]
fn an_edit_never_comes_before_its_elements_previous_version() {
    let sandbox = Sandbox::with_map("n1 v1 @0,0");
    sandbox.osc("osc", "n1 v3 c5 t10 @3,3; n1 v2 c6 t20 @2,2");
    assert_eq!(
        sandbox.actions("augment db osc --by version"),
        ["c6 s1 modify n1: v1@0,0 -> v2@2,2", "c5 s2 modify n1: v2@2,2 -> v3@3,3"]
    );
}

#[test]
fn augment_and_the_trim_only_read_the_database() {
    town().ok("cp db copy; osc=feed/000/000/999.osc.gz
         augment db $osc --by changeset; osc-trim db $osc --bbox 0,0,1,1 --nearby nearby; cmp db copy");
}
