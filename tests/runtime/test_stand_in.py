"""Processes that start together on a new machine."""

import os
import pwd
import subprocess
import sys

import pytest

from flyexpress.runtime import stand_in

SCRIPT = """
import sys
from pathlib import Path
from flyexpress.runtime import stand_in
stand_in.CACHE, stand_in.NAME = Path(sys.argv[1]), sys.argv[2]
print(flush=True)
sys.stdin.read()
print({})
"""


def at_once(call, cache, name="nobody"):
    command = [sys.executable, "-c", SCRIPT.format(call), cache, name]
    processes = [
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) for _ in range(6)
    ]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        process.stdin.close()
    answers = []
    for process in processes:
        with process:
            answers.append(process.stdout.read().strip())
    return answers


def test_they_share_one_whole_copy(tmp_path):
    (tmp_path / "bin").mkdir()
    for number in range(300):
        (tmp_path / "bin" / str(number)).touch()
    call = "len(list(stand_in.readable_copy('copy', stand_in.CACHE, [Path('bin')]).glob('bin/*')))"
    assert at_once(call, tmp_path) == ["300"] * 6
    assert {path.name for path in tmp_path.iterdir() if path.is_dir()} == {"bin", "copy"}


def test_a_copy_that_was_cut_short_is_made_again(tmp_path, monkeypatch):
    monkeypatch.setattr(stand_in, "CACHE", tmp_path)
    for path in (tmp_path / "source/bin/whole", tmp_path / "copy.part/bin/half"):
        path.parent.mkdir(parents=True)
        path.touch(0o600)
    (program,) = stand_in.readable_copy("copy", tmp_path / "source", ["bin"]).glob("bin/*")
    assert (program.name, program.stat().st_mode & 0o777) == ("whole", 0o755)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root has a stand-in")
def test_they_agree_on_one_account(tmp_path):
    name = f"flyexpress-test-{os.getpid()}"
    try:
        answers = at_once("stand_in.account_ids()", tmp_path, name)
        account = pwd.getpwnam(name)
    finally:
        subprocess.run(["/usr/sbin/userdel", name], check=False)
    assert answers == [str((account.pw_uid, account.pw_gid))] * 6
