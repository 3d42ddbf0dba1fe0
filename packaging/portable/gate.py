"""Fails unless every program under a directory loads with nothing but glibc 2.28.

usage: gate.py ARCHITECTURE DIRECTORY
"""

import re
import subprocess
import sys
from pathlib import Path

GLIBC = (2, 28)
GLIBCS_OWN = {"libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1"}
LOADERS = {"amd64": "/lib64/ld-linux-x86-64.so.2", "arm64": "/lib/ld-linux-aarch64.so.1"}
# RHEL 8 on arm64 has pages of 64 KiB.
LARGEST_PAGE = {"amd64": 0x1000, "arm64": 0x10000}
HARDENING = {
    "a position-independent program": r"Flags:.* PIE",
    "bound at its start": r"BIND_NOW|Flags:.* NOW",
    "read-only once relocated": r"GNU_RELRO",
    "guarded against stack overflows": r"__stack_chk_fail",
    "without an executable stack": r"GNU_STACK.* RW +0x",
}


def is_old_enough(version: str) -> bool:
    match = re.fullmatch(r"GLIBC_(\d+)\.(\d+)(\.\d+)?", version)
    return match is not None and (int(match[1]), int(match[2])) <= GLIBC


def faults_of(program: Path, architecture: str) -> list[str]:
    facts = subprocess.check_output(
        ["readelf", "--wide", "--segments", "--dynamic", "--dyn-syms", "--version-info", program],
        text=True,
        env={"PATH": "/usr/bin:/bin", "LC_ALL": "C"},
    )
    loader = LOADERS[architecture]
    libraries = set(re.findall(r"\(NEEDED\).*\[(.*)\]", facts)) - GLIBCS_OWN - {Path(loader).name}
    versions = set(re.findall(r"Name: (\S+) +Flags:", facts))
    faults = [f"needs {library}" for library in sorted(libraries)]
    faults += [f"needs {version}" for version in sorted(versions) if not is_old_enough(version)]
    if f"interpreter: {loader}]" not in facts:
        faults.append(f"is not loaded by {loader}")
    if re.search(r"\((RPATH|RUNPATH)\)", facts):
        faults.append("has a search path of its own")
    if "(RELR)" in facts:
        faults.append("has packed relocations, which need glibc 2.36")
    alignments = re.findall(r"^ +LOAD .* (0x\w+)$", facts, re.MULTILINE)
    if min(int(alignment, 16) for alignment in alignments) < LARGEST_PAGE[architecture]:
        faults.append("is aligned for small pages only")
    faults += [f"is not {what}" for what, mark in HARDENING.items() if not re.search(mark, facts)]
    return faults


def main(architecture: str, directory: str) -> int:
    files = (path for path in sorted(Path(directory).rglob("*")) if path.is_file())
    programs = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    faults = [f"{one} {fault}" for one in programs for fault in faults_of(one, architecture)]
    if not programs:
        faults.append(f"{directory} has no program")
    for fault in faults:
        print(fault, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
