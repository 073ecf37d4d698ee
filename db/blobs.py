"""Sources and logs, stored once by the hash of their content."""

import hashlib
import zlib

from sqlalchemy import Connection, select

from .damage import decoding
from .schema import blobs


def content_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def store_blob(connection: Connection, content: bytes) -> str:
    key = content_hash(content)
    if connection.scalar(select(blobs.c.hash).where(blobs.c.hash == key)) is None:
        connection.execute(blobs.insert(), {"hash": key, "zlib": zlib.compress(content)})
    return key


def load_blob(connection: Connection, key: str) -> bytes:
    packed = connection.execute(select(blobs.c.zlib).where(blobs.c.hash == key)).scalar_one()
    with decoding("a stored source or log"):
        return zlib.decompress(packed)
