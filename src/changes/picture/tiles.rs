//! A raster map behind a picture. The picture only links to the tiles.

use std::str::FromStr;

use anyhow::{Result, ensure};
use geo::Coord;

use super::frame::Frame;
use crate::base::format::svg::Svg;
use crate::base::format::xml::escape;
use crate::base::sys::args::Args;

const TILE_PIXELS: f64 = 256.0;
const MAX_ZOOM: f64 = 19.0;

/// A tile server, parsed from a URL with `{z}`, `{x}` and `{y}`.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Tiles {
    pub(crate) template: String,
    /// The attribution that the server asks for.
    pub credit: String,
}

impl FromStr for Tiles {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Tiles> {
        let template = text.replace("{zoom}", "{z}");
        ensure!(
            ["{z}", "{x}", "{y}"].iter().all(|field| template.contains(field)),
            "write it like https://tile.openstreetmap.org/{{z}}/{{x}}/{{y}}.png"
        );
        Ok(Tiles {
            template: template.replace("{s}", "a"),
            credit: "© OpenStreetMap contributors".into(),
        })
    }
}

impl Tiles {
    /// Takes `--tiles` and `--credit`.
    pub fn from_args(args: &mut Args) -> Result<Option<Tiles>> {
        let tiles = args.value::<Tiles>("--tiles")?;
        let credit = args.value("--credit")?;
        Ok(tiles.map(|tiles| tiles.credited(credit)))
    }

    pub fn credited(self, credit: Option<String>) -> Tiles {
        Tiles { credit: credit.unwrap_or(self.credit), ..self }
    }

    /// The server, as a content security policy names it.
    pub(crate) fn origin(&self) -> Option<String> {
        let (scheme, rest) = self.template.split_once("//")?;
        let host = rest.split(['/', '?']).next()?.rsplit('@').next()?;
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || ".-:".contains(letter);
        Some(if host.chars().all(is_plain) && !scheme.is_empty() {
            format!("{scheme}//{host}")
        } else {
            "http: https:".into()
        })
    }

    pub(super) fn draw(&self, svg: &mut Svg, frame: &Frame) {
        let zoom = (frame.world_pixels / TILE_PIXELS).log2().round().clamp(0.0, MAX_ZOOM);
        let count = zoom.exp2();
        let [first, last] = frame.corners(1.0);
        let span = |from: f64, to: f64| {
            (from * count).max(0.0) as u32..=(to * count).min(count - 1.0) as u32
        };
        // Faded, so that the edits stand out.
        svg.tag(format_args!("<g opacity=\"0.6\">"));
        for (x, y) in span(first.x, last.x).flat_map(|x| span(first.y, last.y).map(move |y| (x, y)))
        {
            let url = self
                .template
                .replace("{z}", &zoom.to_string())
                .replace("{x}", &x.to_string())
                .replace("{y}", &y.to_string());
            let corner = frame.place(Coord { x: f64::from(x), y: f64::from(y) } / count);
            let size = frame.world_pixels / count;
            svg.tag(format_args!(
                "<image href=\"{}\" x=\"{:.2}\" y=\"{:.2}\" width=\"{size:.2}\" height=\"{size:.2}\"/>",
                escape(&url),
                corner.x,
                corner.y
            ));
        }
        svg.tag(format_args!("</g>"));
    }
}
