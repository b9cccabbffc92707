//! osmdbt's YAML config.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::base::sys::input::read_text;
use crate::base::sys::usage::usage;

const MAX_CONFIG_BYTES: u64 = 1 << 20;
const DEFAULT_PATHS: [&str; 2] = ["osmdbt-config.yaml", "/etc/replication/osmdbt-config.yaml"];

pub struct Config {
    pub database: Connection,
    pub slot: String,
    pub publication: String,
    pub log_dir: PathBuf,
    pub changes_dir: PathBuf,
    pub tmp_dir: PathBuf,
    pub run_dir: PathBuf,
}

/// A null or empty value is left to libpq's defaults. Everything is text, so that a password
/// such as `0123` stays as typed.
#[derive(Deserialize)]
#[serde(default)]
pub struct Connection {
    pub host: Option<String>,
    pub port: Option<String>,
    pub dbname: Option<String>,
    pub user: Option<String>,
    pub password: Option<String>,
    pub sslmode: Option<String>,
    pub sslrootcert: Option<String>,
    replication_slot: Option<String>,
    publication: Option<String>,
}

impl Default for Connection {
    fn default() -> Connection {
        let text = |text: &str| Some(text.to_owned());
        Connection {
            host: None,
            port: text("5432"),
            dbname: text("osm"),
            user: text("osm"),
            password: text("osm"),
            sslmode: None,
            sslrootcert: None,
            replication_slot: None,
            publication: None,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    database: Option<Connection>,
    log_dir: Option<String>,
    changes_dir: Option<String>,
    tmp_dir: Option<String>,
    run_dir: Option<String>,
}

impl Config {
    pub fn load(path: Option<&Path>) -> Result<Config> {
        let found = DEFAULT_PATHS.into_iter().map(Path::new).find(|path| path.exists());
        let path = path.or(found).unwrap_or(Path::new(DEFAULT_PATHS[0]));
        let text = read_text(path, MAX_CONFIG_BYTES)?;
        let name = path.display();
        // The parser's own report quotes the line, which may hold the password.
        let syntax = |error: serde_saphyr::Error| {
            let line = error.location().map_or(1, |location| location.line());
            let cause = error.without_snippet().to_string();
            usage(format_args!(
                "{name}:{line}: bad YAML ({}); mend it",
                cause.lines().next().unwrap_or_default()
            ))
        };
        let tree: Value = serde_saphyr::from_str(&text).map_err(syntax)?;
        check_shape(&tree).map_err(|error| anyhow!("{name}: {error}"))?;
        let file: File = if tree.is_null() {
            File::default()
        } else {
            serde_saphyr::from_str(&text).map_err(syntax)?
        };

        let or = |value: Option<String>, default: &str| {
            value.filter(|text| !text.is_empty()).unwrap_or(default.into())
        };
        let folder = |key: &str, value| {
            let folder = PathBuf::from(or(value, "/tmp"));
            ensure!(
                folder.is_dir(),
                "{name}: {key} is {}, which is no folder; create it",
                folder.display()
            );
            Ok(folder)
        };
        let mut database = file.database.unwrap_or_default();
        if let Some(port) =
            database.port.as_ref().filter(|port| !port.is_empty() && port.parse::<u16>().is_err())
        {
            bail!("{name}: database.port is {port:?}; give a number up to 65535");
        }
        Ok(Config {
            slot: or(database.replication_slot.take(), "osm_repl"),
            publication: or(database.publication.take(), "osm_publication"),
            database,
            log_dir: folder("log_dir", file.log_dir)?,
            changes_dir: folder("changes_dir", file.changes_dir)?,
            tmp_dir: folder("tmp_dir", file.tmp_dir)?,
            run_dir: folder("run_dir", file.run_dir)?,
        })
    }
}

fn check_shape(tree: &Value) -> Result<()> {
    let is_map = |value: &Value| value.is_object() || value.is_null();
    ensure!(
        is_map(tree),
        "the top level is not a map; write keys such as `log_dir: /var/lib/osmdbt`"
    );
    ensure!(is_map(&tree["database"]), "database is not a map; put host, port and so on under it");
    let connection =
        "host port dbname user password sslmode sslrootcert replication_slot publication"
            .split(' ');
    let folders = ["log_dir", "changes_dir", "tmp_dir", "run_dir"].map(|key| ("", key, &tree[key]));
    for (prefix, key, value) in
        connection.map(|key| ("database.", key, &tree["database"][key])).chain(folders)
    {
        ensure!(
            !value.is_array() && !value.is_object(),
            "{prefix}{key} is a list or a map; give one value, in quotes if need be"
        );
    }
    Ok(())
}
