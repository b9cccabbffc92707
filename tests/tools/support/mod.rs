//! A scratch folder in which to run the tools, and short ways to write and read OSM data.

pub mod following;
pub mod osm;
pub mod server;
pub mod summary;

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const RUN: &str = "make run WORK=w BASE=base.osm FEED=feed";

/// `set -e` passes over a failed `! COMMAND`, and over a crash inside `<(COMMAND)`. So a command
/// line says `absent TEXT PATH...` for the one, and writes to files for the other.
const PRELUDE: &str = r#"make() { command make -f "$ROOT/Makefile" "$@"; }
absent() {
  local names found
  names=$(find "${@:2}"); [[ $names != *"$1"* ]] || { echo "a name holds $1" >&2; return 1; }
  found=$(find "${@:2}" -type f -exec sh -c 'gzip -dcf < "$1" 2> /dev/null | grep -aqF -- "$0"' "$1" {} ';' -print)
  [[ -z $found ]] || { echo "$1 is in $found" >&2; return 1; }
}
set -eo pipefail"#;

/// Flags of `osmx-import` that must give the same adiffs.
pub const LAYOUTS: [&str; 2] = ["--node-metadata", "--packed"];

pub struct Sandbox(tempfile::TempDir);

pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Sandbox {
        Sandbox(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap())
    }

    /// With `base.osm` at sequence 998 and second 0, imported as `db`.
    pub fn with_map(versions: &str) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.write("base.osm", osm::snapshot(&osm::parse(versions)));
        sandbox.ok("osmx-import base.osm db");
        sandbox.state(998, 0);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// With `BIN=bin`, the bash `script` runs in place of a tool or helper, which it can call as `real`.
    pub fn shim(&self, tool: &str, script: &str) {
        let mut program = tool;
        let mut others = String::new();
        if tool.starts_with("stage-") {
            program = "adiff-helper";
            others = format!("[[ $1 == {tool} ]] || PATH=${{PATH#*:}} exec {program} \"$@\"");
        }
        let real = format!("real() {{ PATH=${{PATH#*:}} {program} \"$@\"; }}");
        self.write(&format!("bin/{program}"), format!("#!/bin/bash\n{others}\n{real}\n{script}\n"));
        self.ok("chmod +x bin/*");
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// The text of a file, unpacked if it is gzipped.
    pub fn read(&self, name: &str) -> String {
        let bytes = fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"));
        let mut text = String::new();
        match flate2::read::MultiGzDecoder::new(&bytes[..]).read_to_string(&mut text) {
            Ok(_) => text,
            Err(_) => String::from_utf8(bytes).unwrap(),
        }
    }

    /// Every file under a folder.
    pub fn tree(&self, name: &str) -> BTreeMap<String, Vec<u8>> {
        let paths = self.ok(&format!("[ ! -e '{name}' ] || find '{name}' -type f -printf '%P\\n'"));
        paths
            .lines()
            .map(|path| (path.into(), fs::read(self.path(name).join(path)).unwrap()))
            .collect()
    }

    pub fn names(&self, name: &str) -> Vec<String> {
        self.tree(name).into_keys().collect()
    }

    pub fn osc(&self, name: &str, versions: &str) {
        self.write(name, osm::change(&osm::parse(versions)));
    }

    /// Adds a file to `feed` and announces it.
    pub fn publish(&self, sequence: u64, second: i64, versions: &str) {
        self.write(
            &format!("feed/{}.osc.gz", feed_path(sequence)),
            gzip(osm::change(&osm::parse(versions))),
        );
        self.state(sequence, second);
    }

    pub fn state(&self, sequence: u64, second: i64) {
        let state = format!(
            "sequenceNumber={sequence}\ntimestamp={}\n",
            osm::time(second).replace(':', "\\:")
        );
        self.write(&format!("feed/{}.state.txt", feed_path(sequence)), &state);
        self.write("feed/state.txt", state);
    }

    /// A bash command line, with the tools on PATH and `make` using the project's Makefile.
    pub fn command(&self, line: &str) -> Command {
        // `make test` names the release build.
        let built = Path::new(env!("CARGO_BIN_EXE_augment")).parent().unwrap();
        let bin = std::env::var_os("TEST_BIN").map_or(built.to_owned(), std::path::PathBuf::from);
        let mut command = Command::new("bash");
        let script = format!("{PRELUDE}\n{line}");
        command.args(["-c", &script]).current_dir(self.0.path()).stdin(Stdio::null()).env_clear();
        command.env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap()));
        command.env("ROOT", ROOT).env("BIN", bin);
        command
    }

    pub fn run(&self, line: &str) -> Outcome {
        let output = self.command(line).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Outcome {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let outcome = self.run(line);
        assert_eq!(outcome.code, 0, "{line}\n{}", outcome.stderr);
        outcome.stdout
    }

    /// A tool must fail with this code and one line that holds `words`.
    #[track_caller]
    pub fn refuses(&self, line: &str, code: i32, words: &str) {
        let Outcome { code: got, stderr, .. } = self.run(line);
        assert!(
            got == code && stderr.lines().count() == 1 && stderr.contains(words),
            "{line}\n{got}: {stderr}"
        );
    }

    #[track_caller]
    pub fn fails(&self, line: &str, words: &str) {
        let Outcome { code, stderr, .. } = self.run(line);
        assert!(code != 0 && stderr.contains(words), "{line}\n{code}: {stderr}");
    }

    /// A command must fail with `words`, and leave all of `folder` as it was.
    #[track_caller]
    pub fn is_refused_in(&self, folder: &str, line: &str, words: &str) {
        let before = self.data(folder);
        self.fails(line, words);
        assert!(before == self.data(folder), "{line}");
    }

    /// Every file under a folder but the locks, which also a reader changes.
    pub fn data(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        self.tree(folder).into_iter().filter(|(name, _)| !name.ends_with("lock")).collect()
    }

    /// The actions of the adiff that a command prints.
    #[track_caller]
    pub fn actions(&self, line: &str) -> Vec<String> {
        summary::actions(&self.ok(line))
    }

    pub fn published(&self, changeset: u32) -> Vec<String> {
        self.published_in("w", changeset)
    }

    pub fn published_in(&self, work: &str, changeset: u32) -> Vec<String> {
        summary::actions(&self.read(&format!("{work}/bucket-data/changesets/{changeset}.adiff")))
    }
}

/// Whether this is `make test-long`.
pub fn is_long() -> bool {
    std::env::var_os("LONG").is_some()
}

/// The seeds of a property test: `count`, or ten times as many for `make test-long`.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * if is_long() { 10 } else { 1 }
}

fn feed_path(sequence: u64) -> String {
    format!("000/{:03}/{:03}", sequence / 1000, sequence % 1000)
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// A road and its route, and three files in which changeset 10 spans the step from 999 to 1000.
pub fn town() -> Sandbox {
    let sandbox = Sandbox::with_map(
        "n1 v1 @0,0; n2 v1 @1,0; n3 v1 @5,5 a=b; w1 v1 [n1,n2] highway=path; r1 v1 [w1]",
    );
    sandbox.publish(999, 60, "n1 v2 c10 t50 @0,1");
    sandbox.publish(1000, 120, "n1 v3 c10 t70 @0,2; w1 v2 c11 t80 [n1,n2] highway=road");
    sandbox.publish(1001, 180, "-n3 v2 c12 t170");
    sandbox
}
