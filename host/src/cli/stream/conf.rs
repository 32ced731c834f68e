//! Reads the settings of `-conf`, from a file of Hadoop's XML.

use std::path::Path;

use anyhow::{Context, Result, bail};
use roxmltree::{Document, Node};

/// The name and value of each property, in order.
pub fn read(path: &Path) -> Result<Vec<(String, String)>> {
    let text = std::fs::read_to_string(path)?;
    let document = Document::parse(text.trim_start_matches('\u{feff}').trim_start())?;
    if !document.root_element().has_tag_name("configuration") {
        bail!("its outermost element is not <configuration>");
    }
    let mut settings = Vec::new();
    for element in document.descendants() {
        if element.tag_name().name() == "include" {
            bail!("it includes another file; give each with a -conf of its own");
        } else if element.has_tag_name("property") {
            let name = member(element, "name").context("a <property> has no <name>")?;
            // Hadoop takes an empty value for none.
            let value = member(element, "value").filter(|value| !value.is_empty());
            settings.extend(value.map(|value| (name.trim().into(), value)));
        }
    }
    Ok(settings)
}

/// The text of a property's child, or its attribute of that name.
fn member(property: Node, name: &str) -> Option<String> {
    match property.children().find(|child| child.has_tag_name(name)) {
        Some(child) => Some(child.children().filter(Node::is_text).filter_map(|text| text.text()).collect()),
        None => property.attribute(name).map(String::from),
    }
}
