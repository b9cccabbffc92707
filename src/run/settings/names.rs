//! Which of make's variables are ours.

use anyhow::{Result, ensure};

use super::{ConfigFile, Origin, Settings, table, values};
use crate::base::sys::log::note;

/// Those that the scripts get as variables.
pub(crate) const FOR_SCRIPTS: [&str; 8] =
    ["WORK", "DB", "CONTEXT", "AREA_MARGIN", "MAP_SITE", "OSMDBT_CONFIG", "PREFIX", "DESTDIR"];

/// The variables by which this folder's settings reach its scripts and helpers.
pub(crate) fn own_variables() -> impl Iterator<Item = String> {
    let is_setting = |name: &String| name != "BIN" && table::all().any(|known| known.name == name);
    let passed = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let passed = passed.filter(|name| name.starts_with("OSM_ADIFF_"));
    passed.chain(values::given_names().filter(is_setting)).chain(FOR_SCRIPTS.map(String::from))
}

impl Settings {
    /// Refuses a name on the command line that nothing would read, and warns of other slips.
    pub(crate) fn check_names(&self) -> Result<()> {
        /// How the variables of other programs begin, which make passes on to them.
        const FOREIGN: [&str; 18] = [
            "RCLONE_",
            "AWS_",
            "SSL_CERT_",
            "HTTP_PROXY",
            "HTTPS_PROXY",
            "ALL_PROXY",
            "NO_PROXY",
            "PATH",
            "HOME",
            "TMPDIR",
            "TZ",
            "LANG",
            "LC_",
            "PG",
            "CARGO",
            "RUST",
            "MAKE",
            "SHELL",
        ];
        let path = self.work.join("config.mk");
        let config = ConfigFile::read(&path)?;
        config.warn_of_unknown_names(&path);
        for name in values::given_names() {
            let (nearest, is_near) = table::nearest(&name);
            let is_foreign = FOREIGN.iter().any(|start| name.to_uppercase().starts_with(start));
            ensure!(
                name == nearest
                    || !is_near && (is_foreign || config.uses(&name) || config.sets(&name)),
                "{name:?} is no setting, so nothing was done; the nearest is {nearest}"
            );
        }
        for value in self.values.all().filter(|value| value.setting.name != "WORK") {
            let name = value.setting.name;
            let is_passed_over = matches!(value.origin, Origin::Remembered | Origin::Default);
            if is_passed_over
                && std::env::var(name).is_ok_and(|text| !text.is_empty() && text != value.text)
            {
                note!(
                    "warning: {name} is in the environment, which gives no settings; write it after the target, or in config.mk"
                );
            }
        }
        Ok(())
    }
}
