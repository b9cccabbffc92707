//! S2 cell ids at level 16, bit for bit as C++ S2 gives them.
//!
//! The `s2` crate breaks ties between cube faces the other way (at longitude ±45 and ±135), and
//! a wrong cell would leave a stale row in `cell_node` when the node moves.

use std::ops::Range;

use crate::base::model::Location;

const LEVEL: u32 = 16;
const POSITION_OF: [[usize; 4]; 4] = [[0, 1, 3, 2], [0, 3, 1, 2], [2, 3, 1, 0], [2, 1, 3, 0]];
const TURN_AFTER: [usize; 4] = [1, 0, 0, 3];

/// Four levels of the Hilbert curve at once: from an orientation and four bits each of i and j,
/// eight bits of position and then the next orientation.
const FOUR_LEVELS: [u16; 1024] = {
    let mut table = [0; 1024];
    let mut entry = 0;
    while entry < table.len() {
        let mut orientation = entry >> 8;
        let mut path = 0;
        let mut bit = 4;
        while bit > 0 {
            bit -= 1;
            let position =
                POSITION_OF[orientation][(entry >> (4 + bit) & 1) * 2 + (entry >> bit & 1)];
            path = path << 2 | position;
            orientation ^= TURN_AFTER[position];
        }
        table[entry] = (path << 2 | orientation) as u16;
        entry += 1;
    }
    table
};

/// Sorted ranges of ids that hold every cell that meets `extent`.
///
/// At level L a cell is at most 2.44 / 2^L radians across, and holds a disc whose radius is
/// 0.31 / 2^L. So a lattice 0.4 / 2^L apart, over the extent and that far around, hits each.
pub fn covering(extent: geo::Rect) -> Vec<Range<u64>> {
    const MAX_POINTS: usize = 200_000;
    let [min, max] = [extent.min(), extent.max()].map(|at| [at.x, at.y].map(f64::to_radians));
    let lattice = |level: u32| {
        let [step, across] = [0.4, 2.44].map(|size| size / f64::from(1 << level));
        let south = min[1] - across;
        let north = max[1] + across;
        let narrowest = south.abs().max(north.abs()).cos().max(0.0);
        let margin = (across / narrowest).min(std::f64::consts::PI);
        [(min[0] - margin, max[0] + margin), (south, north)].map(|(from, to)| {
            (0..((to - from) / step) as u32 + 2).map(move |index| from + f64::from(index) * step)
        })
    };
    let is_bearable = |level: &u32| {
        let [lons, lats] = lattice(*level);
        lons.len() * lats.len() <= MAX_POINTS
    };
    let level = (0..=LEVEL).rfind(is_bearable).unwrap_or(0);
    let [lons, lats] = lattice(level);
    let length = 2 << (60 - 2 * level);
    let mut starts = std::collections::BTreeSet::new();
    for lat in lats {
        starts.extend(lons.clone().map(|lon| cell_at([lon, lat]) & !(length - 1)));
    }
    starts.into_iter().map(|start| start..start + length).collect()
}

pub fn cell_of(location: Location) -> u64 {
    cell_at(location.degrees().map(f64::to_radians))
}

fn cell_at([lon, lat]: [f64; 2]) -> u64 {
    let point @ [x, y, z] = [lon.cos() * lat.cos(), lon.sin() * lat.cos(), lat.sin()];
    let flat_axis = if x.abs() > y.abs() { 0 } else { 1 };
    let axis = if point[flat_axis].abs() > z.abs() { flat_axis } else { 2 };
    let face = if point[axis] < 0.0 { axis + 3 } else { axis };
    let on_face = match face {
        0 => [y / x, z / x],
        1 => [-x / y, z / y],
        2 => [-x / z, -y / z],
        3 => [z / x, y / x],
        4 => [z / y, -x / y],
        _ => [-y / z, -x / z],
    };
    let [i, j] = on_face.map(|u| {
        let half = 0.5 * (1.0 + 3.0 * u.abs()).sqrt();
        let s = if u >= 0.0 { half } else { 1.0 - half };
        ((s * f64::from(1 << LEVEL)) as usize).min((1 << LEVEL) - 1)
    });
    let mut id = face as u64;
    let mut orientation = face & 1;
    for shift in [12, 8, 4, 0] {
        let step = FOUR_LEVELS[orientation << 8 | (i >> shift & 15) << 4 | j >> shift & 15];
        id = id << 8 | u64::from(step >> 2);
        orientation = usize::from(step & 3);
    }
    (id << 1 | 1) << (60 - 2 * LEVEL)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_covering_holds_every_point_of_its_box() {
        let mut random = fastrand::Rng::with_seed(1);
        for (lon, lat, size) in
            [(1.5, 42.5, 0.01), (44.9, 35.2, 0.2), (179.0, 89.0, 1.0), (-170.0, -80.0, 160.0)]
        {
            let ranges = covering(geo::Rect::new((lon, lat), (lon + size, lat + size)));
            for _ in 0..2000 {
                let at =
                    [lon, lat].map(|low| low + size * (1.2 * random.f64() - 0.1).clamp(0.0, 1.0));
                let cell = cell_at(at.map(f64::to_radians));
                let range = &ranges[ranges.partition_point(|range| range.end <= cell)];
                assert!(range.contains(&cell), "{at:?}");
            }
        }
    }

    #[test]
    fn ties_between_faces_fall_as_in_cpp() {
        assert_eq!(cell_of(Location { lon: 450_000_000, lat: -275_000_000 }), 2317621699593371648);
        assert_eq!(
            cell_of(Location { lon: -1_350_000_000, lat: -275_000_000 }),
            11517436355688792064
        );
    }
}
