//! Connects as libpq would: the config first, then the `PG…` variables, then the defaults.
//! Values go to the server one by one and never into a connection string.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};

use super::{Explain, tls};
use crate::osmdbt::format::config::Connection;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// Notices a dead server, which would otherwise keep the pid file for ever.
const KEEPALIVE_IDLE: Duration = Duration::from_secs(60);
const SOCKET_FOLDERS: [&str; 2] = ["/var/run/postgresql", "/tmp"];

pub fn connect(settings: &Connection) -> Result<postgres::Client> {
    let setting = |value: &Option<String>, variable| {
        value.iter().cloned().chain(env::var(variable)).find(|text| !text.is_empty())
    };
    let in_home = |name: &str| env::home_dir().map(|home| home.join(name));
    let port = setting(&settings.port, "PGPORT").unwrap_or("5432".into());
    let socket = SOCKET_FOLDERS
        .into_iter()
        .find(|folder| Path::new(folder).join(format!(".s.PGSQL.{port}")).exists());
    let host =
        setting(&settings.host, "PGHOST").unwrap_or(socket.unwrap_or(SOCKET_FOLDERS[0]).into());
    let mut config = postgres::Config::new();
    config.host(&host).port(port.parse().context("PGPORT is no port number; mend it")?);
    config
        .application_name(crate::base::sys::log::tool())
        .connect_timeout(CONNECT_TIMEOUT)
        .keepalives_idle(KEEPALIVE_IDLE);
    let user = setting(&settings.user, "PGUSER");
    let dbname = setting(&settings.dbname, "PGDATABASE");
    if let Some(user) = &user {
        config.user(user);
    }
    if let Some(dbname) = &dbname {
        config.dbname(dbname);
    }
    let password = setting(&settings.password, "PGPASSWORD").or_else(|| {
        let file = env::var_os("PGPASSFILE").map(PathBuf::from).or_else(|| in_home(".pgpass"))?;
        let user = user.or(env::var("USER").ok())?;
        let host = if host.starts_with('/') { "localhost" } else { &host };
        stored_password(
            &std::fs::read_to_string(file).ok()?,
            [host, &port, dbname.as_ref().unwrap_or(&user), &user],
        )
    });
    if let Some(password) = password {
        config.password(password);
    }

    // As in libpq, a Unix socket needs no TLS whatever the mode.
    let mode = if host.starts_with('/') {
        Some("disable".into())
    } else {
        setting(&settings.sslmode, "PGSSLMODE")
    };
    let roots = setting(&settings.sslrootcert, "PGSSLROOTCERT").map(PathBuf::from);
    let roots = roots.or_else(|| in_home(".postgresql/root.crt").filter(|path| path.exists()));
    let (mode, connector) = tls::connector(mode.as_deref().unwrap_or("prefer"), roots.as_deref())?;
    config.ssl_mode(mode).connect(connector).explained().with_context(|| format!("{host}:{port}"))
}

/// The password on the first line of a `.pgpass` that fits host, port, database and user.
fn stored_password(file: &str, wanted: [&str; 4]) -> Option<String> {
    file.lines().find_map(|line| {
        let mut fields = vec![String::new()];
        let mut characters = line.chars();
        while let Some(character) = characters.next() {
            match character {
                ':' => fields.push(String::new()),
                '\\' => fields.last_mut()?.extend(characters.next()),
                other => fields.last_mut()?.push(other),
            }
        }
        let fits = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.into_iter().nth(4).filter(|_| fits)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_first_fitting_line_gives_the_password() {
        let file = "other:*:*:*:no\n*:5432:osm:me:a\\:b\\\\\n*:*:*:*:late\n";
        assert_eq!(super::stored_password(file, ["db", "5432", "osm", "me"]).unwrap(), "a:b\\");
    }
}
