//! Where the export's rows go: stdout, four files, or four folders of chunks.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{CsvFile, Options};
use crate::base::sys::AtPath;
use crate::base::sys::input::is_stdin;
use crate::base::sys::output::Output;
use crate::base::sys::publish::Batch;

pub struct Files {
    /// None when writing to stdout.
    batch: Option<Batch>,
    files: [Option<OpenFile>; CsvFile::ALL.len()],
}

struct OpenFile {
    output: Output,
    /// The folder of chunks, and the one that is open.
    chunk: Option<(PathBuf, u64)>,
}

impl Files {
    pub fn new(folder: &Path, options: &Options) -> Result<Files> {
        let mut files: [Option<OpenFile>; _] = Default::default();
        if let Some(csv) = options.only.filter(|_| is_stdin(folder)) {
            files[csv as usize] = Some(OpenFile {
                output: headed(Output::stdout(false)?, options.header(csv))?,
                chunk: None,
            });
            return Ok(Files { batch: None, files });
        }
        // A new folder appears in one rename. In one that exists, each name has its own.
        let is_new = !folder.exists();
        let mut batch =
            Batch::beside(&if is_new { folder.to_owned() } else { folder.join("export") })?;
        let whole = is_new.then(|| batch.draft(folder.to_owned()));
        if let Some(whole) = &whole {
            fs::create_dir(whole).at(whole)?;
        }
        for csv in CsvFile::ALL.into_iter().filter(|&csv| options.wants(csv)) {
            let path = folder.join(csv.file_name());
            ensure!(
                options.overwrite || !path.exists(),
                "{}: exists already; use --overwrite to replace it",
                path.display()
            );
            let draft = whole
                .as_ref()
                .map_or_else(|| batch.draft(path), |whole| whole.join(csv.file_name()));
            let create = |path: &Path| headed(Output::create(path, false)?, options.header(csv));
            files[csv as usize] = Some(match options.chunks {
                None => OpenFile { output: create(&draft)?, chunk: None },
                Some(count) => {
                    fs::create_dir(&draft).at(&draft)?;
                    for number in 2..=count.get() {
                        create(&draft.join(number.to_string()))?;
                    }
                    OpenFile { output: create(&draft.join("1"))?, chunk: Some((draft, 1)) }
                }
            });
        }
        Ok(Files { batch: Some(batch), files })
    }

    /// Chunks count from 1, and must not go back.
    pub fn write(&mut self, csv: CsvFile, chunk: u64, text: &[u8]) -> Result<()> {
        let Some(file) = self.files[csv as usize].as_mut().filter(|_| !text.is_empty()) else {
            return Ok(());
        };
        if let Some((folder, open)) = file.chunk.as_mut().filter(|(_, open)| *open != chunk) {
            *open = chunk;
            file.output = Output::append(&folder.join(chunk.to_string()), false)?;
        }
        file.output.write(text).map(|()| file.output.start_writeback())
    }

    pub fn commit(self) -> Result<()> {
        self.batch.map_or(Ok(()), |mut batch| batch.commit())
    }
}

fn headed(mut output: Output, header: &str) -> Result<Output> {
    output.write(header.as_bytes()).map(|()| output)
}
