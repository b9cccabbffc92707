//! The groupings: what `--by` can name, and the key that each gives an item.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use compact_str::CompactString;

use super::item::Item;
use crate::base::expression::Filter;
use crate::base::geometry::{Cell, Grid};
use crate::base::model::{Kind, Time};

/// A value in a key column, or in a list of results.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Datum {
    Time(Time),
    Type(Kind),
    Number(i64),
    Text(CompactString),
    Cell(Cell),
}

impl fmt::Display for Datum {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Datum::Time(time) => time.fmt(f),
            Datum::Type(kind) => f.write_str(kind.name()),
            Datum::Number(number) => number.fmt(f),
            Datum::Text(text) => f.write_str(text),
            Datum::Cell(cell) => {
                let min = cell.bounds().min();
                let max = cell.bounds().max();
                write!(f, "{},{},{},{}", min.x, min.y, max.x, max.y)
            }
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
    Editor,
    /// An item can have several, so it only groups.
    Hashtag,
}

impl Attribute {
    pub fn parse(text: &str) -> Option<Attribute> {
        Some(match text {
            "type" => Attribute::Type,
            "id" => Attribute::Id,
            "user" => Attribute::User,
            "user-name" => Attribute::UserName,
            "changeset" => Attribute::Changeset,
            "editor" => Attribute::Editor,
            "contribution" => Attribute::Contribution,
            _ => Attribute::Tag(text.strip_prefix("tag:").filter(|key| !key.is_empty())?.into()),
        })
    }

    /// None for a tag that the object lacks.
    pub fn of(&self, item: &Item) -> Option<Datum> {
        let element = item.latest.element();
        let number = |number: u32| Datum::Number(if number == 0 { -1 } else { number.into() });
        Some(match self {
            Attribute::Type => Datum::Type(element.kind()),
            Attribute::Id => Datum::Text(compact_str::format_compact!(
                "{}/{}",
                element.kind().name(),
                element.id
            )),
            Attribute::Tag(key) => Datum::Text(element.tags.get(key)?.into()),
            Attribute::User => number(item.author.uid),
            Attribute::UserName => Datum::Text(item.author.user.clone()),
            Attribute::Changeset => number(item.author.changeset),
            Attribute::Editor => Datum::Text(item.metadata?.editor()?.into()),
            Attribute::Hashtag => return None,
            Attribute::Contribution => {
                Datum::Text(item.change.map_or("", |_| item.contribution().name()).into())
            }
        })
    }

    pub fn needs_metadata(&self) -> bool {
        matches!(self, Attribute::Editor | Attribute::Hashtag)
    }

    fn declared(&self, text: &str) -> Result<Datum> {
        Ok(match self {
            Attribute::Type => Datum::Type(text.parse()?),
            Attribute::User | Attribute::Changeset => Datum::Number(text.parse()?),
            Attribute::Hashtag => Datum::Text(text.to_lowercase().into()),
            _ => Datum::Text(text.into()),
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
    Grid(Grid),
    /// A named subset. All of them share one column.
    Filter(String, Filter),
    /// With the keys that get a row even if no item has them.
    Attribute(Attribute, Vec<Datum>),
}

impl Grouping {
    pub(super) fn is_timestamp(&self) -> bool {
        matches!(self.by, By::Timestamp)
    }

    pub(super) fn needs_contributions(&self) -> bool {
        match &self.by {
            By::Filter(_, filter) => filter.needs_contributions(),
            by => matches!(by, By::Attribute(Attribute::Contribution, _)),
        }
    }

    pub(super) fn needs_metadata(&self) -> bool {
        match &self.by {
            By::Filter(_, filter) => filter.needs_metadata(),
            by => matches!(by, By::Attribute(attribute, _) if attribute.needs_metadata()),
        }
    }

    pub(super) fn is_place(&self) -> bool {
        matches!(self.by, By::Region(_) | By::Grid(_))
    }
}

impl FromStr for Grouping {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Grouping> {
        if let Some(path) = text.strip_prefix("region:") {
            return Ok(Grouping { name: "region".into(), by: By::Region(path.into()) });
        } else if let Some(degrees) = text.strip_prefix("grid:") {
            let grid = degrees.parse().ok().and_then(Grid::new);
            let grid =
                grid.context("give the side of a cell in degrees up to 180, as in grid:0.01")?;
            return Ok(Grouping { name: "grid".into(), by: By::Grid(grid) });
        } else if let Some(subset) = text.strip_prefix("filter:") {
            let (name, filter) = subset.split_once('=').context("write filter:NAME=EXPRESSION")?;
            return Ok(Grouping {
                name: "filter".into(),
                by: By::Filter(name.into(), filter.parse()?),
            });
        }
        let (name, declared) = text.split_once('=').unwrap_or((text, ""));
        let by = match Attribute::parse(name).or((name == "hashtag").then_some(Attribute::Hashtag))
        {
            Some(attribute) => {
                let declared =
                    declared.split_terminator(',').map(|key| attribute.declared(key.trim()));
                let declared = declared.collect::<Result<_>>()?;
                By::Attribute(attribute, declared)
            }
            None if text == "timestamp" => By::Timestamp,
            None => bail!(
                "use timestamp, type, id, tag:KEY, user, user-name, changeset, hashtag, editor, contribution, region:FILE, grid:DEGREES or filter:NAME=EXPR"
            ),
        };
        Ok(Grouping { name: name.into(), by })
    }
}
