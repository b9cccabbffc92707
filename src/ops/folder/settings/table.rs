//! The table of settings, `scripts/settings.txt`, and the texts that are written from it.

const TEXT: &str = include_str!("../../../../scripts/settings.txt");

pub(super) struct Setting {
    pub name: &'static str,
    pub kind: &'static str,
    default: &'static str,
    example: &'static str,
    help: &'static str,
}

pub(super) fn all() -> impl Iterator<Item = Setting> {
    TEXT.lines().filter_map(|line| {
        let (name, rest) = line.strip_prefix('[')?.split_once("] |")?;
        let [kind, default, example, help] =
            Vec::from_iter(rest.split('|').map(str::trim)).try_into().ok()?;
        Some(Setting { name, kind, default, example, help })
    })
}

impl Setting {
    /// Empty where it depends on the folder or the target.
    pub fn default(&self) -> &'static str {
        if self.default.starts_with('(') { "" } else { self.default }
    }
}

/// The nearest name, and whether `name` is likely a slip for it.
pub(super) fn nearest(name: &str) -> (&'static str, bool) {
    let name = name.trim().to_uppercase();
    let distances = all().map(|setting| (strsim::osa_distance(&name, setting.name), setting.name));
    let (distance, nearest) = distances.min().unwrap_or_default();
    (nearest, distance <= name.len().min(8) / 4)
}

/// A `config.mk` in which nothing is set.
pub(crate) fn template() -> String {
    let entry = |Setting { name, example, help, .. }| format!("\n# {help}.\n#{name} = {example}\n");
    "# Settings for this working folder. Remove the # before those you need.\n\
     # The command line wins over this file. Relative paths start where make runs.\n"
        .to_owned()
        + &all().filter(|setting| !setting.example.is_empty()).map(entry).collect::<String>()
}

/// The manual's table.
pub fn markdown() -> String {
    let row = |setting: Setting| {
        let default = match setting.default() {
            "" => setting.default.trim_matches(['(', ')']).to_owned(),
            literal => format!("`{literal}`"),
        };
        format!("| `{}` | {default} | {} |\n", setting.name, setting.help)
    };
    format!(
        "| Setting | Default | Meaning |\n|---|---|---|\n{}",
        all().map(row).collect::<String>()
    )
}
