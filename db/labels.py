"""How a case and a kernel are named to the user."""

from .records import DEFAULT_VARIANT


def label_case(case: str, variant: str) -> str:
    """As `--case` takes it."""
    return case if variant == DEFAULT_VARIANT else f"{case}:{variant}"


def label_subject(case: str, variant: str, kernel: str | None) -> str:
    return label_case(case, variant) + (f" / {kernel}" if kernel else "")
