//! Make's targets, and what each does to a working folder.

use crate::base::sys::choice::choice;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Run,
    Import,
    Update,
    Review,
    Backfill,
    Merge,
    Upload,
    Gc,
    Withdraw,
    Backup,
    Restore,
    Compact,
    Feed,
    Status,
    Config,
    Demo,
    Install,
}

use Target::*;

choice!(Target {
    "run" => Run, "import" => Import, "update" => Update, "review" => Review, "backfill" => Backfill,
    "merge" => Merge, "upload" => Upload, "gc" => Gc, "withdraw" => Withdraw, "backup" => Backup,
    "restore" => Restore, "compact" => Compact, "feed" => Feed, "status" => Status,
    "config" => Config, "demo" => Demo, "install" => Install,
});

impl Target {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// What cron or systemd run. These remember their command line.
    pub fn runs_pipeline(self) -> bool {
        matches!(self, Run | Import | Update | Review)
    }

    /// It can be a folder's first command, and then remembers its command line too.
    pub fn fills_folder(self) -> bool {
        self.runs_pipeline() || matches!(self, Backfill | Restore)
    }

    pub fn needs_stage(self) -> bool {
        self.fills_folder() || matches!(self, Merge | Gc)
    }

    pub fn only_looks(self) -> bool {
        matches!(self, Status | Config | Demo | Install)
    }

    pub fn reads_area_and_watches(self) -> bool {
        self.runs_pipeline() || matches!(self, Backfill | Config)
    }

    pub fn imports(self) -> bool {
        matches!(self, Run | Import)
    }

    pub fn reads_feed(self) -> bool {
        matches!(self, Run | Update)
    }

    pub fn changes_database(self) -> bool {
        matches!(self, Run | Import | Update | Compact)
    }

    pub fn uploads(self) -> bool {
        matches!(self, Run | Upload | Review | Backfill | Withdraw)
    }
}
