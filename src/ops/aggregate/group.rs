//! The groupings: what `--by` can name, and the key that each gives an item.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, bail};
use compact_str::CompactString;

use super::item::Item;
use crate::model::{Kind, Time};

/// A value in a key column, or in a list of results.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Label {
    Time(Time),
    Type(Kind),
    Number(i64),
    Text(CompactString),
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Label::Time(time) => time.fmt(f),
            Label::Type(kind) => f.write_str(kind.name()),
            Label::Number(number) => number.fmt(f),
            Label::Text(text) => f.write_str(text),
        }
    }
}

/// Something that an item has one value of.
#[derive(Clone, Debug)]
pub enum Attribute {
    Type,
    Id,
    Tag(String),
    User,
    UserName,
    Changeset,
    Contribution,
}

impl Attribute {
    pub fn parse(text: &str) -> Option<Attribute> {
        Some(match text {
            "type" => Attribute::Type,
            "id" => Attribute::Id,
            "user" => Attribute::User,
            "user-name" => Attribute::UserName,
            "changeset" => Attribute::Changeset,
            "contribution" => Attribute::Contribution,
            _ => Attribute::Tag(text.strip_prefix("tag:").filter(|key| !key.is_empty())?.into()),
        })
    }

    /// None for a tag that the object lacks.
    pub fn of(&self, item: &Item) -> Option<Label> {
        let element = item.latest.object.element;
        let number = |number: u32| Label::Number(if number == 0 { -1 } else { number.into() });
        Some(match self {
            Attribute::Type => Label::Type(element.kind()),
            Attribute::Id => Label::Text(compact_str::format_compact!(
                "{}/{}",
                element.kind().name(),
                element.id
            )),
            Attribute::Tag(key) => Label::Text(element.tags.get(key)?.into()),
            Attribute::User => number(item.author.uid),
            Attribute::UserName => Label::Text(item.author.user.clone()),
            Attribute::Changeset => number(item.author.changeset),
            Attribute::Contribution => Label::Text(item.change.into()),
        })
    }

    fn declared(&self, text: &str) -> Result<Label> {
        Ok(match self {
            Attribute::Type => Label::Type(text.parse()?),
            Attribute::User | Attribute::Changeset => Label::Number(text.parse()?),
            _ => Label::Text(text.into()),
        })
    }
}

/// One key column, as `--by` names it.
#[derive(Clone, Debug)]
pub struct Grouping {
    pub(super) name: String,
    pub(super) by: By,
}

#[derive(Clone, Debug)]
pub enum By {
    Timestamp,
    Region(PathBuf),
    /// With the keys that get a row even if no item has them.
    Attribute(Attribute, Vec<Label>),
}

impl Grouping {
    pub(super) fn is_timestamp(&self) -> bool {
        matches!(self.by, By::Timestamp)
    }

    pub(super) fn needs_contributions(&self) -> bool {
        matches!(self.by, By::Attribute(Attribute::Contribution, _))
    }
}

impl FromStr for Grouping {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Grouping> {
        if let Some(path) = text.strip_prefix("region:") {
            return Ok(Grouping { name: "region".into(), by: By::Region(path.into()) });
        }
        let (name, declared) = text.split_once('=').unwrap_or((text, ""));
        let by = match Attribute::parse(name) {
            Some(attribute) => {
                let declared =
                    declared.split_terminator(',').map(|key| attribute.declared(key.trim()));
                let declared = declared.collect::<Result<_>>()?;
                By::Attribute(attribute, declared)
            }
            None if text == "timestamp" => By::Timestamp,
            None => bail!(
                "use timestamp, type, id, tag:KEY, user, user-name, changeset, contribution or region:FILE"
            ),
        };
        Ok(Grouping { name: name.into(), by })
    }
}
