"""Plant bugs in copies of the trials' core, one at a time: the simulator must find each.

usage: planted_trial_bugs.py BUILD_DIRECTORY
"""

import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
SEEDS = 2000
CORE = ROOT / "agent/trial/trials.cpp"
OTHERS = [ROOT / "agent/trial/trial.cpp", ROOT / "agent/trial/simulator/main.cpp"]
LIBRARIES = ["agent/trial/simulator/libtrial_simulator.a", "base/libbase.a"]

# What it does, the right code and the wrong.
BUGS = [
    (
        "a change begins although its trial could not be stored",
        "if (!is_new || !record.on_trial()) return false;",
        "return false;",
    ),
    (
        "a connection from before the change proves it",
        "void Trials::prove_afresh(MonoTime now) {\n  proving_ = false;",
        "void Trials::prove_afresh(MonoTime now) {",
    ),
    (
        "a guard that begins behind another's firewall proves nothing",
        "*answered || an_open_one_had_an_answer()",
        "*answered",
    ),
    (
        "an earlier change is undone under a later one",
        "if (!reached || !trial.on_trial()) continue;",
        "if (&trial != &first) continue;",
    ),
    (
        "a change that hangs goes on after its undo",
        "if (trial.running) actions_",
        "if (false) actions_",
    ),
    (
        "a deadline is taken over from the boot before",
        "trial.deadline = now + (patient ? trial.timeout : 0s);",
        "",
    ),
    (
        "an answer gives a long change no more time",
        "      trial->deadline = now + trial->timeout;\n      trial->restarts",
        "      trial->restarts",
    ),
    (
        "a master that is merely down undoes an upgrade",
        "excuse(*trial, now);",
        "",
    ),
    (
        "an undo that was cut short is taken as done",
        "last.undo_tries >= kMostUndoTries",
        "last.undo_tries >= 1",
    ),
]


def verdict(right: str, wrong: str, build: Path, scratch: Path) -> str | None:
    """What the simulator says of the bug, or None if it finds nothing."""
    text = CORE.read_text()
    if right not in text:
        sys.exit(f"{CORE} no longer has `{right}`: plant this bug anew")
    others = "".join(f'#include "{path}"\n' for path in OTHERS)
    (scratch / "planted.cpp").write_text(text.replace(right, wrong) + others)
    program = scratch / "simulate"
    inputs = [scratch / "planted.cpp", *(build / name for name in LIBRARIES)]
    subprocess.run(
        ["c++", "-std=c++20", "-I", ROOT, *inputs, "-pthread", "-lfmt", "-o", program], check=True
    )
    done = subprocess.run([program, "--seeds", str(SEEDS)], capture_output=True, text=True)
    return done.stdout.strip().replace("\n", "; ") if done.returncode == 1 else None


def main() -> int:
    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        for what, right, wrong in BUGS:
            found = verdict(right, wrong, Path(sys.argv[1]), Path(scratch))
            missed += found is None
            print(f"planted: {what}\n    {found or 'NOT FOUND'}", flush=True)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
