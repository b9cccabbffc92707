//! Writes JOSM's form of `.osm`, in which `action` marks what is to be uploaded.

use anyhow::Result;

use super::write::{Section, push_element};
use crate::base::format::xml::escape;
use crate::base::model::Element;
use crate::base::sys::output::Output;

pub struct JosmWriter {
    output: Output,
    buffer: Vec<u8>,
}

impl JosmWriter {
    /// JOSM offers `comment` in its upload dialog.
    pub fn new(output: Output, tool: &str, comment: &str) -> JosmWriter {
        let head = format!(
            "<?xml version='1.0' encoding='UTF-8'?>\n<osm version=\"0.6\" generator=\"{tool}/{}\">\n  \
             <changeset>\n    <tag k=\"comment\" v=\"{}\"/>\n  </changeset>\n",
            crate::VERSION,
            escape(comment)
        );
        JosmWriter { output, buffer: head.into_bytes() }
    }

    pub fn element(&mut self, action: Option<Section>, element: &Element) -> Result<()> {
        let name_end = self.buffer.len() + "  <".len() + element.kind().name().len();
        push_element(&mut self.buffer, 1, element);
        let attribute =
            action.map(|action| format!(" action=\"{}\"", action.name())).unwrap_or_default();
        self.buffer.splice(name_end..name_end, attribute.bytes());
        self.output.drain_if_full(&mut self.buffer)
    }

    pub fn finish(mut self) -> Result<()> {
        self.buffer.extend_from_slice(b"</osm>\n");
        self.output.finish(&self.buffer)
    }
}
