"""MessagePack for the values that Salt passes around."""

import datetime
from collections.abc import Mapping
from typing import Any

import msgpack

_DATETIME_EXT = 78
_DATETIME_FORMAT = "%Y%m%dT%H:%M:%S.%f"


def _encode_other(value: object) -> object:
    if isinstance(value, datetime.date):
        return msgpack.ExtType(_DATETIME_EXT, value.strftime(_DATETIME_FORMAT).encode())
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return list(value)
    return str(value)


def _decode_ext(code: int, data: bytes) -> object:
    if code == _DATETIME_EXT:
        return datetime.datetime.strptime(data.decode(), _DATETIME_FORMAT)
    return data


def pack(value: object) -> bytes:
    packed: bytes = msgpack.packb(value, default=_encode_other, unicode_errors="surrogatepass")
    return packed


def unpack(data: bytes) -> Any:
    return msgpack.unpackb(
        data, ext_hook=_decode_ext, strict_map_key=False, unicode_errors="surrogatepass"
    )


def canonical(value: object) -> bytes:
    """The bytes that an agent signs. Text is written as bin, as the wire blurs the two."""
    return pack(_with_bytes(value))


def _with_bytes(value: object) -> object:
    if isinstance(value, str):
        return value.encode(errors="surrogatepass")
    if isinstance(value, Mapping):
        return {_with_bytes(key): _with_bytes(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return tuple(_with_bytes(item) for item in value)
    return value
