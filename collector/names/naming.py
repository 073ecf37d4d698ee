"""The names of one symbol."""

import re
from functools import lru_cache
from hashlib import sha256

from ...db.records import KernelName
from .demangle import demangle, demangle_kernel, leading_name
from .family import LIBRARY_KERNEL, library_job
from .mangled import stable_symbol, without_static_prefix
from .shorten import MAX_LENGTH, abbreviate, clipped
from .syntax import Signature, signature_of

_CACHE_SIZE = 16_384
_DIGEST_LENGTH = 8
_ROOM_BESIDE_DIGEST = MAX_LENGTH - _DIGEST_LENGTH - len(" []")
# void ns::step<float, ns::Tile<4>>(T1 const*, int)
_PLAIN = re.compile(r"(?:void )?((?:\w+::)*\w+(?:<[\w:<>, *-]*>)?)\([\w:<>, *&]*\)")
_NOT_PLAIN = ("operator", "> ", "const::", "volatile::")


@lru_cache(maxsize=_CACHE_SIZE)
def kernel_name(symbol: str) -> KernelName:
    """Any text gets a name, including a symbol that is not mangled, cut off or huge."""
    symbol = without_static_prefix(symbol)
    text = demangle_kernel(symbol)
    if text and (name := _plain_name(text)):
        return name
    signature = _signature(text)
    return _name_of(signature) if signature else _unread_name(symbol)


def _plain_name(text: str) -> KernelName | None:
    """Most kernels need no shortening, and to parse them would be a third of a large import's time."""
    plain = _PLAIN.fullmatch(text)
    if not plain or len(brief := plain[1]) > _ROOM_BESIDE_DIGEST or LIBRARY_KERNEL.match(brief):
        return None
    if any(sign in brief for sign in _NOT_PLAIN) or "__nv_" in text:
        return None
    full = text[plain.start(1) :]
    return KernelName(full, brief, _distinct(full, brief))


def _name_of(signature: Signature) -> KernelName:
    full = str(signature)
    job = library_job(signature)
    brief = abbreviate(job or signature, _ROOM_BESIDE_DIGEST)
    return KernelName(full, brief, _distinct(full, brief), family=job and str(job))


@lru_cache(maxsize=_CACHE_SIZE)
def function_name(symbol: str) -> str:
    """A short name for a device function or a variable. Overloads share it."""
    if symbol.startswith("$") and "$" in symbol[1:]:
        symbol = symbol.rpartition("$")[2] or symbol  # ptxas's copy of a function for one kernel: $kernel$function
    symbol = without_static_prefix(symbol)
    signature = _signature(demangle(symbol))
    return abbreviate(signature, MAX_LENGTH) if signature else _unread_name(symbol).brief


def _signature(text: str | None) -> Signature | None:
    return signature_of(text) if text else None


def _unread_name(symbol: str) -> KernelName:
    full = stable_symbol(symbol) if symbol.startswith("_Z") else symbol
    parts, end = leading_name(full)
    name = "::".join(part for part in parts if not part.startswith("_GLOBAL__N"))
    brief = name + ("<...>" if full[end : end + 1] == "I" else "") if name else full
    if len(brief) > MAX_LENGTH or len(full) > MAX_LENGTH:
        brief = clipped(brief, _ROOM_BESIDE_DIGEST)
    return KernelName(full, brief, _distinct(full, brief))


def _distinct(full: str, brief: str) -> str:
    if len(full) <= MAX_LENGTH:
        return full
    return f"{brief} [{sha256(full.encode(errors='backslashreplace')).hexdigest()[:_DIGEST_LENGTH]}]"
