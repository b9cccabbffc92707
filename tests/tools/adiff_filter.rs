//! `adiff-filter`.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{RUN, Sandbox, seeds};

#[test]
fn who_caused_an_action_survives_any_pipe() {
    let credits = |sandbox: &Sandbox, line: &str| {
        let features = sandbox.ok(&format!("{line} | adiff-geojson"));
        let facts =
            features.lines().map(|line| line.parse::<Value>().unwrap()["properties"].clone());
        let credit = |facts: Value| {
            (
                format!("{}{}", facts["type"], facts["id"]),
                format!("{} {}", facts["by_changeset"], facts["by_user"]),
            )
        };
        Vec::from_iter(
            facts.filter(|facts| facts["side"] == "new" && facts["indirect"] == true).map(credit),
        )
    };
    for seed in seeds(12) {
        let mut random = fastrand::Rng::with_seed(seed);
        let sandbox = Sandbox::with_map(
            "n1 v1 @1,0; n2 v1 @2,0; n3 v1 @3,0; n4 v1 @4,0; n5 v1 @5,0; w1 v1 [n1,n2]; w2 v1 [n3,n4]; r1 v1 [w1,w2]",
        );
        for (changeset, node) in (10..13).zip(random.choose_multiple(1..=5, 3)) {
            let edit = if random.bool() { format!("@{node},1") } else { format!("@{node},1 a=b") };
            sandbox.publish(
                989 + changeset,
                60 * changeset as i64,
                &format!("n{node} v2 c{changeset} t{changeset} {edit}"),
            );
        }
        sandbox.ok(RUN);
        let all = credits(&sandbox, "cat w/bucket-data/changesets/*");
        let last = BTreeMap::from_iter(all.iter().cloned());
        let mut line = String::from("cat w/bucket-data/changesets/*");
        for _ in 0..3 {
            let steps = [
                "adiff-filter --filter 'not type:node'",
                "adiff-filter --filter 'not id:way/1'",
                "adiff-filter",
                "merge-adiffs",
                "{ s=$(mktemp -dp .); split-adiff $s > /dev/null; cat $s/*; }",
            ];
            line = format!("{line} | {}", random.choice(steps).unwrap());
            let seen = credits(&sandbox, &line);
            assert!(
                !seen.is_empty() && seen.iter().all(|credit| all.contains(credit)),
                "{seed}: {line}: {seen:?}"
            );
            assert_eq!(
                seen.iter()
                    .rfind(|(object, _)| object.contains("relation"))
                    .map(|credit| &credit.1),
                last.get("\"relation\"1"),
                "{seed}: {line}"
            );
        }
    }
}
