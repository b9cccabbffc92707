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
    assert_eq!(outcome.code, 0, "{}", outcome.stderr);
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
        ("n6 v1 @6,6; n7 v1 @7,7; w3 v1 [n6,n7];", "w4 v1 [n7,n5];", "delete w3,1 delete n6,1", "node 7"),
        ("n6 v1 @6,6; n7 v1 @7,7; w3 v1 [n6,n7];", "w3 v2 [n6,n7] a=b;", "", "way 3, node 6, node 7"),
        ("-w2 v2; -n4 v2;", "w1 v2 [n1,n2] name=A; -n3 v2;", "", "way 2"),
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
    assert_eq!(
        revert(edit, "", "AREA=-0.2,-0.2,0.2,0.2"),
        ("".into(), "relation 3, way 3, node 6".into())
    );
}
