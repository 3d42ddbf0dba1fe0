"""Encrypts and authenticates what goes into a database, with a key that stays under `pki_dir`."""

import contextlib
import hmac
import os
import secrets
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from .. import codec, files
from ..errors import SealError, StoreError

KEY_FILE = "holdfast.key"
_KEY_BYTES = 32
_NONCE_BYTES = 12
_MAC_BYTES = 16


class Cipher:
    def __init__(self, key: bytes) -> None:
        self._aes = AESGCM(hmac.digest(key, b"seal", "sha256"))
        self._mac_key = hmac.digest(key, b"mac", "sha256")
        self.key_id = hmac.digest(key, b"id", "sha256")[:8].hex()

    @classmethod
    def load(cls, pki_dir: Path, shared_secret: Path) -> "Cipher":
        path = pki_dir / KEY_FILE
        try:
            if not path.exists():
                _create(path, shared_secret)
            key = bytes.fromhex(path.read_text())
        except OSError as error:
            raise StoreError(f"cannot use {path}: {error.strerror}") from None
        except ValueError:
            key = b""
        if len(key) != _KEY_BYTES:
            raise StoreError(f"{path} must hold {2 * _KEY_BYTES} hexadecimal digits")
        return cls(key)

    def seal(self, value: object, purpose: str) -> bytes:
        """`purpose` must be given again to open it, so a blob is useless in another row."""
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return nonce + self._aes.encrypt(nonce, codec.pack(value), purpose.encode())

    def open(self, sealed: bytes | memoryview, purpose: str) -> Any:
        nonce, body = bytes(sealed[:_NONCE_BYTES]), bytes(sealed[_NONCE_BYTES:])
        try:
            return codec.unpack(self._aes.decrypt(nonce, body, purpose.encode()))
        except (InvalidTag, ValueError):
            raise SealError(f"the record was altered, or {KEY_FILE} has changed") from None

    def mac(self, *parts: object) -> str:
        return hmac.digest(self._mac_key, codec.pack(parts), "sha256")[:_MAC_BYTES].hex()


def _create(path: Path, shared_secret: Path) -> None:
    # Masters that share a key pair, as those of a cluster do, arrive at the same key unaided.
    if shared_secret.exists():
        key = hmac.digest(shared_secret.read_bytes().strip(), b"saltext.holdfast", "sha256")
    else:
        key = secrets.token_bytes(_KEY_BYTES)
    with files.draft_of(path) as draft:
        draft.write_text(key.hex() + "\n")
        files.sync(draft)
        # Several workers get here at once. A link fails for all but the first.
        with contextlib.suppress(FileExistsError):
            os.link(draft, path)
    files.sync(path.parent)
