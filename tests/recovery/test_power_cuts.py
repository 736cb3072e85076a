"""What an input is deleted for must be on the disk by then."""

import os

import pytest


@pytest.mark.parametrize("kind", ["folder", "hive", "delta"])
def test_an_append_is_flushed_before_its_input_goes(lake, workspace, monkeypatch, kind):
    flushed, fsync = set(), os.fsync

    def noting(descriptor):
        if workspace.data_files("src"):
            flushed.add(os.fstat(descriptor).st_ino)
        fsync(descriptor)

    lake.config(lake.copy("src", "a", "deleteDataAfterRead = true"), a=f"{kind}, saveMode = Append")
    monkeypatch.setattr(os, "fsync", noting)
    target = workspace.root / "a"
    for number in (1, 2):
        lake.deliver(number)
        workspace.run()
        data = list(target.glob("*.parquet"))
        record = max(target.glob("_delta_log/*.json" if kind == "delta" else ".sdl-data/manifest"))
        assert (len(data), workspace.data_files("src")) == (number, [])
        assert {path.stat().st_ino for path in (*data, record, record.parent)} <= flushed
