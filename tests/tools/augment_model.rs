//! Random histories against a model that copies the whole map at every edit.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::osm::{self, Version};
use crate::support::{LAYOUTS, Sandbox, seeds, summary};

type Map = BTreeMap<(usize, String), Version>;

fn place(key: &str) -> (usize, String) {
    ("nwr".find(&key[..1]).unwrap(), key.into())
}

fn live<'a>(map: &'a Map, key: &str) -> Option<&'a Version> {
    map.get(&place(key)).filter(|version| !version.deleted)
}

/// Id 6 is never created, so members go missing; relations may hold each other.
fn random_version(random: &mut Rng, map: &Map, changeset: u32, second: i64) -> Version {
    let mut key = |kinds: &str, ids| {
        format!(
            "{}{}",
            random.choice(kinds.chars().collect::<Vec<_>>()).unwrap(),
            random.u8(1..=ids)
        )
    };
    let own = key("nnnwwr", 5);
    let members = (0..3).map(|_| key(if own.starts_with('w') { "n" } else { "nwwr" }, 6)).collect();
    let next = Version {
        key: own.clone(),
        version: map.get(&place(&own)).map_or(1, |last| last.version + 1),
        changeset,
        second,
        roles: (0..3).map(|_| format!("role{}", random.u8(..2))).collect(),
        ..Version::default()
    };
    let tags = if random.bool() { vec![format!("k={}", random.u8(..9))] } else { Vec::new() };
    match (live(map, &own), random.u8(..4)) {
        (Some(_), 0) => Version { deleted: true, ..next },
        (Some(old), 1) => {
            Version { tags, position: old.position.clone(), members: old.members.clone(), ..next }
        }
        _ if own.starts_with('n') => {
            Version { tags, position: format!("{},{}", random.i8(-3..3), random.i8(-3..3)), ..next }
        }
        _ => Version { tags, members, ..next },
    }
}

fn side(map: &Map, key: &str) -> String {
    let at = |key: &str| {
        live(map, key)
            .filter(|node| !node.position.is_empty())
            .map(|node| format!("@{}", node.position))
            .unwrap_or_default()
    };
    let line = |way: &Version| {
        way.members.iter().map(|node| format!(" {node}{}", at(node))).collect::<String>()
    };
    let version = &map[&place(key)];
    let member = |(key, role): (&String, &String)| {
        let nodes = live(map, key).filter(|_| key.starts_with('w')).map(line);
        format!(" +{key}{} as {role}{}", at(key), nodes.unwrap_or_default())
    };
    let body: String = if key.starts_with('r') {
        version.members.iter().zip(&version.roles).map(member).collect()
    } else {
        line(version)
    };
    let corner = |pick: fn(i8, i8) -> i8| {
        positions(&body).concat().into_iter().reduce(|a, b| (pick(a.0, b.0), pick(a.1, b.1)))
    };
    let bounds = corner(i8::min).zip(corner(i8::max));
    let bounds = bounds.map(|(min, max)| format!(" in {},{},{},{}", min.0, min.1, max.0, max.1));
    let tags: String = version.tags.iter().map(|tag| format!(" {tag}")).collect();
    format!(
        "v{}{}{} by u{author}/{author}/{author}/{}{}{body}{tags}",
        version.version,
        at(key),
        if version.deleted { " gone" } else { "" },
        osm::time(version.second),
        bounds.unwrap_or_default(),
        author = version.changeset,
    )
}

fn affected(map: &Map, edit: &Version, context: &str) -> Vec<String> {
    let parents = |key: &String| -> Vec<String> {
        let holding =
            map.values().filter(|parent| parent.members.contains(key) && !key.starts_with('r'));
        holding.map(|parent| parent.key.clone()).collect()
    };
    let same_shape = live(map, &edit.key).is_some_and(|old| {
        !edit.deleted && (&old.position, &old.members) == (&edit.position, &edit.members)
    });
    let direct = if context == "none" || context == "geometry" && same_shape {
        Vec::new()
    } else {
        parents(&edit.key)
    };
    direct.iter().flat_map(parents).chain(direct.clone()).chain([edit.key.clone()]).collect()
}

/// The actions of each changeset. `maps[n]` is the map before edit n.
fn expected(edits: &[Version], maps: &[Map], context: &str) -> BTreeMap<u32, Vec<String>> {
    let mut spans = BTreeMap::new();
    for (at, edit) in edits.iter().enumerate() {
        for key in affected(&maps[at], edit, context) {
            spans.entry((edit.changeset, place(&key))).or_insert((at, at)).1 = at;
        }
    }
    let mut actions = BTreeMap::<u32, Vec<String>>::new();
    for ((changeset, (_, key)), (first, last)) in spans {
        let (old, new) = (&maps[first], &maps[last + 1]);
        actions.entry(changeset).or_default().extend(match (live(old, &key), live(new, &key)) {
            (None, None) => None,
            (None, _) => Some(format!("create {key}: {}", side(new, &key))),
            (_, kept) => Some(format!(
                "{} {key}: {} -> {}",
                if kept.is_some() { "modify" } else { "delete" },
                side(old, &key),
                side(new, &key)
            )),
        });
    }
    actions
}

/// Whether rule 5's corner is possible: others create or delete what this changeset does both to.
fn is_corner(edits: &[Version], maps: &[Map], changeset: u32, action: &str) -> bool {
    let flips = edits.iter().zip(maps).filter(|(edit, map)| {
        action.contains(&format!(" {}:", edit.key))
            && (edit.deleted || live(map, &edit.key).is_none())
    });
    let (own, others): (Vec<_>, Vec<_>) = flips.partition(|(edit, _)| edit.changeset == changeset);
    own.len() >= 2 && !others.is_empty()
}

fn snapshot_of(map: &Map) -> String {
    osm::snapshot(&map.values().filter(|version| !version.deleted).cloned().collect::<Vec<_>>())
}

fn history(random: &mut Rng) -> (Vec<Version>, Vec<Map>) {
    let mut map = Map::new();
    for _ in 0..25 {
        let version = random_version(random, &map, 1, 0);
        map.insert(place(&version.key), version);
    }
    let (base, mut edits) = (map.clone(), Vec::new());
    let mut moments: Vec<_> = (0..40).map(|_| (random.i64(1..9), random.u32(10..15))).collect();
    moments.sort_unstable();
    for (second, changeset) in moments {
        edits.push(random_version(random, &map, changeset, second));
        map.insert(place(&edits[edits.len() - 1].key), edits[edits.len() - 1].clone());
    }
    edits.sort_by_key(|edit| (edit.second, edit.changeset, place(&edit.key), edit.version));
    let mut maps = vec![base];
    for edit in &edits {
        maps.push(maps[maps.len() - 1].clone());
        maps.last_mut().unwrap().insert(place(&edit.key), edit.clone());
    }
    (edits, maps)
}

#[test]
fn merged_adiffs_are_right_wherever_the_feed_is_cut_and_updates_equal_an_import() {
    for seed in seeds(48) {
        let mut random = Rng::with_seed(seed);
        let (edits, maps) = history(&mut random);
        let context = ["geometry", "any", "none"][seed as usize % 3];
        let sandbox = Sandbox::new();
        sandbox.write("base.osm", snapshot_of(&maps[0]));
        sandbox.write("final.osm", snapshot_of(&maps[edits.len()]));
        let layout = LAYOUTS[seed as usize / 8 % 2];
        sandbox
            .ok(&format!("osmx-import base.osm db {layout}; osmx-import final.osm final {layout}"));
        for (sequence, file) in (999..).zip(edits.chunk_by(|_, _| random.u64(..20) >= seed % 8)) {
            let mut file = file.to_vec();
            Rng::with_seed(seed).shuffle(&mut file);
            sandbox.write("osc", osm::change(&file));
            sandbox.ok(&format!(
                "augment db osc --by changeset --context {context} | split-adiff --gzip --stage {sequence} stage-data
                 osmx-apply db osc {sequence} 2024-05-02"
            ));
        }
        sandbox.ok("command make -f \"$ROOT/merge.mk\"");
        for (changeset, mut wanted) in expected(&edits, &maps, context) {
            let mut got = summary::detailed_actions(
                &sandbox.read(&format!("bucket-data/changesets/{changeset}.adiff")),
            );
            for actions in [&mut wanted, &mut got] {
                actions
                    .retain(|action| seed % 8 == 0 || !is_corner(&edits, &maps, changeset, action));
            }
            assert_eq!(got, wanted, "seed {seed}, changeset {changeset}");
        }

        // Touching every possible element shows it, its author and its parents as they are stored.
        let probe: String = (1..=6)
            .map(|id| format!("n{id} v99 c{id} @9,9; -w{id} v99 c1{id} t1; -r{id} v99 c2{id} t2;"))
            .collect();
        sandbox.osc("probe", &probe);
        let content = |db: &str| {
            sandbox.ok(&format!(
                "osmx-query {db} | grep -v '^seq\\|^time'; augment {db} probe --by changeset"
            ))
        };
        assert_eq!(content("db"), content("final"), "seed {seed}");
    }
}

/// The positions of an action's sides that are on the map.
fn positions(action: &str) -> Vec<Vec<(i8, i8)>> {
    let position = |word: &str| {
        let (lon, lat) = word.split_once('@')?.1.split_once(',')?;
        lon.parse().ok().zip(lat.parse().ok())
    };
    let sides = action.split(" -> ").filter(|side| !side.contains(" gone"));
    sides.map(|side| side.split(' ').filter_map(position).collect()).collect()
}

/// Whether the action's element or a member way of it ever lay nowhere, and so in no zone.
fn was_placeless(maps: &[Map], action: &str) -> bool {
    let is_shown = |key: &str| {
        action.contains(&format!(" {key}:"))
            || key.starts_with('w') && action.contains(&format!(" +{key} "))
    };
    maps.iter().any(|map| {
        let mut shown = map.values().filter(|element| !element.deleted && is_shown(&element.key));
        shown.any(|element| !side(map, &element.key).contains('@'))
    })
}

/// Nodes jump in and out of the area, and ways cross its border. With a margin that holds the whole
/// map each action is the model's. With none, the database lacks much, and nothing may lie outside.
#[test]
fn an_area_gets_the_actions_that_meet_it_wherever_the_feed_is_cut() {
    let is_inside = |&(lon, lat): &(i8, i8)| lon >= 0 && lat >= 0;
    let may_meet =
        |side: &Vec<(i8, i8)>| side.iter().any(|at| at.0 >= 0) && side.iter().any(|at| at.1 >= 0);
    for seed in seeds(8) {
        let mut random = Rng::with_seed(seed);
        let (edits, maps) = history(&mut random);
        let sandbox = Sandbox::new();
        sandbox.write("base.osm", snapshot_of(&maps[0]));
        sandbox.state(998, 0);
        for (sequence, file) in (999..).zip(edits.chunk_by(|_, _| random.u64(..20) >= seed % 4)) {
            sandbox.write(
                &format!("feed/000/{:03}/{:03}.osc.gz", sequence / 1000, sequence % 1000),
                osm::change(file),
            );
            sandbox.state(sequence, 60);
        }
        let layout = LAYOUTS[seed as usize / 4 % 2];
        let run =
            format!("make run BASE=base.osm FEED=feed AREA=-0.5,-0.5,9,9 IMPORT_FLAGS={layout}");
        sandbox.ok(&format!("{run} WORK=w AREA_MARGIN=900000; {run} WORK=tight AREA_MARGIN=0"));
        for (changeset, wanted) in expected(&edits, &maps, "geometry") {
            let published = |work: &str| {
                let name = format!("{work}/bucket-data/changesets/{changeset}.adiff");
                sandbox
                    .path(&name)
                    .exists()
                    .then(|| summary::detailed_actions(&sandbox.read(&name)))
            };
            let is_plain = |action: &&String| !is_corner(&edits, &maps, changeset, action);
            let has_point_inside =
                |action: &&String| positions(action).concat().iter().any(is_inside);
            let got = published("w").unwrap_or_default();
            // A way or relation is unknown until it has a position, and may then show as created.
            let is_node =
                |action: &&String| action.split(' ').nth(1).is_some_and(|key| key.starts_with('n'));
            let nodes = |actions: &[String]| {
                actions.iter().filter(is_plain).filter(is_node).cloned().collect::<Vec<_>>()
            };
            let inside: Vec<String> = wanted.iter().filter(has_point_inside).cloned().collect();
            assert_eq!(nodes(&got), nodes(&inside), "seed {seed}, changeset {changeset}");
            for action in inside
                .iter()
                .filter(is_plain)
                .filter(|action| !nodes(&inside).is_empty() && action.starts_with("create"))
                .filter(|action| !was_placeless(&maps, action))
            {
                assert!(got.contains(action), "seed {seed}: {action} is not in {got:?}");
            }
            for action in got.iter().chain(&published("tight").unwrap_or_default()) {
                assert!(positions(action).iter().any(may_meet), "seed {seed}: {action}");
            }
        }
    }
}
