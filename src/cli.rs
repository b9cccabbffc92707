//! The one `main` wrapper: help, version, arguments, messages and exit codes.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::io::Write;
use std::panic::{self, PanicHookInfo};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Once;

use anyhow::Result;

use crate::base::format::adiff::with_folders_listed;
use crate::base::sys::args::or_stdin;
pub use crate::base::sys::args::{Args, parse};
use crate::base::sys::log::{self, note};
use crate::base::sys::output::{self, StdoutClosed};
use crate::base::sys::usage::Usage;
pub use crate::base::sys::usage::usage;

/// The adiffs that some operands stand for: files, the files in folders, or stdin if there is none.
pub fn adiffs(operands: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    with_folders_listed(or_stdin(operands))
}

/// Runs a tool. `help` starts with `Usage: NAME`, and is also the tool's manual page.
/// The exit code is 0 when done, 1 for bad data or I/O, and 2 for bad usage.
pub fn run(help: &'static str, tool: impl FnOnce(Args) -> Result<()>) -> ExitCode {
    run_with_codes(help, 1, 2, |args| tool(args).map(|()| ExitCode::SUCCESS))
}

/// The same for a tool that passes on another program's exit code.
pub fn run_for_code(help: &'static str, tool: impl FnOnce(Args) -> Result<u8>) -> ExitCode {
    run_with_codes(help, 1, 2, |args| tool(args).map(ExitCode::from))
}

/// The help text of a part of an executable, and its work.
pub type Helper = (&'static str, fn(Args) -> Result<()>);

/// Runs the helper that the first argument names. Its help starts with `Usage: EXECUTABLE NAME`.
pub fn run_one_of(help: &'static str, helpers: &[Helper]) -> ExitCode {
    let first = std::env::args_os().nth(1).unwrap_or_default();
    match helpers
        .iter()
        .find(|(help, _)| command_in(help).last().is_some_and(|name| first == *name))
    {
        Some(&(help, helper)) => run(help, helper),
        None => run(help, |_| Err(usage("expected the name of a helper first"))),
    }
}

/// The words of a usage line that are typed as they stand.
fn command_in(help: &str) -> Vec<&str> {
    let words = help.lines().next().unwrap_or_default().split(' ').skip(1);
    words.take_while(|word| word.starts_with(char::is_lowercase)).collect()
}

pub(crate) fn run_with_codes(
    help: &'static str,
    failure_code: u8,
    usage_code: u8,
    tool: impl FnOnce(Args) -> Result<ExitCode>,
) -> ExitCode {
    let command = command_in(help);
    let name = command.last().copied().unwrap_or_default();
    log::set_tool(name);
    panic::set_hook(Box::new(move |panic| report_and_exit(panic, failure_code)));
    // SAFETY: ignoring a signal installs no handler. A file size limit then fails the write.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };

    // Only scripts that cannot refresh themselves set this. They would go on to their next step.
    if let Some(work) = std::env::var_os("OSM_ADIFF_LOCKED").map(PathBuf::from) {
        note!(
            "{}: its scripts are from an earlier release; run adiff-init on their folder",
            work.display()
        );
        crate::base::sys::family::end_scripts_holding(&work.join("stage-data/run.lock"));
        return failure_code.into();
    }
    let mut args = Args::new(std::env::args_os().skip(command.len()));
    let result = if args.flag("--help") || args.flag("-h") {
        output::print(help).map(|()| ExitCode::SUCCESS)
    } else if args.flag("--version") || args.flag("-V") {
        output::print(format!("{name} (osm-adiff) {}\n", crate::VERSION))
            .map(|()| ExitCode::SUCCESS)
    } else {
        tool(args)
    };
    match result {
        Ok(code) => code,
        Err(error) if error.is::<StdoutClosed>() => ExitCode::SUCCESS,
        Err(error) if error.is::<Usage>() => {
            note!("{error:#}; see {} --help", command.join(" "));
            usage_code.into()
        }
        Err(error) => {
            note!("{error:#}");
            failure_code.into()
        }
    }
}

/// Ends the process as a kill would, which every tool must survive anyway. So no release needs to unwind.
fn report_and_exit(panic: &PanicHookInfo, code: u8) {
    // Several threads may meet the same bug.
    static REPORT: Once = Once::new();
    REPORT.call_once(|| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        let text = panic.payload_as_str().unwrap_or("no detail");
        // Captured only if RUST_BACKTRACE asks for it.
        let backtrace = Backtrace::capture();
        if backtrace.status() == BacktraceStatus::Captured {
            let _ = write!(std::io::stderr(), "{backtrace}");
        }
        note!("internal error at {place} ({text}); please report this with the input");
        std::process::exit(code.into())
    });
}
