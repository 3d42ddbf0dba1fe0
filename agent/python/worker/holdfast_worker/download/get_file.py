"""Takes the place of Salt's RemoteClient.get_file, through which every salt:// file comes."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import time
from typing import Any

import salt.fileclient
import salt.payload
import salt.utils.files
import salt.utils.url
from salt.exceptions import SaltClientError, SaltReqTimeoutError

from holdfast_worker import channel, compat, progress
from holdfast_worker.download import partials
from holdfast_worker.download.chunks import Chunk, Chunks
from holdfast_worker.download.content import Content
from holdfast_worker.download.draft import Draft
from holdfast_worker.file_version import Version, size_in

# Under the name that `log_granular_levels` and filters of the log know these lines by.
log = logging.getLogger("salt.fileclient")

_MOST_READS = 4  # of a file that changes meanwhile
_MOST_BAD_REPLIES = 4
_CHECK_SECONDS = 30.0
# No master cuts a file into chunks as small as this.
_LESS_THAN_A_CHUNK = 16 << 10


def install(daemon: channel.Daemon, state_dir: str) -> None:
    if not compat.can_download():
        return
    store = partials.Store(state_dir)
    store.make_room()
    stock = salt.fileclient.RemoteClient.get_file

    @functools.wraps(stock)
    def get_file(client: Any, /, *arguments: Any, **options: Any) -> Any:
        # With `file_client: local`, the same method reads this machine's own files.
        if not isinstance(client.channel, channel.Channel):
            return stock(client, *arguments, **options)
        began = time.monotonic()
        try:
            return Download(client, daemon, store, *arguments, **options).run()
        except SaltReqTimeoutError as error:
            seconds = int(time.monotonic() - began)
            raise SaltClientError(f"File client timed out after {seconds} seconds") from error

    salt.fileclient.RemoteClient.get_file = get_file


class Download:
    """From `path` on, the arguments are those of get_file."""

    def __init__(
        self,
        client: Any,
        daemon: channel.Daemon,
        store: partials.Store,
        path: str,
        dest: str | None = "",
        makedirs: bool = False,
        saltenv: str = "base",
        gzip: Any = None,
        cachedir: str | None = None,
    ) -> None:
        self._client, self._daemon, self._store = client, daemon, store
        self._url, saltenv_in_url = salt.utils.url.split_env(path)
        self._saltenv = saltenv_in_url or saltenv
        self._dest, self._makedirs, self._gzip, self._cachedir = dest, makedirs, gzip, cachedir
        self._load: dict[str, Any] = {}
        self._name = ""  # of the file in Salt's cache, as the master gives it
        self._written = ""
        self._bad_replies = 0
        self._first_size = 0

    def run(self) -> str | bool:
        """Where the file is, or False."""
        version = Version.in_reply(self._client.hash_file(self._url, self._saltenv))
        if not version:
            return False
        if self._dest and (os.path.isdir(self._dest) or self._dest.endswith(("/", "\\"))):
            self._dest = os.path.join(self._dest, os.path.basename(self._url))
        path = self._client._check_proto(self._url)
        present = self._dest or self._in_cache(path)
        sum_here = version.sum_of_file(present) if os.path.isfile(present) else None
        if sum_here == version.hsum:
            return present
        if self._dest and not os.path.isdir(directory := os.path.dirname(self._dest)):
            if not self._makedirs:
                return False
            os.makedirs(directory, exist_ok=True)
        self._load = {"cmd": "_serve_file", "path": path, "saltenv": self._saltenv}
        if self._gzip:
            self._load["gzip"] = int(self._gzip)
        if not self._fetch(version, sum_here):
            return False
        log.info("Fetching file from saltenv '%s', ** done ** '%s'", self._saltenv, path)
        return self._written

    def _fetch(self, version: Version, sum_before: str | None) -> bool:
        for reads_left in reversed(range(_MOST_READS)):
            with contextlib.ExitStack() as stack:
                content, last = self._read(version, stack)
                if content.hsum != version.hsum:
                    newest = self._ask_version()
                    content.is_wanted = False
                    if not newest or (newest == version and not (last.name or last.data)):
                        return False
                    # A master keeps a file's old hash for as long as its time is the same.
                    is_steady = newest == version and not last.data and content.hsum == sum_before
                    if is_steady:
                        log.warning("The master's hash of '%s' is out of date", self._load["path"])
                    else:
                        version, sum_before = newest, content.hsum
                        if reads_left or not self._is_one_read(content, last):
                            log.info("'%s' has changed; starting over", self._load["path"])
                            continue
                content.install()
                return True
        raise SaltClientError(f"'{self._load['path']}' keeps changing on the master")

    def _is_one_read(self, content: Content, last: Chunk) -> bool:
        """Then it is a whole version of the file, though one whose hash we were never told."""
        return bool(last.name) and content.size == self._first_size < _LESS_THAN_A_CHUNK

    def _read(self, version: Version, stack: contextlib.ExitStack) -> tuple[Content, Chunk]:
        """Until the content has that hash, or ends, or has changed. Gives the last chunk too."""
        name = partials.name_for((self._saltenv, self._load["path"]), version)
        began = time.monotonic()
        first = None if self._store.has(name) else self._first_chunk()
        seconds = time.monotonic() - began
        is_whole = first and (not first.data or version.matches(first.data))
        content = Content(version, None if is_whole else self._store.open(name), self._make_draft)
        stack.callback(content.close)
        content.resume()
        self._first_size = len(first.data) if first else -1
        if first and not content.size:
            content.add(first.data)
        if first and (is_whole or content.hsum == version.hsum):
            return content, first
        if not first or content.size != len(first.data):
            log.info("Resuming '%s' after %d bytes", self._load["path"], content.size)
        chunks = Chunks(self._daemon, self._load, self._client.channel.patience())
        stack.callback(progress.note, "transfer", None)
        with contextlib.closing(chunks):
            if first:
                chunks.follow(first, seconds)
            return content, self._read_rest(version, content, chunks)

    def _read_rest(self, version: Version, content: Content, chunks: Chunks) -> Chunk:
        total: int | None = None
        has_changed = False

        def show() -> None:
            progress.note("transfer", {"bytes": content.size, "total_bytes": total})

        def take_size(found: Any) -> None:
            nonlocal total
            if isinstance(found, dict) and (size := size_in(found.get("stat"))) is not None:
                total = chunks.end = size
            show()

        def take_hash(reply: Any) -> None:
            nonlocal has_changed
            has_changed = Version.in_reply(reply) != version

        chunks.ask_ahead(content.size)
        chunks.ask_beside("_file_find", take_size)
        checked_at = time.monotonic()
        while True:
            show()
            while not (chunk := self._checked(chunks.at(content.size))):
                pass
            content.add(chunk.data)
            if not chunk.data or has_changed or content.hsum == version.hsum:
                return chunk
            if time.monotonic() - checked_at > _CHECK_SECONDS:
                checked_at = time.monotonic()
                chunks.ask_ahead(content.size)
                chunks.ask_beside("_file_hash", take_hash)

    def _first_chunk(self) -> Chunk:
        while True:
            reply = self._client.channel.send({**self._load, "loc": 0}, raw=True)
            if chunk := self._checked(Chunk.in_reply(reply)):
                return chunk

    def _checked(self, chunk: Chunk | None) -> Chunk | None:
        self._bad_replies = 0 if chunk else self._bad_replies + 1
        if self._bad_replies >= _MOST_BAD_REPLIES:
            raise SaltClientError(f"The master fails to serve '{self._load['path']}'; see its log")
        if chunk and chunk.name:
            self._name = chunk.name
        return chunk

    def _ask_version(self) -> Version | None:
        """Of the master itself: any answer that is at hand is the one in doubt."""
        load = {"cmd": "_file_hash", "path": self._load["path"], "saltenv": self._saltenv}
        reply = self._daemon.ask("request", load, self._client.channel.patience())
        return Version.in_reply(salt.payload.loads(reply))

    def _in_cache(self, name: str) -> str:
        with self._client._cache_loc(name, self._saltenv, cachedir=self._cachedir) as path:
            return str(path)

    def _make_draft(self) -> Draft:
        self._written = self._dest or self._in_cache(self._name or self._load["path"])
        # What is now a file on the master may have been a directory.
        if not self._dest and os.path.isdir(self._written):
            salt.utils.files.rm_rf(self._written)
        return Draft(self._written, self._client.opts["cachedir"], in_cache=not self._dest)
