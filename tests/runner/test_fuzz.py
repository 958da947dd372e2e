"""Whatever our own parsers are given, they answer or refuse; they never crash."""

import contextlib
import json
import math
import re
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from meshbench.catalog.choice import choose_vpn
from meshbench.catalog.loading import load_catalog
from meshbench.judge.checks import judge
from meshbench.model.errors import BadInputError
from meshbench.model.metrics import METRICS
from meshbench.model.names import parse_specs
from meshbench.model.netem import KEYWORDS, parse_netem
from meshbench.network.qdiscs import chain_commands
from meshbench.network.verification import verification_seconds
from meshbench.plan import sweeps
from meshbench.plan.cases import choose_cases
from meshbench.plan.options import parse_count, parse_percentage
from meshbench.results.run import Run
from meshbench.rigs.ssh.targets import parse_hosts
from meshbench.workloads.registry import headline_metric
from runner.recorded import FORMAT_1, FORMAT_2, FORMAT_4, attempts, command, with_command
from running import require

seeded = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
ODD = ["0", "1", "100", "1e999", "nan", "-1", "9" * 30, "٣", "²", "$(x)", "${x}", "'", '"', "\0"]
NUMBERS = ["0", "-1", "1e999", "NaN", "9" * 400, "0.0", "1e-320", "null", '"x"', "[]", ""]


def joined(words, separator=""):
    word = st.sampled_from([*words, *ODD]) | st.text(max_size=3)
    return st.lists(word, max_size=9).map(separator.join)


def any_attempt(data):
    recorded = [*attempts(), *attempts(FORMAT_4)]
    return recorded[data.draw(st.integers(0, len(recorded) - 1))]


documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([*ODD, "1ms", "1%"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["from", "to", "step", "name", "delay", "loss"]), inner)
    ),
    max_leaves=8,
)


@settings(seeded, max_examples=400)
@given(joined([*KEYWORDS, "gemodel", "1ms", "0ms", "2s", "0%", "1%", "100%", "1mbit"], " "))
def test_netems_words(words):
    try:
        netem = parse_netem(words)
    except ValueError:
        return
    assert 0 < verification_seconds(netem) < 300
    for line in chain_commands("eth0", netem, 1000, shaped=True):
        assert set(line) <= set("abcdefghijklmnopqrstuvwxyz0123456789 .%:")


@pytest.fixture(scope="module")
def catalog():
    require("nix-instantiate")
    return load_catalog()


@settings(seeded, max_examples=400)
@given(joined(["tcp:", "nebula:", "fan:", "mtu=", "bin=", "~", "streams=", "mss=", ",", "a=", "@"]))
def test_options(catalog, text):
    readers = [
        lambda: [choose_vpn(each, catalog) for each in parse_specs("--vpn", [text])],
        lambda: [choose_cases(each) for each in parse_specs("--workload", [text])],
        lambda: parse_hosts([text, "b=192.0.2.1"], {}),
        lambda: parse_percentage("--precision", text),
        lambda: parse_count("--lab-hosts", text, 2, 100),
    ]
    for read in readers:
        try:
            read()
        except BadInputError as error:
            assert str(error).endswith((".", "?"))


@settings(seeded, max_examples=400)
@given(st.dictionaries(st.sampled_from(["name", "delay", "jitter", "loss", "x"]), documents))
def test_a_studys_entries(entry):
    for expand in (sweeps.profile_words, sweeps.named_specs):
        with contextlib.suppress(sweeps.EntryError):
            assert 0 < len(expand(entry)) <= sweeps.MAX_COMBINATIONS


@settings(seeded, max_examples=600)
@given(st.data())
def test_a_tools_output_with_a_piece_replaced(data):
    attempt = any_attempt(data)
    command = attempt.commands[data.draw(st.integers(0, len(attempt.commands) - 1))]
    start = data.draw(st.integers(0, len(command.stdout)))
    end = start + data.draw(st.sampled_from([0, 1, 4, 40, 10**6]))
    piece = data.draw(st.sampled_from([*ODD, "", "[" * 5000, "null", "\n"]))
    damaged = command.stdout[:start] + piece + command.stdout[end:]
    verdict = judge(with_command(attempt, command.role, stdout=damaged))
    assert bool(verdict.reading) != bool(verdict.outcome.reason)


@pytest.fixture(scope="module", params=[FORMAT_1, FORMAT_2, FORMAT_4], ids=lambda path: path.name)
def one_trial(tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("run")
    shutil.copy(request.param / "manifest.json", folder)
    (folder / "attempts").mkdir()
    shutil.copy(next(request.param.glob("attempts/000003-*")), folder / "attempts")
    return folder


@settings(seeded, max_examples=200)
@given(st.data())
def test_a_run_folder_with_a_field_replaced(one_trial, data):
    file = data.draw(st.sampled_from(sorted(one_trial.rglob("*.json"))))
    original = file.read_text()
    node = document = json.loads(original)
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if not (isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 5))):
            break
        node = node[key]
    node[key] = data.draw(documents)
    file.write_text(json.dumps(document))
    try:
        for result in Run(one_trial).results():
            assert bool(result.reading) != bool(result.outcome.reason)
    except BadInputError as error:
        assert file.name == "manifest.json" and str(one_trial) in str(error)
    finally:
        file.write_text(original)


@settings(seeded, max_examples=1000)
@given(st.data())
def test_damaged_output_gives_a_reason_or_sound_values(data):
    original = any_attempt(data)
    role = data.draw(st.sampled_from(sorted({each.role for each in original.commands})))
    stream = data.draw(st.sampled_from(["stdout", "stdout", "stderr"]))
    text = getattr(command(original, role), stream)
    keys = sorted(set(re.findall(r"[a-z_]+\"?\s*[:=]\s*(?=\d)", text)))
    if keys and data.draw(st.booleans()):
        key, number = data.draw(st.sampled_from(keys)), data.draw(st.sampled_from(NUMBERS))
        text = re.sub(re.escape(key) + r"[\d.]+", lambda _: key + number, text)
    else:
        start = data.draw(st.integers(0, len(text)))
        end = data.draw(st.integers(start, len(text)))
        text = text[:start] + data.draw(st.text(max_size=5)) + text[end:]

    verdict = judge(with_command(original, role, **{stream: text}))
    assert bool(verdict.reading) != bool(verdict.outcome.reason)
    if verdict.reading:
        metrics = verdict.reading.metrics
        assert metrics.keys() <= METRICS.keys()
        assert all(0 <= value < math.inf for value in metrics.values())
        headlines = {headline_metric(original.trial.workload, METRICS), "rtt", "throughput"}
        assert headlines & {*metrics, *verdict.reading.exceeded, *verdict.reading.below}
