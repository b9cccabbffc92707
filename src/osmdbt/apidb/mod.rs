//! An OSM API database on PostgreSQL.

mod connect;
mod history;
mod slot;
mod tls;

use anyhow::{Result, anyhow};
use postgres::error::SqlState;

use super::format::config::Config;

/// A new slot alone would leave a gap in the feed.
const LOST_SLOT: &str = "if the feed has run before, follow \"The slot is lost\" in the manual";

pub struct ApiDatabase<'a> {
    client: postgres::Client,
    config: &'a Config,
}

impl<'a> ApiDatabase<'a> {
    pub fn connect(config: &'a Config) -> Result<ApiDatabase<'a>> {
        Ok(ApiDatabase { client: connect::connect(&config.database)?, config })
    }
}

/// Words an error of the server or the connection.
trait Explain<T> {
    fn explained(self) -> Result<T>;
}

impl<T> Explain<T> for Result<T, postgres::Error> {
    fn explained(self) -> Result<T> {
        self.map_err(|error| {
            let remedy = match error.code().cloned() {
                Some(SqlState::INSUFFICIENT_PRIVILEGE) => {
                    "grant the role REPLICATION and SELECT, and to enable, CREATE on the database \
                     and ownership of nodes, ways and relations"
                }
                Some(SqlState::UNDEFINED_OBJECT) => LOST_SLOT,
                Some(SqlState::OBJECT_NOT_IN_PREREQUISITE_STATE) => &format!(
                    "the server needs wal_level = logical, and a slot only moves forward; otherwise, {LOST_SLOT}"
                ),
                Some(SqlState::DUPLICATE_OBJECT) => {
                    "if no feed uses that publication, remove it with DROP PUBLICATION, or else \
                     give database.publication another name"
                }
                Some(SqlState::INVALID_NAME) => {
                    "write database.replication_slot in lower-case letters, digits and _"
                }
                Some(SqlState::UNDEFINED_TABLE | SqlState::UNDEFINED_COLUMN) => {
                    "set database.dbname to an OSM API database"
                }
                _ => "check the server and the database section of the config",
            };
            match error.as_db_error() {
                Some(report) => anyhow!("PostgreSQL: {}; {remedy}", report.message()),
                None => anyhow!("PostgreSQL: {:#}; {remedy}", anyhow::Error::new(error)),
            }
        })
    }
}
