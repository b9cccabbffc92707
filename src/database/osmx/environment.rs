//! The database in LMDB. It knows tables of bytes, not OSM.

use std::ffi::c_uint;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Error, Result, anyhow, bail, ensure};
use lmdb::{Cursor as _, DatabaseFlags, EnvironmentFlags, Transaction, WriteFlags};

use super::readahead::Readahead;
use super::tables::{Format, PACKED_VERSION, Table, VERSION_KEY};
use crate::base::sys::{AtPath, log, mapping};

const MAGIC_OFFSET: u64 = 16;
const MAGIC: u32 = 0xbeef_c0de;
const RESTORE: &str = "restore the database, or remove it and import it again";

pub struct Environment {
    path: PathBuf,
    lmdb: lmdb::Environment,
    format: Format,
    tables: [Option<lmdb::Database>; Table::COUNT],
    /// Keeps the file from being replaced.
    in_use: Option<File>,
}

impl Environment {
    /// Opens a database that exists. LMDB allows this once in a process.
    pub fn open(path: &Path, writable: bool) -> Result<Environment> {
        // LMDB would make a database of a missing or empty file, and leave a lock beside any other.
        let file = open_shared(path).at(path)?;
        let mut magic = [0; 4];
        if file.read_exact_at(&mut magic, MAGIC_OFFSET).is_err() || magic != MAGIC.to_ne_bytes() {
            bail!(
                "{}: not an OSMExpress database; check the order of the arguments, or make one under a new name with osmx-import",
                path.display()
            );
        }
        report_failed_reads(path);
        let mut flags = EnvironmentFlags::empty();
        flags.set(EnvironmentFlags::READ_ONLY, !writable);

        let mut environment = Environment::map(path, flags)?;
        environment.clear_stale_readers()?;
        environment.open_tables()?;
        environment.check_length(&file)?;
        environment.in_use = Some(file);
        Ok(environment)
    }

    fn open_tables(&mut self) -> Result<()> {
        let open = |name| self.found(self.lmdb.open_db(Some(name)));
        let packed_mark = open(Format::Packed.tables()[0].1)?;
        let authors = open("node_metadata")?;
        self.format = match (packed_mark, authors) {
            (Some(_), _) => Format::Packed,
            (None, Some(_)) => Format::ExpressWithAuthors,
            (None, None) => Format::Express,
        };
        for &(table, name) in self.format.tables() {
            let opened = self.found(self.lmdb.open_db(Some(name)))?;
            ensure!(
                opened.is_some(),
                "{}: no table {name}, so not a whole OSMExpress database; {RESTORE}",
                self.path.display()
            );
            self.tables[table as usize] = opened;
            // Before the other tables, which a newer format may not have.
            if (self.format, table) == (Format::Packed, Table::Metadata) {
                let version = self.read()?.metadata(VERSION_KEY)?.unwrap_or_default();
                ensure!(
                    version == PACKED_VERSION,
                    "{}: has format {version:.20}, and this release knows {PACKED_VERSION}; install a newer osm-adiff",
                    self.path.display()
                );
            }
        }
        Ok(())
    }

    /// Makes a draft that nobody else opens, so it has no lock file. The caller syncs it.
    pub fn create(path: &Path, format: Format) -> Result<Environment> {
        let flags = EnvironmentFlags::NO_SYNC | EnvironmentFlags::NO_LOCK;
        let mut environment = Environment { format, ..Environment::map(path, flags)? };
        let lists = DatabaseFlags::DUP_SORT | DatabaseFlags::DUP_FIXED | DatabaseFlags::INTEGER_DUP;
        for &(table, name) in format.tables() {
            let flags = match table {
                Table::Metadata => DatabaseFlags::empty(),
                _ if format.has_lists(table) => DatabaseFlags::INTEGER_KEY | lists,
                _ => DatabaseFlags::INTEGER_KEY,
            };
            let created = environment.lmdb.create_db(Some(name), flags);
            environment.tables[table as usize] = Some(environment.check(created)?);
        }
        Ok(environment)
    }

    fn map(path: &Path, flags: EnvironmentFlags) -> Result<Environment> {
        let always = EnvironmentFlags::NO_SUB_DIR
            | EnvironmentFlags::NO_READAHEAD
            | EnvironmentFlags::NO_TLS;
        let mut builder = lmdb::Environment::new();
        builder.set_flags(flags | always).set_max_dbs(Table::COUNT as c_uint);
        let lmdb = mapping::open(&mut builder, path).map_err(|error| explain(path, error))?;
        Ok(Environment {
            path: path.to_owned(),
            lmdb,
            format: Format::Express,
            tables: Default::default(),
            in_use: None,
        })
    }

    /// A killed reader keeps its slot, and with it old pages, so that the file grows.
    fn clear_stale_readers(&self) -> Result<()> {
        // SAFETY: the environment is open, and LMDB accepts a null pointer for the count.
        match unsafe { lmdb_sys::mdb_reader_check(self.lmdb.env(), std::ptr::null_mut()) } {
            0 => Ok(()),
            code => self.check(Err(lmdb::Error::from_err_code(code))),
        }
    }

    /// A sound file may lack its last pages, but only free ones.
    fn check_length(&self, file: &File) -> Result<()> {
        let pages = self.check(self.lmdb.info())?.last_pgno() as u64 + 1;
        let page_bytes = u64::from(self.check(self.lmdb.stat())?.page_size());
        let missing = pages.saturating_sub(file.metadata().at(&self.path)?.len() / page_bytes);
        ensure!(
            missing == 0 || missing <= self.free_pages()?,
            "{}: the file is cut short by {missing} pages; {RESTORE}",
            self.path.display()
        );
        Ok(())
    }

    pub fn free_pages(&self) -> Result<u64> {
        Ok(self.check(self.lmdb.freelist())? as u64)
    }

    pub fn copy_to(&self, path: &Path) -> Result<()> {
        let file = File::create(path).at(path)?;
        // SAFETY: the environment and the descriptor are open.
        match unsafe {
            lmdb_sys::mdb_env_copyfd2(self.lmdb.env(), file.as_raw_fd(), lmdb_sys::MDB_CP_COMPACT)
        } {
            0 => Ok(()),
            code => Err(explain(path, lmdb::Error::from_err_code(code))),
        }
    }

    /// As `Reader::state_id`, for a caller that keeps everyone else from opening the file.
    pub fn last_state_id(path: &Path) -> Result<usize> {
        let environment =
            Environment::map(path, EnvironmentFlags::READ_ONLY | EnvironmentFlags::NO_LOCK)?;
        Ok(environment.check(environment.lmdb.info())?.last_txnid())
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn format(&self) -> Format {
        self.format
    }

    fn damaged(&self, cause: Error) -> Error {
        anyhow!("{}: {cause:#}; {RESTORE}", self.path.display())
    }

    pub fn read(&self) -> Result<Reader<'_>> {
        Ok(Reader { environment: self, transaction: self.check(self.lmdb.begin_ro_txn())? })
    }

    /// Waits for any other writer.
    pub fn write(&self) -> Result<Writer<'_>> {
        Ok(Writer { environment: self, transaction: self.check(self.lmdb.begin_rw_txn())? })
    }

    fn table(&self, table: Table) -> Result<lmdb::Database> {
        self.check(self.tables[table as usize].ok_or(lmdb::Error::BadDbi))
    }

    fn check<T>(&self, result: lmdb::Result<T>) -> Result<T> {
        result.map_err(|error| explain(&self.path, error))
    }

    fn found<T>(&self, result: lmdb::Result<T>) -> Result<Option<T>> {
        match result {
            Err(lmdb::Error::NotFound) => Ok(None),
            other => self.check(other).map(Some),
        }
    }
}

/// Waits while the file is being replaced, and then opens the new one.
fn open_shared(path: &Path) -> std::io::Result<File> {
    loop {
        let file = File::open(path)?;
        file.lock_shared()?;
        if std::fs::metadata(path)?.ino() == file.metadata()?.ino() {
            return Ok(file);
        }
    }
}

fn explain(path: &Path, error: lmdb::Error) -> Error {
    mapping::explain(path, error, RESTORE)
}

/// A read through the map fails with SIGBUS. This turns it into the usual line and exit code.
fn report_failed_reads(path: &Path) {
    static MESSAGE: OnceLock<String> = OnceLock::new();
    extern "C" fn report(_: libc::c_int) {
        let message = MESSAGE.get().map_or("", String::as_str);
        // SAFETY: both calls are allowed in a signal handler, and the message is static.
        unsafe {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(1);
        }
    }
    MESSAGE.get_or_init(|| {
        format!(
            "{}: {}: the file is cut short or unreadable; {RESTORE}\n",
            log::tool(),
            path.display()
        )
    });
    // SAFETY: the handler has the signature that `signal` expects, and never returns.
    unsafe { libc::signal(libc::SIGBUS, report as *const () as libc::sighandler_t) };
}

/// One unchanging state of the database.
pub struct Reader<'env> {
    environment: &'env Environment,
    transaction: lmdb::RoTransaction<'env>,
}

// SAFETY: with NO_TLS, LMDB ties a read transaction to its object and not to a thread.
// Reader is not Sync, so one thread uses it at a time.
unsafe impl Send for Reader<'_> {}

impl<'env> Reader<'env> {
    pub fn environment(&self) -> &'env Environment {
        self.environment
    }

    /// Equal for readers that see the same state.
    pub fn state_id(&self) -> usize {
        // SAFETY: the transaction is live.
        unsafe { lmdb_sys::mdb_txn_id(self.transaction.txn()) }
    }

    pub fn get(&self, table: Table, key: &[u8]) -> Result<Option<&[u8]>> {
        self.environment.found(self.transaction.get(self.environment.table(table)?, &key))
    }

    /// None if it is absent or blank.
    pub fn metadata(&self, key: &str) -> Result<Option<String>> {
        let bytes = self.get(Table::Metadata, key.as_bytes())?.unwrap_or_default().trim_ascii();
        Ok((!bytes.is_empty()).then(|| String::from_utf8_lossy(bytes).into_owned()))
    }

    /// Blames the file for a value that did not decode.
    pub fn sound<T>(&self, decoded: Result<T>) -> Result<T> {
        decoded.map_err(|error| self.environment.damaged(error))
    }

    pub fn count(&self, table: Table) -> Result<u64> {
        let stat = self.transaction.stat(self.environment.table(table)?);
        Ok(self.environment.check(stat)?.entries() as u64)
    }

    pub fn cursor(&self, table: Table) -> Result<Cursor<'_>> {
        let cursor = self.transaction.open_ro_cursor(self.environment.table(table)?);
        Ok(Cursor {
            environment: self.environment,
            cursor: self.environment.check(cursor)?,
            has_lists: self.environment.format.has_lists(table),
            readahead: Readahead::default(),
            at: None,
        })
    }
}

pub type Row<'txn> = (u64, &'txn [u8]);

/// Cheaper than `Reader::get` for ids that lie close together.
pub struct Cursor<'txn> {
    environment: &'txn Environment,
    cursor: lmdb::RoCursor<'txn>,
    has_lists: bool,
    readahead: Readahead,
    /// The id last found, while the cursor is still on it.
    at: Option<u64>,
}

impl<'txn> Cursor<'txn> {
    /// The value of `id`; in an index, its first.
    pub fn seek(&mut self, id: u64) -> Result<Option<&'txn [u8]>> {
        // Nodes that were drawn together have consecutive ids, and a step is cheaper than a search.
        let is_next =
            !self.has_lists && self.at.take().is_some_and(|at| id.checked_sub(1) == Some(at));
        let value = if is_next {
            self.row(None, lmdb_sys::MDB_NEXT)?
                .filter(|(next, _)| *next == id)
                .map(|(_, value)| value)
        } else {
            let row = self.cursor.get(Some(&id.to_ne_bytes()), None, lmdb_sys::MDB_SET);
            self.environment.found(row)?.map(|(_, value)| value)
        };
        self.at = value.map(|_| id);
        Ok(value)
    }

    /// In an index, the next value of the id last sought.
    pub fn next_value(&mut self) -> Result<Option<&'txn [u8]>> {
        let row = self.cursor.get(None, None, lmdb_sys::MDB_NEXT_DUP);
        Ok(self.environment.found(row)?.map(|(_, value)| value))
    }

    /// The first row whose key is `id` or larger.
    pub fn seek_from(&mut self, id: u64) -> Result<Option<Row<'txn>>> {
        self.row(Some(&id.to_ne_bytes()), lmdb_sys::MDB_SET_RANGE)
    }

    pub fn last_row(&mut self) -> Result<Option<Row<'txn>>> {
        self.row(None, lmdb_sys::MDB_LAST)
    }

    /// All rows, with the disk kept ahead of them.
    pub fn scan(self) -> impl Iterator<Item = Result<Row<'txn>>> {
        self.scan_from(0)
    }

    /// The same for those whose key is `id` or larger.
    pub fn scan_from(mut self, id: u64) -> impl Iterator<Item = Result<Row<'txn>>> {
        let mut first = Some(id);
        std::iter::from_fn(move || {
            let row = match first.take() {
                Some(id) => self.seek_from(id),
                None => self.row(None, lmdb_sys::MDB_NEXT),
            };
            let row = row.transpose()?;
            Some(row.inspect(|(_, value)| self.readahead.pass(value)))
        })
    }

    fn row(&mut self, key: Option<&[u8]>, operation: c_uint) -> Result<Option<Row<'txn>>> {
        self.at = None;
        let row = self.environment.found(self.cursor.get(key, None, operation))?;
        row.map(|(key, value)| Ok((self.id(key.unwrap_or_default())?, value))).transpose()
    }

    pub fn id(&self, bytes: &[u8]) -> Result<u64> {
        let id = bytes.try_into().map(u64::from_ne_bytes);
        id.map_err(|_| self.environment.damaged(anyhow!("an id has {} bytes, not 8", bytes.len())))
    }
}

/// A write transaction. Dropping it leaves the database as it was.
pub struct Writer<'env> {
    environment: &'env Environment,
    transaction: lmdb::RwTransaction<'env>,
}

impl Writer<'_> {
    pub fn put(&mut self, table: Table, key: &[u8], value: &[u8]) -> Result<()> {
        let table = self.environment.table(table)?;
        self.environment.check(self.transaction.put(table, &key, &value, WriteFlags::empty()))
    }

    pub fn set_metadata(&mut self, key: &str, value: impl ToString) -> Result<()> {
        self.put(Table::Metadata, key.as_bytes(), value.to_string().as_bytes())
    }

    /// Removes a row if it is there. In an index, `value` says which.
    pub fn delete(&mut self, table: Table, id: u64, value: Option<&[u8]>) -> Result<()> {
        let deleted =
            self.transaction.del(self.environment.table(table)?, &id.to_ne_bytes(), value);
        self.environment.found(deleted).map(drop)
    }

    /// Adds rows that sort after all others, filling pages to the brim.
    /// Each row says whether it is a further value of the last id.
    pub fn append<V: AsRef<[u8]>>(
        &mut self,
        table: Table,
        rows: impl Iterator<Item = (u64, V, bool)>,
    ) -> Result<()> {
        let environment = self.environment;
        let mut cursor =
            environment.check(self.transaction.open_rw_cursor(environment.table(table)?))?;
        for (id, value, same_id) in rows {
            let flags = if same_id { WriteFlags::APPEND_DUP } else { WriteFlags::APPEND };
            environment.check(cursor.put(&id.to_ne_bytes(), &value, flags))?;
        }
        Ok(())
    }

    pub fn commit(self) -> Result<()> {
        self.environment.check(self.transaction.commit())
    }
}
