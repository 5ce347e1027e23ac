import os
import stat
import subprocess
import sys

import pytest

from planshape import InputError
from planshape.files import read_text, write_atomically, write_inside

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions, links and pipes")


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_saving_keeps_a_files_permissions(tmp_path, mode):
    (file := tmp_path / "plan.json").write_text("old")
    file.chmod(mode)
    write_atomically(file, "new")
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", mode)
    assert list(tmp_path.iterdir()) == [file]


def test_a_new_file_has_the_usual_permissions_even_with_the_longest_name(tmp_path):
    (tmp_path / "usual").touch()
    write_atomically(file := tmp_path / ("n" * 255), "new")
    assert file.stat().st_mode == (tmp_path / "usual").stat().st_mode


@posix
def test_saving_writes_through_a_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write_atomically(pipe, "through")
        assert reader.read() == b"through" and pipe.is_fifo()


@posix
def test_saving_to_standard_output_keeps_the_file_that_it_goes_to(tmp_path):
    (log := tmp_path / "log").write_text("first ")
    code = "from planshape.files import write_atomically; write_atomically('/dev/stdout', 'second')"
    with log.open("a") as out:
        subprocess.run([sys.executable, "-c", code], stdout=out, check=True)
    assert log.read_text() == "first second"


@posix
def test_a_link_that_the_user_names_is_followed(tmp_path):
    (link := tmp_path / "latest").symlink_to("plan.json")
    write_atomically(link, "new")
    assert link.is_symlink() and (tmp_path / "plan.json").read_text() == "new"


@pytest.mark.parametrize("name", ["../notes", "a/../../notes"])
def test_no_name_leads_out_of_a_folder(tmp_path, name):
    with pytest.raises(InputError, match="only inside"):
        write_inside(tmp_path / "folder", name, "new")
    assert not (tmp_path / "notes").exists()


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32"])
def test_text_in_utf_16_is_refused_with_the_cure(tmp_path, encoding):
    (file := tmp_path / "map.txt").write_text("#@.#\n", encoding=encoding)
    with pytest.raises(InputError, match=r"map\.txt .* save it as UTF-8"):
        read_text(file)
