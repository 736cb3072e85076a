import json

import pytest

from sdl.engines.duckdb.engine import DuckDbEngine
from sdl.lineage.profile import profile_of
from tests.lineage.projects import copy, source, sql, target

COLUMNS = """select id, if(id < 5, null, id % 2 = 0) flag, concat('n', id % 3) few, repeat('x', id) text,
  id / 4 real, if(id = 0, double('nan'), if(id = 1, double('inf'), double(id))) odd,
  cast(id / 100 as decimal(8, 2)) money, if(id = 0, -9223372036854775808, 9223372036854775807 - id) wide,
  if(id % 2 = 0, 1, -1) * 1e305 * id huge, date_add(date '2024-01-01', int(id)) day,
  timestamp_seconds(id * 60) at, cast(timestamp_seconds(id) as timestamp_ntz) clock, binary(string(id)) bytes,
  array_repeat(1, int(id % 3)) list, map(id % 2, 'a') pairs, named_struct('a', id % 4) `odd ``name`,
  cast(null as int) nothing from range(1200)"""


@pytest.fixture
def filled(workspace):
    workspace.write("in/seed/1.csv", "n\n1\n")
    zone = 'global.sparkOptions."spark.sql.session.timeZone" = "Asia/Tokyo"\n'
    workspace.config(zone + source("seed") + target("a") + copy("seed", "a", sql(COLUMNS)))
    workspace.run()
    return workspace


def test_every_type_in_two_scans(filled, monkeypatch):
    scans, rows = [], DuckDbEngine.rows
    monkeypatch.setattr(DuckDbEngine, "rows", lambda *arguments: scans.append(1) or rows(*arguments))
    profile = profile_of(filled.load().pipeline, "a")
    assert (profile.rows, len(scans)) == (1200, 2)

    def summary(column):
        first = column.histogram and (
            column.histogram.of,
            column.histogram.bars[0].label,
            column.histogram.bars[0].count,
        )
        return column.nulls, column.distinct, column.min, column.max, first

    found = {column.name: summary(column) for column in profile.columns}
    assert found.pop("wide")[4][2] == 1
    assert found.pop("huge")[4][0] == "ranges"
    assert found == {
        "id": (0, 1200, "0", "1199", ("ranges", "0 to 119", 120)),
        "flag": (5, 2, "false", "true", ("values", "false", 598)),
        "few": (0, 3, "n0", "n2", ("values", "n0", 400)),
        "text": (0, 1200, "", "x" * 80 + "...", ("lengths", "0 to 119", 120)),
        "real": (0, 1200, "0.0", "299.75", ("ranges", "0 to 29.975", 120)),
        "odd": (0, 1200, "2.0", "NaN", ("ranges", "2 to 121.7", 120)),
        "money": (0, 1200, "0.00", "11.99", ("ranges", "0 to 1.199", 120)),
        "day": (0, 1200, "2024-01-01", "2027-04-14", ("ranges", "2024-01-01 to 2024-04-29", 120)),
        "at": (
            0,
            1200,
            "1970-01-01 09:00:00",
            "1970-01-02 04:59:00",
            ("ranges", "1970-01-01 09:00:00 to 1970-01-01 10:59:54", 120),
        ),
        "clock": (
            0,
            1200,
            "1970-01-01 09:00:00",
            "1970-01-01 09:19:59",
            ("ranges", "1970-01-01 09:00:00 to 1970-01-01 09:01:59", 120),
        ),
        "bytes": (0, 1200, None, None, ("lengths", "1", 10)),
        "list": (0, 3, None, None, ("lengths", "0", 400)),
        "pairs": (0, 2, None, None, ("lengths", "1", 1200)),
        "odd `name": (0, 4, None, None, None),
        "nothing": (1200, 0, None, None, None),
    }
    for column in (column for column in profile.columns if column.histogram):
        assert column.histogram.others == (2 if column.name == "odd" else 0)
        assert (
            sum(bar.count for bar in column.histogram.bars) + column.histogram.others + column.nulls == 1200
        )


def test_the_latest_is_stored_and_masked_as_the_config_is_now(workspace):
    workspace.write("in/a/1.csv", "n,word\n1,\x1b[2Jboo\n")
    workspace.config(source("a") + "actions {}")
    assert "has no profile" in workspace.sdl("profile", "a", "--stored").output
    text = workspace.sdl("profile", "a").stdout
    assert "word: values\n  \\x1b[2Jboo  1  ####" in text
    assert workspace.sdl("profile", "a", "--stored").stdout == text
    workspace.config(source("a", extra="sensitiveColumns = [word]") + "actions {}")
    stored = workspace.sdl("profile", "a", "--stored", "--format", "json").stdout
    assert (json.loads(stored)["version"], "boo" in stored) == (1, False)
    for content, words in (("{", "damaged"), ('{"version": 9}', "format 9")):
        workspace.write(".sdl/profiles/a.json", content)
        assert words in workspace.sdl("profile", "a", "--stored").output


def test_no_rows(workspace):
    workspace.write("in/a/1.csv", "n\n")
    workspace.config(source("a", "n int") + "actions {}")
    assert "a: 0 rows" in workspace.sdl("profile", "a").stdout
