"""Checks the `holdfast` field that an agent adds to its events and returns.

An event on the bus does not show who sent it. `gate` keeps out what is sent under another's id, but
only where the master's protocol proves a sender.
"""

import base64
import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from . import codec

_VERSION = 1
# By name, since only recent releases of cryptography have ML-DSA.
_SELF_HASHING = {"Ed25519PublicKey", "MLDSA44PublicKey", "MLDSA65PublicKey", "MLDSA87PublicKey"}
_ADDED_TO_STATES = frozenset({"retcode", "jid", "id", "success", "return", "fun", "user", "_stamp"})
_MAX_FIELD = 8192  # holds the longest signature, which is ML-DSA-87's


@dataclass(frozen=True)
class AcceptedKey:
    pem: str
    changed: float  # when it was last written or accepted

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256("".join(self.pem.split()).encode()).hexdigest()[:32]


def proof_of(load: Mapping[str, Any]) -> dict[str, Any] | None:
    """The signature field, if it is well formed. That says nothing yet about its truth."""
    field = load.get("holdfast")
    if not isinstance(field, Mapping) or field.get("version") != _VERSION:
        return None
    texts = {key: field.get(key) for key in ("uid", "digest", "sig")}
    for text in texts.values():
        if not isinstance(text, str) or len(text) > _MAX_FIELD or not text.isprintable():
            return None
    return {**texts, "time": field["time"]} if isinstance(field.get("time"), int) else None


def vouches(
    key: AcceptedKey | None, proof: Mapping[str, Any] | None, kind: str, minion: str, subject: str
) -> bool:
    """Whether the minion signed a message about `subject`, whatever that message held."""
    public = _parse(key.pem) if key else None
    if public is None or proof is None:
        return False
    signed = ["holdfast-1", kind, minion, subject, proof["uid"], proof["time"], proof["digest"]]
    try:
        signature = base64.b64decode(proof["sig"])
        scheme = (
            (padding.PKCS1v15(), hashes.SHA256()) if isinstance(public, rsa.RSAPublicKey) else ()
        )
        public.verify(signature, codec.canonical(signed), *scheme)
    except (InvalidSignature, ValueError):
        return False
    return True


def is_signed_event(key: AcceptedKey | None, tag: str, load: Mapping[str, Any]) -> bool:
    return _is_signed(key, load, "event", tag, load.get("data"))


def is_signed_return(key: AcceptedKey | None, load: Mapping[str, Any]) -> bool:
    def covers(result: object) -> bool:
        content = [result, load.get("retcode"), load.get("success")]
        return _is_signed(key, load, "return", str(load.get("jid")), content)

    result = load.get("return")
    return covers(result) or (bool(load.get("retcode")) and covers(_as_sent(result)))


def _as_sent(result: object) -> object:
    """The master writes into the states of a failed `state.sls` before its job cache gets them."""
    if not isinstance(result, Mapping) or not all(isinstance(s, Mapping) for s in result.values()):
        return result
    return {
        name: {key: value for key, value in state.items() if key not in _ADDED_TO_STATES}
        for name, state in result.items()
    }


def _is_signed(
    key: AcceptedKey | None, load: Mapping[str, Any], kind: str, subject: str, content: object
) -> bool:
    proof = proof_of(load)
    if proof is None or not vouches(key, proof, kind, str(load.get("id")), subject):
        return False
    try:
        return bool(hashlib.sha256(codec.canonical(content)).hexdigest() == proof["digest"])
    except (RecursionError, ValueError):
        return False


@functools.lru_cache(maxsize=4096)
def _parse(pem: str) -> Any:
    """The key, if it is of a type that Salt has; else None."""
    try:
        key = serialization.load_pem_public_key(pem.encode())
    except (UnsupportedAlgorithm, ValueError):
        return None
    return key if isinstance(key, rsa.RSAPublicKey) or type(key).__name__ in _SELF_HASHING else None
