"""The two binary columns of a pod's row: its uid and its facts."""

import re
import uuid

import msgspec

from service.history.facts import PodFacts

UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}")

_decode_facts = msgspec.msgpack.Decoder(PodFacts).decode
pack_facts = msgspec.msgpack.encode


def pack_uid(uid: str) -> bytes:
    """A UUID as its 16 bytes, which saves a fifteenth of all storage. Other text is padded to be longer."""
    return bytes.fromhex(uid.replace("-", "")) if UUID.fullmatch(uid) else uid.encode().ljust(17, b"\0")


def unpack_uid(packed: bytes) -> str:
    return str(uuid.UUID(bytes=packed)) if len(packed) == 16 else packed.rstrip(b"\0").decode()


def unpack_facts(packed: bytes, last_seen: int) -> PodFacts:
    facts = _decode_facts(packed)
    facts.last_seen = last_seen  # unchanged batches are folded into the column alone
    return facts
