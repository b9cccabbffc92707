"""Times shell commands and prints them beside a peer."""

import os
import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Result:
    seconds: float
    peak_mb: float
    major_faults: int
    pages_read: int

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.peak_mb:.0f} MB"


def shell(line: str) -> str:
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", line], capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"bench: failed: {line}\n{done.stderr[-2000:]}")
    return done.stdout


def capped(megabytes: int, line: str) -> str:
    """Fails past so much heap and stack. A peak cannot show that, since it counts mapped files."""
    return f"prlimit --data={megabytes}000000 {line}"


def measure(line: str, prepare: str | Callable[[], None] = ":", runs: int = 5) -> Result:
    """The median run by time. The peak is that of the largest process, mapped pages included."""
    results = []
    Path("line").write_text(line)
    for _ in range(runs):
        _ = shell(prepare) if isinstance(prepare, str) else prepare()
        shell("sync --file-system .")
        start = time.perf_counter()
        shell("command time -f '%M %F %I' -o usage bash -eo pipefail line > /dev/null")
        seconds = time.perf_counter() - start
        peak_kib, faults, sectors = Path("usage").read_text().split()
        results.append(Result(seconds, int(peak_kib) * 1024 / 1e6, int(faults), int(sectors) // 8))
    return median(results)


def median(results: list[Result]) -> Result:
    return sorted(results, key=lambda result: result.seconds)[len(results) // 2]


def in_turn(*jobs: tuple[str, str], runs: int = 5) -> list[Result]:
    """Measures each (line, prepare) in turn, so that a slow spell of the machine meets all alike."""
    rounds = [[measure(line, prepare, 1) for line, prepare in jobs] for _ in range(runs)]
    return [median(list(results)) for results in zip(*rounds, strict=True)]


def beside(programs: str, line: str, prepare: str | Callable[[], None] = ":", runs: int = 1) -> Result | None:
    """Measures a peer, if all its programs are on PATH."""
    return measure(line, prepare, runs) if all(map(shutil.which, programs.split())) else None


def in_baseline(line: str) -> str:
    return f"export ROOT=$BASELINE BIN=$BASELINE/target/release; PATH=$BIN:$PATH; {line}"


def with_baseline(work: str, line: str, prepare: str = ":", runs: int = 5) -> Result:
    """Reports a line, in turn with the built checkout that BASELINE names, if it names one."""
    old = [(in_baseline(line), prepare)] if os.environ.get("BASELINE") else []
    ours, *theirs = in_turn((line, prepare), *old, runs=runs)
    report(work, ours, "baseline", *theirs)
    return ours


def baseline(line: str, prepare: str | Callable[[], None] = ":", runs: int = 1) -> Result | None:
    """Measures the same line with the built checkout that BASELINE names, if it names one."""
    return measure(in_baseline(line), prepare, runs) if os.environ.get("BASELINE") else None


def watched(line: str) -> tuple[Result, float]:
    """One run of one program, and the most MB that it holds in files without a name, looked at every 10 ms."""
    peak, start = 0, time.perf_counter()
    process = subprocess.Popen(["bash", "-c", f"exec {line} &> /dev/null"])
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        with suppress(OSError):
            files = [os.stat(link) for link in Path(f"/proc/{process.pid}/fd").iterdir()]
            peak = max(peak, sum({file.st_ino: file.st_size for file in files if file.st_nlink == 0}.values()))
        time.sleep(0.01)
    _, process.returncode, usage = ended
    if process.returncode:
        raise SystemExit(f"bench: failed: {line}")
    seconds = time.perf_counter() - start
    return Result(seconds, usage.ru_maxrss * 1024 / 1e6, usage.ru_majflt, usage.ru_inblock // 8), peak / 1e6


def size_mb(path: str) -> float:
    return int(shell(f"stat -Lc %s {path}")) / 1e6


def evict(files: str) -> str:
    """A line that drops the files from the page cache."""
    return f"sync {files}; for file in {files}; do dd if=$file iflag=nocache count=0; done"


def figure(work: str, ours: str, other: str = "") -> None:
    print(f"| {work} | {ours} | {other} | |", flush=True)


def report(work: str, ours: Result, peer_name: str = "", peer: Result | None = None) -> None:
    compared = f"{peer_name}: {peer} | {peer.seconds / ours.seconds:.2f}" if peer else " | "
    print(f"| {work} | {ours} | {compared} |", flush=True)
