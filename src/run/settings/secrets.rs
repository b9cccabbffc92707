//! Which parts of a setting may be passwords: logins, queries, a remote's parameters, the
//! values of options, and a command's arguments.

use super::table::{Kind, words};
use crate::base::sys::log;
use crate::run::bucket::{Address, Rclone};

const MASK: &str = "***";
/// In the name of an option or a parameter whose value must not reach the log.
const SECRET_NAMES: [&str; 8] =
    ["secret", "key", "pass", "token", "auth", "credential", "header", "sas"];

/// The setting without anything that might be a password.
pub(super) fn masked(kind: Kind, text: &str) -> String {
    if kind == Kind::Command {
        return match &words(text).unwrap_or_default()[..] {
            [] if text.is_empty() => String::new(),
            [program] if !program.contains('=') => text.to_owned(),
            [program, ..] if !program.contains('=') => format!("{program} {MASK}"),
            _ => MASK.into(),
        };
    }
    if kind == Kind::Options {
        let word = |word: &String| match word.split_once('=') {
            _ if word.len() < 6 && word.parse::<u32>().is_ok() => word.clone(),
            _ if !word.starts_with("--") && word.len() > 2 => MASK.into(),
            Some((name, _)) => format!("{name}={MASK}"),
            None => word.clone(),
        };
        return words(text)
            .map_or(MASK.into(), |words| Vec::from_iter(words.iter().map(word)).join(" "));
    }
    parts(kind, text).into_iter().fold(text.to_owned(), |text, part| text.replacen(part, MASK, 1))
}

/// A remote's parameters, or an address's login and query.
fn parts(kind: Kind, text: &str) -> Vec<&str> {
    // A mistyped one has its password all the same.
    let address =
        text.split_once("://").or(text.split_once(':').filter(|_| text.starts_with("http")));
    let found = match (kind, address) {
        (Kind::Remote, _) => vec![Address::all_parameters(text)],
        (_, Some((_, rest))) => {
            // A password may have been typed with a bare slash. An address for the pages is public,
            // and may end in `@2x.png`.
            let authority = rest.split('/').next().filter(|_| kind == Kind::Text).unwrap_or(rest);
            let login = authority.rsplit_once('@').map(|part| part.0);
            vec![login, rest.split_once('?').map(|part| part.1)]
        }
        _ => Vec::new(),
    };
    found.into_iter().flatten().filter(|part| !part.is_empty()).collect()
}

/// Keeps the setting's passwords out of every message, also of those that quote another program.
pub(super) fn hide_in_log(kind: Kind, text: &str) {
    let is_secret = |name: &str| SECRET_NAMES.iter().any(|part| name.to_lowercase().contains(part));
    let words = match kind {
        Kind::Options => words(text).unwrap_or_default(),
        _ => parts(kind, text)
            .into_iter()
            .inspect(|part| log::hide(part))
            .flat_map(|part| part.split(','))
            .map(String::from)
            .collect(),
    };
    for (index, word) in words.iter().enumerate() {
        match word.split_once('=') {
            Some((name, value)) if is_secret(name) => log::hide(value.trim_matches(['"', '\''])),
            None if word.starts_with("--") && is_secret(word) => {
                // Without its quotes, a value is several words.
                let value =
                    words[index + 1..].iter().take_while(|next| !next.starts_with(['-', '@']));
                value.for_each(|next| log::hide(next));
            }
            _ => {}
        }
    }
}

/// The same for a remote that is no longer a setting.
pub(crate) fn hide_remote(rclone: &Rclone) {
    hide_in_log(Kind::Remote, &rclone.remote);
    hide_in_log(
        Kind::Options,
        &shlex::try_join(rclone.flags.iter().map(String::as_str)).unwrap_or_default(),
    );
}
