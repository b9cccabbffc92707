//! Nodes, ways and relations.

use compact_str::CompactString;

use super::{Key, Kind, Location, Member, Time};

/// Who made a version, and when. Zero and empty mean unknown, as in OSMExpress and libosmium.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Author {
    pub timestamp: Time,
    pub changeset: u32,
    pub uid: u32,
    pub user: CompactString,
}

/// Of a version, a changeset or a uid.
pub fn known(number: u32) -> Option<u32> {
    (number != 0).then_some(number)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body {
    Node(Option<Location>),
    Way(Box<[u64]>),
    Relation(Box<[Member]>),
}

/// One version of an element. A deleted version has no tags and an empty body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Element {
    pub id: u64,
    /// Zero when unknown.
    pub version: u32,
    pub visible: bool,
    pub author: Author,
    pub tags: Tags,
    pub body: Body,
}

impl Element {
    pub fn tombstone(key: Key, version: u32, author: Author) -> Element {
        let body = match key.kind {
            Kind::Node => Body::Node(None),
            Kind::Way => Body::Way(Box::default()),
            Kind::Relation => Body::Relation(Box::default()),
        };
        Element { id: key.id, version, visible: false, author, tags: Tags::default(), body }
    }

    /// Paths count, and squares do not.
    pub fn is_road(&self) -> bool {
        self.kind() == Kind::Way
            && self.tags.get("highway").is_some()
            && self.tags.get("area") != Some("yes")
    }

    /// Whether it is withdrawn: on the map, with nothing known of it but its id and version.
    pub fn is_hidden(&self) -> bool {
        self.visible
            && self.version != 0
            && self.author.changeset == 0
            && self.author.timestamp == Time::UNKNOWN
            && self.tags.is_empty()
            && self.location().is_none()
            && self.children().next().is_none()
    }

    pub fn kind(&self) -> Kind {
        match self.body {
            Body::Node(_) => Kind::Node,
            Body::Way(_) => Kind::Way,
            Body::Relation(_) => Kind::Relation,
        }
    }

    pub fn key(&self) -> Key {
        self.kind().key(self.id)
    }

    pub fn location(&self) -> Option<Location> {
        match self.body {
            Body::Node(location) => location,
            _ => None,
        }
    }

    pub fn nodes(&self) -> &[u64] {
        match &self.body {
            Body::Way(nodes) => nodes,
            _ => &[],
        }
    }

    pub fn members(&self) -> &[Member] {
        match &self.body {
            Body::Relation(members) => members,
            _ => &[],
        }
    }

    /// A way's nodes or a relation's members, repeats included.
    pub fn children(&self) -> impl Iterator<Item = Key> {
        let nodes = self.nodes().iter().map(|&id| Kind::Node.key(id));
        nodes.chain(self.members().iter().map(|member| member.key()))
    }

    /// Orders the versions of one element. Geofabrik gives a delete the version that it removes.
    pub fn rank(&self) -> (u32, bool) {
        (self.version, !self.visible)
    }
}

/// When each of one element's sorted versions was made, as (time, changeset): never before the
/// version that it follows, whatever its timestamp says.
pub fn moments(versions: &[Element]) -> impl Iterator<Item = (Time, u32)> {
    versions.iter().scan((Time::UNKNOWN, 0), |moment, version| {
        *moment = (version.author.timestamp, version.author.changeset).max(*moment);
        Some(*moment)
    })
}

/// Tags in their original order, repeated keys included, held in one allocation.
#[derive(Clone, Debug, Default, Eq)]
pub struct Tags(Box<str>);

impl PartialEq for Tags {
    /// Most nodes have none, and glibc's memcmp is slow on an empty text.
    fn eq(&self, other: &Tags) -> bool {
        if self.is_empty() { other.is_empty() } else { self.0 == other.0 }
    }
}

impl Tags {
    pub fn byte_len(&self) -> usize {
        self.0.len()
    }

    pub fn len(&self) -> usize {
        self.0.bytes().filter(|&byte| byte == 0).count() / 2
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut start = 0;
        let mut texts = memchr::memchr_iter(0, self.0.as_bytes())
            .map(move |end| &self.0[std::mem::replace(&mut start, end + 1)..end]);
        std::iter::from_fn(move || Some((texts.next()?, texts.next()?)))
    }

    /// The value of a key; the last one where the key is repeated.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.iter().filter(|tag| tag.0 == key).last().map(|tag| tag.1)
    }

    pub fn same_set(&self, other: &Tags) -> bool {
        fn sorted(tags: &Tags) -> Vec<(&str, &str)> {
            let mut pairs: Vec<_> = tags.iter().collect();
            pairs.sort_unstable();
            pairs
        }
        self == other || sorted(self) == sorted(other)
    }
}

/// Collects tags, keeping its buffer from one element to the next.
#[derive(Default)]
pub struct TagsBuilder(String);

impl TagsBuilder {
    pub fn push(&mut self, key: &str, value: &str) {
        for text in [key, value] {
            // NUL ends a text here. Only another program's database can hold one.
            if text.bytes().fold(false, |found, byte| found | (byte == 0)) {
                self.0.push_str(&text.replace('\0', "\u{fffd}"));
            } else {
                self.0.push_str(text);
            }
            self.0.push('\0');
        }
    }

    pub fn push_all(&mut self, tags: &Tags) {
        self.0.push_str(&tags.0);
    }

    pub fn byte_len(&self) -> usize {
        self.0.len()
    }

    pub fn take(&mut self) -> Tags {
        let tags = Tags(self.0.as_str().into());
        self.0.clear();
        tags
    }
}
