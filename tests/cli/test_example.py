import re

import pytest


@pytest.fixture(autouse=True)
def example(workspace):
    assert workspace.sdl("new", ".").status == 0


def edit(workspace, old, new):
    path = workspace.root / "feeds/download.conf"
    path.write_text(path.read_text().replace(old, new, 1))


def test_download_then_compute(workspace):
    assert "a bundled sample" in workspace.run("download")
    assert workspace.data_files("data") == ["stg-airports/result.csv", "stg-departures/result.json"]
    workspace.run("compute")
    flights = {row["estArrivalAirport"]: row for row in workspace.load().read("btl-distances").to_pylist()}
    assert flights["LFLY"]["distance"] == pytest.approx(236.292, abs=0.001)
    assert [code for code, row in sorted(flights.items()) if row["could_be_done_by_rail"]] == [
        "EDDM",
        "LFLY",
        "LSZH",
    ]
    assert len(flights) == 5


def test_two_mistakes_are_reported_together_and_nothing_runs(workspace):
    edit(workspace, "ext-departures {", "NOPEext-departures {")
    edit(workspace, "CsvFileDataObject", "UnicornFileDataObject")
    before = workspace.snapshot()
    output = workspace.run("download", status=2)
    assert re.findall(r"^feeds/download.conf:\d+:\d+: error: (.*)", output, re.MULTILINE) == [
        "(DataObject~stg-airports) ClassNotFoundException: UnicornFileDataObject",
        "(Action~download-departures) key not found: DataObject~ext-departures",
    ]
    assert "type = UnicornFileDataObject\n      |            ^^^^^^^^^^^^^^^^^^^^^\n" in output
    assert 'did you mean "NOPEext-departures"' in output
    assert output.count("hint: did you mean") == 2
    assert workspace.snapshot() == before
    edit(workspace, "UnicornFileDataObject", "CsvFileDataObject")
    workspace.run("ids:download-airports", status=2)
    assert not (workspace.root / "data").exists()


def test_the_live_environment_is_valid(workspace):
    assert workspace.sdl("lint", "--env", "live").status == 0
    assert "opensky-network.org" in workspace.sdl("config", "--env", "live").stdout


def test_new_overwrites_nothing(workspace):
    edit(workspace, "download", "mine")
    before = workspace.snapshot()
    assert workspace.sdl("new", ".").status == 2
    assert workspace.snapshot() == before
