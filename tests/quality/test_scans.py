"""How many queries the checks add to a run."""

import pytest

from sdl.engines.duckdb.session import Session

SHARED = """
    constraints = [{ name = a, expression = "amount > 0" }, { name = b, expression = "id > 0" }]
    expectations = [
      { type = SQLExpectation, name = c, aggExpression = "max(day)", scope = All }
      { type = SQLFractionExpectation, name = d, countConditionExpression = "id = 1" }
      { type = UniqueKeyExpectation, name = e, key = [id] }
    ]
"""


@pytest.mark.parametrize(
    ("settings", "added"),
    [
        ({"out": 'expectations = [{ type = CountExpectation, expectation = "> 0" }]'}, 0),
        ({"out": SHARED}, 1),
        ({"src": SHARED}, 1),
    ],
)
def test_the_checks_of_an_object_share_a_scan(pipe, monkeypatch, settings, added):
    scans, cursor = [], Session.cursor

    def counting(session, frame=None):
        scans.append(bool(frame and frame.size))
        return cursor(session, frame)

    monkeypatch.setattr(Session, "cursor", counting)
    pipe.configure()
    pipe.load("1,1")
    plain = sum(scans)
    pipe.configure(**settings)
    pipe.load("1,1")
    assert sum(scans) - 2 * plain == added
