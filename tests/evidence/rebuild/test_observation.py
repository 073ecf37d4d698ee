import pytest
from ptxwatch.db.metrics import BuildOutcome, KernelFigures, ModuleFigures
from ptxwatch.evidence.rebuild.observation import Observation


@pytest.mark.parametrize(
    ("stored", "figures"),
    [
        ({"producer": "ptxas", "registers": 51, "min_blocks": 2, "code_hash": "ab"}, KernelFigures(registers=51)),
        ({"constant_bytes": 61000}, ModuleFigures(61000)),
        ({"status": "failed", "has_kernels": False, "reason": "no"}, BuildOutcome("failed", False, "no")),
        (None, None),
    ],
)
def test_stored_figures_load_as_their_record_and_are_written_by_name(stored, figures):
    loaded = Observation.model_validate({"status": "ok", "figures": stored})
    assert (type(loaded.figures), loaded.figures) == (type(figures), figures)
    written = loaded.model_dump(mode="json")
    assert set(written) == {"status", "reason", "figures", "symbol"}
    assert (stored and {name: written["figures"][name] for name in stored}) == stored
    assert Observation.model_validate_json(loaded.model_dump_json()) == loaded
