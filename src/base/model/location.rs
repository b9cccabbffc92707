//! Coordinates, which stay integers from parse to print.

const UNITS_PER_DEGREE: f64 = 1e7;

/// A position in units of 1e-7 degrees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Location {
    pub lon: i32,
    pub lat: i32,
}

impl Location {
    /// What libosmium stores for a node without a position.
    pub const UNDEFINED: Location = Location { lon: i32::MAX, lat: i32::MAX };

    /// None when the position is not on the globe.
    pub fn new(lon: i64, lat: i64) -> Option<Location> {
        let on_globe = lon.unsigned_abs() <= 1_800_000_000 && lat.unsigned_abs() <= 900_000_000;
        on_globe.then_some(Location { lon: lon as i32, lat: lat as i32 })
    }

    /// Longitude and latitude as the nearest doubles.
    pub fn degrees(self) -> [f64; 2] {
        [self.lon, self.lat].map(|units| f64::from(units) / UNITS_PER_DEGREE)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bounds {
    pub min: Location,
    pub max: Location,
}

impl Bounds {
    pub fn at(location: Location) -> Bounds {
        Bounds { min: location, max: location }
    }

    pub fn around(locations: impl IntoIterator<Item = Location>) -> Option<Bounds> {
        locations.into_iter().map(Bounds::at).reduce(Bounds::union)
    }

    pub fn union(self, other: Bounds) -> Bounds {
        let low = other.min;
        let high = other.max;
        Bounds {
            min: Location { lon: self.min.lon.min(low.lon), lat: self.min.lat.min(low.lat) },
            max: Location { lon: self.max.lon.max(high.lon), lat: self.max.lat.max(high.lat) },
        }
    }
}

/// To seven decimals, as OSM has them.
pub fn rounded_degrees(degrees: f64) -> f64 {
    (degrees * UNITS_PER_DEGREE).round() / UNITS_PER_DEGREE
}
