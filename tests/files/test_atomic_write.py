import subprocess
import sys

import pytest

from satclust.files.atomic import locked, replacing


def test_an_interruption_leaves_the_old_file_and_nothing_else(save, tmp_path):
    path = save("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_replaced_file_keeps_its_permissions_and_its_links(save, tmp_path):
    path, link = save("old"), tmp_path / "link.csv"
    path.chmod(0o640)
    link.symlink_to(path)
    with replacing(link) as temporary:
        temporary.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o640)
    assert link.is_symlink()


def test_a_new_file_has_ordinary_permissions(save, tmp_path):
    with replacing(tmp_path / "new.csv") as temporary:
        temporary.write_text("new")
    assert (tmp_path / "new.csv").stat().st_mode == save("ordinary").stat().st_mode


def test_the_next_write_clears_up_after_a_killed_one_but_not_a_running_one(save, tmp_path):
    path = save("old")
    killed = (
        "import os, pathlib, sys; from satclust.files.atomic import locked, replacing\n"
        "with locked(pathlib.Path(sys.argv[1])), replacing(sys.argv[1]): os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", killed, path]).returncode == 9
    assert len(list(tmp_path.iterdir())) > 1
    with replacing(tmp_path / "a") as running:
        running.write_text("a")
        with replacing(tmp_path / "b") as temporary:
            temporary.write_text("b")
    with locked(path):
        pass
    found = {each.name: each.read_text() for each in tmp_path.iterdir()}
    assert found == {"data.csv": "old", "a": "a", "b": "b"}
