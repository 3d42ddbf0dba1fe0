"""A file that has no name until it is whole, so that no failure leaves a part of it behind.

Salt writes into a destination that it was given, which keeps all else about that file. A draft
takes on the file's owner, mode and extended attributes. Where that would not be the same, as for a
link or a device, it is copied in.
"""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import stat
import tempfile
import uuid
from typing import BinaryIO

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
# These speak of the old content.
_ATTRIBUTES_LEFT = ("security.capability", "security.ima", "security.evm")
_ACL = "system.posix_acl_access"


def _attributes_of(file: str | int) -> list[str]:
    try:
        return os.listxattr(file)
    except OSError as error:
        if error.errno != errno.ENOTSUP:
            raise
        return []


class Draft:
    def __init__(self, path: str, cachedir: str, *, in_cache: bool) -> None:
        self._path, self._in_cache = path, in_cache
        self._name = os.path.join(os.path.dirname(path), f".holdfast-{uuid.uuid4().hex}")
        self._has_name = False
        self._old: os.stat_result | None = None
        with contextlib.suppress(FileNotFoundError):
            self._old = os.lstat(path)
        if self._old and not in_cache and stat.S_ISREG(self._old.st_mode):
            # What the kernel would refuse Salt, such as another user's file in /tmp, stays refused.
            os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600))
        beside = self._open_beside() if self._may_replace() else None
        self._is_beside = beside is not None
        self.file: BinaryIO = beside or tempfile.TemporaryFile(dir=cachedir)  # noqa: SIM115

    def close(self) -> None:
        # On a full disk, what is buffered fails once more.
        with contextlib.suppress(OSError):
            self.file.close()
        if self._has_name:
            with contextlib.suppress(OSError):
                os.unlink(self._name)

    def commit(self) -> None:
        self.file.flush()
        if self._is_beside:
            try:
                self._replace()
                return
            except OSError as error:
                # Such as a file that is a mount point, or whose owner we cannot give to another.
                if error.errno in _DISK_FULL:
                    raise
        self._copy_in()

    def _may_replace(self) -> bool:
        old = self._old
        return not old or (stat.S_ISREG(old.st_mode) and (self._in_cache or old.st_nlink == 1))

    def _open_beside(self) -> BinaryIO | None:
        mode = 0o600 if self._old else 0o666
        # Some file systems, such as NFS, have no files without a name.
        ways = {os.path.dirname(self._name): os.O_TMPFILE, self._name: os.O_CREAT | os.O_EXCL}
        for path, flags in ways.items():
            try:
                descriptor = os.open(path, os.O_RDWR | flags, mode)
            except OSError as error:
                if error.errno in _DISK_FULL:
                    raise
            else:
                self._has_name = path == self._name
                return open(descriptor, "r+b")
        return None

    def _replace(self) -> None:
        descriptor = self.file.fileno()
        if self._old:
            os.fchown(descriptor, self._old.st_uid, self._old.st_gid)
            if _ACL in _attributes_of(descriptor):
                os.removexattr(descriptor, _ACL)
            for name in _attributes_of(self._path):
                if name not in _ATTRIBUTES_LEFT:
                    os.setxattr(descriptor, name, os.getxattr(self._path, name))
            os.fchmod(descriptor, stat.S_IMODE(self._old.st_mode))
        # Salt looks at the hash of a file in its cache before each use.
        if not self._in_cache:
            os.fsync(descriptor)
        if not self._has_name:
            # Without a directory's descriptor, which it then ignores, Python links the link itself.
            os.link(f"/proc/self/fd/{descriptor}", self._name, src_dir_fd=descriptor)
            self._has_name = True
        os.replace(self._name, self._path)
        self._has_name = False

    def _copy_in(self) -> None:
        with open(os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as target:
            old, disk = os.fstat(target.fileno()), os.fstatvfs(target.fileno())
            if stat.S_ISREG(old.st_mode):
                free = (disk.f_bavail if os.geteuid() else disk.f_bfree) * disk.f_frsize
                # The likes of /proc have no size.
                if disk.f_blocks and self.file.tell() > free + old.st_blocks * 512:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), self._path)
                target.truncate(0)
            self.file.seek(0)
            shutil.copyfileobj(self.file, target)
