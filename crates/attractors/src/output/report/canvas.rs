//! Drawing an SVG figure that grows to fit its contents. All text is escaped here.
//!
//! Figures use plain attributes and no ids, style sheets or markers, so that they survive a drawing program
//! and can stand together on one page.

use minijinja::HtmlEscape;

use super::Figure;
use super::palette::{FAINT, INK};

const MARGIN: f64 = 12.0;
/// Characters of a name that are drawn.
const LONGEST_NAME: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Font {
    size: f64,
    colour: &'static str,
    /// The part of the text that lies left of its position.
    anchor: f64,
    bold: bool,
}

impl Font {
    pub(super) const LABEL: Self = Self { size: 11.0, colour: INK, anchor: 0.0, bold: false };
    pub(super) const NOTE: Self = Self { colour: FAINT, ..Self::LABEL };
    pub(super) const CELL: Self = Self { size: 10.0, anchor: 0.5, ..Self::LABEL };
    const TITLE: Self = Self { size: 14.0, bold: true, ..Self::LABEL };

    pub(super) fn centred(self) -> Self {
        Self { anchor: 0.5, ..self }
    }

    pub(super) fn right(self) -> Self {
        Self { anchor: 1.0, ..self }
    }

    pub(super) fn bold(self, bold: bool) -> Self {
        Self { bold, ..self }
    }

    pub(super) fn colour(self, colour: &'static str) -> Self {
        Self { colour, ..self }
    }

    /// A generous guess, since the viewer chooses the font.
    pub(super) fn width(self, text: &str) -> f64 {
        let ems = |c: char| match c {
            'i' | 'l' | 'I' | '.' | ',' | ' ' | '(' | ')' | ':' | ';' | 't' | 'f' | 'r' | '-' => 0.34,
            'M' | 'W' | 'm' | 'w' | '%' | '@' | '\u{2e80}'.. => 1.0,
            'a'..='z' | '0'..='9' | '_' => 0.57,
            _ => 0.74,
        };
        text.chars().map(ems).sum::<f64>() * self.size * if self.bold { 1.08 } else { 1.0 }
    }

    pub(super) fn widest(self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> f64 {
        texts.into_iter().map(|text| self.width(text.as_ref())).fold(0.0, f64::max).ceil()
    }
}

pub(super) fn shortened(name: &str) -> String {
    name.char_indices()
        .nth(LONGEST_NAME)
        .map_or_else(|| name.to_owned(), |(cut, _)| format!("{}…", &name[..cut]))
}

fn escaped(text: &str) -> String {
    let allowed = text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
    HtmlEscape(&allowed).to_string()
}

pub(super) struct Canvas {
    title: String,
    body: String,
    right: f64,
    bottom: f64,
}

impl Canvas {
    /// A figure with its title, and a line under it for each note.
    pub(super) fn new(title: &str, notes: &[&str]) -> Self {
        let mut canvas = Self { title: title.to_owned(), body: String::new(), right: 0.0, bottom: 0.0 };
        canvas.text(0.0, 7.0, title, Font::TITLE);
        notes.iter().for_each(|note| canvas.note(note));
        canvas
    }

    /// The lowest point drawn so far.
    pub(super) fn bottom(&self) -> f64 {
        self.bottom.ceil()
    }

    pub(super) fn reach(&mut self, right: f64, bottom: f64) {
        (self.right, self.bottom) = (self.right.max(right), self.bottom.max(bottom));
    }

    /// Markup that holds no text from the user.
    pub(super) fn markup(&mut self, markup: impl AsRef<str>) {
        self.body += markup.as_ref();
        self.body.push('\n');
    }

    /// A line of faint text below everything else.
    pub(super) fn note(&mut self, text: &str) {
        self.text(0.0, self.bottom() + 10.0, text, Font::NOTE);
    }

    /// `y` is the middle of the line.
    pub(super) fn text(&mut self, x: f64, y: f64, text: &str, font: Font) {
        let anchor = match font.anchor {
            0.0 => "",
            1.0 => r#" text-anchor="end""#,
            _ => r#" text-anchor="middle""#,
        };
        let size = if font.size == Font::LABEL.size {
            String::new()
        } else {
            format!(r#" font-size="{}""#, font.size)
        };
        let colour = if font.colour == INK { String::new() } else { format!(r#" fill="{}""#, font.colour) };
        let weight = if font.bold { r#" font-weight="bold""# } else { "" };
        let baseline = y + 0.35 * font.size;
        self.markup(format!(
            r#"<text x="{x:.1}" y="{baseline:.1}"{anchor}{size}{colour}{weight}>{}</text>"#,
            escaped(text)
        ));
        self.reach(x + (1.0 - font.anchor) * font.width(text), y + font.size / 2.0);
    }

    /// Names that read upwards over columns of this `width`, below everything else. Returns where they end.
    pub(super) fn column_heads(&mut self, left: f64, width: f64, names: &[String]) -> f64 {
        let foot = self.bottom() + 8.0 + Font::LABEL.widest(names);
        for (column, name) in names.iter().enumerate() {
            let x = left + (column as f64 + 0.5) * width + 4.0;
            self.markup(format!(
                r#"<text transform="translate({x} {foot}) rotate(-90)">{}</text>"#,
                escaped(name)
            ));
        }
        self.reach(left + names.len() as f64 * width, foot + 4.0);
        foot + 4.0
    }

    pub(super) fn rect(&mut self, x: f64, y: f64, width: f64, height: f64, fill: &str) {
        self.markup(format!(
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{fill}"/>"#
        ));
        self.reach(x + width, y + height);
    }

    pub(super) fn stroke(&mut self, path: &str, colour: &str) {
        self.markup(format!(r#"<path d="{path}" fill="none" stroke="{colour}"/>"#));
    }

    /// Gives what `draw` draws a text that a viewer shows under the pointer.
    pub(super) fn with_tip(&mut self, tip: &str, draw: impl FnOnce(&mut Self)) {
        self.markup(format!("<g><title>{}</title>", escaped(tip)));
        draw(self);
        self.markup("</g>");
    }

    /// A row of colours and their meanings below everything else.
    pub(super) fn legend(&mut self, entries: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) {
        let (mut x, mut y) = (0.0, self.bottom() + 8.0);
        for (colour, meaning) in entries {
            if x > 800.0 {
                (x, y) = (0.0, y + 16.0);
            }
            self.rect(x, y, 12.0, 12.0, colour.as_ref());
            self.text(x + 16.0, y + 6.0, meaning.as_ref(), Font::LABEL);
            x += 30.0 + Font::LABEL.width(meaning.as_ref());
        }
    }

    pub(super) fn finish(self, name: String) -> Figure {
        let (width, height) = ((self.right + 2.0 * MARGIN).ceil(), (self.bottom + 2.0 * MARGIN).ceil());
        let (title, body) = (escaped(&self.title), self.body);
        let svg = format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" role="img" aria-label="{title}" font-family="Helvetica, Arial, sans-serif" font-size="11">
<rect width="{width}" height="{height}" fill="white"/>
<g transform="translate({MARGIN} {MARGIN})" fill="{INK}">
{body}</g>
</svg>
"#
        );
        Figure { name, title: self.title, svg }
    }
}
