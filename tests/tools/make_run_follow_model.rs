//! One folder follows published adiffs through faults, stale copies, late files, long sleeps and
//! wrong settings. After some good runs, it must have the site of a folder that met none of that.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::support::following::{DAY, HOUR, Listed, listed};
use crate::support::server::{Fault, Server};
use crate::support::{RUN, Sandbox, seeds};

const STEPS: u32 = 7;
const SETTINGS: &str =
    "AREA=0,0,2,2 FROM=2024-05 REVIEW=yes SUMMARY=yes REVIEW_DAYS=400 FETCH_FLAGS='--retries 0'";
const FAULTS: [Fault; 7] = [
    Fault::Status(403),
    Fault::Status(404),
    Fault::Status(502),
    Fault::Html,
    Fault::CutBody,
    Fault::CutFile,
    Fault::Encoded,
];
const SLIPS: [&str; 7] = [
    "ADIFFS=$source/tpyo",
    "ADIFFS=other",
    "CHANGESET_FEED=other",
    "FROM=2014",
    "FROM=2042",
    "AREA=0,0,1.05,2",
    "AREA=20,20,21,21",
];
/// A third "not found" from a source that works may end our patience, and rightly.
const MAX_LIES: usize = 2;

/// The map, with its changesets and what the source has of them after each step.
struct World {
    sandbox: Sandbox,
    rng: Rng,
    /// The source has osmx-adiff-builder's form, and not ours.
    is_builder: bool,
    second: i64,
    /// Of nodes 1 to 4. The last lies far away.
    versions: [u32; 4],
    open: Vec<Listed>,
}

impl World {
    fn new(seed: u64) -> World {
        let sandbox = Sandbox::with_map(
            "n1 v1 @1,1; n2 v1 @1.1,1; n3 v1 @1.2,1 name=A; n4 v1 @50,1 name=A; w1 v1 [n1,n2] highway=path",
        );
        // The source has never had these two, and the first is from before FROM.
        sandbox.list(1, -400 * DAY, &[listed(1, -400 * DAY, 1)]);
        sandbox.list(2, -DAY, &[]);
        sandbox.list(3, 0, &[Listed { uid: 90, ..listed(2, 0, 1) }]);
        sandbox.list_in("other", 1, -DAY, &[]);
        sandbox.list_in("other", 2, HOUR, &[listed(11, 0, 9), listed(999, 0, 1)]);
        sandbox.ok("mkdir -p other/changesets src/changesets");
        let rng = Rng::with_seed(seed);
        World {
            sandbox,
            rng,
            is_builder: seed % 2 == 1,
            second: 0,
            versions: [1; 4],
            open: Vec::new(),
        }
    }

    /// New edits, perhaps after a long time, by changesets that may stay open.
    fn step(&mut self, step: u32) {
        let pauses = if self.open.is_empty() { &[60, DAY, 40 * DAY][..] } else { &[60, HOUR] };
        self.second += self.rng.choice(pauses).unwrap();
        let (second, mut edits) = (self.second, String::new());
        for id in 10 * step..10 * step + self.rng.u32(1..3) {
            self.open.push(Listed {
                uid: 90 + id % 10,
                closed: None,
                bbox: [1.0, 1.0, 1.3, 1.0],
                ..listed(id, second - 30, 0)
            });
        }
        for (turn, changeset) in (1..).zip(&mut self.open) {
            let node = self.rng.usize(..4);
            self.versions[node] += 1;
            let lon = [1.0, 1.1, 1.2, 50.0][node] + f64::from(self.rng.u8(..2)) / 100.0;
            let tags = ["", "", ["name=A", "name=B"][self.rng.usize(..2)], "name=C"][node];
            let (id, time) = (changeset.id, second - 30 + turn);
            edits +=
                &format!("n{} v{} c{id} t{time} @{lon},1 {tags};", node + 1, self.versions[node]);
            changeset.edits += 1;
            changeset.closed = (step == STEPS || self.rng.bool()).then_some(time);
            *changeset = if node == 3 { changeset.worldwide() } else { *changeset };
        }
        self.sandbox.publish(998 + u64::from(step), second, &edits);
        // Two mappers make them all.
        let file = format!("feed/000/{:03}/{:03}.osc.gz", (998 + step) / 1000, (998 + step) % 1000);
        self.sandbox.ok(&format!(
            r#"zcat {file} | sed -E 's/(uid="|user="u)[0-9]/\19/g' | gzip > next; mv next {file}"#
        ));
        let stamp = if self.rng.u8(..8) == 0 { second + 9000 * DAY } else { second };
        self.sandbox.list(3 + step, stamp, &self.open);
        self.open.retain(|changeset| changeset.closed.is_none());
        self.publish(step);
    }

    /// What the source had before becomes a cache's `stale` copy.
    fn publish(&mut self, step: u32) {
        self.sandbox.ok(&format!("rm -rf stale; cp -r src stale; {RUN} KEEP_DAYS=999"));
        if self.is_builder {
            self.sandbox.ok(r#"for parts in w/stage-data/split-adiffs/*; do
                { echo '<osm generator="osmcha">'; zcat -f $parts/*.adiff | sed -n '/<action/,/<.action/p'; echo '</osm>'; } > src/changesets/${parts##*/}.adiff
                done"#);
            return;
        }
        if step > 2 && self.rng.u8(..6) == 0 {
            self.sandbox
                .ok(&format!("make withdraw WORK=w CHANGESETS={}", 10 * self.rng.u32(1..step)));
        }
        self.sandbox.ok("rm -r src; cp -r w/bucket-data src");
    }

    /// All that the folder has published, but for a feed's id and times, which never go back.
    fn site(&self, work: &str) -> BTreeMap<String, String> {
        let folder = format!("{work}/bucket-data");
        let lasting = |name: &str| {
            let text = self.sandbox.read(&format!("{folder}/{name}"));
            let lines = text
                .lines()
                .filter(|line| !line.contains("<updated>") && !line.contains("<id>urn"));
            Vec::from_iter(lines).join("\n")
        };
        self.sandbox.names(&folder).into_iter().map(|name| (name.clone(), lasting(&name))).collect()
    }
}

#[test]
fn any_faults_and_slips_followed_by_good_runs_give_the_undisturbed_site() {
    for seed in seeds(6) {
        let mut world = World::new(seed);
        let source = Server::new(world.sandbox.path("src"));
        let feed = Server::new(world.sandbox.path("cs"));
        let run = |work: &str, slip: &str| {
            let (source, feed) = (&source.url, &feed.url);
            format!(
                "source={source}; make run WORK={work} ADIFFS={source} CHANGESET_FEED={feed} {SETTINGS} {slip}"
            )
        };
        let (mut lies, mut story) = (0, Vec::new());
        for step in 1..=STEPS {
            world.step(step);
            let rng = &mut world.rng;
            for _ in 0..rng.u8(..3) {
                let (server, files) = [
                    (&source, ""),
                    (&source, ".adiff"),
                    (&source, "0.adiff"),
                    (&source, ".txt"),
                    (&feed, ""),
                    (&feed, ".osm.gz"),
                    (&feed, ".state.txt"),
                ][rng.usize(..7)];
                let is_source = std::ptr::eq(server, &source);
                let fault = if is_source && rng.u8(..3) == 0 {
                    Fault::Stale
                } else {
                    FAULTS[rng.usize(..FAULTS.len())]
                };
                let times = [1, 2, usize::MAX][rng.usize(..3)];
                let is_lie = matches!(fault, Fault::Stale | Fault::Status(404));
                lies += usize::from(is_lie);
                server.fail(files, fault, if is_lie && lies > MAX_LIES { 0 } else { times });
                let slip = if rng.u8(..3) == 0 { SLIPS[rng.usize(..SLIPS.len())] } else { "" };
                let outcome = world.sandbox.run(&run("t", slip));
                story.push(format!(
                    "step {step}: {fault:?} on {files:?} {slip}\n{}",
                    outcome.stderr
                ));
                assert!(!outcome.stderr.contains("panicked"), "seed {seed}: {story:#?}");
                server.mend();
            }
        }
        for round in 1..=3 {
            world.sandbox.list(3 + STEPS + round, world.second + i64::from(round) * 30 * DAY, &[]);
            world.sandbox.ok(&run("t", ""));
            world.sandbox.ok(&run("u", ""));
        }
        let (disturbed, undisturbed) = (world.site("t"), world.site("u"));
        let story = story.join("");
        assert!(undisturbed.keys().filter(|name| name.ends_with(".adiff")).count() > 2);
        assert_eq!(
            Vec::from_iter(disturbed.keys()),
            Vec::from_iter(undisturbed.keys()),
            "seed {seed}\n{story}"
        );
        let difference = |(name, text): (&String, &String)| {
            let lines =
                disturbed[name].lines().zip(text.lines()).find(|(ours, theirs)| ours != theirs);
            (disturbed[name] != *text).then(|| format!("{name}: {lines:#?}\n"))
        };
        let differences = String::from_iter(undisturbed.iter().filter_map(difference));
        assert!(differences.is_empty(), "seed {seed}\n{differences}{story}");
    }
}
