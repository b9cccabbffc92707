//! Random splits, joins and interleaved edits of some roads. No revert may damage the map.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::support::osm::{self, Version};
use crate::support::{RUN, Sandbox, gzip, seeds};

/// Every version of each element.
#[derive(Default)]
struct World(BTreeMap<String, Vec<Version>>);

type Stretch = [String; 2];

fn stretches(way: &Version) -> BTreeSet<Stretch> {
    let nodes = if way.key.starts_with('w') { &way.members[..] } else { &[] };
    nodes
        .windows(2)
        .map(|pair| [pair.iter().min().unwrap().clone(), pair.iter().max().unwrap().clone()])
        .collect()
}

fn cover<'a>(ways: impl Iterator<Item = &'a Version>) -> BTreeMap<Stretch, i32> {
    let mut counts = BTreeMap::new();
    ways.flat_map(stretches).for_each(|stretch| *counts.entry(stretch).or_default() += 1);
    counts
}

fn content(version: Option<&Version>) -> Option<(&String, &Vec<String>, BTreeSet<&String>)> {
    version
        .filter(|version| !version.deleted)
        .map(|version| (&version.position, &version.members, version.tags.iter().collect()))
}

impl World {
    fn now(&self) -> impl Iterator<Item = &Version> {
        self.0.values().filter_map(|versions| versions.last()).filter(|version| !version.deleted)
    }

    fn put(&mut self, version: Version, changeset: u32, second: i64) {
        let versions = self.0.entry(version.key.clone()).or_default();
        let version = if version.deleted {
            Version { key: version.key, deleted: true, ..Version::default() }
        } else {
            version
        };
        versions.push(Version { version: versions.len() as u32 + 1, changeset, second, ..version });
    }

    /// What an editor would upload for one step of work.
    fn edit(&self, random: &mut Rng) -> Vec<Version> {
        let ways = Vec::from_iter(self.now().filter(|version| version.key.starts_with('w')));
        let Some(&way) = random.choice(&ways) else { return Vec::new() };
        let (nodes, id) = (&way.members[..], self.0.len() + 100);
        let with =
            |way: &Version, members: &[String]| Version { members: members.into(), ..way.clone() };
        let gone = |version: &Version| Version { deleted: true, ..version.clone() };
        let position = format!("0.00{},0.00{}", random.u8(1..10), random.u8(1..10));
        let node = Version { key: format!("n{id}"), position, ..Version::default() };
        let route = self.0["r1"].last().unwrap();
        let reroute = |old: &str, new: &[String]| {
            let members = route
                .members
                .iter()
                .flat_map(|member| if member == old { new } else { std::slice::from_ref(member) });
            route
                .members
                .iter()
                .any(|member| member == old)
                .then(|| with(route, &Vec::from_iter(members.cloned())))
        };
        let freed = |nodes: &[String]| {
            let is_free = |node: &&String| {
                ways.iter().all(|other| other.key == way.key || !other.members.contains(node))
            };
            Vec::from_iter(
                nodes.iter().filter(is_free).map(|node| gone(self.0[node].last().unwrap())),
            )
        };
        let (at, fresh) =
            (random.usize(1..nodes.len()), Version { key: format!("w{id}"), ..way.clone() });
        match random.u8(..9) {
            0 | 1 if at + 1 < nodes.len() => {
                let pieces = [with(way, &nodes[..=at]), with(&fresh, &nodes[at..])];
                pieces
                    .into_iter()
                    .chain(reroute(&way.key, &[way.key.clone(), fresh.key.clone()]))
                    .collect()
            }
            2 => {
                let is_next = |next: &&&Version| {
                    next.members[0] == nodes[nodes.len() - 1]
                        && !next.members[1..].iter().any(|node| nodes.contains(node))
                };
                let Some(next) = ways.iter().find(is_next) else { return Vec::new() };
                [with(way, &[nodes, &next.members[1..]].concat()), gone(next)]
                    .into_iter()
                    .chain(reroute(&next.key, &[]))
                    .collect()
            }
            3 => vec![
                with(way, &[&nodes[..at], std::slice::from_ref(&node.key), &nodes[at..]].concat()),
                node,
            ],
            4 if at > 1 => [vec![with(way, &nodes[..at])], freed(&nodes[at..])].concat(),
            5 => vec![Version { key: nodes[at].clone(), ..node }],
            6 => vec![with(&fresh, &[nodes[at].clone(), node.key.clone()]), node],
            7 if ways.len() > 3 => [vec![gone(way)], freed(nodes)]
                .concat()
                .into_iter()
                .chain(reroute(&way.key, &[]))
                .collect(),
            _ => vec![Version {
                tags: vec![
                    "highway=road".into(),
                    // A value that was never used tells who wrote it.
                    format!(
                        "{}={}",
                        random.choice(["a", "b"]).unwrap(),
                        self.0.values().flatten().count()
                    ),
                ],
                ..way.clone()
            }],
        }
    }

    /// Panics if uploading `written`, in order, would do harm.
    fn judge(&self, changeset: u32, written: &[Version], is_whole_map: bool, context: &str) {
        let mut map = BTreeMap::from_iter(self.now().map(|version| (&version.key, version)));
        for version in written {
            assert_eq!(
                version.version as usize,
                self.0[&version.key].len(),
                "stale {} {context}",
                version.key
            );
            assert!(
                version.members.iter().all(|member| map.contains_key(member)),
                "{} lacks a member {context}",
                version.key
            );
            assert!(
                !version.deleted || map.values().all(|user| !user.members.contains(&version.key)),
                "{} is in use {context}",
                version.key
            );
            _ = if version.deleted {
                map.remove(&version.key)
            } else {
                map.insert(&version.key, version)
            };
        }
        let mut spans = Vec::new();
        for (key, versions) in &self.0 {
            let is_own = |version: &Version| version.changeset == changeset;
            let Some((first, last)) =
                versions.iter().position(is_own).zip(versions.iter().rposition(is_own))
            else {
                continue;
            };
            let (old, now) =
                (first.checked_sub(1).map(|index| &versions[index]), &versions[versions.len() - 1]);
            let then = map.get(key).copied();
            let added = |node: &String| {
                versions[last].members.contains(node)
                    && old.is_none_or(|old| !old.members.contains(node))
            };
            let rest = Version {
                members: now.members.iter().filter(|node| !added(node)).cloned().collect(),
                ..now.clone()
            };
            let drawn = cover(versions.iter().chain([&rest]));
            assert!(
                then.into_iter().flat_map(stretches).all(|stretch| drawn.contains_key(&stretch)),
                "invented on {key} {context}"
            );
            let is_used = map.values().any(|user| user.members.contains(key));
            assert!(
                !key.starts_with('n') || then.is_none() || is_used || old.is_some() && !now.deleted,
                "stray {key} {context}"
            );
            for tag in
                now.tags.iter().filter(|tag| then.is_none_or(|then| !then.tags.contains(tag)))
            {
                assert!(
                    versions.iter().find(|version| version.tags.contains(tag)).is_some_and(is_own),
                    "wiped {tag} on {key} {context}"
                );
            }
            spans.push((old, &versions[last], then, versions[first..].iter().all(is_own)));
        }
        let [old, new] =
            [cover(spans.iter().filter_map(|span| span.0)), cover(spans.iter().map(|span| span.1))];
        let (before, after) = (cover(self.now()), cover(map.values().copied()));
        for stretch in old.keys().filter(|stretch| old.get(*stretch) == new.get(*stretch)) {
            assert_eq!(
                before.get(stretch),
                after.get(stretch),
                "doubled or lost {stretch:?} {context}"
            );
        }
        let start = self
            .0
            .values()
            .flatten()
            .filter(|version| version.changeset == changeset)
            .map(|version| version.second)
            .min();
        let is_last = self
            .0
            .values()
            .flatten()
            .all(|version| version.changeset == changeset || Some(version.second) < start);
        assert!(
            !(is_last && is_whole_map)
                || spans.iter().all(|span| content(span.0) == content(span.2)),
            "inexact {context}"
        );
    }
}

/// Reads an osmChange as we write it.
fn read(text: &str) -> Vec<Version> {
    let (mut all, mut deleted) = (Vec::<Version>::new(), false);
    for line in text.lines().map(str::trim) {
        let values = Vec::from_iter(line.split('"').skip(1).step_by(2));
        match (line.trim_matches(['<', '>']).split(' ').next().unwrap(), all.last_mut()) {
            (section @ ("modify" | "delete"), _) => deleted = section == "delete",
            ("nd", Some(way)) => way.members.push(format!("n{}", values[0])),
            ("member", Some(relation)) => {
                relation.members.push(format!("{}{}", &values[0][..1], values[1]))
            }
            ("tag", Some(last)) => last.tags.push(values.join("=")),
            (kind @ ("node" | "way" | "relation"), _) => {
                let position = if kind == "node" {
                    format!("{},{}", values[3], values[2])
                } else {
                    String::new()
                };
                let (key, version) =
                    (format!("{}{}", &kind[..1], values[0]), values[1].parse().unwrap());
                all.push(Version { key, version, deleted, position, ..Version::default() });
            }
            _ => {}
        }
    }
    all
}

#[test]
fn no_revert_damages_the_map_and_the_last_is_exact() {
    const MAP: &str = "n1 v1 @0.001,0.001; n2 v1 @0.002,0.001; n3 v1 @0.004,0.002; n4 v1 @0.006,0.002; n5 v1 @0.008,0.003; n6 v1 @0.009,0.004;
        n7 v1 @0.004,0.005; n8 v1 @0.004,0.009; w1 v1 [n1,n2,n3,n4] highway=road; w2 v1 [n4,n5,n6] highway=road;
        w3 v1 [n3,n7,n8] highway=road; r1 v1 [w1,w2] type=route";
    let mut written_count = 0;
    for seed in seeds(12) {
        let (sandbox, mut random, mut world) =
            (Sandbox::with_map(MAP), Rng::with_seed(seed), World::default());
        osm::parse(MAP).into_iter().for_each(|version| world.put(version, 0, 0));
        for step in 0..24_u32 {
            // Two changesets are open at a time, and the last is alone.
            let changeset = if step < 21 { 10 + step / 3 + random.u32(..2) } else { 99 };
            world
                .edit(&mut random)
                .into_iter()
                .for_each(|version| world.put(version, changeset, (step + 1).into()));
        }
        for (sequence, seconds) in [(999, 1..=8), (1000, 9..=24)] {
            let versions = Vec::from_iter(
                world
                    .0
                    .values()
                    .flatten()
                    .filter(|version| seconds.contains(&version.second))
                    .cloned(),
            );
            sandbox.write(
                &format!("feed/000/{:03}/{:03}.osc.gz", sequence / 1000, sequence % 1000),
                gzip(osm::change(&versions)),
            );
            sandbox.state(sequence, *seconds.end());
        }
        let area = if seed % 3 == 2 { "AREA=0,0,0.0065,0.0075 AREA_MARGIN=100" } else { "" };
        sandbox.ok(&format!("{RUN} {area}"));
        for name in sandbox.names("w/bucket-data/changesets") {
            let outcome = sandbox
                .run(&format!("adiff-to-osc --revert w/db.osmx w/bucket-data/changesets/{name}"));
            let written = read(&outcome.stdout);
            assert!(
                outcome.code == 0 || outcome.stderr.contains("nothing to undo"),
                "{}",
                outcome.stderr
            );
            let context = format!("in {name} of seed {seed}\n{}", outcome.stderr);
            world.judge(
                name.trim_end_matches(".adiff").parse().unwrap(),
                &written,
                area.is_empty(),
                &context,
            );
            written_count += written.len();
        }
    }
    assert!(written_count > 100, "{written_count}");
}
