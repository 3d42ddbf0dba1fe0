"""Plant bugs in copies of the job layer's cores, one at a time: the simulator must find each.

usage: planted_job_bugs.py BUILD_DIRECTORY
"""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
SEEDS = 50_000
LIFECYCLE = "agent/jobs/lifecycle.cpp"
LINE = "agent/jobs/line.cpp"
STATE = "agent/minion/state.cpp"
LIBRARIES = [
    "agent/jobs/simulator/libjob_simulator.a",
    "agent/jobs/liblifecycle.a",
    "agent/minion/libminion_state.a",
    "agent/jobs/match/libmatch.a",
    "agent/spool/libjob_failure.a",
    "base/libbase.a",
]

# What it does, the file, the right code and the wrong. Release 0.1 had the first seven.
BUGS = [
    (
        "a job is lost although its process got no leave",
        LIFECYCLE,
        "if (of_this_attempt && report.kind == Kind::kUnbegun) {",
        "if (report.kind == Kind::kUnbegun) {} else if (false) {",
    ),
    (
        "a worker that dies fails the jobs that wait for it",
        LIFECYCLE,
        "if (may_pass && ++entry.failed_launches",
        "if (false && ++entry.failed_launches",
    ),
    (
        "a worker that dies after a fork costs the job its result",
        LIFECYCLE,
        "if (entry->reason == Why::kLaunching) {\n    launch_failed",
        "if (true) {\n    launch_failed",
    ),
    (
        "a killed job that waits runs afterwards",
        LIFECYCLE,
        "if (!waits || entry.job->is_probe()",
        "if (true || entry.job->is_probe()",
    ),
    (
        "Python's jobs are not asked about a blackout at their start",
        LIFECYCLE,
        "if (plan.blacked_out || (route",
        "if ((route",
    ),
    (
        "a pillar with a typo lifts the blackout",
        STATE,
        "if (!errors.truthy()) {",
        "if (true) {",
    ),
    (
        "the older pillar of a slow Python replaces the daemon's",
        STATE,
        "overtaken_ = refreshes_ > 0;",
        "overtaken_ = false;",
    ),
    (
        "leave is given before the start is recorded",
        LIFECYCLE,
        "    act(Do::kRecordStart, *entry);",
        "    act(Do::kRecordStart, *entry);\n    give_leave(*entry);",
    ),
    (
        "an earlier attempt's word is taken for this one's",
        LIFECYCLE,
        " && entry->attempt.name == report.attempt;",
        ";",
    ),
    (
        "a job that goes back to waiting stays started in the ledger",
        LIFECYCLE,
        "    act(Do::kRecordWaiting, entry);\n    entry.synced",
        "    entry.synced",
    ),
    (
        "a parked job is not looked for in Salt's queue",
        LIFECYCLE,
        "at any time.\n      act(Do::kSeek, *entry);",
        "at any time.",
    ),
    (
        "a job that waits is not synced",
        LIFECYCLE,
        "actions_.back().sync = !std::exchange(entry.synced, true) &&",
        "actions_.back().sync = false &&",
    ),
    (
        "the guards are forgotten at a restart into a pillar with a typo",
        STATE,
        "impose(pillar, guards_of(profile_.pillar));",
        "",
    ),
    (
        "a pillar with a typo is never asked for again",
        STATE,
        "python_owes_ && !python_missing_ && refreshes_ == 0",
        "false",
    ),
    (
        "a lifetime begins anew with the machine",
        LIFECYCLE,
        "terms->lifetime->end.boot != boot_;",
        "false;",
    ),
    (
        "a lifetime is not looked at again when leave is given",
        LIFECYCLE,
        "if (has_expired(*entry.job) || line_",
        "if (line_",
    ),
    (
        "a job that may wait overtakes an earlier one",
        LINE,
        "return job.terms() && group != groups_.end()",
        "return false && group != groups_.end()",
    ),
    (
        "a new job overtakes one that is on its way back to the master",
        LINE,
        "return overtakes &&",
        "return false &&",
    ),
    (
        "a job whose turn has come is not told",
        LIFECYCLE,
        "== Why::kEarlierJob) return find(key);",
        "== Why::kEarlierJob) return nullptr;",
    ),
    (
        "a job that yields to a state run is forgotten when the worker dies",
        LIFECYCLE,
        "    take_back(*entry);\n  }\n  advance();\n}\n\nvoid Lifecycle::launch_failed",
        "  }\n  advance();\n}\n\nvoid Lifecycle::launch_failed",
    ),
]


def verdict(file: str, right: str, wrong: str, build: Path, scratch: Path) -> str | None:
    """What the simulator says of the bug, or None if it finds nothing."""
    text = (ROOT / file).read_text()
    if right not in text:
        sys.exit(f"{file} no longer has `{right}`: plant this bug anew")
    (scratch / "planted.cpp").write_text(text.replace(right, wrong))
    program = scratch / "simulate"
    inputs = [scratch / "main.o", scratch / "planted.cpp", *(build / name for name in LIBRARIES)]
    # The copy comes first, and so stands in for the library's own.
    options = ["-pthread", "-lpcre2-8", "-lfmt", "-Wl,--allow-multiple-definition,--gc-sections"]
    subprocess.run(["c++", "-std=c++20", "-I", ROOT, *inputs, *options, "-o", program], check=True)
    done = subprocess.run([program, "--seeds", str(SEEDS)], capture_output=True, text=True)
    return done.stdout.strip().replace("\n", "; ") if done.returncode == 1 else None


def main() -> int:
    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        source = ROOT / "agent/jobs/simulator/main.cpp"
        subprocess.run(["c++", "-std=c++20", "-I", ROOT, "-c", source], cwd=scratch, check=True)
        for what, file, right, wrong in BUGS:
            found = verdict(file, right, wrong, Path(sys.argv[1]), Path(scratch))
            missed += found is None
            print(f"planted: {what}\n    {found or 'NOT FOUND'}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
