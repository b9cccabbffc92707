//! `adiff-to-osc --revert`.

use crate::support::{RUN, Sandbox};

const MAP: &str = "n1 v1 @0,0; n2 v1 @1,0; n3 v1 @2,0; n4 v1 @3,0; n5 v1 @5,5 name=Inn; w1 v1 [n1,n2,n3] name=A; w2 v1 [n3,n4];
    r1 v1 [w1]; r2 v1 [r1]";

/// Reverts changeset 10 after `later`. Gives the file in a few words, and the objects in conflict.
fn revert(edit: &str, later: &str, settings: &str) -> (String, String) {
    let (sandbox, by) =
        (Sandbox::with_map(MAP), |edits: &str, who: &str| edits.replace(';', &format!(" {who};")));
    sandbox.publish(999, 60, &by(edit, "c10 t50"));
    sandbox.publish(1000, 120, &by(later, "c11 t110"));
    sandbox.ok(&format!("{RUN} {settings}"));
    let outcome = sandbox.run("adiff-to-osc --revert w/db.osmx w/bucket-data/changesets/10.adiff");
    let is_all_left = outcome.stdout.is_empty() && outcome.stderr.contains("nothing to undo");
    assert_eq!(outcome.code, i32::from(is_all_left), "{}", outcome.stderr);
    let words = |line: &str| {
        let values = Vec::from_iter(line.split('"').skip(1).step_by(2));
        Some(match line.trim().trim_matches(['<', '>']).split(' ').next()? {
            "delete" => "delete".into(),
            kind @ ("node" | "way" | "relation") => format!("{}{}", &kind[..1], values.join(",")),
            "nd" | "member" => values.concat(),
            "tag" => values.join("="),
            _ => return None,
        })
    };
    let conflicts = outcome
        .stderr
        .lines()
        .filter_map(|line| line.split_once("conflict: ")?.1.split(':').next());
    (
        Vec::from_iter(outcome.stdout.lines().filter_map(words)).join(" "),
        Vec::from_iter(conflicts).join(", "),
    )
}

#[test]
fn what_others_did_since_stays_and_the_api_can_take_the_rest() {
    #[rustfmt::skip]
    let rows = [
        ("n5 v2 @5,6 name=Pub a=b;", "n5 v3 @5,6 name=Bar a=b c=d;", "n5,3,5,5 name=Bar c=d", "node 5"),
        ("n5 v2 @5,6 name=Inn;", "n5 v3 @5,7 name=Inn;", "", "node 5"),
        ("n5 v2 @5,6 name=Inn;", "-n5 v3;", "", "node 5"),
        ("w1 v2 [n1,n3] name=A; -n2 v2;", "w1 v3 [n1,n3,n4] name=A;", "n2,2,0,1 w1,3 1 2 3 4 name=A", ""),
        ("w1 v2 [n1,n3] name=B; -n2 v2;", "w1 v3 [n1,n5,n3] name=B;", "w1,3 1 5 3 name=A", "way 1"),
        ("n6 v1 @6,6; n7 v1 @7,7; w3 v1 [n6,n7];", "w4 v1 [n7,n5];", "delete w3,1 delete n6,1,6,6", ""),
        ("n6 v1 @6,6; n7 v1 @7,7; w3 v1 [n6,n7];", "w3 v2 [n6,n7] a=b;", "", "way 3"),
        ("-w2 v2; -n4 v2;", "w1 v2 [n1,n2] name=A; -n3 v2;", "", "way 2"),
        ("n6 v1 @6,6; n7 v1 @7,7; w3 v1 [n6,n7];", "n7 v2 @7,8;", "delete w3,1 delete n7,2,8,7 n6,1,6,6", ""),
        ("w1 v2 [n1,n2] name=A; w3 v1 [n2,n3] name=A; r1 v2 [w1,w3];", "w3 v2 [n2,n3] name=B;", "", "way 1, way 3, relation 1"),
        ("w1 v2 [n1,n2] name=A;", "w1 v3 [n1,n4] name=A;", "", "way 1"),
        ("n6 v1 @0.5,0; w1 v2 [n1,n6,n2,n3] name=A;", "w3 v1 [n6,n5];", "", "way 1"),
        ("n6 v1 @6,6 a=b;", "-n6 v2; n6 v3 @6,6 a=b;", "", "node 6"),
        ("-r2 v2; -r1 v2;", "", "r1,2 way1 r2,2 relation1", ""),
        ("r4 v1 [w1]; r3 v1 [r4];", "", "delete r3,1 r4,1", ""),
        ("r1 v2 [w1,w2];", "r1 v3 [n5,w1,w2];", "r1,3 node5 way1", ""),
    ];
    for (edit, later, expected, conflicts) in rows {
        assert_eq!(
            revert(edit, later, ""),
            (expected.into(), conflicts.into()),
            "{edit} then {later}"
        );
    }
}

#[test]
fn an_areas_database_leaves_alone_what_it_cannot_know() {
    let edit = "n6 v1 @0.1,0; n7 v1 @0.1,0.5; w3 v1 [n6,n7]; r3 v1 [w3];";
    assert_eq!(revert(edit, "", "AREA=-0.2,-0.2,0.2,0.2"), ("".into(), "way 3, relation 3".into()));
    assert_eq!(
        revert("n5 v2 @0.1,0.1 name=Inn;", "", "AREA=-0.2,-0.2,0.2,0.2"),
        ("".into(), "node 5".into())
    );
    assert_eq!(
        revert("n6 v1 @0.1,0.1; n6 v2 @0.1,0.1 a=b;", "", "AREA=-0.2,-0.2,0.2,0.2").0,
        "delete n6,2,0.1,0.1"
    );
}

#[test]
fn an_edit_between_two_of_ours_is_marked_and_stays_unless_it_is_undone_too() {
    let edits = [
        "n5 v2 c10 t10 @5,5 name=Pub",
        "n5 v3 c11 t20 @5,5 name=Pub a=b",
        "n5 v4 c10 t30 @5,5 name=Bar a=b",
    ];
    let (apart, together) = (Sandbox::with_map(MAP), Sandbox::with_map(MAP));
    (0..3).for_each(|index| apart.publish(999 + index as u64, 60 + index as i64, edits[index]));
    together.publish(999, 60, &edits.join(";"));
    let [adiff, other] = [&apart, &together].map(|sandbox| {
        sandbox.ok(RUN);
        sandbox.read("w/bucket-data/changesets/10.adiff")
    });
    assert!(adiff == other && adiff.contains("<?history of=\"next\" between=\"3-3\"?>"), "{adiff}");
    let revert = "cd w/bucket-data/changesets; adiff-to-osc --revert ../../db.osmx";
    apart.fails(&format!("{revert} 10.adiff"), "between two edits");
    let both = apart.ok(&format!("{revert} 10.adiff 11.adiff"));
    assert!(both.contains("Inn") && !both.contains("k=\"a\""), "{both}");
}

#[test]
fn josm_gets_a_ways_nodes_and_a_large_revert_comes_in_whole_pieces() {
    let sandbox = Sandbox::with_map(MAP);
    let line = |id: u32| {
        format!("n{id} v1 c10 @1,1; n{} v1 c10 @1,2; w{id} v1 c10 [n{id},n{}];", id + 1, id + 1)
    };
    sandbox.publish(
        999,
        60,
        &(String::from_iter((10..7000).step_by(2).map(line)) + "w1 v2 c11 [n1,n2,n3] name=B"),
    );
    let revert = "adiff-to-osc --revert w/db.osmx w/bucket-data/changesets";
    let josm = sandbox.ok(&format!("{RUN}; {revert}/11.adiff --josm"));
    for words in [
        "v=\"Revert changeset 11 by u11\"",
        "<node id=\"3\" version=\"1\"",
        "<way action=\"modify\" id=\"1\" version=\"2\">",
    ] {
        assert!(josm.contains(words), "{josm}");
    }
    sandbox.ok(&format!("{revert}/10.adiff --into pieces"));
    let counts = sandbox.ok(
        "for piece in pieces/*; do grep -c '<way' $piece; grep -c '<node' $piece; done | xargs",
    );
    assert_eq!(counts, "3333 6666 162 324\n");
    sandbox.publish(1000, 120, "w1 v3 c12 [n1,n2,n3] name=A");
    assert!(
        sandbox
            .run(&format!("{RUN}; {revert}/11.adiff"))
            .stderr
            .contains("undone already, so there is nothing to upload")
    );
}

#[test]
fn half_of_a_split_that_a_filter_has_cut_is_left_alone() {
    let sandbox = Sandbox::with_map(MAP);
    let split = "w1 v2 c10 t50 [n1,n2] name=A; w3 v1 c10 t50 [n2,n3] name=A";
    sandbox.publish(999, 60, &format!("n5 v2 c10 t50 @5,5 name=Pub; {split}"));
    sandbox.ok(RUN);
    let revert = |tests: &str| {
        format!("adiff-filter w/bucket-data/changesets {tests} | adiff-to-osc --revert w/db.osmx")
    };
    for tests in [
        "--filter id:way/3",
        "--filter id:way/1",
        "--filter id:way/1 | adiff-filter",
        "--filter id:way/1 | adiff-filter --whole",
        "--filter id:way/3 | merge-adiffs",
        "--filter id:way/3 | split-adiff out | xargs cat",
    ] {
        sandbox.fails(&revert(tests), "give adiff-filter --whole");
    }
    sandbox.fails(&revert("--user nobody"), "the input has no edits");
    for tests in ["--filter id:way/3 --whole", "--user u10 --direct"] {
        let undone = sandbox.ok(&revert(tests));
        assert!(undone.contains("<delete>") && undone.contains("<nd ref=\"3\"/>"), "{tests}");
    }
    assert!(sandbox.ok(&revert("--filter id:node/5")).contains("Inn"));
}
