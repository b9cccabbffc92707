//! Runs, gc, restores, new imports and odd timestamps at random. Whatever happens, a published
//! changeset has all its edits up to some sequence, and never loses one.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::summary::heads;
use crate::support::{Sandbox, osm, seeds};

const RUN: &str = "make run WORK=w BASE=base.osm FEED=feed ONRAMP=yes ONRAMP_GAP=0 KEEP_DAYS=2";

/// A feed in which each edit creates a node of its own.
#[derive(Default)]
struct World {
    /// (sequence, changeset); the node's id is the index plus one.
    edits: Vec<(u64, u32)>,
    /// The true time of each file, from sequence 998.
    seconds: Vec<i64>,
    /// Each open changeset, with the time of its last edit.
    open: BTreeMap<u32, i64>,
    last_odd_time: u64,
}

impl World {
    fn sequence(&self) -> u64 {
        997 + self.seconds.len() as u64
    }

    fn add_file(&mut self, sandbox: &Sandbox, random: &mut Rng) {
        let second =
            self.seconds.last().unwrap() + random.choice([60, 60, 60, 1500, 200_000]).unwrap();
        self.seconds.push(second);
        self.open.retain(|_, last| second - *last < 3600);
        self.open.insert(self.sequence() as u32, second);
        let (sequence, mut versions) = (self.sequence(), String::new());
        for (&changeset, last) in self.open.iter_mut().filter(|_| random.bool()) {
            *last = second;
            self.edits.push((sequence, changeset));
            versions += &format!("n{} v1 c{changeset} t{second} @1,1;", self.edits.len());
        }
        let mut stamp = second;
        if sequence > self.last_odd_time + 3 && random.u8(..4) == 0 {
            self.last_odd_time = sequence;
            stamp += random.choice([-400_000_000, 3_000_000, 900_000_000]).unwrap();
        }
        sandbox.publish(sequence, stamp, &versions);
    }

    /// Writes the map at `sequence`, and returns the flags that say so.
    fn snapshot(&self, sandbox: &Sandbox, sequence: u64) -> String {
        let count = self.edits.partition_point(|edit| edit.0 <= sequence);
        let nodes: String = (1..=count).map(|id| format!("n{id} v1 @1,1;")).collect();
        sandbox.write("base.osm", osm::snapshot(&osm::parse(&nodes)));
        let state = sandbox.read(&format!(
            "feed/000/{:03}/{:03}.state.txt",
            sequence / 1000,
            sequence % 1000
        ));
        let time = state.rsplit('=').next().unwrap().trim().replace('\\', "");
        format!("IMPORT_FLAGS='--sequence {sequence} --timestamp {time}'")
    }

    fn actions(&self, changeset: u32) -> Vec<String> {
        let own = (1..).zip(&self.edits).filter(|(_, edit)| edit.1 == changeset);
        own.map(|(id, _)| format!("create n{id}")).collect()
    }
}

#[test]
fn no_mix_of_bad_days_publishes_a_fragment_or_loses_an_edit() {
    for seed in seeds(6) {
        let (sandbox, mut random) = (Sandbox::with_map(""), Rng::with_seed(seed));
        let mut world = World { seconds: vec![0], ..World::default() };
        let (mut published, mut newest) = (BTreeMap::new(), [0; 3]);
        sandbox.ok(&format!("{RUN}; make backup WORK=w BACKUP=saved"));
        for _ in 0..16 {
            (0..random.u8(1..4)).for_each(|_| world.add_file(&sandbox, &mut random));
            let some_time = random.u64(998.max(world.sequence() - 5)..=world.sequence());
            let line = match random.u8(..11) {
                0 => "make update WORK=w FEED=feed".into(),
                1 => "make gc merge WORK=w".into(),
                2 => "make backup WORK=w BACKUP=saved".into(),
                3 => "make restore WORK=w BACKUP=saved".into(),
                4 => "cp saved/db.osmx w/db.osmx".into(),
                5 => format!("rm w/db.osmx*; {RUN} {}", world.snapshot(&sandbox, some_time)),
                6 => format!(
                    "rm -r w/db.osmx* w/stage-data; {RUN} {}",
                    world.snapshot(&sandbox, some_time)
                ),
                7 => format!(
                    "find w/stage-data -name '*[13579].adiff*' -exec touch -d '{} years' {{}} +",
                    random.i8(-9..9)
                ),
                8 => format!("{RUN} BATCH=1"),
                _ => RUN.into(),
            };
            sandbox.ok(&line);
            for name in sandbox.names("w/bucket-data/changesets") {
                let changeset = name.trim_end_matches(".adiff").parse().unwrap();
                let got = heads(sandbox.published(changeset));
                assert!(
                    world.actions(changeset).starts_with(&got),
                    "seed {seed}, {name}: {got:?} after {line}"
                );
                assert!(
                    published.insert(changeset, got.len()) <= Some(got.len()),
                    "seed {seed}, {name} after {line}"
                );
            }
            for (last, name) in newest.iter_mut().zip([
                "index/state.txt",
                "replication/minute/state.txt",
                "onramp/status.txt",
            ]) {
                let number =
                    sandbox.ok(&format!("grep -om1 '[0-9]*$' w/bucket-data/{name} || echo 0"));
                let number: u64 = number.trim().parse().unwrap();
                assert!(
                    std::mem::replace(last, number) <= number,
                    "seed {seed}, {name} after {line}"
                );
            }
        }
        // Nothing is stuck: a changeset that begins now is published.
        sandbox.ok(RUN);
        let (sequence, second) = (world.sequence() + 1, world.seconds.last().unwrap() + 60);
        sandbox.publish(sequence, second, &format!("n9999 v1 c9999 t{second} @1,1"));
        sandbox.ok(RUN);
        assert_eq!(heads(sandbox.published(9999)), ["create n9999"], "seed {seed}");
        assert!(published.len() > 2, "seed {seed}");
    }
}
