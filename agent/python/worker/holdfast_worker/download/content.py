"""What has come of one version of a file."""

from __future__ import annotations

from collections.abc import Callable

from holdfast_worker.download.draft import Draft
from holdfast_worker.download.partials import Partial
from holdfast_worker.file_version import Version


class Content:
    """It is in a partial file while there is room for that, and else in the destination's draft."""

    def __init__(
        self, version: Version, partial: Partial | None, make_draft: Callable[[], Draft]
    ) -> None:
        self._partial, self._make_draft = partial, make_draft
        self._draft: Draft | None = None
        self._digest = version.digest()
        self.size = 0
        self.is_wanted = True  # by a later job, if this one does not finish

    def resume(self) -> None:
        for piece in self._partial.pieces() if self._partial else ():
            self._count(piece)

    @property
    def hsum(self) -> str:
        return str(self._digest.hexdigest())

    def add(self, data: bytes) -> None:
        if not (self._partial and self._partial.append(data)):
            self._in_draft().file.write(data)
        self._count(data)

    def install(self) -> None:
        self._in_draft().commit()

    def close(self) -> None:
        if self._draft:
            self._draft.close()
        if self._partial:
            self._partial.close(keep=self.is_wanted)

    def _count(self, data: bytes) -> None:
        self._digest.update(data)
        self.size += len(data)

    def _in_draft(self) -> Draft:
        if not self._draft:
            self._draft = self._make_draft()
        if self._partial:
            self._draft.file.writelines(self._partial.pieces())
            self._draft.file.flush()
            partial, self._partial = self._partial, None
            partial.close(keep=False)
        return self._draft
