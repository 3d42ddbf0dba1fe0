"""A minion's signature is checked whatever the type of its key."""

import base64

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519, mldsa

from saltext.holdfast import codec
from saltext.holdfast.signatures import AcceptedKey, proof_of, vouches


@pytest.mark.parametrize(
    "kind",
    [
        ed25519.Ed25519PrivateKey,
        mldsa.MLDSA44PrivateKey,
        mldsa.MLDSA65PrivateKey,
        mldsa.MLDSA87PrivateKey,
    ],
)
def test_a_key_vouches_for_what_it_signed_alone(kind):
    private = kind.generate()
    form = serialization.PublicFormat.SubjectPublicKeyInfo
    key = AcceptedKey(
        private.public_key().public_bytes(serialization.Encoding.PEM, form).decode(), 0
    )
    signature = private.sign(codec.canonical(["holdfast-1", "event", "web1", "tag", "u", 1, "d"]))
    field = {"version": 1, "uid": "u", "time": 1, "digest": "d"}
    proof = proof_of({"holdfast": field | {"sig": base64.b64encode(signature).decode()}})
    assert vouches(key, proof, "event", "web1", "tag")
    assert not vouches(key, proof, "event", "web2", "tag")
