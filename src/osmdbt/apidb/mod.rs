//! An OSM API database on PostgreSQL.

mod connect;
mod history;
mod slot;
mod tls;

use anyhow::{Result, anyhow};
use postgres::error::SqlState;

use super::format::config::Config;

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
                    "grant the role REPLICATION, SELECT and, to enable, ownership"
                }
                Some(SqlState::UNDEFINED_OBJECT) => {
                    "see osmdbt-testdb and osmdbt-enable-replication"
                }
                Some(SqlState::DUPLICATE_OBJECT) => {
                    "replication may be enabled already; see osmdbt-testdb"
                }
                Some(SqlState::INVALID_NAME) => "change database.replication_slot in the config",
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
