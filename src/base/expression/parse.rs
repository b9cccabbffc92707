//! Parses a filter by recursive descent. `not` binds tightest, then `and`, then `or`.

use std::ops::RangeInclusive;
use std::str::FromStr;

use anyhow::{Error, Result, anyhow};

use super::{Contribution, Filter, Ids, Term};
use crate::base::geometry::{Class, Shape};
use crate::base::model::Kind;

const MAX_DEPTH: usize = 100;

type Measure = fn(&Shape) -> Option<f64>;

const MEASURES: [(&str, Measure); 8] = [
    ("area", |shape| Some(shape.area_m2())),
    ("length", |shape| Some(shape.length_m())),
    ("perimeter", |shape| Some(shape.perimeter_m())),
    ("geometry.vertices", |shape| Some(shape.coordinates().count() as f64)),
    ("geometry.outers", |shape| {
        (shape.class == Class::Polygon).then_some(shape.polygons.len() as f64)
    }),
    ("geometry.inners", |shape| {
        (shape.class == Class::Polygon)
            .then(|| (shape.rings().count() - shape.polygons.len()) as f64)
    }),
    ("geometry.roundness", |shape| Some(shape.roundness())),
    ("geometry.squareness", |shape| Some(shape.squareness())),
];

impl FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Filter> {
        let mut parser = Parser { text, rest: text, depth: 0 };
        if text.trim().is_empty() {
            return Ok(Filter::default());
        }
        let term = parser.any()?;
        if parser.rest.trim().is_empty() {
            Ok(Filter(term))
        } else {
            Err(parser.expected("and, or, or the end"))
        }
    }
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    depth: usize,
}

fn is_bare(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | ':' | '-')
}

fn is_in_pattern(character: char) -> bool {
    is_bare(character) || character == '*'
}

impl<'a> Parser<'a> {
    fn expected(&self, what: &str) -> Error {
        let (before, after) = self.text.split_at(self.text.len() - self.rest.trim_start().len());
        anyhow!("at column {}, expected {what}: {before}>>>{after}", before.chars().count() + 1)
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, symbol: &str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.expected(&format!("'{symbol}'"))) }
    }

    fn take(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest.trim_start();
        let word;
        (word, self.rest) =
            rest.split_at(rest.find(|character| !wanted(character)).unwrap_or(rest.len()));
        word
    }

    /// A whole word that is not itself a tag's key, so that `note=*` and `not=*` are tags.
    fn keyword(&mut self, word: &str) -> bool {
        let mut ahead = *self;
        (ahead.take(is_in_pattern) == word && !ahead.rest.trim_start().starts_with(['=', '!', '~']))
            .then(|| *self = ahead)
            .is_some()
    }

    /// `name:`, unless it only begins a tag's key, as in `type:de=*`.
    fn selector(&mut self, name: &str) -> bool {
        let mut ahead = *self;
        let mut as_tag = *self;
        as_tag.take(is_in_pattern);
        let is_tag =
            ["=", "!=", "~", "!~"].iter().any(|sign| as_tag.eat(sign)) || as_tag.keyword("in");
        (!is_tag && ahead.eat(name) && ahead.eat(":")).then(|| *self = ahead).is_some()
    }

    fn list<T>(
        &mut self,
        item: impl Fn(&mut Self) -> Result<T>,
        more: impl Fn(&mut Self) -> bool,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while more(self) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    fn any(&mut self) -> Result<Term> {
        let all = |parser: &mut Self| {
            parser.list(Parser::term, |parser| parser.keyword("and")).map(Term::All)
        };
        self.list(all, |parser| parser.keyword("or")).map(Term::Any)
    }

    fn term(&mut self) -> Result<Term> {
        self.depth += 1;
        let term = if self.depth > MAX_DEPTH {
            Err(self.expected(&format!("no more than the limit of {MAX_DEPTH} levels")))
        } else if self.keyword("not") {
            self.term().map(|term| Term::Not(Box::new(term)))
        } else if self.eat("(") {
            self.any().and_then(|term| self.expect(")").map(|()| term))
        } else {
            self.test()
        };
        self.depth -= 1;
        term
    }

    fn test(&mut self) -> Result<Term> {
        if let Some((_, measure)) = MEASURES.into_iter().find(|(name, _)| self.selector(name)) {
            return Ok(Term::Measure(measure, self.decimal_range()?));
        }
        if self.selector("type") {
            self.one_of(Kind::ALL.map(|kind| (kind.name(), kind)), "node, way or relation")
                .map(Term::Type)
        } else if self.selector("geometry") {
            let classes = [
                ("point", Class::Point),
                ("line", Class::Line),
                ("polygon", Class::Polygon),
                ("other", Class::Other),
            ];
            self.one_of(classes, "point, line, polygon or other").map(Term::Geometry)
        } else if self.selector("id") {
            self.ids(true).map(Term::Id)
        } else if self.selector("changeset") {
            Ok(Term::Author(|author| author.changeset, self.ids(false)?))
        } else if self.selector("contributor") {
            self.contributors()
        } else if self.selector("hashtag") {
            self.patterns("a hashtag").map(Term::Hashtag)
        } else if self.selector("editor") {
            self.patterns("an editor's name").map(Term::Editor)
        } else if self.selector("contribution") {
            let types =
                "creation, deletion, tag_change, geometry_change, tag_and_geometry_change or other";
            self.one_of(Contribution::ALL, types).map(Term::Contribution)
        } else {
            self.tag()
        }
    }

    /// User ids, or else names. A name of digits needs quotes.
    fn contributors(&mut self) -> Result<Term> {
        let mut ahead = *self;
        let bracketed = ahead.eat("(");
        let first = { ahead }.take(is_bare);
        if !{ ahead }.eat("\"") && first.bytes().all(|byte| byte.is_ascii_digit()) {
            return Ok(Term::Author(|author| author.uid, self.ids(false)?));
        }
        *self = ahead;
        let names = self.list(
            |parser| parser.string("a mapper's name"),
            |parser| bracketed && parser.eat(","),
        )?;
        if bracketed {
            self.expect(")")?;
        }
        Ok(Term::UserName(names))
    }

    fn one_of<T, const N: usize>(&mut self, choices: [(&str, T); N], what: &str) -> Result<T> {
        let found = choices.into_iter().find(|(word, _)| self.keyword(word));
        found.map(|(_, value)| value).ok_or_else(|| self.expected(what))
    }

    /// One, or several in brackets.
    fn patterns(&mut self, what: &str) -> Result<Vec<String>> {
        let bracketed = self.eat("(");
        let one = |parser: &mut Self| {
            parser.eat("#");
            Ok(parser.pattern(what)?.trim_start_matches('#').to_lowercase())
        };
        let patterns = self.list(one, |parser| bracketed && parser.eat(","))?;
        if bracketed { self.expect(")").map(|()| patterns) } else { Ok(patterns) }
    }

    /// A star in a key is a pattern only without quotes, or before `~`.
    fn tag(&mut self) -> Result<Term> {
        const VALUE: &str = "a value, in double quotes if it has special characters";
        let is_quoted = { *self }.eat("\"");
        let key = self.pattern("a test such as highway=* or type:way")?;
        let is_pattern = !is_quoted && key.contains('*');
        let term = |values| Term::Tag { key: key.clone(), is_pattern, values };
        if self.keyword("in") {
            self.expect("(")?;
            let values = self.list(|parser| parser.string(VALUE), |parser| parser.eat(","))?;
            return self.expect(")").map(|()| term(Some(values)));
        }
        let sign = ["=", "!=", "~", "!~"].into_iter().find(|sign| self.eat(sign));
        let sign = sign.ok_or_else(|| self.expected("=, !=, ~, !~ or in"))?;
        let term = if sign.ends_with('~') {
            Term::Pattern(key.clone(), self.pattern(VALUE)?)
        } else {
            let value = if self.eat("*") { "*".into() } else { self.string(VALUE)? };
            term((value != "*").then(|| vec![value]))
        };
        Ok(if sign.starts_with('!') { Term::Not(Box::new(term)) } else { term })
    }

    fn pattern(&mut self, what: &str) -> Result<String> {
        match self.take(is_in_pattern) {
            "" => self.string(what),
            word => Ok(word.into()),
        }
    }

    fn string(&mut self, what: &str) -> Result<String> {
        if !self.eat("\"") {
            let word = self.take(is_bare);
            return if word.is_empty() { Err(self.expected(what)) } else { Ok(word.into()) };
        }
        let mut text = String::new();
        let mut characters = self.rest.chars();
        while let Some(character) = characters.next() {
            text.push(match character {
                '"' => {
                    self.rest = characters.as_str();
                    return Ok(text);
                }
                '\\' => match characters.next() {
                    Some('n') => '\n',
                    Some('t') => '\t',
                    Some('r') => '\r',
                    other => other.unwrap_or('\\'),
                },
                other => other,
            });
        }
        Err(self.expected("a closing quote for this text"))
    }

    fn ids(&mut self, typed: bool) -> Result<Ids> {
        let entry = |parser: &mut Self| {
            let kind = Kind::ALL.into_iter().find(|kind| typed && parser.keyword(kind.name()));
            if kind.is_some() {
                parser.expect("/")?;
            }
            let whole = |parser: &mut Self| parser.take(|character| character.is_ascii_digit());
            Ok((kind, parser.range(whole, 0..=u64::MAX)?))
        };
        if !self.eat("(") {
            return Ok(vec![entry(self)?]);
        }
        let ids = self.list(entry, |parser| parser.eat(","))?;
        self.expect(")").map(|()| ids)
    }

    fn decimal_range(&mut self) -> Result<RangeInclusive<f64>> {
        let decimal = |parser: &mut Self| {
            let rest = parser.rest.trim_start();
            let word =
                parser.take(|character| character.is_ascii_digit() || ".eE+-".contains(character));
            let length = if word.starts_with(['-', '+']) {
                0
            } else {
                word.find("..").unwrap_or(word.len())
            };
            parser.rest = &rest[length..];
            &rest[..length]
        };
        let bracketed = self.eat("(");
        let range = self.range(decimal, 0.0..=f64::INFINITY)?;
        if bracketed { self.expect(")").map(|()| range) } else { Ok(range) }
    }

    /// `a`, `a..b`, `a..` or `..b`.
    fn range<T: FromStr + PartialOrd + Copy>(
        &mut self,
        word: impl Fn(&mut Self) -> &'a str,
        widest: RangeInclusive<T>,
    ) -> Result<RangeInclusive<T>> {
        let start = *self;
        let number = |parser: &mut Self| {
            let before = *parser;
            let text = word(parser);
            (!text.is_empty())
                .then(|| text.parse::<T>().map_err(|_| before.expected("a number")))
                .transpose()
        };
        let low = number(self)?;
        let high = if self.eat("..") { number(self)? } else { low };
        let range = low.unwrap_or(*widest.start())..=high.unwrap_or(*widest.end());
        if low.or(high).is_none() || range.is_empty() {
            return Err(start.expected(
                "a number that is not negative, or a range from low to high such as (1..9)",
            ));
        }
        Ok(range)
    }
}
