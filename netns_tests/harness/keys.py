"""RSA keys by name, made once and cached: making them is much of what starting Salt costs."""

import contextlib
import functools
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from .installed import cache_directory


@dataclass(frozen=True)
class KeyPair:
    """Both halves as PEM, in Salt's formats."""

    private: str
    public: str

    def install(self, directory: Path, name: str) -> None:
        """Write NAME.pem and NAME.pub."""
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        (directory / f"{name}.pem").write_text(self.private)
        (directory / f"{name}.pem").chmod(0o400)
        (directory / f"{name}.pub").write_text(self.public)


@functools.cache
def key_pair(name: str) -> KeyPair:
    """The same name always gives the same key."""
    path = cache_directory() / "test-keys" / f"{name}.pem"
    if not path.exists():
        _generate(path)
    private = path.read_bytes()
    key = serialization.load_pem_private_key(private, None, unsafe_skip_rsa_key_validation=True)
    public = key.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    return KeyPair(private.decode(), public.decode())


def _generate(path: Path) -> None:
    pem = rsa.generate_private_key(public_exponent=65537, key_size=2048).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
        draft.write(pem)
        draft.flush()
        # A link never replaces, so of two runs that race, both use the winner's key.
        with contextlib.suppress(FileExistsError):
            os.link(draft.name, path)
