"""What a CUB or Thrust kernel does for its caller, apart from how one version of the library spells it.

A library type that is not listed here stays in the family. So a new one can cost a pairing, but not make a false one.
"""

import re
from collections.abc import Iterator
from typing import Literal

from .syntax import BracketedList, Signature, Term, children, head_of, is_local, parse, text_of, without_return_type

Role = Literal["data", "operation", "integer", "flag"]

# cub::detail::reduce::DeviceReduceKernel, at_cuda_detail::cub::DeviceScanKernel
LIBRARY_KERNEL = re.compile(r"(?:\w+::)?(cub|thrust)::")
_LIBRARY_TYPE = re.compile(r"(?:\w+::)?(?:cub|thrust)::|cuda::|std::")
# cub::DeviceReducePolicy<...>::Policy600, cub::detail::scan::policy_hub<...>, cub::DispatchSelectIf<...>::PtxPolicyT
_POLICY = re.compile(r"policy", re.IGNORECASE)
_INTEGER = re.compile(r"(?:unsigned )?(int|long|long long)")
_LITERAL = re.compile(r"true|false|-?\d+[ul]*")
_CV_AND_POINTERS = re.compile(r"(?: const| volatile| restrict|[*&])+$")

_PLACEHOLDERS = {
    *("void", "NullType", "null_type", "use_default", "tag", "streaming_context_t"),
    *("identity", "__identity", "identity_decomposer_t", "always_true", "always_true_predicate", "no_stencil_tag"),
}
"""They stand for an argument that the caller did not give."""
_HOLDERS = {"device_ptr", "pointer", "normal_iterator", "ScanTileState", "ReduceByKeyScanTileState"}
"""They hold data of the types in their arguments."""
_WRAPPERS = {
    *("op_wrapper_t", "__op_wrapper_t", "for_each_f", "wrapped_function", "__callable_permitting_copied_arguments"),
    *("transform_iterator", "transform_input_iterator_t"),
}
_RENAMED = {
    "Sum": "plus",
    "Max": "maximum",
    "Min": "minimum",
    "Equality": "equal_to",
    "counting_iterator_t": "counting_iterator",
}


def library_job(signature: Signature) -> Signature | None:
    """As in `cub::DeviceReduceKernel<float, plus, offset32>`. None unless it is a kernel of CUB or Thrust."""
    library = LIBRARY_KERNEL.match(signature.name)
    if library is None:
        return None
    name, arguments = signature.name, signature.arguments or []
    if name.endswith("::_kernel_agent") and arguments:  # Thrust's one launcher: its first argument does the work
        name, arguments = head_of(arguments[0]), arguments[1:]
    name = _kernel_label(name)

    policy = next((list(children(term)) for term in arguments if _is_policy(term)), [])
    parts = [part for term in arguments for part in _parts(term)]
    data, operations, integers, flags = (
        [text for role, text in parts if role == wanted] for wanted in ("data", "operation", "integer", "flag")
    )
    offset = integers[0] if integers else None
    if "RadixSort" in name and len(policy) >= 3:  # the policy is <key, value, offset>
        data, offset = _as_data(policy[:2]), text_of(policy[2])
        if name == "DeviceRadixSortInitKernel":
            operations += [f"clears<{', '.join(integers)}>"]
        if any(flag != "0" for flag in flags):
            operations += ["flags" + "".join(flags)]
    elif name.startswith("DeviceReduce") and len(policy) >= 3:  # the policy is <accumulator, offset, operator>
        data += _as_data(policy[:1])
        operations = sorted(operations) + _reduction_pass(name, arguments, offset, text_of(policy[1]))
        offset = text_of(policy[1])
    elif name.startswith("DeviceHistogram"):
        data, offset = data + integers[:1], integers[-1] if integers else None
        operations += ["x".join(flags)] if flags else []
    elif name == "DeviceScanInitKernel":  # once one kernel for both widths; the 32-bit one carries on its history
        offset = text_of(policy[3]) if len(policy) >= 4 and "long" in text_of(policy[3]) else None
    else:
        operations += [f"mode{flag}" for flag in flags if flag != "0"]

    labels = dict.fromkeys([*data, *operations, *_offset_label(offset)])
    return Signature(f"{library[1]}::{name}", [parse(label) or [label] for label in labels] or None, None)


def _kernel_label(name: str) -> str:
    """`DeviceScanKernel` says all; `static_kernel` and `InitAgent` need their namespace."""
    *scopes, last = [part.lstrip("_") for part in name.split("::")]
    if last.endswith("Kernel") or not scopes or last.startswith(scopes[-1]) or scopes[-1] in ("cub", "detail"):
        return last
    return f"{scopes[-1]}::{last}"


def _reduction_pass(name: str, arguments: list[Term], offset: str | None, policy_offset: str) -> list[str]:
    """The single-tile kernel is built twice: for a small input, and for the partial results of a large one."""
    if "SingleTile" not in name or len(arguments) < 2:
        return []
    if offset != policy_offset:
        return ["second_pass"]
    return [] if text_of(arguments[1]).endswith("*") else ["from_iterator"]


def _offset_label(offset: str | None) -> list[str]:
    """Thrust builds a kernel for each width. The sign has changed between versions."""
    match = _INTEGER.fullmatch(offset or "")
    return [] if match is None else ["offset32" if match[1] == "int" else "offset64"]


def _is_policy(term: Term) -> bool:
    scopes = "".join(piece for piece in term if isinstance(piece, str))
    return bool(LIBRARY_KERNEL.match(scopes) and _POLICY.search(scopes)) and not is_local(term)


def _as_data(terms: list[Term]) -> list[str]:
    return [text for term in terms for role, text in _parts(term) if role != "flag"]


def _data_parts(terms: list[Term]) -> list[tuple[Role, str]]:
    return [("data", text) for text in _as_data(terms)]


def _parts(term: Term) -> Iterator[tuple[Role, str]]:
    if not term or _is_policy(term):
        return
    text = text_of(term)
    bare = _CV_AND_POINTERS.sub("", text)
    if isinstance(term[0], BracketedList) and _LIBRARY_TYPE.match(text[1:]):
        # (cub::SortOrder)1 was once `true`. Of another enum, only the default is known to match the bool it replaced.
        value = text_of(term[1:])
        yield "flag", value if value == "0" or "SortOrder" in text else f"_{value}"
    elif _LITERAL.fullmatch(text):
        yield "flag", {"false": "0", "true": "1"}.get(text, text)
    elif _INTEGER.fullmatch(text):
        yield "integer", text
    elif _LIBRARY_TYPE.match(head_of(without_return_type(term))):
        yield from _library_parts(without_return_type(term), is_pointee=bare != text)
    elif bare not in _PLACEHOLDERS:
        yield "data" if bare != text or bare in ("float", "double") else "operation", bare


def _library_parts(term: Term, is_pointee: bool) -> Iterator[tuple[Role, str]]:
    *scopes, name = _CV_AND_POINTERS.sub("", head_of(term)).split("::")
    arguments = list(children(term))
    member = _CV_AND_POINTERS.sub("", "".join(piece for piece in term[1:] if isinstance(piece, str)))
    if name in _PLACEHOLDERS:
        return
    if name in _HOLDERS:
        yield from _data_parts(arguments)
    elif name in _WRAPPERS:
        yield from (part for argument in arguments for part in _parts(argument) if part[0] != "integer")
    elif member and not is_local(term):  # DispatchHistogram<...>::ScaleTransform: the class that holds it has changed
        yield from _data_parts(arguments)
        yield "operation", member.removeprefix("::")
    else:
        if name == "functor":  # __fill::functor
            name = scopes[-1].lstrip("_")
        inner = [text for argument in arguments for _, text in _parts(argument)]
        label = _RENAMED.get(name, name) + (f"<{', '.join(inner)}>" if inner else "") + member
        yield "data" if is_pointee else "operation", label
