//! The publication and the logical replication slot.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{FromSqlOwned, PgLsn, ToSql};

use super::{ApiDatabase, Explain, LOST_SLOT};
use crate::osmdbt::format::log::Lsn;
use crate::osmdbt::format::pgoutput::{Decoder, Message};

/// A slot cannot be made or dropped in a transaction, so the publication carries this comment
/// while it may lack one. A killed run can then be told from a name that is taken.
const UNFINISHED: &str = "osmdbt: the slot is being made or dropped";
const PEEK: &str = "pg_logical_slot_peek_binary_changes($1, NULL, $2, 'proto_version', '1', 'publication_names', $3)";
/// The server's side of a killed run holds the slot until it notices.
const BUSY_SLOT_WAIT: Duration = Duration::from_secs(30);

type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

impl ApiDatabase<'_> {
    pub fn enable(&mut self) -> Result<()> {
        let resuming = self.is_unfinished()?;
        let publication = self.publication();
        let slot = &self.config.slot;
        if !resuming {
            ensure!(
                self.position()?.is_none(),
                "the slot {slot:?} exists already, so replication is enabled; see osmdbt-testdb"
            );
            let create = format!(
                "CREATE PUBLICATION {publication} FOR TABLE ONLY nodes, ONLY ways, ONLY relations"
            );
            self.client.batch_execute(&format!("{create}; {}", self.comment(true))).explained()?;
        }
        if self.position()?.is_none() {
            self.client
                .execute("SELECT pg_create_logical_replication_slot($1, 'pgoutput')", &[slot])
                .explained()?;
        }
        self.client.batch_execute(&self.comment(false)).explained()
    }

    pub fn disable(&mut self) -> Result<()> {
        if !self.is_unfinished()? || self.position()?.is_some() {
            self.wait_for_slot()?;
            if self.value(
                "SELECT count(*) > 0 FROM pg_publication WHERE pubname = $1",
                &[&self.config.publication],
            )? {
                self.client.batch_execute(&self.comment(true)).explained()?;
            }
            self.client
                .execute("SELECT pg_drop_replication_slot($1)", &[&self.config.slot])
                .explained()?;
        }
        self.client
            .batch_execute(&format!("DROP PUBLICATION IF EXISTS {}", self.publication()))
            .explained()
    }

    /// The server's settings and slots, a line each.
    pub fn describe(&mut self) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for name in ["server_version", "wal_level", "max_replication_slots"] {
            lines.push(format!(
                "{name}: {}",
                self.value::<String>("SELECT current_setting($1)", &[&name])?
            ));
        }
        let slots = "SELECT format('slot: name=%s db=%s lsn=%s', slot_name, database, confirmed_flush_lsn) \
                     FROM pg_replication_slots WHERE plugin = 'pgoutput' ORDER BY slot_name";
        lines.extend(self.client.query(slots, &[]).explained()?.iter().map(|row| row.get(0)));
        if self.value("SELECT to_regclass('schema_migrations') IS NOT NULL", &[])? {
            let newest = "SELECT coalesce(max(version), 'none') FROM schema_migrations WHERE length(version) = 14";
            lines.push(format!("schema version: {}", self.value::<String>(newest, &[])?));
        }
        Ok(lines)
    }

    /// Slot names are shared by all databases of a server, and by all plugins. To read, move or
    /// drop another's slot would lose its edits for good.
    fn check_slot_is_ours(&mut self) -> Result<()> {
        let query = "SELECT coalesce(plugin::text, 'none'), database::text, current_database()::text \
                     FROM pg_replication_slots WHERE slot_name = $1";
        let slot = &self.config.slot;
        let Some(row) = self.client.query_opt(query, &[slot]).explained()? else { return Ok(()) };
        let (plugin, database, ours): (&str, Option<&str>, &str) =
            (row.get(0), row.get(1), row.get(2));
        const REMEDY: &str = "set database.replication_slot to a name of its own";
        if let Some(other) = database.filter(|&database| database != ours) {
            anyhow::bail!(
                "the slot {slot:?} belongs to the database {other:?}, not to {ours:?}; {REMEDY}"
            );
        }
        ensure!(
            plugin == "pgoutput",
            "the slot {slot:?} uses the plugin {plugin}, not pgoutput, and is left as it is; {REMEDY}, \
             as \"Moving over from osmdbt\" in the manual says"
        );
        Ok(())
    }

    /// Where the slot stands; None if there is none.
    pub fn position(&mut self) -> Result<Option<Lsn>> {
        self.check_slot_is_ours()?;
        let query = "SELECT (SELECT coalesce(confirmed_flush_lsn, '0/0') FROM pg_replication_slots WHERE slot_name = $1)";
        Ok(self.value::<Option<PgLsn>>(query, &[&self.config.slot])?.map(|lsn| Lsn(lsn.into())))
    }

    /// A peek that starts after this call sees every commit before the position returned.
    pub fn flushed(&mut self) -> Result<Lsn> {
        Ok(Lsn(self.value::<PgLsn>("SELECT pg_current_wal_flush_lsn()", &[])?.into()))
    }

    pub fn count_pending(&mut self) -> Result<i64> {
        self.wait_for_slot()?;
        self.value(
            &format!("SELECT count(*) FROM {PEEK}"),
            &[&self.config.slot, &None::<i32>, &self.publication()],
        )
    }

    /// Streams whole transactions in commit order, as (LSN, transaction, message).
    pub fn peek(
        &mut self,
        max_messages: Option<i32>,
        mut sink: impl FnMut(Lsn, &str, Message) -> Result<()>,
    ) -> Result<()> {
        self.wait_for_slot()?;
        let parameters: Parameters = &[&self.config.slot, &max_messages, &self.publication()];
        let query = format!("SELECT lsn, xid::text, data FROM {PEEK}");
        let mut rows = self.client.query_raw(&query, parameters.iter().copied()).explained()?;
        let mut decoder = Decoder::default();
        while let Some(row) = rows.next().explained()? {
            sink(Lsn(row.get::<_, PgLsn>(0).into()), row.get(1), decoder.decode(row.get(2))?)?;
        }
        Ok(())
    }

    /// The server refuses a position before the slot's own.
    pub fn advance(&mut self, to: Lsn) -> Result<()> {
        self.wait_for_slot()?;
        let parameters: Parameters = &[&self.config.slot, &PgLsn::from(to.0)];
        self.client
            .execute("SELECT pg_replication_slot_advance($1, $2)", parameters)
            .explained()
            .map(drop)
    }

    fn wait_for_slot(&mut self) -> Result<()> {
        self.check_slot_is_ours()?;
        let start = Instant::now();
        let slot = &self.config.slot;
        loop {
            match self.value(
                "SELECT (SELECT active FROM pg_replication_slots WHERE slot_name = $1)",
                &[slot],
            )? {
                None => anyhow::bail!(
                    "there is no replication slot {slot:?}; for a new feed run osmdbt-enable-replication, and {LOST_SLOT}"
                ),
                Some(true) if start.elapsed() < BUSY_SLOT_WAIT => {
                    std::thread::sleep(Duration::from_millis(20))
                }
                Some(_) => return Ok(()),
            }
        }
    }

    fn is_unfinished(&mut self) -> Result<bool> {
        let query = "SELECT count(*) > 0 FROM pg_publication WHERE pubname = $1 AND obj_description(oid, 'pg_publication') = $2";
        self.value(query, &[&self.config.publication, &UNFINISHED])
    }

    fn comment(&self, unfinished: bool) -> String {
        format!(
            "COMMENT ON PUBLICATION {} IS '{}'",
            self.publication(),
            if unfinished { UNFINISHED } else { "" }
        )
    }

    /// The publication's name as a quoted identifier.
    fn publication(&self) -> String {
        format!("\"{}\"", self.config.publication.replace('"', "\"\""))
    }

    fn value<T: FromSqlOwned>(&mut self, query: &str, parameters: Parameters) -> Result<T> {
        self.client.query_one(query, parameters).and_then(|row| row.try_get(0)).explained()
    }
}
