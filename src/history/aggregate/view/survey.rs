//! A first pass over a history, which finds the objects that a question can be about and the members
//! that they need. The second pass then keeps only those.
//!
//! For an area, each node and way gets a code: the sides of the area's box beyond which it has lain
//! in all its versions. An object whose members share such a side can never meet the area.

use anyhow::Result;

use super::query::Scope;
use crate::base::format::osm_file::OsmFile;
use crate::base::model::{Element, Key, Kind};
use crate::base::sys::bitmap::Bitmap;
use crate::history::era::Era;

const NOWHERE: u8 = 0b1111;

#[derive(Default)]
pub struct Survey {
    pub era: Era,
    /// Whether any node lies in the area.
    pub meets_area: bool,
    /// By type.
    objects: [Bitmap; 3],
    /// A node that never had a tag is an object only if it never has a parent either.
    lone_nodes: Bitmap,
    /// Nodes and ways.
    members: [Bitmap; 2],
}

/// Each code with the first id that has it. Neighbouring ids mostly share theirs.
#[derive(Default)]
struct Codes(Vec<(u64, u8)>);

impl Codes {
    fn push(&mut self, id: u64, code: u8) {
        if self.0.last().is_none_or(|last| last.1 != code) {
            self.0.push((id, code));
        }
    }

    /// A missing element gets a neighbour's code, which can only keep more.
    fn of(&self, id: u64) -> u8 {
        self.0[..self.0.partition_point(|run| run.0 <= id)].last().map_or(NOWHERE, |run| run.1)
    }
}

impl Survey {
    /// `open` is called a second time if relations need the nodes of further ways.
    pub fn of(mut open: impl FnMut() -> Result<OsmFile>, scope: Scope) -> Result<Survey> {
        let file = open()?;
        let mut survey = Survey { era: Era::of(file.header()), ..Survey::default() };
        let mut codes: [Codes; 3] = Default::default();
        file.read_history(|versions| {
            let Key { kind, id } = versions[0].key();
            let code = survey.code(versions, &codes, scope);
            if kind != Kind::Relation {
                codes[kind as usize].push(id, code);
            }
            survey.see(versions, code == 0, scope);
            Ok(())
        })?;
        let Survey { members: [nodes, ways], .. } = &mut survey;
        if !ways.is_empty() {
            open()?.up_to(Kind::Way).read_history(|versions| {
                if versions[0].kind() == Kind::Way && ways.contains(versions[0].id) {
                    nodes.extend(versions.iter().flat_map(Element::nodes).copied());
                }
                Ok(())
            })?;
        }
        Ok(survey)
    }

    fn code(&mut self, versions: &[Element], codes: &[Codes; 3], scope: Scope) -> u8 {
        let Some(area) = scope.area else { return 0 };
        let min = area.extent().min();
        let max = area.extent().max();
        let mut code = NOWHERE;
        for [x, y] in versions.iter().filter_map(Element::location).map(|at| at.degrees()) {
            code &= u8::from(x < min.x)
                | u8::from(x > max.x) << 1
                | u8::from(y < min.y) << 2
                | u8::from(y > max.y) << 3;
            self.meets_area = self.meets_area || area.contains([x, y].into());
        }
        for child in versions.iter().flat_map(Element::children) {
            if code == 0 {
                break;
            }
            code &= codes[child.kind as usize].of(child.id);
        }
        code
    }

    fn see(&mut self, versions: &[Element], is_near: bool, scope: Scope) {
        self.era.see(versions);
        let Key { kind, id } = versions[0].key();
        let is_object = is_near && versions.iter().any(|version| scope.admits(version));
        if is_object && kind == Kind::Node && versions.iter().all(|version| version.tags.is_empty())
        {
            self.lone_nodes.insert(id);
        } else if is_object {
            self.objects[kind as usize].insert(id);
        }
        for child in versions.iter().flat_map(Element::children) {
            if child.kind == Kind::Node {
                self.lone_nodes.remove(child.id);
            }
            if is_object && child.kind != Kind::Relation {
                self.members[child.kind as usize].insert(child.id);
            }
        }
    }

    pub fn is_object(&self, Key { kind, id }: Key) -> bool {
        self.objects[kind as usize].contains(id)
            || kind == Kind::Node && self.lone_nodes.contains(id)
    }

    pub fn is_member(&self, Key { kind, id }: Key) -> bool {
        self.members.get(kind as usize).is_some_and(|members| members.contains(id))
    }

    /// The last type that has objects.
    pub fn last_kind(&self) -> Kind {
        Kind::ALL
            .into_iter()
            .rfind(|&kind| !self.objects[kind as usize].is_empty())
            .unwrap_or(Kind::Node)
    }
}
