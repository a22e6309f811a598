//! Reads XML elements, with errors that give the line.

use std::str::FromStr;

use roxmltree::Document;

use crate::Result;
use crate::errors::{At, because, parse};
use trigsmith_model::MAX_TREE_DEPTH;

/// A tree's nodes nest inside a few outer elements.
const MAX_DEPTH: usize = MAX_TREE_DEPTH + 8;

pub type Element<'a> = roxmltree::Node<'a, 'a>;

pub fn document(text: &str) -> Result<Document<'_>> {
    check_nesting(text)?;
    Document::parse(text).map_err(because("not a whole XML file"))
}

/// The parser calls itself for each level, so the depth is checked before it runs.
fn check_nesting(mut text: &str) -> Result<()> {
    let mut depth = 0usize;
    while let Some((_, tag)) = text.split_once('<') {
        let skipped = [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>")];
        if let Some((start, end)) = skipped.iter().find(|(start, _)| tag.starts_with(start)) {
            text = tag[start.len()..].split_once(end).map_or("", |(_, rest)| rest);
            continue;
        }
        let inside;
        (inside, text) = tag.split_at(tag_len(tag));
        if inside.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !inside.ends_with('/') {
            depth += 1;
        }
        if depth > MAX_DEPTH {
            unsupported!("its elements nest deeper than the limit of {MAX_TREE_DEPTH}");
        }
    }
    Ok(())
}

/// The distance to the first `>` outside quotes.
fn tag_len(tag: &str) -> usize {
    let mut quote = None;
    let end = tag.bytes().position(|byte| {
        match quote {
            None if matches!(byte, b'"' | b'\'') => quote = Some(byte),
            Some(open) if byte == open => quote = None,
            _ => {}
        }
        quote.is_none() && byte == b'>'
    });
    end.unwrap_or(tag.len())
}

pub fn children<'a>(parent: Element<'a>, tag: &'a str) -> impl Iterator<Item = Element<'a>> {
    parent.children().filter(move |child| child.has_tag_name(tag))
}

/// The last child with this tag.
pub fn child<'a>(parent: Element<'a>, tag: &'a str) -> Result<Element<'a>> {
    match children(parent, tag).last() {
        Some(child) => Ok(child),
        None => invalid!("{}: <{tag}> is missing", place(parent)),
    }
}

pub fn text<'a>(element: Element<'a>, attribute: &str) -> Result<&'a str> {
    match element.attribute(attribute) {
        Some(text) => Ok(text),
        None => invalid!("{}: `{attribute}` is missing", place(element)),
    }
}

pub fn number<T: FromStr>(element: Element, attribute: &str) -> Result<T> {
    parse(text(element, attribute)?, attribute).at(|| place(element))
}

/// An attribute that TMVA keeps in single precision.
pub fn single(element: Element, attribute: &str) -> Result<f64> {
    number::<f32>(element, attribute).map(f64::from)
}

/// The numbers between an element's tags.
pub fn numbers(element: Element) -> Result<Vec<f64>> {
    let words = element.text().unwrap_or("").split_ascii_whitespace();
    words
        .map(|word| parse(word, element.tag_name().name()))
        .collect::<Result<_>>()
        .at(|| place(element))
}

fn place(element: Element) -> String {
    let line = element.document().text_pos_at(element.range().start).row;
    format!("<{}> on line {line}", element.tag_name().name())
}
