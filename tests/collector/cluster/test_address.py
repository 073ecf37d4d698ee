import socket

import pytest
from command_line import ptxwatch
from nights import make_project, request
from ptxwatch.collector.cluster import address
from ptxwatch.collector.cluster.address import address_of, named_scheduler
from ptxwatch.common.errors import InputError, WorkError
from ptxwatch.jobs.run import prepare


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        (" head:8786 ", "tcp://head:8786"),
        ("TLS://head:8786/", "tls://head:8786"),
        ("[::1]:8786", "tcp://[::1]:8786"),
        ("None", None),
        ("", None),
    ],
)
def test_addresses_as_people_type_them(tmp_path, text, meaning):
    assert named_scheduler(text, tmp_path) == meaning


@pytest.mark.parametrize("text", ["head", "http://head:8787/status", "head:port", "head:99999", "tcp://:1", "tcp://["])
def test_what_names_no_scheduler_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="names no scheduler"):
        named_scheduler(text, tmp_path)


def test_a_file_in_the_configuration_lies_beside_it_and_the_option_wins(tmp_path):
    make_project(tmp_path, more="scheduler = 'scheduler.json'")
    assert prepare(request(tmp_path)).scheduler == tmp_path / "scheduler.json"
    assert prepare(request(tmp_path, scheduler="none")).scheduler is None


def test_a_scheduler_file_that_is_missing_or_something_else(tmp_path):
    file = tmp_path / "scheduler.json"
    with pytest.raises(WorkError, match="no scheduler wrote"):
        address_of(file, 0, print)
    for text in ("[]", "{}", "address"):
        file.write_text(text)
        with pytest.raises(InputError, match="not a Dask scheduler file"):
            address_of(file, 0, print)


def test_without_dask_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(address, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install '\.\[cluster\]'"):
        named_scheduler("head:8786", tmp_path)


def test_an_address_where_no_scheduler_answers(tmp_path):
    with socket.socket() as mute:
        mute.bind(("127.0.0.1", 0))
        mute.listen()
        where, hurry = f"127.0.0.1:{mute.getsockname()[1]}", {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.3s"}
        done = ptxwatch("run", f"--scheduler={where}", cwd=make_project(tmp_path), status=3, env=hurry)
    assert done.stderr == f"ptxwatch: could not connect to a Dask scheduler at tcp://{where}: no answer\n"
