"""Whatever happens to a log, a figure is its kernel's or is left out and counted."""

from hypothesis import given, settings
from hypothesis import strategies as st
from made_up_logs import contents_of, kernels_in, linked, record
from ptxwatch.collector.imports.logs import IN_DOUBT

FUNCTION = (
    "ptxas info    : Function properties for helper\n"
    "    999 bytes stack frame, 999 bytes spill stores, 999 bytes spill loads\n"
)


@st.composite
def jobs(draw):
    """Each compiler's lines, and every kernel's number, which all its figures follow from. Archs share names."""
    shape = draw(st.lists(st.lists(st.booleans(), min_size=1, max_size=4), min_size=1, max_size=4))
    links = draw(st.booleans())
    lines, numbers = [], {}
    for job, kernels in enumerate(shape):
        arch, text = ("sm_80", "sm_86")[job % 2], ""
        for index, has_function in enumerate(kernels):
            symbol, number = f"k{job // 2}_{index}", 10 + len(numbers)
            numbers[symbol, arch] = number
            if links:
                text += linked(symbol, number, arch, stack=number * 8, smem=number * 100)
            else:
                text += record(symbol, number, arch, number * 8, number * 4, number * 100) + FUNCTION * has_function
        lines.append(text.splitlines(keepends=True))
    return lines, numbers


def mixed(lines, random, prefix=""):
    waiting, out = {job: list(own) for job, own in enumerate(lines)}, []
    while waiting:
        job = random.choice(list(waiting))
        count = random.randint(1, 6)
        out += [prefix.format(job) + line for line in waiting[job][:count]]
        del waiting[job][:count]
        waiting = {job: own for job, own in waiting.items() if own}
    return "".join(out)


def truthful(log, numbers):
    contents = contents_of(log)
    found = kernels_in(contents)
    for (symbol, arch), kernel in found.items():
        # A cut can take away the arch, never change it.
        (number,) = [n for key, n in numbers.items() if key in ((symbol, arch), (symbol, key[1] * (not arch)))
                     and n == kernel.registers]  # fmt: skip
        assert kernel.stack in (None, number * 8)
        assert kernel.spill_stores in (None, number * 4)
        assert kernel.smem in (None, number * 100)
    return len(found), contents.left_out[IN_DOUBT]


@settings(max_examples=150)
@given(jobs(), st.randoms(use_true_random=False))
def test_interleaving(built, random):
    lines, numbers = built
    assert sum(truthful(mixed(lines, random), numbers)) == len(numbers)


@given(jobs(), st.randoms(use_true_random=False), st.sampled_from(["{}>  ", "#1{} 3.25 ", "12:00:01 [rank{}]: "]))
def test_interleaving_is_undone_where_lines_name_their_job(built, random, prefix):
    lines, numbers = built
    assert truthful(mixed(lines, random, prefix), numbers) == (len(numbers), 0)


@given(jobs(), st.text(st.characters(categories=["L", "N", "P", "S", "Zs"], exclude_characters="{}\\"), max_size=40))
def test_any_prefix(built, prefix):
    lines, numbers = built
    log = "".join(f"{prefix} {line}" for own in lines for line in own)
    assert truthful(log, numbers) == (len(numbers), 0)


@settings(max_examples=150)
@given(jobs(), st.randoms(use_true_random=False))
def test_a_mixed_log_cut_at_its_end(built, random):
    lines, numbers = built
    log = mixed(lines, random)
    cut = log[: random.randrange(len(log))]
    assert sum(truthful(cut, numbers)) >= cut.count(" registers")


@given(jobs(), st.randoms(use_true_random=False))
def test_cuts_at_both_ends_cost_only_the_records_there(built, random):
    lines, numbers = built
    log = "".join(line for own in lines for line in own)
    start, end = sorted(random.randrange(len(log)) for _ in range(2))
    found, _ = truthful(log[start:end], numbers)
    assert found >= log[start:end].count(" registers") - 2
