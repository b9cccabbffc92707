//! What the mappers wrote of their changesets.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Memory;
use super::expiries::Expiry;
use super::stored::Json;
use super::table::{Table, TableId};
use crate::base::format::changesets::Comment;
use crate::base::format::summary::Summary;
use crate::base::sys::order::map_of;

/// By changeset.
const COMMENTS: Table<u32, Json<StoredComment>> = Table::new(TableId::Comments);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct StoredComment {
    pub comment: Comment,
    /// How often the comment has come or changed.
    pub revisions: u32,
}

impl Memory<'_> {
    pub fn comment(&self, changeset: u32) -> Result<Option<StoredComment>> {
        self.get(&COMMENTS, changeset)
    }

    /// Stores a comment over an earlier one.
    pub fn add_comment(&mut self, changeset: u32, comment: Comment) -> Result<()> {
        let known = self.comment(changeset)?;
        let is_news = |known: &StoredComment| {
            (&known.comment.tags, known.comment.comments_count)
                != (&comment.tags, comment.comments_count)
        };
        if known.as_ref().is_none_or(is_news) {
            self.expire_at(Expiry::Comment, comment.created_at.unwrap_or_default(), changeset)?;
            let revisions = known.map_or(0, |known| known.revisions) + 1;
            self.put(&COMMENTS, changeset, &StoredComment { comment, revisions })?;
            self.mark_stale(changeset)?;
        }
        Ok(())
    }

    /// Returns whether there was one.
    pub fn drop_comment(&mut self, changeset: u32) -> Result<bool> {
        self.delete(&COMMENTS, changeset)
    }

    /// Takes the comment out of a `published` summary or page, unless one is known. Stage format 2
    /// has forgotten those of its older ones.
    pub fn recover_comment(&mut self, changeset: u32, published: &[u8]) -> Result<()> {
        let of_summary =
            || Comment::of_summary(&serde_json::from_slice::<Summary>(published).ok()?.context?);
        let of_page = || {
            let text = str::from_utf8(published)
                .ok()?
                .split_once("</h1>\n<p dir=\"auto\">")?
                .1
                .split_once("</p>")?
                .0;
            let text = quick_xml::escape::unescape(text).ok().filter(|text| !text.is_empty())?;
            Some(Comment { tags: map_of([("comment".into(), text.into())]), ..Comment::default() })
        };
        match of_summary().or_else(of_page) {
            Some(comment) if self.comment(changeset)?.is_none() => {
                self.add_comment(changeset, comment)
            }
            _ => Ok(()),
        }
    }
}
