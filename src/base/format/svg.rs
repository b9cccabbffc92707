//! What the SVG pictures share: the document, text, and round numbers for scales.

use super::xml::escape;

pub const INK: &str = "#222222";
pub const FAINT_INK: &str = "#666666";

pub struct Svg(String);

impl Svg {
    pub fn new(width: f64, height: f64, title: &str) -> Svg {
        Svg(format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
             <svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" \
             viewBox=\"0 0 {width} {height}\" font-family=\"sans-serif\" font-size=\"13\" \
             stroke-linejoin=\"round\" stroke-linecap=\"round\">\n\
             <title>{}</title>\n<rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n",
            escape(title)
        ))
    }

    /// An element for use inside a page or another SVG. It clips what is in it.
    pub fn inner(width: f64, height: f64, attributes: &str) -> Svg {
        Svg(format!(
            "<svg viewBox=\"0 0 {width} {height}\" {attributes} font-family=\"sans-serif\" font-size=\"13\" \
             stroke-linejoin=\"round\" stroke-linecap=\"round\">\n"
        ))
    }

    /// Puts what `draw` adds, if anything, into a group with `attributes`.
    pub fn group(&mut self, attributes: &str, draw: impl FnOnce(&mut Svg)) {
        let mut content = Svg(String::new());
        draw(&mut content);
        if !content.0.is_empty() {
            self.tag(format_args!("<g {attributes}>\n{}</g>", content.0));
        }
    }

    /// Adds a line of markup, which must hold no unescaped text.
    pub fn tag(&mut self, markup: std::fmt::Arguments) {
        self.0 += &markup.to_string();
        self.0.push('\n');
    }

    pub fn text(&mut self, [x, y]: [f64; 2], colour: &str, attributes: &str, text: &str) {
        self.tag(format_args!(
            "<text x=\"{x:.1}\" y=\"{y:.1}\" fill=\"{colour}\" {attributes}>{}</text>",
            escape(text)
        ));
    }

    pub fn finish(self) -> String {
        self.0 + "</svg>\n"
    }
}

/// Cuts text to `max` characters on one line.
pub fn shorten(text: &str, max: usize) -> String {
    let mut short: String = text.replace(char::is_control, " ").chars().take(max).collect();
    if text.chars().nth(max).is_some() {
        short.pop();
        short.push('…');
    }
    short
}

/// Such as `250 m` or `1.2 km`.
pub fn distance_text(metres: f64) -> String {
    if metres < 999.5 {
        format!("{metres:.0} m")
    } else {
        format!("{} km", (metres / 100.0).round() / 10.0)
    }
}

/// The largest of 1, 2 and 5 times a power of ten that is at most `limit`.
pub fn round_step(limit: f64) -> f64 {
    let power = 10f64.powf(limit.log10().floor());
    [5.0, 2.0].into_iter().map(|factor| factor * power).find(|step| *step <= limit).unwrap_or(power)
}

/// Keeps each quoted name to itself, so that two right-to-left ones do not change places.
pub fn isolated(detail: &str) -> String {
    detail.replace('“', "“\u{2068}").replace('”', "\u{2069}”")
}
