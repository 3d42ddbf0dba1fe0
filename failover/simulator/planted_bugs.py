"""Plant bugs in copies of the policies, one at a time, and require that the simulator finds each.

usage: planted_bugs.py BUILD_DIRECTORY
"""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SEEDS = 20_000
LIBRARIES = [
    "failover/simulator/libsimulator.a",
    "failover/libfailover.a",
    "resolver/libresolver_policy.a",
    "base/libbase.a",
]


@dataclass(frozen=True)
class Bug:
    what: str
    file: str
    right: str
    wrong: str


BUGS = [
    Bug(
        "a metered line never has a full round",
        "failover/health.cpp",
        "++cheap_rounds_ < options_.full_round_every",
        "1 < options_.full_round_every",
    ),
    Bug(
        "an outdated connection is renewed for ever",
        "failover/group.cpp",
        "address_gone_ = outdated_ = false",
        "address_gone_ = false",
    ),
    Bug(
        "a failback forgets the old master's disconnect",
        "failover/group.cpp",
        "if (active_) {\n      actions_.push_back(",
        "if (false) {\n      actions_.push_back(",
    ),
    Bug(
        "a failed attempt is repeated with no wait",
        "failover/group.cpp",
        "now + backoff.next(random_)",
        "now + 0 * backoff.next(random_)",
    ),
    Bug(
        "a failback never falls due",
        "failover/group.cpp",
        "other.failback_at = now + hold_off(other)",
        "other.failback_at = kNever",
    ),
    Bug(
        "stuck workers are probed for too long",
        "failover/worker_watch.cpp",
        "probes_++ == kProbes",
        "probes_++ == 2 * kProbes",
    ),
    Bug(
        "the next master is taken although the same one answers",
        "failover/group.cpp",
        "|| reason == Reason::kWorkersStuck",
        "|| true",
    ),
    Bug(
        "a dead connection takes twice as long to be noticed",
        "failover/health.cpp",
        "kStepsToDead = 4",
        "kStepsToDead = 8",
    ),
    Bug(
        "an answer leaves one lane marked as silent",
        "failover/health.cpp",
        "silent_ &= static_cast<Lanes>(~lanes)",
        "silent_ &= static_cast<Lanes>(~(lanes & 1))",
    ),
    Bug(
        "what a master says unasked counts as an answer",
        "failover/health.cpp",
        "if (traffic.acknowledged) handle_heard",
        "handle_heard",
    ),
    Bug(
        "a download on one port excuses a dead connection to the other",
        "failover/health.cpp",
        "large && (silent_ == 0 || (silent_ & lanes) != 0)",
        "large",
    ),
    Bug(
        "a probe that waits behind a download is taken for lost",
        "failover/health.cpp",
        "traffic.unfinished_before > kPacketBytes",
        "false",
    ),
    Bug(
        "an address that the name no longer lists is kept for ever",
        "failover/group.cpp",
        "address_gone_ || outdated_ ? MonoTime() : renew_at()",
        "kNever",
    ),
]


def verdict(bug: Bug, build: Path, scratch: Path) -> str | None:
    """What the simulator says of the bug, or None if it finds nothing."""
    if bug.right not in (ROOT / bug.file).read_text():
        sys.exit(f"{bug.file} no longer has `{bug.right}`: plant this bug anew")
    # The policies are one object in their library, so the copy must stand in for all of them.
    sources = [path for path in (ROOT / "failover").glob("*.cpp") if "_test" not in path.name]
    text = "".join(
        path.read_text().replace(bug.right, bug.wrong)
        if path == ROOT / bug.file
        else path.read_text()
        for path in sources
    )
    (scratch / "planted.cpp").write_text(text)
    program = scratch / "simulate"
    inputs = [scratch / "planted.cpp", ROOT / "failover/simulator/main.cpp"]
    inputs += [build / library for library in LIBRARIES]
    subprocess.run(
        ["c++", "-std=c++20", "-pthread", "-I", ROOT, *inputs, "-lfmt", "-o", program], check=True
    )
    done = subprocess.run([program, "--seeds", str(SEEDS)], capture_output=True, text=True)
    return done.stdout.strip().replace("\n", "; ") if done.returncode == 1 else None


def main() -> int:
    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for bug in BUGS:
            found = verdict(bug, Path(sys.argv[1]), Path(scratch))
            missed += found is None
            print(f"planted: {bug.what}\n    {found or 'NOT FOUND'}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
