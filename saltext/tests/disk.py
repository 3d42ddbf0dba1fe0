"""A disk whose power can be cut, and whose writes can fail, at any step.

A step is one write or one sync, by SQLite or by Python, under one directory. SQLite's are seen by
wrapping the methods of its own file system layer.
"""

import _sqlite3
import contextlib
import ctypes
import errno
import os
import shutil
from ctypes import CFUNCTYPE, c_char_p, c_int, c_int64, c_void_p
from pathlib import Path

_OPEN = CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p, c_int, c_void_p)
_WRITE = CFUNCTYPE(c_int, c_void_p, c_void_p, c_int, c_int64)
_SYNC = CFUNCTYPE(c_int, c_void_p, c_int)
_METHODS = c_void_p * 19  # sqlite3_io_methods: its version, then its functions
_WRITE_INDEX, _SYNC_INDEX = 3, 5
_SQLITE_FULL, _SQLITE_IOERR_FSYNC = 13, 1034
_FOREVER = []  # callbacks, which connections may call after the test


class _Vfs(ctypes.Structure):
    _fields_ = (
        *((name, c_int) for name in ("version", "file_size", "max_path")),
        *((name, c_void_p) for name in ("next", "name", "data", "open")),
    )


class Disk:
    """`on_step` is called before each step, which fails if it returns true."""

    def __init__(self, root):
        self.root = root
        self.on_step = lambda: False
        self._contents, self._listings, self._pins = {}, {}, {}
        self._paths, self._tables = {}, {}
        for path in (root, *root.rglob("*")):
            self._synced(path)

    def images(self):
        """What a restart may find: all that was written, only what was synced, or new names with
        old contents."""
        names = {
            path.relative_to(self.root): path
            for path in self.root.rglob("*")
            if path.is_file() and not path.name.endswith("-shm")
        }
        return [
            {name: path.read_bytes() for name, path in names.items()},
            dict(self._durable(self.root.stat().st_ino, Path())),
            {name: self._contents.get(path.stat().st_ino, b"") for name, path in names.items()},
        ]

    @contextlib.contextmanager
    def watching(self, monkeypatch):
        library = ctypes.CDLL(getattr(_sqlite3, "__file__", None))
        library.sqlite3_vfs_find.restype = ctypes.POINTER(_Vfs)
        vfs = library.sqlite3_vfs_find(None).contents
        original = vfs.open
        vfs.open = _address(_OPEN(lambda *arguments: self._open(_OPEN(original), *arguments)))
        try:
            with monkeypatch.context() as patch:
                for owner, name in ((Path, "write_bytes"), (Path, "write_text")):
                    patch.setattr(owner, name, self._failing(getattr(owner, name)))
                patch.setattr(os, "pwrite", self._failing(os.pwrite))
                patch.setattr(shutil, "copyfile", self._failing(shutil.copyfile))
                for name in ("fsync", "fdatasync"):
                    patch.setattr(os, name, self._failing(self._fsync))
                yield self
        finally:
            vfs.open, self.on_step, self._paths = original, lambda: False, {}
            for descriptor in self._pins.values():
                os.close(descriptor)

    def _failing(self, function):
        def call(*arguments):
            if self.on_step():
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return function(*arguments)

        return call

    def _fsync(self, descriptor):
        self._synced(Path(f"/proc/self/fd/{descriptor}"))

    def _open(self, original, vfs, name, file, flags, out_flags):
        status = original(vfs, name, file, flags, out_flags)
        path = Path(os.fsdecode(c_char_p(name).value or b""))
        if status == 0 and self.root in path.parents:
            methods = c_void_p.from_address(file)
            if methods.value not in self._tables:
                self._tables[methods.value] = self._wrapped(methods.value)
            methods.value, self._paths[file] = self._tables[methods.value], path
        return status

    def _wrapped(self, address):
        table = _METHODS(*_METHODS.from_address(address))
        real_write = _WRITE(table[_WRITE_INDEX])

        def write(*arguments):
            return _SQLITE_FULL if self.on_step() else real_write(*arguments)

        def sync(file, _flags):
            if self.on_step():
                return _SQLITE_IOERR_FSYNC
            if (path := self._paths.get(file)) and path.exists():
                self._synced(path)
                if path.name.endswith(("-wal", "-journal")):  # as SQLite does for a new one
                    self._synced(path.parent)
            return 0

        table[_WRITE_INDEX], table[_SYNC_INDEX] = _address(_WRITE(write)), _address(_SYNC(sync))
        _FOREVER.append(table)
        return ctypes.addressof(table)

    def _synced(self, path):
        if path.is_dir():
            entries = [entry for entry in path.iterdir() if not entry.is_symlink()]
            self._listings[self._pin(path)] = {e.name: (self._pin(e), e.is_dir()) for e in entries}
        elif path.is_file():
            self._contents[self._pin(path)] = path.read_bytes()

    def _pin(self, path):
        """Its inode, which is held so that no other file gets the number."""
        inode = path.stat().st_ino
        if inode not in self._pins:
            self._pins[inode] = os.open(path, os.O_PATH)
        return inode

    def _durable(self, directory, prefix):
        for name, (inode, is_directory) in self._listings.get(directory, {}).items():
            if is_directory:
                yield from self._durable(inode, prefix / name)
            elif not name.endswith("-shm"):
                yield prefix / name, self._contents.get(inode, b"")


def _address(callback):
    _FOREVER.append(callback)
    return ctypes.cast(callback, c_void_p).value


def cuts(disk, promises):
    """From now on, collects each image that a power cut could leave, with the promises by then."""
    found = {}

    def look():
        for image in disk.images():
            kept = {name: data for name, data in image.items() if not name.name.startswith(".")}
            found[frozenset(kept.items())] = (kept, list(promises))

    disk.on_step = look
    return found.values()


def restore(image, directory):
    for name, content in image.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
