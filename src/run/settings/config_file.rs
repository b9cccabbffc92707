//! `config.mk` as text. Make reads its values; this only finds the names, to check or replace them.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::table;
use crate::base::sys::log::note;
use crate::base::sys::{AtPath, if_present};

pub(crate) struct ConfigFile(String);

/// A line that sets a variable, or begins a rule.
struct Line<'a> {
    name: &'a str,
    is_rule: bool,
    is_exported: bool,
}

impl Line<'_> {
    fn parse(text: &str) -> Option<Line<'_>> {
        let text = text.trim_start_matches('\u{feff}').split('#').next()?;
        let (before, after) = text.split_at(text.find(['=', ':'])?);
        let is_rule = !after.trim_start_matches(':').starts_with('=');
        let name = before.trim_end_matches(['?', '+', '!']).trim_matches([' ', '\t']);
        let unexported = name.strip_prefix("export ");
        let name =
            unexported.or(name.strip_prefix("override ")).unwrap_or(name).trim_start_matches(' ');
        let is_plain = !name.is_empty() && !name.contains(['$', '(', '"']);
        is_plain.then_some(Line { name, is_rule, is_exported: unexported.is_some() })
    }
}

impl ConfigFile {
    pub fn read(path: &Path) -> Result<ConfigFile> {
        let bytes = if_present(fs::read(path)).at(path)?.unwrap_or_default();
        Ok(ConfigFile(String::from_utf8_lossy(&bytes).into_owned()))
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    /// Whether it holds nothing but comments.
    pub fn is_blank(&self) -> bool {
        self.0.lines().all(|line| Line::parse(line).is_none() && !line.starts_with("include "))
    }

    pub fn sets(&self, name: &str) -> bool {
        self.0.lines().filter_map(Line::parse).any(|line| line.name == name && !line.is_rule)
    }

    /// Whether it refers to the variable.
    pub fn uses(&self, name: &str) -> bool {
        [format!("$({name})"), format!("${{{name}}}")].iter().any(|used| self.0.contains(used))
    }

    /// Turns the lines that set `name` into comments, and adds one for `value`.
    pub fn replace(&mut self, name: &str, value: Option<&Path>) {
        let line = |text: &str| {
            let is_old = Line::parse(text).is_some_and(|line| line.name == name);
            format!("{}{text}\n", if is_old { "#" } else { "" })
        };
        self.0 = self.0.lines().map(line).collect();
        if let Some(value) = value {
            let value = value.display().to_string().replace('$', "$$").replace('#', "\\#");
            self.0 += &format!("{name} = {value}\n");
        }
    }

    /// Only a warning, since a folder may hold variables of its own.
    pub fn warn_of_unknown_names(&self, path: &Path) {
        let mut is_continued = false;
        let mut in_rule = false;
        for (number, text) in (1..).zip(self.0.lines()) {
            let skip = std::mem::replace(&mut is_continued, text.ends_with('\\'))
                || in_rule && text.starts_with('\t');
            let Some(Line { name, is_rule, is_exported }) = Line::parse(text).filter(|_| !skip)
            else {
                continue;
            };
            let (nearest, is_near) = table::nearest(name);
            let is_used = self.uses(name);
            in_rule = is_rule;
            let place = format!("{}:{number}", path.display());
            if is_rule && is_near {
                note!(
                    "{place}: warning: with a colon, {name:?} is not set; write {nearest} = VALUE"
                );
            } else if !is_rule && name != nearest && !is_used && (is_near || !is_exported) {
                note!(
                    "{place}: warning: {name:?} is no setting, and is ignored; the nearest is {nearest}"
                );
            }
        }
    }
}
