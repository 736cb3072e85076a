import json
import shutil
import subprocess
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

HERE = Path(__file__).parent
VECTORS = [json.loads(line) for line in (HERE / "vectors.jsonl").read_text("utf-8").splitlines()]
KEY = "correct-horse-16"


def step(verb, key=KEY, columns="v", algorithm="GCM", attribute="key"):
    settings = f'{attribute} = "{key}", algorithm = {algorithm}, {verb.lower()}Columns = [{columns}]'
    return f"{{ type = {verb}ColumnsTransformer, {settings} }}"


@pytest.mark.parametrize("key", sorted({vector["key"] for vector in VECTORS}))
def test_agrees_with_javas_vectors(pipeline, key):
    def column(name):
        return {"v": [None, *(vector[name] for vector in VECTORS if vector["key"] == key), None]}

    for algorithm in ("GCM", "ECB"):
        pipeline.copy(step("Decrypt", key, algorithm=algorithm))
        assert pipeline.simulate(column(algorithm)).to_pydict() == column("text")
    pipeline.copy(step("Encrypt", key, algorithm="ECB"))
    assert pipeline.simulate(column("text")).to_pydict() == column("ECB")


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a Java development kit")
def test_java_reads_what_gcm_writes(pipeline):
    pipeline.copy(step("Encrypt", columns="v, n"))
    found = pipeline.run({"v": ["Zürich", "Zürich"], "n": [1, -2]}).to_pydict()
    assert found["v"][0] != found["v"][1]
    command = ["java", HERE / "Vectors.java", KEY]
    plain = subprocess.check_output(command, input="\n".join(found["v"] + found["n"]), encoding="utf-8")
    assert plain.split() == ["Zürich", "Zürich", "1", "-2"]


def test_gcm_restores_types_after_storage(pipeline):
    table = pa.table(
        {
            "i": pa.array([1, None], pa.int32()),
            "d": pa.array([Decimal("-1.50"), None], pa.decimal128(38, 10)),
            "x": [0.1 + 0.2, None],
            "b": [True, None],
            "day": [date(2024, 2, 29), None],
            "at": [datetime(2024, 1, 1, 1, 2, 3, 4, UTC), None],
            "s": ["007", None],
        }
    )
    columns = ", ".join(table.column_names)
    pipeline.copy(step("Encrypt", columns=columns))
    encrypted = pipeline.run(table)
    assert set(encrypted.schema.types) == {pa.string()}
    pipeline.copy(step("Decrypt", columns=columns))
    assert pipeline.run(encrypted) == table


@pytest.mark.parametrize("algorithm", ["GCM", "ECB"])
@pytest.mark.parametrize("values", [[], [None], [str(n) if n % 7 else None for n in range(60_000)]], ids=len)
def test_round_trip(pipeline, algorithm, values):
    pipeline.copy(step("Encrypt", algorithm=algorithm) + ", " + step("Decrypt", algorithm=algorithm))
    table = pa.table({"v": pa.array(values, pa.string()), "id": pa.array(range(len(values)), pa.int64())})
    assert pipeline.run(table) == table


@pytest.mark.parametrize("algorithm", ["GCM", "ECB"])
@pytest.mark.parametrize(
    ("value", "message"), [(None, "key is wrong"), ("no secret", "not Base64"), ("", "damaged")]
)
def test_what_cannot_be_decrypted_fails(pipeline, algorithm, value, message):
    pipeline.copy(step("Decrypt", algorithm=algorithm))
    output = pipeline.failure({"v": [VECTORS[1][algorithm] if value is None else value]}, "Exec")
    assert 'cannot decrypt "v"' in output and message in output and KEY not in output


def test_key_length_is_checked_in_lint_without_showing_the_key(pipeline, workspace):
    pipeline.copy(step("Encrypt", "too-short-key"))
    outcome = workspace.sdl("lint", "feeds")
    assert outcome.status == 2 and "this has 13" in outcome.output and "too-short-key" not in outcome.output


@pytest.mark.parametrize(
    ("attribute", "reference"), [("key", "###ENV#TEST_KEY###"), ("keyVariable", "ENV#TEST_KEY")]
)
def test_key_from_a_secret(pipeline, workspace, monkeypatch, attribute, reference):
    pipeline.copy(step("Encrypt", reference, algorithm="ECB", attribute=attribute))
    assert workspace.sdl("lint", "feeds").status == 0
    pipeline.store({"v": ["42"]})
    monkeypatch.setenv("TEST_KEY", "too-short-secret!")
    output = workspace.run(status=3)
    assert "this has 17" in output and "too-short" not in output and "Init" not in output
    monkeypatch.setenv("TEST_KEY", VECTORS[1]["key"])
    assert pipeline.run({"v": ["42"]})["v"].to_pylist() == [VECTORS[1]["ECB"]]
