//! Turns one unpacked data block into elements, with the XML reader's limits and odd values.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, ensure};
use prost::Message;
use prost::bytes::Bytes;

use super::messages::{DataBlock, DenseNodes, Group, Info, Node, Relation, Way};
use super::{REMEDY, damaged};
use crate::base::format::odd::{self, NO_POSITION, ODD_TEXT};
use crate::base::format::osm_xml::{MAX_CHILDREN, MAX_TEXT_BYTES, NEGATIVE_ID_IN_SNAPSHOT};
use crate::base::model::{Author, Body, Element, Key, Kind, Location, Member, TagsBuilder, Time};

/// Each text is stored once in a block, however often it is used.
const MAX_BLOCK_TEXT_BYTES: usize = 128 << 20;

pub fn elements(
    bytes: Bytes,
    place: &str,
    carried: &mut dyn FnMut(u64, Location),
) -> Result<Vec<Element>> {
    let block = DataBlock::decode(bytes).map_err(damaged)?;
    let text = |bytes| {
        let text = str::from_utf8(bytes).ok()?;
        Some(
            odd::mended(text)
                .inspect(|_| odd::warn(|| place, ODD_TEXT))
                .map_or(Cow::Borrowed(text), Cow::Owned),
        )
    };
    let strings: Vec<_> = block.strings.texts.iter().map(|bytes| text(&bytes[..])).collect();
    let mut decoder = Decoder {
        block: &block,
        place,
        strings: &strings,
        text_bytes: 0,
        element_start: 0,
        tags: TagsBuilder::default(),
        elements: Vec::new(),
    };
    for group in &block.groups {
        let group = Group::decode(group.clone()).map_err(damaged)?;
        if let Some(dense) = &group.dense {
            decoder.dense_nodes(dense)?;
        }
        for bytes in &group.nodes {
            decoder.node(Node::decode(&bytes[..]).map_err(damaged)?)?;
        }
        let mut way = Way::default();
        for bytes in &group.ways {
            way.clear();
            way.merge(&bytes[..]).map_err(damaged)?;
            decoder.way(&way, carried)?;
        }
        for bytes in &group.relations {
            decoder.relation(Relation::decode(&bytes[..]).map_err(damaged)?)?;
        }
    }
    Ok(decoder.elements)
}

struct Decoder<'a> {
    block: &'a DataBlock,
    place: &'a str,
    /// None where a text is not UTF-8.
    strings: &'a [Option<Cow<'a, str>>],
    text_bytes: usize,
    /// `text_bytes` before the current element.
    element_start: usize,
    tags: TagsBuilder,
    elements: Vec<Element>,
}

/// The running sums of differences.
fn sums(differences: &[i64]) -> impl Iterator<Item = i64> {
    differences.iter().scan(0i64, |sum, difference| {
        *sum = sum.wrapping_add(*difference);
        Some(*sum)
    })
}

fn sums_32(differences: &[i32]) -> impl Iterator<Item = i32> {
    differences.iter().scan(0i32, |sum, difference| {
        *sum = sum.wrapping_add(*difference);
        Some(*sum)
    })
}

fn key(kind: Kind, id: i64) -> Result<Key> {
    Ok(kind.key(id.try_into().map_err(|_| {
        anyhow!("id {id} is negative, as before an upload; {NEGATIVE_ID_IN_SNAPSHOT}")
    })?))
}

fn check_columns(length: usize, others: &[usize]) -> Result<()> {
    ensure!(others.iter().all(|&other| other == length), "an element is damaged; {REMEDY}");
    Ok(())
}

impl<'a> Decoder<'a> {
    fn dense_nodes(&mut self, dense: &DenseNodes) -> Result<()> {
        let count = dense.ids.len();
        let absent = Default::default();
        let info = dense.info.as_ref().unwrap_or(&absent);
        check_columns(count, &[dense.lats.len(), dense.lons.len()])?;
        let optional = [
            info.versions.len(),
            info.timestamps.len(),
            info.changesets.len(),
            info.uids.len(),
            info.users.len(),
            info.visible.len(),
        ];
        check_columns(count, &optional.map(|length| if length == 0 { count } else { length }))?;
        let mut timestamps = sums(&info.timestamps);
        let mut changesets = sums(&info.changesets);
        let mut uids = sums_32(&info.uids);
        let mut users = sums_32(&info.users);
        let mut tags = &dense.tags[..];
        self.elements.reserve(count);
        for (index, (id, (lon, lat))) in
            sums(&dense.ids).zip(sums(&dense.lons).zip(sums(&dense.lats))).enumerate()
        {
            let info = Info {
                version: info.versions.get(index).copied(),
                timestamp: timestamps.next(),
                changeset: changesets.next(),
                uid: uids.next(),
                user: users.next().map(|user| user as u32),
                visible: info.visible.get(index).copied(),
            };
            while let Some(&key) = tags.split_off_first().filter(|&&key| key != 0) {
                self.tag(key, tags.split_off_first().copied().unwrap_or(u32::MAX))?;
            }
            self.push(key(Kind::Node, id)?, info, Body::Node(self.location(lon, lat)))?;
        }
        Ok(())
    }

    fn node(&mut self, node: Node) -> Result<()> {
        self.all_tags(&node.keys, &node.values)?;
        let location = node.lon.zip(node.lat).and_then(|(lon, lat)| self.location(lon, lat));
        self.push(key(Kind::Node, node.id)?, node.info.unwrap_or_default(), Body::Node(location))
    }

    fn way(&mut self, way: &Way, carried: &mut dyn FnMut(u64, Location)) -> Result<()> {
        let key = self.parent_key(Kind::Way, way.id, way.nodes.len())?;
        self.all_tags(&way.keys, &way.values)?;
        for (node, (lon, lat)) in sums(&way.nodes).zip(sums(&way.lons).zip(sums(&way.lats))) {
            if let (Ok(node), Some(location)) = (node.try_into(), self.location(lon, lat)) {
                carried(node, location);
            }
        }
        let mut nodes = Vec::with_capacity(way.nodes.len());
        nodes.extend(sums(&way.nodes).filter_map(|node| self.reference(key, node)));
        self.push(key, way.info.unwrap_or_default(), Body::Way(nodes.into()))
    }

    fn relation(&mut self, relation: Relation) -> Result<()> {
        let key = self.parent_key(Kind::Relation, relation.id, relation.members.len())?;
        check_columns(relation.members.len(), &[relation.roles.len(), relation.kinds.len()])?;
        self.all_tags(&relation.keys, &relation.values)?;
        let mut members = Vec::with_capacity(relation.members.len());
        for (id, (&kind, &role)) in
            sums(&relation.members).zip(relation.kinds.iter().zip(&relation.roles))
        {
            let kind = Kind::ALL
                .get(kind as usize)
                .with_context(|| format!("an element is damaged; {REMEDY}"))?;
            let role = self.text(role)?;
            members.extend(self.reference(key, id).map(|id| Member::new(kind.key(id), role)));
        }
        self.push(key, relation.info.unwrap_or_default(), Body::Relation(members.into()))
    }

    fn parent_key(&self, kind: Kind, id: i64, children: usize) -> Result<Key> {
        let key = key(kind, id)?;
        ensure!(
            children <= MAX_CHILDREN,
            "{key} has more than the limit of {MAX_CHILDREN} nodes or members; {REMEDY}"
        );
        Ok(key)
    }

    fn reference(&self, key: Key, id: i64) -> Option<u64> {
        id.try_into()
            .inspect_err(|_| self.warn(key, format_args!("the ref {id} is no id, and is left out")))
            .ok()
    }

    /// Rounds half away from zero, as the XML reader does.
    fn location(&self, lon: i64, lat: i64) -> Option<Location> {
        let scale = i64::from(self.block.nanodegrees_per_unit.unwrap_or(100));
        let units = |stored: i64, offset: Option<i64>| {
            let nanodegrees = stored.checked_mul(scale)?.checked_add(offset.unwrap_or(0))?;
            Some(nanodegrees.checked_add(50 * nanodegrees.signum())? / 100)
        };
        Location::new(units(lon, self.block.lon_offset)?, units(lat, self.block.lat_offset)?)
    }

    fn text(&mut self, index: u32) -> Result<&'a str> {
        let text = self.strings.get(index as usize).and_then(|text| text.as_deref());
        let text = text.with_context(|| format!("a text is missing or not UTF-8; {REMEDY}"))?;
        self.text_bytes += text.len();
        ensure!(
            self.text_bytes <= MAX_BLOCK_TEXT_BYTES
                && self.text_bytes - self.element_start <= MAX_TEXT_BYTES,
            "past the limit of {} MiB of text in an element, or {} MiB in a block; {REMEDY}",
            MAX_TEXT_BYTES >> 20,
            MAX_BLOCK_TEXT_BYTES >> 20
        );
        Ok(text)
    }

    fn tag(&mut self, key: u32, value: u32) -> Result<()> {
        let key = self.text(key)?;
        let value = self.text(value)?;
        self.tags.push(key, value);
        Ok(())
    }

    fn all_tags(&mut self, keys: &[u32], values: &[u32]) -> Result<()> {
        check_columns(keys.len(), &[values.len()])?;
        keys.iter().zip(values).try_for_each(|(&key, &value)| self.tag(key, value))
    }

    /// Takes the tags collected since the last element.
    fn push(&mut self, key: Key, info: Info, body: Body) -> Result<()> {
        let user = match info.user {
            // Index 0 is no text, whatever a writer has put there.
            None | Some(0) => "",
            Some(index) => self.text(index)?,
        };
        // Writers use -1 for what they do not know.
        let counter = |name: &str, number: Option<i64>| match number.unwrap_or(0) {
            -1 => 0,
            number => number
                .try_into()
                .inspect_err(|_| self.warn(key, format_args!("its {name} {number} is left out")))
                .unwrap_or(0),
        };
        let milliseconds = info
            .timestamp
            .unwrap_or(0)
            .saturating_mul(self.block.milliseconds_per_unit.unwrap_or(1000).into());
        let mut timestamp = Time::from_unix(milliseconds / 1000);
        if timestamp.unix() != milliseconds / 1000 || timestamp < Time::UNKNOWN {
            self.warn(key, "its timestamp is left out");
            timestamp = Time::UNKNOWN;
        }
        let changeset = counter("changeset", info.changeset);
        let uid = counter("uid", info.uid.map(i64::from));
        let author = Author { timestamp, changeset, uid, user: user.into() };
        let version = counter("version", info.version.map(i64::from));
        let tags = self.tags.take();
        self.element_start = self.text_bytes;
        if info.visible == Some(false) {
            self.elements.push(Element::tombstone(key, version, author));
            return Ok(());
        }
        if body == Body::Node(None) {
            self.warn(key, NO_POSITION);
        }
        self.elements.push(Element { id: key.id, version, visible: true, author, tags, body });
        Ok(())
    }

    #[cold]
    fn warn(&self, key: Key, message: impl std::fmt::Display) {
        odd::warn(|| self.place, format_args!("{key}: {message}"));
    }
}
