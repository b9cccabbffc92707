//! The source's shape: which room may use which, and no circles. A room is a folder in `src`.
//! This reads `use` lines and paths from the crate's root, so it does not see a call of a method.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::support::ROOT;

/// Each room, and those that it may use besides the base.
const ARROWS: [(&str, &[&str]); 11] = [
    ("base", &[]),
    ("database", &[]),
    ("feed", &[]),
    ("adiffs", &["database"]),
    ("changes", &["database", "adiffs"]),
    ("history", &["database"]),
    ("osmdbt", &[]),
    ("run", &["database", "feed", "adiffs", "changes", "history"]),
    ("review", &["database", "feed", "changes", "run"]),
    ("upgrade", &["run", "review"]),
    ("withdrawal", &["run", "review", "upgrade"]),
];
const CORE_TOOLS: [&str; 5] = ["osc-fetch", "augment", "split-adiff", "osmx-apply", "merge-adiffs"];
const CORE_ROOMS: [&str; 4] = ["base", "database", "feed", "adiffs"];

/// A module or an item, from the crate's root.
type Name = Vec<String>;

/// Each module's code, without its comments and tests.
fn modules() -> BTreeMap<Name, String> {
    fn walk(path: &Path, name: Name, found: &mut BTreeMap<Name, String>) {
        for entry in fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()) {
            let stem = entry.file_stem().unwrap().to_string_lossy().into_owned();
            let child =
                if stem == "mod" { name.clone() } else { [name.clone(), vec![stem]].concat() };
            if entry.is_dir() {
                walk(&entry, child, found);
            } else if entry.extension().is_some_and(|ending| ending == "rs") {
                let text = fs::read_to_string(&entry).unwrap();
                let lines = text.lines().take_while(|line| *line != "mod tests {");
                let code = lines.filter(|line| !line.trim_start().starts_with("//"));
                found.insert(child, Vec::from_iter(code).join("\n"));
            }
        }
    }
    let mut found = BTreeMap::new();
    walk(&Path::new(ROOT).join("src"), Vec::new(), &mut found);
    found
}

/// All that a module names by a path, with `a::{b, c}` as two.
fn named_in(module: &Name, code: &str) -> Vec<Name> {
    let is_in_path = |letter: char| letter.is_alphanumeric() || "_:{}@".contains(letter);
    // Within the braces of a `use`, an `@` takes the place of each comma and line break.
    let join = |statement: &str| match statement.split_once("::{") {
        Some((path, list)) => {
            format!("{path}::{{{}", list.replace(',', "@").replace([' ', '\n'], ""))
        }
        None => statement.to_owned(),
    };
    let code = Vec::from_iter(code.split(';').map(join)).join(";");
    let mut names = Vec::new();
    for word in code.split(|letter| !is_in_path(letter)).filter(|word| word.contains("::")) {
        let (path, list) = word.split_once("::{").unwrap_or((word, ""));
        for last in list.trim_end_matches('}').split('@') {
            let mut name = module.clone();
            for part in path.split("::").chain([last]) {
                match part {
                    "crate" | "osm_adiff" => name.clear(),
                    "super" => _ = name.pop(),
                    "self" | "" => {}
                    _ => name.push(part.to_owned()),
                }
            }
            names.push(name);
        }
    }
    names
}

/// For each module, the others whose items it uses. An item that a folder passes on counts as its file's.
fn uses() -> BTreeMap<Name, BTreeSet<Name>> {
    let modules = modules();
    let named =
        BTreeMap::from_iter(modules.iter().map(|(name, code)| (name, named_in(name, code))));
    let module_of = |name: &Name| {
        let depth = (1..=name.len()).rfind(|&depth| modules.contains_key(&name[..depth]))?;
        Some(name[..depth].to_vec())
    };
    let owner = |name: &Name| {
        let module = module_of(name)?;
        let is_passed_on = |inner: &&Name| {
            inner.starts_with(&module)
                && inner.len() > module.len() + 1
                && inner.last() == name.get(module.len())
        };
        named[&module].iter().find(is_passed_on).and_then(module_of).or(Some(module))
    };
    named
        .iter()
        .map(|(&module, names)| (module.clone(), names.iter().filter_map(owner).collect()))
        .collect()
}

/// `cli.rs` is of the base.
fn room(module: &Name) -> &str {
    if module[0] == "cli" { "base" } else { &module[0] }
}

#[test]
fn a_room_uses_just_the_rooms_that_the_tour_draws() {
    let mut found = BTreeMap::<&str, BTreeSet<&str>>::new();
    let uses = uses();
    for (module, used) in uses.iter().filter(|(it, _)| !["bin", "lib", "fuzz"].contains(&room(it)))
    {
        let others = used.iter().map(room).filter(|other| !["base", room(module)].contains(other));
        found.entry(room(module)).or_default().extend(others);
    }
    let allowed = ARROWS.map(|(room, others)| (room, BTreeSet::from_iter(others.iter().copied())));
    assert_eq!(found, BTreeMap::from(allowed));

    let tour = fs::read_to_string(format!("{ROOT}/docs/tour.md")).unwrap();
    for (room, others) in ARROWS.into_iter().filter(|(_, others)| !others.is_empty()) {
        let arrow = format!("─► {}", others.join(", "));
        assert!(
            tour.lines().any(|line| line.starts_with(room) && line.ends_with(&arrow)),
            "{room} {arrow}"
        );
    }
}

#[test]
fn the_core_tools_rest_on_the_first_four_rooms_but_for_publishing() {
    let uses = uses();
    let mut beyond = Vec::new();
    for tool in CORE_TOOLS {
        let used = &uses[&vec!["bin".to_owned(), tool.to_owned()]];
        let others = used.iter().filter(|it| room(it) != "bin" && !CORE_ROOMS.contains(&room(it)));
        beyond.extend(others.map(|module| format!("{tool} {}", module.join("/"))));
    }
    assert_eq!(beyond, ["merge-adiffs run/merging"]);
}

/// Among the files and folders of any one folder. Each may use that folder's own `mod.rs`.
#[test]
fn no_files_use_each_other_in_a_circle() {
    let mut arrows = BTreeSet::new();
    for (from, used) in uses() {
        for to in used {
            if let Some(depth) = from.iter().zip(&to).position(|(ours, theirs)| ours != theirs) {
                arrows.insert((from[..=depth].join("/"), to[..=depth].join("/")));
            }
        }
    }
    assert!(arrows.len() > 300, "{}", arrows.len());
    // An arrow from where none leads, or to where none leaves, is on no circle.
    loop {
        let before = arrows.clone();
        let sources = BTreeSet::from_iter(before.iter().map(|(from, _)| from));
        let targets = BTreeSet::from_iter(before.iter().map(|(_, to)| to));
        arrows.retain(|(from, to)| targets.contains(from) && sources.contains(to));
        if arrows == before {
            break;
        }
    }
    assert_eq!(arrows, BTreeSet::new());
}
