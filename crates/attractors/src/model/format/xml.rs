//! Finding elements and attributes by their local names, and pointing errors at them.

use roxmltree::{Document, Node, ParsingOptions};

use crate::error::{Error, Result};
use crate::model::format::text::{Text, quoted};

/// An element of the model's file. Exporters differ in their prefixes, so those are ignored.
#[derive(Clone, Copy)]
pub(super) struct Element<'a> {
    node: Node<'a, 'a>,
    text: &'a Text<'a>,
}

pub(super) fn parse<'a>(text: &Text<'a>) -> Result<Document<'a>> {
    // GINML has a DOCTYPE. Entities of its own could make a small file unpack to any size.
    let options =
        ParsingOptions { allow_dtd: !text.content.contains("<!ENTITY"), ..ParsingOptions::default() };
    Document::parse_with_options(text.content.trim_start(), options).map_err(|cause| {
        use roxmltree::Error::{DtdDetected, NoRootNode, UnclosedRootNode, UnexpectedEndOfStream};
        let content = text.content.trim_start();
        let place = cause.pos();
        let at = match cause {
            NoRootNode | UnclosedRootNode | UnexpectedEndOfStream => text.end(),
            _ => {
                let line = content.split('\n').nth(place.row as usize - 1).unwrap_or(text.end());
                line.split_inclusive(|_| true).nth(place.col as usize - 1).unwrap_or(line)
            }
        };
        match cause {
            DtdDetected => text.error(at, "this XML declares entities, which neither SBML nor GINML does"),
            _ => text
                .error(at, format!("broken XML: {}", cause.to_string().replace(&format!(" at {place}"), ""))),
        }
    })
}

impl<'a> Element<'a> {
    pub(super) fn root(document: &'a Document<'a>, text: &'a Text<'a>) -> Self {
        Self { node: document.root_element(), text }
    }

    pub(super) fn name(self) -> &'a str {
        self.node.tag_name().name()
    }

    /// The child elements, without the notes that any element may have.
    pub(super) fn children(self) -> impl DoubleEndedIterator<Item = Self> {
        let elements = self.node.children().filter(Node::is_element).map(move |node| Self { node, ..self });
        elements.filter(|child| !matches!(child.name(), "notes" | "annotation" | "annotation-xml"))
    }

    /// The element of this name in this one's annotation.
    pub(super) fn annotation(self, name: &str) -> Option<Self> {
        let annotations = self.node.children().filter(|node| node.tag_name().name() == "annotation");
        annotations.flat_map(|node| Self { node, ..self }.named(name)).next()
    }

    pub(super) fn named(self, name: &str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name)
    }

    /// The `item` elements inside this element's `list`.
    pub(super) fn listed(self, list: &str, item: &str) -> impl Iterator<Item = Self> {
        self.named(list).flat_map(move |list| list.named(item))
    }

    /// Refuses a child that is none of `allowed`: passing over a misspelt one would change the model.
    pub(super) fn check_children(self, allowed: &[&str]) -> Result<()> {
        let Some(stray) = self.children().find(|child| !allowed.contains(&child.name())) else {
            return Ok(());
        };
        let (name, allowed) = (quoted(stray.name()), allowed.join("`, `"));
        Err(stray.error(format!("{name} cannot be in `{}`, which holds only `{allowed}`", self.name())))
    }

    /// The text directly inside, without outer space.
    pub(super) fn content(self) -> String {
        let pieces = self.node.children().filter(Node::is_text).filter_map(|node| node.text());
        pieces.collect::<String>().trim().to_owned()
    }

    pub(super) fn attribute(self, name: &str) -> Option<&'a str> {
        self.node.attributes().find(|attribute| attribute.name() == name).map(|found| found.value().trim())
    }

    pub(super) fn required(self, name: &str) -> Result<&'a str> {
        let value = self.attribute(name).filter(|value| !value.is_empty());
        let prefix =
            if self.node.document().root_element().tag_name().name() == "sbml" { "qual:" } else { "" };
        value.ok_or_else(|| {
            self.error(format!("{} needs the attribute `{prefix}{name}`", quoted(self.name())))
        })
    }

    /// An attribute that holds a truth value, and is false if it is not there.
    pub(super) fn flag(self, name: &str) -> Result<bool> {
        match self.attribute(name).map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "1") => Ok(true),
            Some("false" | "0") | None => Ok(false),
            Some(_) => Err(self.error_in(name, format!("`{name}` must be `true` or `false`"))),
        }
    }

    /// An attribute that holds a level, if it is there.
    pub(super) fn level(self, name: &str) -> Result<Option<u8>> {
        let Some(value) = self.attribute(name) else { return Ok(None) };
        let top = crate::limits::LEVELS - 1;
        match value.parse::<u8>() {
            Ok(level) if u32::from(level) <= top => Ok(Some(level)),
            _ => Err(self.error_in(name, format!("`{name}` must be a whole number from 0 to {top}"))),
        }
    }

    pub(super) fn error(self, cause: impl Into<String>) -> Error {
        self.text.error(self.opening(), cause)
    }

    /// An error that points at one attribute.
    pub(super) fn error_in(self, attribute: &str, cause: impl Into<String>) -> Error {
        let found = self.node.attributes().find(|found| found.name() == attribute);
        self.text.error(found.map_or(self.opening(), |found| &self.source()[found.range()]), cause)
    }

    /// An error that also quotes an earlier element.
    pub(super) fn clash(self, cause: String, earlier: Self, label: &str) -> Error {
        self.text.clash(self.opening(), cause, earlier.opening(), label)
    }

    fn opening(self) -> &'a str {
        let whole = &self.source()[self.node.range()];
        whole.split_inclusive('>').next().unwrap_or(whole)
    }

    fn source(self) -> &'a str {
        self.node.document().input_text()
    }
}
