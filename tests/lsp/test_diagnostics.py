import os

import pytest
from lsprotocol import types
from lsprotocol.types import DiagnosticSeverity, Position

from tests.lsp.editor import Editor, position_of
from tests.lsp.shop import ACTIONS, FILES, OBJECTS, PROD, QUERY, SHARED, changed


@pytest.mark.parametrize(
    ("name", "old", "new", "marked", "fixed"),
    [
        (ACTIONS, "inputId =", "inputID =", "inputID", True),
        (ACTIONS, "CopyAction", "CopyActon", "CopyActon", True),
        (ACTIONS, '"raw-orders"]', '"raw-ordrs"]', '"raw-ordrs"', True),
        (ACTIONS, "amount from", "amont from", "amont", True),
        (ACTIONS, "from raw_orders", "from raw_ordrs", "raw_ordrs", True),
        (ACTIONS, "t.total,", "t.totl,", "t.totl", True),
        (OBJECTS, "Overwrite", "Overwrit", "Overwrit", True),
        (OBJECTS, '${lake.root}"/orders', '${lake.rot}"/orders', "${lake.rot}", True),
        (QUERY, "sum(", "summ(", "summ", True),
        (QUERY, "o.amount", "o.amout", "o.amout", True),
        (SHARED, "ParquetFile", "ParqetFile", "ParqetFileDataObject", True),
        (ACTIONS, "outputId = orders", "outputId = orders\n    metadata {", "{", False),
        (ACTIONS, 'from raw_orders" }]', "from raw_orders }]", '"', False),
    ],
)
def test_a_mistake_is_marked_while_unsaved_and_its_fix_mends_it(editor, name, old, new, marked, fixed):
    assert editor.type(name).diagnostics(name) == []
    editor.type(name, changed(name, old, new))
    assert editor.marked(name)[0] == marked
    editor.position = editor.diagnostics(name)[0].range.start
    assert editor.fixes()[:1] == [FILES[name]] * fixed
    assert editor.type(name, FILES[name]).diagnostics(name) == []


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        (ACTIONS, "id, amount", "id, '😀 é \\u00e9 \\\" \u2028' as x, amont‸"),
        (ACTIONS, "t.total,", "t.total, '😀\f😀' as x, (select amont‸ from orders),"),
        (QUERY, "group by o.id", "/* 😀 */ where amont‸ > 0 group by o.id"),
    ],
)
def test_columns_count_utf_16(editor, name, old, new, line_end):
    editor.type(name, changed(name, old, new).replace("\n", line_end))
    assert editor.marked(name) == ["amont"]
    assert editor.diagnostics(name)[0].range.end == editor.position
    assert editor.fixes()[0] == editor.text(name).replace("amont", "amount")
    assert editor.complete()["amount"].text_edit.range == editor.diagnostics(name)[0].range


def test_an_edit_shows_in_files_that_are_not_open_until_it_is_discarded(editor):
    editor.type(ACTIONS).type(OBJECTS, changed(OBJECTS, "amount double", "price double"))
    assert editor.marked(ACTIONS) == ["amount"]
    editor.close(OBJECTS)
    editor.until(lambda: not editor.diagnostics(ACTIONS))
    editor.type(ACTIONS, changed(ACTIONS, "id, amount", "id"))
    assert editor.marked(QUERY) == ["o.amount"]
    editor.close(ACTIONS)
    editor.until(lambda: not editor.diagnostics(QUERY))


def test_files_count_before_they_are_saved(editor):
    editor.type(
        ACTIONS, changed(ACTIONS, "outputId = orders", "outputId = new").replace("totals.sql", "new.sql")
    )
    assert editor.marked(ACTIONS) == ["new", '"sql/new.sql"']
    editor.type("feeds/new.conf", 'dataObjects.new { type = ParquetFileDataObject, path = "new" }')
    editor.type("sql/new.sql", "select * from nowhere")
    assert (editor.marked(ACTIONS), editor.marked("sql/new.sql")) == ([], ["nowhere"])


def _chain():
    step = """
        dataObjects.s{0} {{ type = ParquetFileDataObject, path = "s/{0}" }}
        actions.s{0} {{ type = CopyAction, inputId = s{1}, outputId = s{0} }}"""
    text = 'dataObjects.s0 { type = CsvFileDataObject, path = "s/0", schema = "a int" }'
    text += "".join(step.format(number + 1, number) for number in range(120))
    text += """
        actions.first { type = CopyAction, inputId = s0, outputId = top, transformer.sqlCode = "select b from s0" }
        actions.s120.transformer.sqlCode = "select c from s119" """
    return text


def test_an_edit_that_reaches_many_actions_shows_its_own_mistake_first(editor):
    editor.type("feeds/chain.conf", _chain()).until(lambda: editor.marked("feeds/chain.conf") == ["b", "c"])
    messages = [message for message in editor.history if message.uri == editor.uri("feeds/chain.conf")]
    assert [len(message.diagnostics) for message in messages] == [1, 2]


def test_a_mistake_far_down_stays_marked_while_an_edit_is_followed(editor):
    name = "feeds/chain.conf"
    editor.type(name, _chain()).until(lambda: editor.marked(name) == ["b", "c"])
    editor.history.clear()
    declared = 'dataObjects.s119.schema = "a int"\n'
    editor.type(name, declared + _chain()).type(
        name, declared + _chain().replace('"a int"', '"a int, z int"')
    )
    assert [len(message.diagnostics) for message in editor.history] == [2, 2]


def test_a_range_edits_the_text_though_whole_texts_are_asked_for(editor):
    editor.type(ACTIONS, "# 🙂\f\n" + FILES[ACTIONS])
    start = editor.text(ACTIONS).index("amount")
    place = types.Range(*(position_of(editor.text(ACTIONS), at) for at in (start, start + 2)))
    changes = [types.TextDocumentContentChangePartial(place, text) for text in ("xx", "an")]
    document = types.VersionedTextDocumentIdentifier(10**6, editor.uri(ACTIONS))
    editor.notify(types.TEXT_DOCUMENT_DID_CHANGE, types.DidChangeTextDocumentParams(document, changes))
    editor.until(lambda: editor.diagnostics(ACTIONS))
    assert ['"anount"' in found.message for found in editor.diagnostics(ACTIONS)] == [True]


def test_a_change_by_another_program_shows(editor):
    editor.type(ACTIONS).save({"feeds/more/more.conf": "dataObjects.more.type = Nothing"})
    editor.until(lambda: editor.diagnostics("feeds/more/more.conf"))
    assert editor.marked("feeds/more/more.conf") == ["Nothing"]


def test_the_file_of_an_environment_is_checked_in_it(editor):
    assert editor.type(PROD).diagnostics(PROD) == []
    assert editor.type(PROD, changed(PROD, ".path", ".pth")).marked(PROD) == ["pth"]


def test_no_code_of_the_project_runs_and_no_secret_is_read(editor):
    code = f"open({str(editor.folder / 'ran')!r}, 'w')\nclass Mine: ...\ndef step(): ..."
    os.mkfifo(editor.folder / "secrets")  # Reading it would never end.
    config = """
        global.secretProviders.vault.className = mine.step
        dataObjects.own { type = mine.Mine, anything = 1 }
        dataObjects.made { type = CustomDfDataObject, creator.className = mine.Mine }
        dataObjects.far { type = CsvFileDataObject, path = "###vault#a###/###FILE#secrets;b###" }
        actions.a { type = CopyAction, inputId = ‸made, outputId = far, transformer.className = mine.step }
        actions.b { type = CopyAction, inputId = own, outputId = far, transformer.className = mine.stop }
    """
    editor.save({"mine.py": code})
    editor.type("feeds/own.conf", config)
    assert editor.marked("feeds/own.conf") == ["mine.Mine", "mine.stop"]
    assert editor.diagnostics("feeds/own.conf")[0].severity == DiagnosticSeverity.Information
    assert "CustomDfDataObject" in editor.hover()
    assert {"own", "made"} <= editor.complete().keys()
    assert not (editor.folder / "ran").exists()


def test_every_request_is_answered_wherever_typing_has_got_to(editor):
    for name, step in ((ACTIONS, 23), (OBJECTS, 29), (QUERY, 17)):
        whole = FILES[name]
        for end in range(0, len(whole), step):
            rest = whole[end:].partition("\n")[2] if end % 2 else ""
            editor.type(name, f"{whole[:end]}‸\n{rest}")
            for request in (editor.complete, editor.hover, editor.definition, editor.references):
                request()
            editor.fixes(), editor.symbols()
            assert not any("checking failed" in found.message for found in editor.diagnostics(name))
        assert editor.type(name, whole).diagnostics(name) == []


@pytest.mark.parametrize(
    "text", ["[" * 500, "a " + "{b" * 500, "\0\ud800", "a = ${a}", "actions = 1", 'include "x"\n' + "= \n x = 1\n" * 200]
)  # fmt: skip
def test_nonsense_gets_an_error(editor, text):
    editor.type(ACTIONS, text)
    assert editor.diagnostics(ACTIONS)
    editor.position = Position(10_000, 10_000)
    editor.hover(), editor.complete(), editor.symbols()


WHOLE = "dataObjects.a { type = CsvFileDataObject, path = a }\nactions {}\n"
ACTION = "actions.x { type = CopyAction, inputId = a, outputId = nothing }"


def test_a_config_is_found_in_other_layouts(tmp_path):
    with Editor(tmp_path, {"evn": "prod"}) as editor:
        assert "unknown field `evn`" in editor.messages[0]
        editor.save(
            {
                "config/io/a.conf": WHOLE,
                "config/x/x.conf": ACTION,
                "package.json": "[]",
                "web.conf": "listen 80;",
            }
        )
        editor.save({"examples/one.conf": WHOLE + ACTION, "examples/two.conf": WHOLE})
        for name in ("config/x/x.conf", "examples/one.conf"):
            assert editor.type(name).marked(name) == ["nothing"]
        assert editor.type("web.conf").diagnostics("web.conf") == []
        assert editor.type("other.sql", "nonsense").hover() is None
        editor.type("untitled:Untitled-1", "").type("untitled:Untitled-1", WHOLE + ACTION)
        assert editor.marked("untitled:Untitled-1") == ["nothing"]


def test_options_name_the_config_and_its_environment(tmp_path):
    options = {"config": ["a.conf", "b"], "env": "test", "overrides": ["actions.x.outputId=c"]}
    with Editor(tmp_path, options) as editor:
        editor.save({"a.conf": WHOLE, "b/x.conf": ACTION})
        assert "envConfig/test.conf not found" in editor.type("b/x.conf").diagnostics("b/x.conf")[0].message
        editor.save({"envConfig/test.conf": "dataObjects.c { type = CsvFileDataObject, path = c }"})
        editor.until(lambda: not editor.diagnostics("b/x.conf"))
