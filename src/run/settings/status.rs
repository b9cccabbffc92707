//! How the status is to be reported.

use std::path::PathBuf;

use crate::base::sys::choice::choice;

/// How to write the status.
#[derive(Clone, Copy, Debug, Default)]
pub enum Format {
    /// For people.
    #[default]
    Text,
    /// One JSON object.
    Json,
    /// For node_exporter's textfile collector.
    Prometheus,
}
choice!(Format { "text" => Format::Text, "json" => Format::Json, "prometheus" => Format::Prometheus });

/// How to report.
pub struct Report {
    pub format: Format,
    /// To be replaced atomically, in place of printing.
    pub output: Option<PathBuf>,
    /// Past this age by the clock, the report ends in an error with the reasons.
    pub max_lag_seconds: Option<u32>,
    /// Whether that holds for the comments too.
    pub follows_comments: bool,
}
