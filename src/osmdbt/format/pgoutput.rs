//! Version 1 of the protocol of PostgreSQL's `pgoutput` plugin, as far as the history tables go.

use anyhow::{Context, Result, bail};
use rustc_hash::FxHashMap;

use super::log::Entry;
use crate::base::model::Kind;

const MALFORMED: &str =
    "a pgoutput message is not understood; please report this with the server's version";

pub enum Message {
    Insert(Entry),
    /// With the redaction that the row now has.
    Update(Entry, Option<u32>),
    Commit,
    Other,
}

/// Remembers, for each table, its type and where id, version, changeset and redaction stand.
/// Another table has none: its rows stay in the slot even once the publication has let go of it.
#[derive(Default)]
pub struct Decoder(FxHashMap<u32, Option<(Kind, [usize; 4])>>);

impl Decoder {
    pub fn decode(&mut self, message: &[u8]) -> Result<Message> {
        let (&tag, body) = message.split_first().context(MALFORMED)?;
        let mut body = Bytes(body);
        let table = body.0.first_chunk().and_then(|oid| self.0.get(&u32::from_be_bytes(*oid)));
        Ok(match tag {
            b'I' | b'U' if table == Some(&None) => Message::Other,
            b'C' => Message::Commit,
            b'I' => Message::Insert(self.row(&mut body).context(MALFORMED)?.0),
            b'U' => self
                .row(&mut body)
                .map(|(entry, redaction)| Message::Update(entry, redaction))
                .context(MALFORMED)?,
            b'R' => self.learn(&mut body).map(|()| Message::Other)?,
            // Begin, origin, type, a logical message, delete and truncate add no version.
            b'B' | b'O' | b'Y' | b'M' | b'D' | b'T' => Message::Other,
            _ => bail!(MALFORMED),
        })
    }

    fn learn(&mut self, body: &mut Bytes) -> Result<()> {
        let (oid, table, columns) = body.relation().context(MALFORMED)?;
        let Some(kind) = table.strip_suffix('s').and_then(Kind::from_name) else {
            self.0.insert(oid, None);
            return Ok(());
        };
        let mut places = [0; 4];
        for (place, name) in places.iter_mut().zip([
            &format!("{}_id", kind.name()),
            "version",
            "changeset_id",
            "redaction_id",
        ]) {
            let found = columns.iter().position(|column| *column == name);
            *place = found.with_context(|| {
                format!("the table {table} has no column {name}; use an OSM API database")
            })?;
        }
        self.0.insert(oid, Some((kind, places)));
        Ok(())
    }

    fn row(&self, body: &mut Bytes) -> Option<(Entry, Option<u32>)> {
        let (kind, places) = (*self.0.get(&u32::from_be_bytes(body.array()?))?)?;
        // An update may bring the old row first.
        while body.array()? != *b"N" {
            body.tuple(places)?;
        }
        let [id, version, changeset, redaction] = body.tuple(places)?;
        let entry = Entry {
            key: kind.key(id?.parse().ok()?),
            version: version?.parse().ok()?,
            changeset: changeset?.parse().ok()?,
        };
        Some((entry, redaction.map(str::parse).transpose().ok()?))
    }
}

struct Bytes<'a>(&'a [u8]);

impl<'a> Bytes<'a> {
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    fn string(&mut self) -> Option<&'a str> {
        let with_nul = self.0.split_off(..=memchr::memchr(0, self.0)?)?;
        str::from_utf8(with_nul.split_last()?.1).ok()
    }

    fn relation(&mut self) -> Option<(u32, &'a str, Vec<&'a str>)> {
        let oid = self.array()?;
        let _schema = self.string()?;
        let table = self.string()?;
        let _identity = self.array::<1>()?;
        let columns = (0..u16::from_be_bytes(self.array()?)).map(|_| {
            let _flags = self.array::<1>()?;
            let name = self.string()?;
            let _type_and_modifier = self.array::<8>()?;
            Some(name)
        });
        Some((u32::from_be_bytes(oid), table, columns.collect::<Option<_>>()?))
    }

    /// The text of the columns at `places`; None for a null.
    fn tuple(&mut self, places: [usize; 4]) -> Option<[Option<&'a str>; 4]> {
        let mut values = [None; 4];
        for column in 0..usize::from(u16::from_be_bytes(self.array()?)) {
            if self.array()? == *b"t" {
                let length = u32::from_be_bytes(self.array()?) as usize;
                let text = self.0.split_off(..length)?;
                if let Some(wanted) = places.iter().position(|&place| place == column) {
                    values[wanted] = Some(str::from_utf8(text).ok()?);
                }
            }
        }
        Some(values)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn another_plugins_message_is_not_passed_over() {
        assert!(super::Decoder::default().decode(b"N n1 v1 c1").is_err());
    }
}
