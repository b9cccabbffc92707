//! The lists of changesets: all of them, each watch's and each mapper's. A list has a front page and
//! an archive of sheets, and all but a mapper's have Atom feeds and data for the search.

mod documents;
mod forms;
mod item;
mod row;
mod sheets;

use anyhow::Result;

use self::documents::Writer;
use super::Site;
use crate::base::model::Time;
use crate::base::sys::order::map_of;
use crate::review::memory::list::List;
use crate::review::memory::{Expiry, FeedIds, Memory, feed_id};
use crate::run::bucket::Entry;
use crate::run::settings::ReviewOptions;

/// Bounds the drafts that wait.
const LISTS_PER_COMMIT: usize = 1000;

impl Site<'_> {
    /// A site from before stage format 4 keeps the ids that its last settings gave, and its sheets
    /// are written again for today's search.
    pub(super) fn settle_ids(&self, memory: &mut Memory) -> Result<()> {
        let state = memory.state()?;
        if state.ids.is_some() {
            return Ok(());
        }
        let zone = self.stage.zone_text()?.unwrap_or_default();
        let options = self.settings.options;
        let before = ReviewOptions::parse(&state.site_options)
            .or(ReviewOptions::parse(&state.options))
            .filter(|before| before.pages);
        let seed = match (&before, &state.feed_id) {
            (None, None) => {
                format!("{zone}{:?}{:?}{:?}", state.origin, options.title, options.map_site)
            }
            _ => zone,
        };
        let first = before.as_ref().unwrap_or(options);
        if before.is_some() {
            memory.mark_lists_stale(|list| !list.is_mappers())?;
        }
        memory.update_state(|state| {
            state.feed_id.get_or_insert(feed_id(&format!("{seed}{}", first.filter.trim())));
            state.ids = Some(FeedIds { address: first.folder_address(), seed });
        })
    }

    /// A watch whose line has changed is judged again as far back as the adiffs are kept, and loses the rest.
    pub(super) fn renew_watches(&self, memory: &mut Memory) -> Result<()> {
        let state = memory.state()?;
        for watch in &self.settings.watches {
            let list = List::Watch(watch.name.clone());
            let mark = watch.checksum();
            let known = state.watch_checksums.get(&watch.name).copied();
            let is_same = known.map_or(
                state.watch_lines.contains(&watch.line) || !state.watches.contains(&watch.name),
                |known| known == mark,
            );
            if is_same {
                continue;
            }
            for changeset in memory.listed(&list)? {
                if let Some(mut record) = memory.record(changeset)? {
                    record.lists.retain(|other| *other != list);
                    memory.set_record(changeset, &record)?;
                    memory.mark_stale(changeset)?;
                }
            }
            memory.mark_unexpired_stale(Expiry::Edits)?;
        }
        let checksums = map_of(
            self.settings.watches.iter().map(|watch| (watch.name.clone(), watch.checksum())),
        );
        memory.update_state(|state| state.watch_checksums = checksums)
    }

    /// The front page shows the feed's time, and the window of all fronts moves by the hour.
    pub(super) fn write_lists(
        &mut self,
        memory: &mut Memory,
        now: Time,
        is_new_time: bool,
        is_new_hour: bool,
    ) -> Result<()> {
        let mut touched = memory.take_stale_rows()?;
        let watches = Vec::from_iter(self.settings.watches.iter().map(|watch| watch.name.clone()));
        if is_new_hour {
            for list in watches.iter().cloned().map(List::Watch).chain([List::All]) {
                touched.entry(list).or_default();
            }
            self.drop_watches(memory, &watches)?;
        }
        touched.retain(|list, _| !matches!(list, List::Watch(name) if !watches.contains(name)));
        let only_front = is_new_time && !touched.contains_key(&List::All);
        let mut writer = Writer::new(memory, now)?;
        for (done, (list, touched)) in touched.iter().enumerate() {
            let changes = list.cut_again(memory, touched)?;
            writer.list(self.settings, memory, list, &changes, is_new_hour)?;
            self.take_files(&mut writer)?;
            if done % LISTS_PER_COMMIT == LISTS_PER_COMMIT - 1 {
                self.publish()?;
            }
        }
        if only_front {
            writer.front(self.settings, memory, &List::All, false)?;
        }
        self.take_files(&mut writer)
    }

    fn take_files(&mut self, writer: &mut Writer) -> Result<()> {
        for (name, text) in writer.files.drain(..) {
            match text {
                Some(text) => self.write(Entry::Site(name), &text)?,
                None => self.obsolete.push(Entry::Site(name)),
            }
        }
        Ok(())
    }

    /// Deletes the files of the watches that are no longer `wanted`.
    fn drop_watches(&mut self, memory: &mut Memory, wanted: &[String]) -> Result<()> {
        for list in memory
            .state()?
            .watches
            .into_iter()
            .filter(|name| !wanted.contains(name))
            .map(List::Watch)
        {
            let sheets = list.sheets_since(memory, 0)?;
            let archive = sheets.iter().flat_map(|sheet| documents::files_of(&list, &sheet.name));
            self.obsolete.extend(
                archive
                    .chain([list.front()])
                    .chain(list.feed())
                    .chain(
                        list.calendar()
                            .into_iter()
                            .flat_map(|path| [path.replace(".html", ".js"), path]),
                    )
                    .map(Entry::Site),
            );
            memory.drop_list(&list)?;
        }
        let lines = self.settings.watches.iter().map(|watch| watch.line.clone()).collect();
        memory.update_state(|state| {
            state.watches = wanted.to_vec();
            state.watch_lines = lines;
        })
    }
}
