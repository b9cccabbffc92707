//! The parts of a remote as rclone takes it: `name:path`, `name,key=value:path`, or without a
//! configured name `:kind,key=value:path`. Anything else is a folder.

pub struct Address<'a> {
    /// With a colon before it, this is a kind of remote.
    pub name: &'a str,
    parameters: &'a str,
    pub path: &'a str,
}

impl<'a> Address<'a> {
    /// None for a folder.
    pub fn parse(remote: &'a str) -> Option<Address<'a>> {
        let end = unquoted(remote, ':').find(|&index| index > 0)?;
        let (name, parameters) = remote[..end].split_once(',').unwrap_or((&remote[..end], ""));
        (!name.contains('/')).then_some(Address { name, parameters, path: &remote[end + 1..] })
    }

    /// All that may be parameters, also where a quote or the closing colon is missing.
    pub fn all_parameters(remote: &str) -> Option<&str> {
        let is_option = |(name, rest): &(&str, &str)| !name.contains('/') && rest.contains('=');
        let (_, rest) = remote.split_once(',').filter(is_option)?;
        let last_value = rest.rfind('=')?;
        Some(rest.rfind(':').filter(|&end| end > last_value).map_or(rest, |end| &rest[..end]))
    }

    pub fn parameter(&self, key: &str) -> Option<&'a str> {
        let text = self.parameters;
        let mut start = 0;
        unquoted(text, ',').chain([text.len()]).find_map(|end| {
            let pair = &text[std::mem::replace(&mut start, end + 1)..end];
            Some(pair.strip_prefix(key)?.strip_prefix('=')?.trim_matches(['"', '\'']))
        })
    }
}

/// Where `mark` stands outside the quotes that a parameter's value may have.
fn unquoted(text: &str, mark: char) -> impl Iterator<Item = usize> {
    let mut quote = None;
    text.char_indices().filter_map(move |(index, letter)| {
        match quote {
            Some(open) => quote = quote.filter(|_| letter != open),
            None if "\"'".contains(letter) && text[..index].ends_with('=') => quote = Some(letter),
            None => return (letter == mark).then_some(index),
        }
        None
    })
}
