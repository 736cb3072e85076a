import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdl.config.model import Text
from sdl.errors import SdlError
from sdl.storage.laid_out import LaidOutFolder
from sdl.storage.layouts import Layout
from sdl.storage.location import Location


def define(workspace, source, target=None, mode="", name="*.csv"):
    def raw(layout):
        custom = f'customPartitionLayout = "{layout}"' if layout else ""
        return f'type = RawFileDataObject, partitions = [town, year], fileName = "{name}"\n{custom}'

    workspace.config(f"""
        dataObjects.src {{ path = src, {raw(source)} }}
        dataObjects.dst {{ path = dst, {raw(target)} }}
        actions.load {{ type = FileTransferAction, inputId = src, outputId = dst\n{mode} }}
    """)


def test_values_are_read_from_the_names(workspace):
    define(workspace, "in/AB_%town%_%year:[0-9]{4}%")
    for name in ("AB_New_York_2024.csv", "AB_Bern_2023-b.csv", "AB_Bern_2023.txt", "other.csv"):
        workspace.write(f"src/in/{name}", "x")
    workspace.run("ids:load", "--partition-values", "town=Bern")
    assert workspace.data_files("dst") == ["town=Bern/year=2023/AB_Bern_2023-b.csv"]
    workspace.run()
    assert workspace.data_files("dst")[1:] == ["town=New_York/year=2024/AB_New_York_2024.csv"]


def test_a_layout_is_written_overwritten_and_compared(workspace):
    define(workspace, None, "%year%/%town%-", "executionMode.type = PartitionDiffMode")
    for name in ("src/town=Bern/year=2024/a.csv", "dst/2024/Thun-a.csv", "dst/2024/notes.txt"):
        workspace.write(name, "x")
    workspace.run()
    assert "SKIPPED=1" in workspace.run()
    (workspace.root / "src/town=Bern/year=2024/a.csv").rename("src/town=Bern/year=2024/b.csv")
    workspace.run()
    assert workspace.data_files("dst") == ["2024/Bern-b.csv", "2024/Thun-a.csv", "2024/notes.txt"]


@pytest.mark.parametrize("town", ["..", "a%2Fb", "_x", "__HIVE_DEFAULT_PARTITION__", ""])
def test_a_value_that_would_not_come_back_is_refused(workspace, town):
    define(workspace, None, "%town%/%year%/")
    workspace.write(f"src/town={town}/year=2024/a.csv", "x")
    assert "the partition town=" in workspace.run(status=1)
    assert not (workspace.root / "dst").exists()


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("%town%/", "not the partitions"),
        ("%town%/%year:[%/", "invalid regular"),
        ("%town%/%year%", "nothing tells"),
    ],
)
def test_bad_layouts(workspace, layout, message):
    define(workspace, layout)
    [problem] = workspace.problems()
    assert message in problem


def test_a_wildcard_can_only_be_read(workspace):
    workspace.write("src/any/Bern/2024/a.csv", "x")
    define(workspace, "*/%town%/%year%/")
    workspace.run()
    assert workspace.data_files("dst") == ["town=Bern/year=2024/a.csv"]
    define(workspace, "*/%town%/%year%/", "*/%town%/%year%/")
    assert "cannot be written" in workspace.run(status=3)


@settings(derandomize=True, deadline=None)
@given(st.sampled_from(["%a%/%b%/", "x%a%_%b%-", "%b:[0-9]+%/%a%."]), *[st.text("1x_-./%*", max_size=3)] * 2)
def test_different_values_never_share_a_name(layout, a, b):
    folder = LaidOutFolder(Location.of("unused"), ["a", "b"], Layout(Text(layout)), "*")
    try:
        name = folder.name_for({"a": a, "b": b}, "f.csv")
    except SdlError as error:
        assert "would not be read back" in error.message
    else:
        assert folder.partition_of(name) == {"a": a, "b": b}
        assert not {"", ".", ".."} & set(name.split("/"))
