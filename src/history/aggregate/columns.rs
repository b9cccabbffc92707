//! The key columns of a question, and the keys that they give an item.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};

use super::group::{Attribute, By, Datum, Grouping};
use super::item::{Clipped, Item};
use super::{MAX_ROWS, refuse};
use crate::base::expression::{Filter, Object};
use crate::base::format::regions::read_regions;
use crate::base::geometry::{Grid, Region, Regions, Shape};
use crate::base::model::Side;

pub enum Column {
    Timestamp,
    Attribute(Attribute, Vec<Datum>),
    /// Sorted by name.
    Regions(Vec<Datum>, Regions),
    Grid(Grid),
    Filters(Vec<(Datum, Filter)>),
}

pub struct Columns {
    pub names: Vec<String>,
    pub all: Vec<Column>,
}

/// Gets an item's keys, but for the timestamp, and the item as far as it belongs to them.
pub type Visit<'v> = dyn FnMut(&[Datum], &Item) -> Result<()> + 'v;

impl Columns {
    pub fn new(groupings: &[Grouping], region_key: Option<&str>) -> Result<Columns> {
        let mut names = Vec::new();
        let mut all = Vec::new();
        for grouping in groupings {
            let column = match &grouping.by {
                By::Timestamp if names.contains(&grouping.name) => {
                    return refuse("--by timestamp is given twice");
                }
                By::Timestamp => Column::Timestamp,
                By::Attribute(attribute, declared) => {
                    Column::Attribute(attribute.clone(), declared.clone())
                }
                By::Region(path) => regions(path, region_key)?,
                By::Grid(grid) => Column::Grid(*grid),
                By::Filter(..) if names.contains(&grouping.name) => continue,
                By::Filter(..) => filters(groupings)?,
            };
            names.push(grouping.name.clone());
            all.push(column);
        }
        Ok(Columns { names, all })
    }

    pub fn classify(&self, item: &Item, visit: &mut Visit) -> Result<()> {
        descend(&self.all, item, &mut Vec::new(), visit)
    }

    /// What the regions and cells among a row's `keys` have in common with `area`.
    pub fn place(&self, keys: &[Datum], area: Option<&Region>) -> Option<Shape> {
        let mut common = area.map(Region::shape);
        for (column, key) in self.all.iter().zip(keys) {
            let region = match (column, key) {
                (Column::Regions(names, regions), _) => {
                    &regions.all[names.binary_search(key).ok()?]
                }
                (_, Datum::Cell(cell)) => &Region::new(vec![cell.bounds().to_polygon()]),
                _ => continue,
            };
            common = Some(match common {
                Some(shape) => region.clip(&shape.near(region.extent()))?,
                None => region.shape(),
            });
        }
        common
    }
}

/// A name that comes again gets a number, as in `Springfield (2)`.
fn regions(path: &Path, key: Option<&str>) -> Result<Column> {
    let mut named = BTreeMap::new();
    let mut repeats = BTreeMap::new();
    for (name, polygons) in read_regions(path, key)? {
        let mut unique = Datum::Text(name.as_str().into());
        while named.contains_key(&unique) {
            let number = repeats.entry(name.clone()).or_insert(1);
            *number += 1;
            unique = Datum::Text(format!("{name} ({number})").into());
        }
        named.insert(unique, Region::new(polygons));
    }
    let (names, regions) = named.into_iter().unzip();
    Ok(Column::Regions(names, Regions::new(regions)))
}

fn filters(groupings: &[Grouping]) -> Result<Column> {
    let mut named = BTreeMap::new();
    for grouping in groupings {
        if let By::Filter(name, filter) = &grouping.by
            && named.insert(Datum::Text(name.into()), filter.clone()).is_some()
        {
            return refuse(&format!(
                "two filters are called {name:?}; give each a name of its own"
            ));
        }
    }
    Ok(Column::Filters(named.into_iter().collect()))
}

/// A polygon is in each cell that it covers, so a large one is refused before it is cut.
pub fn cut_by_grid(grid: Grid, shape: &Shape) -> Result<Vec<(Datum, Shape)>> {
    ensure!(
        shape.polygons.is_empty() || grid.cells_around(shape) <= MAX_ROWS as u64,
        "a polygon spans more than the limit of {MAX_ROWS} cells; use larger cells or a smaller area; if it is an element, a narrower --filter helps, and if it is the area, --no-empty"
    );
    Ok(grid.cut(shape).into_iter().map(|(cell, piece)| (Datum::Cell(cell), piece)).collect())
}

fn descend(
    columns: &[Column],
    item: &Item,
    keys: &mut Vec<Datum>,
    visit: &mut Visit,
) -> Result<()> {
    let Some((column, deeper)) = columns.split_first() else { return visit(keys, item) };
    let mut under = |key: Option<Datum>, item: &Item| {
        let depth = keys.len();
        keys.extend(key);
        descend(deeper, item, keys, visit).map(|()| keys.truncate(depth))
    };
    match column {
        Column::Timestamp => under(None, item),
        Column::Attribute(Attribute::Hashtag, _)
            if let Some(tags @ [_, ..]) = item.metadata.map(|metadata| &metadata.hashtags[..]) =>
        {
            tags.iter().try_for_each(|tag| under(Some(Datum::Text(tag.into())), item))
        }
        Column::Attribute(attribute, _) => {
            under(attribute.of(item).or(Some(Datum::Text("".into()))), item)
        }
        Column::Filters(filters) => filters.iter().try_for_each(|(name, filter)| {
            item.narrowed(filter).map_or(Ok(()), |item| under(Some(name.clone()), &item))
        }),
        Column::Grid(grid) => for_each_piece(item, |shape| cut_by_grid(*grid, shape), under),
        Column::Regions(names, regions) => {
            let named = |(number, piece): (usize, Shape)| (names[number].clone(), piece);
            for_each_piece(
                item,
                |shape| Ok(regions.cut(shape).into_iter().map(named).collect()),
                under,
            )
        }
    }
}

/// A side that is outside a place stays, without geometry, so that the type of a change holds.
fn for_each_piece(
    item: &Item,
    cut: impl Fn(&Shape) -> Result<Vec<(Datum, Shape)>>,
    mut visit: impl FnMut(Option<Datum>, &Item) -> Result<()>,
) -> Result<()> {
    let sides = [item.before, item.after];
    let mut places = BTreeMap::<Datum, [Option<Shape>; 2]>::new();
    for side in Side::BOTH {
        for (place, piece) in sides[side].map_or(Ok(Vec::new()), |object| cut(object.shape()))? {
            places.entry(place).or_default()[side] = Some(piece);
        }
    }
    for (place, mut pieces) in places {
        let insides = Side::BOTH.map(|side| {
            let object = sides[side]?;
            Some(Object::built(
                object.element(),
                pieces[side].take().unwrap_or(Shape::empty(object.shape().class)),
            ))
        });
        let [before, after] = Side::BOTH.map(|side| {
            Some(Clipped { whole: sides[side]?.whole, inside: insides[side].as_ref()? })
        });
        let latest = after.or(before).unwrap_or(item.latest);
        visit(Some(place), &Item { before, after, latest, ..item.clone() })?;
    }
    Ok(())
}
