//! Runs a program, and ends it with all its descendants when we are told to stop.
//!
//! They stay in our process group, so that a terminal's Ctrl-C and a kill of the group reach them.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{self, Pid, Signal, WaitOptions};

/// Long enough to remove a partial upload, and well within the two seconds that we promise.
const GRACE: Duration = Duration::from_millis(700);
const LOOK_EVERY: libc::timespec = libc::timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// Returns the exit code. `under_make`, it also stops when our parent has died or is interrupted.
pub fn supervise(command: &mut Command, under_make: bool) -> Result<u8> {
    // Orphans become ours, so that none escapes when its parent ends first.
    process::set_child_subreaper(Some(process::getpid()))?;
    let mut stops = vec![libc::SIGTERM, libc::SIGINT, libc::SIGHUP];
    // As under nohup.
    stops.retain(|&signal| !has_signal("self", "SigIgn", signal));
    // SAFETY: the set is initialised before it is used, and the child only calls sigprocmask,
    // which is safe between fork and exec.
    let awaited = unsafe {
        let mut set: libc::sigset_t = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        stops
            .iter()
            .chain(&[libc::SIGCHLD])
            .for_each(|&signal| _ = libc::sigaddset(&mut set, signal));
        libc::sigprocmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
        command.pre_exec(move || {
            libc::sigprocmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
            Ok(())
        });
        set
    };
    let parent = process::getppid().filter(|_| under_make);
    // Make passes on SIGTERM alone. At SIGINT it only removes its handler, and waits for us.
    let catches = || {
        parent.is_some_and(|pid| has_signal(&pid.as_raw_pid().to_string(), "SigCgt", libc::SIGINT))
    };
    let caught_at_first = catches();
    let mut child = command.spawn().context("bash cannot be started; install it")?;
    loop {
        // SAFETY: both pointers are to live values, and the details are not asked for.
        let signal = unsafe { libc::sigtimedwait(&awaited, std::ptr::null_mut(), &LOOK_EVERY) };
        let is_abandoned =
            parent.is_some() && process::getppid() != parent || caught_at_first && !catches();
        if stops.contains(&signal) || is_abandoned {
            end_descendants();
            return Ok(128 + if stops.contains(&signal) { signal } else { libc::SIGINT } as u8);
        }
        if let Some(status) = child.try_wait()? {
            if status.signal().is_some() {
                end_descendants();
            }
            return Ok(status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8);
        }
    }
}

fn has_signal(process: &str, field: &str, signal: i32) -> bool {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok())
        .is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}

fn end_descendants() {
    let start = Instant::now();
    // An error says that no child is left.
    while let Ok(ended) = process::wait(WaitOptions::NOHANG) {
        if ended.is_none() {
            let signal = if start.elapsed() < GRACE { Signal::TERM } else { Signal::KILL };
            descendants().into_iter().for_each(|pid| _ = process::kill_process(pid, signal));
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

/// Parents first, so that no script starts its next step.
fn descendants() -> Vec<Pid> {
    let with_parent = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        Some((pid, parent_of(pid)?))
    };
    let all = Vec::from_iter(
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(with_parent),
    );
    let mut family = vec![process::getpid()];
    let mut next = 0;
    while let Some(&member) = family.get(next) {
        family.extend(all.iter().filter(|(_, parent)| *parent == member).map(|(pid, _)| *pid));
        next += 1;
    }
    family.split_off(1)
}

fn parent_of(pid: Pid) -> Option<Pid> {
    let stat = fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_pid())).ok()?;
    Pid::from_raw(stat.rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?)
}

/// Ends the scripts above us that hold `lock` as descriptor 9, the outermost first.
pub fn end_scripts_holding(lock: &std::path::Path) {
    let holds = |pid: &Pid| {
        super::place::is_same_file(format!("/proc/{}/fd/9", pid.as_raw_pid()).as_ref(), lock)
            .unwrap_or(false)
    };
    let scripts = Vec::from_iter(
        std::iter::successors(process::getppid(), |&pid| parent_of(pid)).take_while(holds),
    );
    scripts.into_iter().rev().for_each(|pid| _ = process::kill_process(pid, Signal::KILL));
}
