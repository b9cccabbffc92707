//! The versions from which each page has its members' names, so that a withdrawal can take them back.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Memory;
use super::stored::Json;
use super::table::{Table, TableId};
use crate::base::model::{Element, Kind};
use crate::run::stage::Withdrawn;

/// By the changeset whose page it is.
const MEMBER_NAMES: Table<u32, Json<Vec<NamedMember>>> = Table::new(TableId::MemberNames);

#[derive(Serialize, Deserialize)]
pub struct NamedMember {
    kind: String,
    id: u64,
    version: u32,
    changeset: u32,
}

impl NamedMember {
    pub fn of(member: &Element) -> NamedMember {
        NamedMember {
            kind: member.kind().name().into(),
            id: member.id,
            version: member.version,
            changeset: member.author.changeset,
        }
    }

    pub fn is_in(&self, withdrawn: &Withdrawn) -> bool {
        Kind::from_name(&self.kind)
            .is_some_and(|kind| withdrawn.covers(kind, self.id, self.version, self.changeset))
    }
}

impl Memory<'_> {
    /// Whether the page has a script of names, even an empty one.
    pub fn has_named_members(&self, changeset: u32) -> Result<bool> {
        self.has(&MEMBER_NAMES, changeset)
    }

    pub fn changesets_with_named_members(&self) -> Result<Vec<u32>> {
        self.keys(&MEMBER_NAMES)
    }

    pub fn named_members(&self, changeset: u32) -> Result<Vec<NamedMember>> {
        Ok(self.get(&MEMBER_NAMES, changeset)?.unwrap_or_default())
    }

    pub fn set_named_members(&mut self, changeset: u32, members: Vec<NamedMember>) -> Result<()> {
        self.put(&MEMBER_NAMES, changeset, &members).map(drop)
    }

    /// Returns whether the page had a script of names.
    pub fn drop_named_members(&mut self, changeset: u32) -> Result<bool> {
        self.delete(&MEMBER_NAMES, changeset)
    }
}
