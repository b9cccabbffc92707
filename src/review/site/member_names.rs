//! The names of the members that a page lists and its adiff does not describe, from the database.
//!
//! They are in a script beside the page, so that a withdrawal can take them back after the page's
//! adiff has gone. For that, the memory keeps the version that each came from.

use std::collections::BTreeMap;

use anyhow::Result;

use super::page::Body;
use super::{Site, paths};
use crate::base::model::{Element, Kind};
use crate::changes::tags::main_tag;
use crate::review::memory::Memory;
use crate::review::memory::member_names::NamedMember;
use crate::run::bucket::Entry;

fn script(names: &BTreeMap<String, String>) -> Result<String> {
    Ok(format!("addNames({});\n", serde_json::to_string(names)?))
}

/// As for a member that was edited: its name, or else the tag that says what it is.
fn describe(member: &Element) -> Option<String> {
    let kind = || main_tag(member).map(|(key, value)| format!("{key}={value}"));
    member.tags.get("name").map(String::from).or_else(kind)
}

impl Site<'_> {
    /// Comes before the page is written. Without a `body` there is no page, and the names go too.
    pub(super) fn name_members(
        &mut self,
        memory: &mut Memory,
        changeset: u32,
        body: Option<&Body>,
    ) -> Result<()> {
        let mut names = BTreeMap::new();
        let mut sources = Vec::new();
        let wanted = body.map(|body| &body.unknown_members).filter(|keys| !keys.is_empty());
        if let Some((wanted, database)) = wanted.zip(self.database.as_ref()) {
            let snapshot = database.snapshot()?;
            let withdrawn = self.stage.withdrawn()?;
            for kind in Kind::ALL {
                let ids = wanted.iter().filter(|key| key.kind == kind).map(|key| key.id);
                for member in snapshot.elements(kind, &Vec::from_iter(ids))? {
                    let source = NamedMember::of(&member);
                    if let Some(name) = describe(&member).filter(|_| !source.is_in(&withdrawn)) {
                        names.insert(format!("{}/{}", kind.name(), member.id), name);
                        sources.push(source);
                    }
                }
            }
        }
        let entry = Entry::Site(paths::member_names(changeset));
        if !names.is_empty() {
            memory.set_named_members(changeset, sources)?;
            self.write(entry, &script(&names)?)?;
        } else if memory.drop_named_members(changeset)? {
            self.obsolete.push(entry);
        }
        Ok(())
    }

    /// A page that has a withdrawn name loses all, and gets the others back if its adiff is kept.
    pub(super) fn withdraw_member_names(&mut self, memory: &mut Memory) -> Result<()> {
        let withdrawn = self.stage.withdrawn()?;
        for changeset in memory.changesets_with_named_members()? {
            let sources = memory.named_members(changeset)?;
            if withdrawn.contains(changeset) {
                self.name_members(memory, changeset, None)?;
            } else if sources.iter().any(|source| source.is_in(&withdrawn)) {
                self.write(
                    Entry::Site(paths::member_names(changeset)),
                    &script(&BTreeMap::new())?,
                )?;
                memory.set_named_members(changeset, Vec::new())?;
                memory.mark_stale(changeset)?;
            }
        }
        self.publish()
    }
}
