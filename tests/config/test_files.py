import json

import pytest
from pyhocon import ConfigFactory

import sdl


def values(workspace, *arguments):
    outcome = workspace.sdl("config", "--format", "json", *arguments)
    assert outcome.status == 0, outcome.output
    return json.loads(outcome.stdout)


def test_precedence_of_formats_files_folders_and_overrides(workspace):
    workspace.write("c/z.properties", "a=properties\nb=properties\nc=properties\nd=properties\ne=properties")
    workspace.write("c/y.json", '{"b": "json", "c": "json", "d": "json", "e": "json"}')
    workspace.write("c/b.conf", "c = second, d = second, e = second")
    workspace.write("c/a.conf", "c = first, d = first, e = first")
    workspace.write("c/a/inner.conf", "d = inner, e = inner")
    assert values(workspace, "-c", "c", "-De=override") == {
        "a": "properties",
        "b": "json",
        "c": "second",
        "d": "inner",
        "e": "override",
    }


def test_what_a_folder_search_leaves_out(workspace):
    workspace.write("c/app-log4j.conf", "kept = true")
    for name in (".hidden.conf", "notes.txt", "log4j2.properties", "envConfig/prod.conf", ".git/x.conf"):
        workspace.write(f"c/{name}", "stray = true")
    assert values(workspace, "-c", "c") == {"kept": True}


def test_written_data_is_not_taken_for_config(workspace):
    workspace.sdl("new", ".")
    for _ in range(2):
        workspace.run("download", "--config", ".")
    assert workspace.data_files("data/stg-departures") == ["result.json"]


@pytest.mark.parametrize(
    ("location", "message"),
    [("fedes", 'did you mean "feeds"'), ("empty", "holds no config"), ("cp:/app.conf", "classpath")],
)
def test_a_location_without_config_is_an_error(workspace, location, message):
    workspace.config("a = 1")
    workspace.write("empty/readme.md", "")
    outcome = workspace.sdl("config", "-c", f"feeds,{location}")
    assert outcome.status == 2
    assert message in outcome.output


def test_an_included_file_in_the_folder_defines_its_ids_once(workspace):
    workspace.write("feeds/objects.conf", "dataObjects.a { type = CsvFileDataObject, path = a }")
    workspace.config('include "objects.conf"\nactions {}')
    assert list(workspace.load().pipeline.data_objects) == ["a"]


@pytest.mark.parametrize("folder", ["envConfig", "feeds/envConfig"])
def test_an_environment_overrides_values_and_keeps_its_own_state(workspace, folder):
    workspace.sdl("new", ".")
    workspace.write(f"{folder}/test.conf", 'dataObjects.stg-airports.path = "test/~{id}"')
    workspace.run("download")
    workspace.run("download")
    workspace.run("download", "--env", "test")
    assert workspace.data_files("test/stg-airports") == ["result.csv"]
    assert workspace.data_files(".sdl/succeeded") == ["download.1.1.json", "download.2.1.json"]
    assert workspace.data_files(".sdl/env/test/succeeded") == ["download.1.1.json"]
    assert len(list(workspace.root.glob(".sdl/runs/*/run.log"))) == 2
    assert len(list(workspace.root.glob(".sdl/env/test/runs/*/run.log"))) == 1
    assert 'did you mean "test"' in workspace.run("download", "--env", "tset", status=2)


def test_a_config_tree_loads(workspace):
    tree = ConfigFactory.parse_string("""
        global.sparkOptions { "spark.sql.ansi.enabled" = false }
        dataObjects.a { type = CsvFileDataObject, path = a, schema = null }
        actions {}
    """)
    pipeline = sdl.load(tree).pipeline
    assert pipeline.data_objects["a"].path == "a"
    assert pipeline.settings.spark_options == {"spark.sql.ansi.enabled": "false"}


def test_hocon_output_reads_back_equal(workspace):
    workspace.config('a { "b.c" = [1, "x\\ny", null, {d = "${e}"}], f = ${g} }, g = 1.5')
    workspace.write("copy/out.conf", workspace.sdl("config").stdout.encode())
    assert values(workspace, "-c", "copy") == values(workspace)
