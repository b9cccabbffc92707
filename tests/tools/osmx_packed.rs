//! The packed database and `osmx-dump`.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::osm::{self, Version};
use crate::support::{RUN, Sandbox, seeds, town};

const IDS: u64 = 4000;

/// Of any size, from a bare node to a relation of several pages.
fn random_version(random: &mut Rng, kind: char, id: u64, version: u32) -> Version {
    let length = if random.u8(..100) == 0 { 2500 } else { random.usize(1..12) };
    let member = |step| match kind {
        'w' => format!("n{}", (id * 3 + step * random.u64(1..3)) % IDS + 1),
        _ => format!("{}{}", random.choice(['n', 'w', 'r']).unwrap(), random.u64(1..IDS)),
    };
    Version {
        uid: None,
        key: format!("{kind}{id}"),
        version,
        deleted: false,
        members: (0..if kind == 'n' { 0 } else { length as u64 }).map(member).collect(),
        roles: (0..if kind == 'r' { random.u8(..4) } else { 0 }).map(|n| format!("r{n}")).collect(),
        changeset: random.u32(..9),
        second: random.i64(0..1_000_000),
        position: if kind == 'n' {
            format!("{},{}", random.i8(..), random.i8(-90..90))
        } else {
            String::new()
        },
        tags: (0..random.u8(..4)).map(|key| format!("k{key}=é{}", random.u16(..300))).collect(),
    }
}

fn blocks(sandbox: &Sandbox, database: &str) -> f64 {
    let line = format!("osmx-query {database} | sed -n 's/packed_blocks: //p'");
    sandbox.ok(&line).trim().parse().unwrap()
}

/// Scattered edits, appended ids, and whole stretches of blocks deleted.
#[test]
fn updates_of_many_blocks_equal_an_import_and_keep_pages_full() {
    for seed in seeds(2) {
        let (mut random, sandbox) = (Rng::with_seed(seed), Sandbox::new());
        let mut map = BTreeMap::new();
        for (rank, kind, count) in [(0, 'n', IDS), (1, 'w', IDS / 2), (2, 'r', IDS / 8)] {
            for id in 1..count {
                map.insert((rank, 2 * id), random_version(&mut random, kind, 2 * id, 1));
            }
        }
        sandbox.write("base", osm::snapshot(&Vec::from_iter(map.values().cloned())));
        sandbox.ok("osmx-import base packed --packed; osmx-import base plain --node-metadata");
        for round in 1..=9 {
            let mut edits = BTreeMap::new();
            for (rank, kind) in "nwr".chars().enumerate() {
                let (start, end) = (random.u64(1..IDS), 2 * IDS + 200 * round);
                let ids: Vec<u64> = match round % 3 {
                    0 => (start..start + IDS / 3).collect(),
                    1 => (end..end + 200).collect(),
                    _ => (0..400).map(|_| random.u64(1..end)).collect(),
                };
                for id in ids {
                    let version = random_version(&mut random, kind, id, round as u32 + 1);
                    edits.insert((rank, id), Version { deleted: round % 3 == 0, ..version });
                }
            }
            sandbox.write("osc", osm::change(&Vec::from_iter(edits.values().cloned())));
            sandbox.ok(&format!(
                "augment packed osc --context any > ours; augment plain osc --context any | cmp - ours
                 for db in packed plain; do osmx-apply $db osc {} 2024-05; done",
                998 + round
            ));
            map.extend(edits);
        }
        map.retain(|_, version| !version.deleted);
        sandbox.write("final", osm::snapshot(&Vec::from_iter(map.into_values())));
        sandbox.ok("osmx-import final fresh --packed --sequence 1007
            osmx-dump fresh > pbf; osmx-dump packed | cmp - pbf; osmx-dump plain | cmp - pbf
            osmx-query packed | sed -n 1,4p > sizes; osmx-query fresh | sed -n 1,4p | diff - sizes
            osmx-export packed a; osmx-export plain b; diff -r a b");
        let (updated, fresh) = (blocks(&sandbox, "packed"), blocks(&sandbox, "fresh"));
        assert!(fresh > 50.0 && updated < 1.25 * fresh, "seed {seed}: {updated} against {fresh}");
    }
}

#[test]
fn a_pipe_changes_the_layout_in_the_middle_of_a_changeset() {
    let sandbox = town();
    sandbox.ok(&format!("{RUN} WORK=plain IMPORT_FLAGS=--node-metadata"));
    sandbox.ok(&format!(
        "cp feed/000/000/999.state.txt feed/state.txt; {RUN} IMPORT_FLAGS=--node-metadata
         osmx-dump w/db.osmx | osmx-import --packed w/new.osmx; mv w/new.osmx w/db.osmx
         cp feed/000/001/001.state.txt feed/state.txt; {RUN}"
    ));
    assert!(sandbox.ok("osmx-query w/db.osmx").starts_with("nodes: 2\nways: 1\nrelations: 1\n"));
    assert!(sandbox.tree("w/bucket-data") == sandbox.tree("plain/bucket-data"));
    sandbox.ok(
        "osmx-dump w/db.osmx > before; make compact WORK=w; osmx-dump w/db.osmx | cmp - before",
    );
}

#[test]
fn a_newer_format_and_a_damaged_block_are_refused() {
    let sandbox = town();
    sandbox.ok("osmx-import base.osm packed --packed
        sed 's/osm_adiff_format2/osm_adiff_format3/' packed > newer; sed 's/highway/hiqhway/' packed > damaged");
    sandbox.refuses(
        "osmx-query newer",
        1,
        "has format 3, and this release knows 2; install a newer",
    );
    for line in
        ["osmx-dump damaged", "augment damaged feed/000/000/999.osc.gz", "osmx-export damaged csv"]
    {
        sandbox.refuses(line, 1, "damaged: the block that ends at id 1 is damaged; restore");
    }
}

#[test]
fn an_empty_database_takes_edits() {
    let sandbox = Sandbox::new();
    sandbox.write("base", osm::snapshot(&[]));
    sandbox.osc("osc", "n9223372036854775807 v1 @1,2; w1 v1 [n9223372036854775807]");
    sandbox.osc("next", "n9223372036854775807 v2 @3,4");
    sandbox.ok("osmx-import base db --packed; osmx-apply db osc 999 2024-05-02");
    assert_eq!(
        sandbox.actions("augment db next")[1],
        "modify w1: v1 n9223372036854775807@1,2 -> v1 n9223372036854775807@3,4"
    );
}
