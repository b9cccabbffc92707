//! Reads versions from the history tables: a few queries for a whole batch, none for an element.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use compact_str::CompactString;
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::ToSql;
use postgres::{IsolationLevel, Row, Transaction};
use rustc_hash::FxHashMap;

use super::{ApiDatabase, Explain};
use crate::base::model::{Author, Body, Element, Kind, Location, Member, TagsBuilder, Time};
use crate::base::sys::order::Order;
use crate::osmdbt::format::log::Entry;

/// One unchanging state of the tables.
pub struct History<'a>(Transaction<'a>);

impl ApiDatabase<'_> {
    pub fn history(&mut self) -> Result<History<'_>> {
        let builder =
            self.client.build_transaction().isolation_level(IsolationLevel::RepeatableRead);
        let mut transaction = builder.read_only(true).start().explained()?;
        // Compiling these queries takes longer than running them.
        transaction.batch_execute("SET LOCAL jit = off").explained()?;
        Ok(History(transaction))
    }
}

impl History<'_> {
    /// Every version stamped at `since` or later, redacted ones too, with its minute, by minute.
    pub fn since(
        &mut self,
        since: Time,
        mut sink: impl FnMut(Time, Entry) -> Result<()>,
    ) -> Result<()> {
        let select = |kind: Kind| {
            let name = kind.name();
            let rank = kind as usize;
            format!(
                "SELECT date_trunc('minute', timestamp), {rank}, {name}_id::int8, version::int8, changeset_id::int8 FROM {name}s WHERE timestamp >= $1"
            )
        };
        let query = Kind::ALL.map(select).join(" UNION ALL ") + " ORDER BY 1, 2, 3, 4";
        let since = SystemTime::UNIX_EPOCH + Duration::from_secs(since.unix() as u64);
        self.each(&query, &[&since], |row| {
            let key = Kind::ALL[row.get::<_, i32>(1) as usize].key(number(row, 2)?);
            sink(time(row, 0)?, Entry { key, version: number(row, 3)?, changeset: number(row, 4)? })
        })
    }

    /// The versions of `entries`, which are of one type, each with whether it is redacted.
    pub fn versions(&mut self, entries: &[Entry]) -> Result<Vec<(Element, bool)>> {
        let kind = entries[0].key.kind;
        let name = kind.name();
        let ids: Vec<i64> = entries.iter().map(|entry| entry.key.id as i64).collect();
        let versions: Vec<i64> = entries.iter().map(|entry| entry.version.into()).collect();
        let least = ids.iter().min();
        let greatest = ids.iter().max();
        // Each row starts with the place of its version in `entries`. Without the range, the
        // planner may hash a whole table for each batch.
        let mut rows_of =
            |table: &str, columns: &str, sink: &mut dyn FnMut(usize, &Row) -> Result<()>| {
                let query = format!(
                    "SELECT wanted.n, {columns} FROM unnest($1::int8[], $2::int8[]) WITH ORDINALITY wanted(id, version, n) \
                 JOIN {name}{table} t ON t.{name}_id = wanted.id AND t.version = wanted.version \
                 WHERE t.{name}_id BETWEEN $3::int8 AND $4::int8"
                );
                self.each(&query, &[&ids, &versions, &least, &greatest], |row| {
                    sink(number::<usize>(row, 0)? - 1, row)
                })
            };

        let mut found = vec![None; entries.len()];
        let position = if kind == Kind::Node { ", longitude::int4, latitude::int4" } else { "" };
        rows_of(
            "s",
            &format!("changeset_id::int8, timestamp, visible, redaction_id IS NOT NULL{position}"),
            &mut |index, row| {
                let author = Author {
                    changeset: number(row, 1)?,
                    timestamp: time(row, 2)?,
                    ..Author::default()
                };
                let mut element =
                    Element::tombstone(entries[index].key, entries[index].version, author);
                element.visible = row.try_get(3).explained()?;
                if kind == Kind::Node {
                    element.body = Body::Node(Some(Location {
                        lon: row.try_get(5).explained()?,
                        lat: row.try_get(6).explained()?,
                    }));
                }
                found[index] = Some((element, row.get(4)));
                Ok(())
            },
        )?;
        let missing = |entry| {
            format!(
                "{entry} is in a log but not in the database; if that is a replica, let it catch up and run again"
            )
        };
        let found = found
            .into_iter()
            .zip(entries)
            .map(|(version, entry)| version.with_context(|| missing(entry)));
        let mut found: Vec<(Element, bool)> = found.collect::<Result<_>>()?;

        let mut tags = Vec::new();
        rows_of("_tags", "k::text, v::text", &mut |index, row| {
            tags.push((index, text(row, 1)?, text(row, 2)?));
            Ok(())
        })?;
        tags.order();
        let mut builder = TagsBuilder::default();
        for own in tags.chunk_by(|a, b| a.0 == b.0) {
            own.iter().for_each(|(_, key, value)| builder.push(key, value));
            found[own[0].0].0.tags = builder.take();
        }

        let mut children = Vec::new();
        let mut add = |index, row: &Row, kind: Kind, role: &str| {
            children.push((
                index,
                row.get::<_, i64>(1),
                Member::new(kind.key(number(row, 2)?), role),
            ));
            Ok(())
        };
        match kind {
            Kind::Node => {}
            Kind::Way => {
                rows_of("_nodes", "sequence_id::int8, node_id::int8", &mut |index, row| {
                    add(index, row, Kind::Node, "")
                })?
            }
            Kind::Relation => {
                let columns = "sequence_id::int8, member_id::int8, lower(member_type::text), member_role::text";
                rows_of("_members", columns, &mut |index, row| {
                    add(index, row, text(row, 3)?.parse()?, &text(row, 4)?)
                })?;
            }
        }
        children.order_by_key(|child| (child.0, child.1));
        for own in children.chunk_by(|a, b| a.0 == b.0) {
            found[own[0].0].0.body = match kind {
                Kind::Way => Body::Way(own.iter().map(|child| child.2.key().id).collect()),
                _ => Body::Relation(own.iter().map(|child| child.2.clone()).collect()),
            };
        }
        self.add_users(&mut found)?;
        Ok(found)
    }

    fn add_users(&mut self, versions: &mut [(Element, bool)]) -> Result<()> {
        let mut changesets: Vec<i64> =
            versions.iter().map(|(element, _)| element.author.changeset.into()).collect();
        changesets.sort_unstable();
        changesets.dedup();
        let query = "SELECT c.id::int8, u.id::int8, u.display_name::text FROM changesets c \
                     JOIN users u ON u.id = c.user_id WHERE c.id = ANY($1::int8[])";
        let mut users = FxHashMap::<u32, (u32, CompactString)>::default();
        self.each(query, &[&changesets], |row| {
            users.insert(number(row, 0)?, (number(row, 1)?, text(row, 2)?));
            Ok(())
        })?;
        for (Element { author, .. }, _) in versions {
            let user = users.get(&author.changeset).cloned();
            (author.uid, author.user) = user.with_context(|| {
                format!(
                    "changeset {} or its user is not in the database; restore the row",
                    author.changeset
                )
            })?;
        }
        Ok(())
    }

    fn each(
        &mut self,
        query: &str,
        parameters: &[&(dyn ToSql + Sync)],
        mut sink: impl FnMut(&Row) -> Result<()>,
    ) -> Result<()> {
        let mut rows = self.0.query_raw(query, parameters.iter().copied()).explained()?;
        while let Some(row) = rows.next().explained()? {
            sink(&row)?;
        }
        Ok(())
    }
}

fn number<T: TryFrom<i64>>(row: &Row, column: usize) -> Result<T> {
    let value: i64 = row.try_get(column).explained()?;
    value.try_into().ok().with_context(|| {
        format!("{} {value} is negative or too large; mend the row", row.columns()[column].name())
    })
}

fn text(row: &Row, column: usize) -> Result<CompactString> {
    Ok(row.try_get::<_, Option<&str>>(column).explained()?.unwrap_or_default().into())
}

fn time(row: &Row, column: usize) -> Result<Time> {
    let time: SystemTime = row.try_get(column).explained()?;
    Ok(Time::from_unix(
        time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs() as i64
    ))
}
