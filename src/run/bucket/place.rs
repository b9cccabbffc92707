//! Where a remote leads, under whatever name, alias or spelling. This asks rclone's configuration,
//! and never the remote.

use std::collections::BTreeMap;
use std::env;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use super::{Address, Rclone};
use crate::base::sys::place;

/// The kinds of remote that put their files, readable, into another.
const WRAPPERS: [&str; 5] = ["alias", "cache", "chunker", "compress", "hasher"];
/// The stores of objects, which keep their headers. Each has one space of bucket names.
const OBJECT_STORES: [&str; 4] = ["s3", "gcs", "google cloud storage", "azureblob"];
/// The options that tell one server or account from another.
const HOST_OPTIONS: [&str; 4] = ["endpoint", "host", "url", "account"];
const MAX_WRAPPERS: usize = 10;

/// Each configured remote's options, by its name.
type Config = BTreeMap<String, BTreeMap<String, String>>;

#[derive(PartialEq, Eq)]
pub enum Place {
    Folder(PathBuf),
    Store { kind: String, host: String, path: PathBuf },
}

impl Place {
    /// None if rclone knows no remote of that name.
    pub fn of(rclone: &Rclone) -> Result<Option<Place>> {
        let mut remote = rclone.remote.clone();
        let mut config = None;
        for _ in 0..MAX_WRAPPERS {
            let Some(address) = Address::parse(&remote) else {
                return Ok(Some(Place::Folder(place::resolve(remote.as_ref())?)));
            };
            let variable = |key: &str| {
                env::var(format!("RCLONE_CONFIG_{}_{key}", address.name).to_uppercase()).ok()
            };
            let kind = address.name.strip_prefix(':').map(String::from).or(variable("type"));
            if kind.is_none() && config.is_none() {
                config = Some(read_config(rclone)?);
            }
            let filed = |key: &str| config.as_ref()?.get(address.name)?.get(key).cloned();
            let Some(kind) = kind.or(filed("type")) else { return Ok(None) };
            let option = |key: &str| {
                let given = address.parameter(key).or(rclone.flag(&format!("--{kind}-{key}")));
                given.map(String::from).or(variable(key)).or(filed(key))
            };
            if kind == "local" {
                let folder = Path::new(".").join(address.path);
                return Ok(Some(Place::Folder(place::resolve(&folder)?)));
            }
            let Some(inner) = option("remote").filter(|_| WRAPPERS.contains(&&*kind)) else {
                let unnamed = if OBJECT_STORES.contains(&&*kind) { "" } else { address.name };
                let host = HOST_OPTIONS.into_iter().find_map(option).unwrap_or(unnamed.into());
                let host = host.rsplit("://").next().unwrap_or_default().trim_end_matches('/');
                let host = host.to_lowercase();
                let path = cleaned(address.path.as_ref());
                return Ok(Some(Place::Store { kind, host, path }));
            };
            remote = Rclone::join(&inner, address.path);
        }
        Ok(None)
    }

    /// Whether it gives a file back with the `Content-Encoding` that it was sent with.
    pub fn keeps_headers(&self) -> bool {
        matches!(self, Place::Store { kind, .. } if OBJECT_STORES.contains(&&**kind))
    }

    /// One store may go by several hosts and protocols, so there the paths alone decide.
    pub fn may_lie_in(&self, outer: &Place) -> Result<bool> {
        Ok(match (self, outer) {
            (Place::Folder(inner), Place::Folder(outer)) => place::lies_in(inner, outer)?,
            _ if !outer.path().as_os_str().is_empty() => self.path().starts_with(outer.path()),
            (Place::Store { host, .. }, Place::Store { host: outer, .. }) => host == outer,
            _ => false,
        })
    }

    fn path(&self) -> PathBuf {
        let (Place::Folder(path) | Place::Store { path, .. }) = self;
        cleaned(path)
    }
}

impl Rclone {
    /// For a refusal, which must hold also where one server goes by two names.
    pub fn may_be_same_place(&self, other: &Rclone) -> Result<bool> {
        let Some((one, other)) = Place::of(self)?.zip(Place::of(other)?) else {
            return Ok(self.remote == other.remote);
        };
        Ok(one.may_lie_in(&other)? && other.may_lie_in(&one)?)
    }

    /// Whether the two lead to one place.
    pub fn is_same_place(&self, other: &Rclone) -> Result<bool> {
        if self.remote == other.remote {
            return Ok(true);
        }
        Ok(match (Place::of(self)?, Place::of(other)?) {
            (Some(Place::Folder(one)), Some(Place::Folder(other))) => {
                place::is_same_file(&one, &other)?
            }
            (one, other) => one.is_some() && one == other,
        })
    }
}

fn read_config(rclone: &Rclone) -> Result<Config> {
    let text = rclone.ask(&["config", "dump"], &[], None)?.ok();
    text.and_then(|text| serde_json::from_str(&text).ok())
        .context("rclone cannot read its configuration; check that, and UPLOAD_FLAGS")
}

/// Without a leading slash, and with `.` and `..` taken as rclone takes them.
fn cleaned(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut clean, component| {
        match component {
            Component::Normal(name) => clean.push(name),
            Component::ParentDir => _ = clean.pop(),
            _ => {}
        }
        clean
    })
}
