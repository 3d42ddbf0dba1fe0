"""Moves this program into a PID namespace, so that the kernel cleans up after it.

    the process that was started       waits, and passes on SIGTERM and the exit status
      `- init of the new namespace     reaps orphans; dies with its parent
           `- the program, going on    and all that it starts

When an init ends, however it ends, the kernel kills its whole namespace. The lab's network and
mount namespaces have no names, so they go with their last process.
"""

import contextlib
import ctypes
import os
import shutil
import signal
import stat
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .installed import REPOSITORY

_RUN_DIRECTORY = "HOLDFAST_LAB_DIRECTORY"
_CLONE_NEWNS = 0x00020000
_CLONE_NEWPID = 0x20000000
_CLONE_NEWNET = 0x40000000
_MS_RECURSIVE_BIND = 0x4000 | 0x1000
_MS_RECURSIVE_PRIVATE = 0x4000 | 0x40000
_PR_SET_PDEATHSIG = 1

_libc = ctypes.CDLL(None, use_errno=True)


def isolate() -> None:
    """Call before any thread starts. Returns inside the namespace, at once if already there."""
    if _RUN_DIRECTORY in os.environ:
        return
    sys.stdout.flush()
    sys.stderr.flush()
    _check(_libc.unshare(_CLONE_NEWPID), "making a PID namespace")
    # Under /tmp whatever TMPDIR says, because the path of a Unix socket must be short.
    directory = tempfile.mkdtemp(prefix="hf-", dir="/tmp")
    os.chmod(directory, 0o755)
    os.environ[_RUN_DIRECTORY] = directory
    if init := os.fork():
        status = _wait_for(init)
        if keep_files():
            print(f"The labs' files are kept in {directory}", file=sys.stderr, flush=True)
        else:
            shutil.rmtree(directory, ignore_errors=True)
        os._exit(status)

    _check(_libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL), "tying init to its parent")
    _check(_libc.unshare(_CLONE_NEWNS), "making a mount namespace")
    _check(_libc.mount(None, b"/", None, _MS_RECURSIVE_PRIVATE, None), "making mounts private")
    _check(_libc.mount(b"proc", b"/proc", b"proc", 0, None), "mounting /proc")
    for parent in reversed(REPOSITORY.parents):
        if not parent.stat().st_mode & stat.S_IXOTH:
            _open_to_others(parent)
    if program := os.fork():
        os._exit(_wait_for(program))
    # A run in a script's background ignores Ctrl-C, and so would each program that a test sends it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def run_directory() -> Path:
    if _RUN_DIRECTORY not in os.environ:
        raise RuntimeError("call isolate() before making a lab")
    return Path(os.environ[_RUN_DIRECTORY])


def keep_files() -> bool:
    return bool(os.environ.get("HOLDFAST_KEEP"))


@contextlib.contextmanager
def network_of(pid: int) -> Iterator[None]:
    """Put the calling thread in another process's network. Sockets made meanwhile stay there."""
    with open("/proc/thread-self/ns/net") as home, open(f"/proc/{pid}/ns/net") as away:
        _check(_libc.setns(away.fileno(), _CLONE_NEWNET), "entering a network namespace")
        try:
            yield
        finally:
            _check(_libc.setns(home.fileno(), _CLONE_NEWNET), "leaving a network namespace")


def _open_to_others(directory: Path) -> None:
    """In this namespace alone, so that a minion of another user reaches its programs."""
    closed = os.open(directory, os.O_RDONLY)
    _check(_libc.mount(b"tmpfs", bytes(directory), b"tmpfs", 0, b"mode=755"), f"hiding {directory}")
    for entry in Path(f"/proc/self/fd/{closed}").iterdir():
        place = directory / entry.name
        if entry.is_symlink():
            place.symlink_to(entry.readlink())
            continue
        place.mkdir() if entry.is_dir() else place.touch()
        bound = _libc.mount(bytes(entry), bytes(place), None, _MS_RECURSIVE_BIND, None)
        _check(bound, f"showing {place}")
    os.close(closed)


def _wait_for(child: int) -> int:
    # The terminal sends Ctrl-C to the program itself, which may want to report before it ends.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _frame: os.kill(child, received))
    while True:
        pid, status = os.wait()
        if pid == child:
            code = os.waitstatus_to_exitcode(status)
            return code if code >= 0 else 128 - code


def _check(result: int, doing: str) -> None:
    if result != 0:
        number = ctypes.get_errno()
        raise OSError(number, f"{doing}: {os.strerror(number)}")
