"""Names for processes that a reused pid, or a reboot, cannot confuse."""

from pathlib import Path

_STATE_FIELD = 0
_START_TIME_FIELD = 19


def identify(pid: int) -> str | None:
    """None if there is no such process."""
    try:
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        boot_id = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        return None
    if fields[_STATE_FIELD] == b"Z":
        return None
    return f"{pid}:{int(fields[_START_TIME_FIELD])}:{boot_id}"


def pid_of(process: str) -> int:
    return int(process.partition(":")[0])


def is_alive(process: str | None) -> bool:
    return process is not None and identify(pid_of(process)) == process
