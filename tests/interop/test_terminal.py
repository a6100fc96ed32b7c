"""What a person sees at a real terminal."""

import json
import os
import pty
import sqlite3
import subprocess
import termios
from contextlib import closing, suppress

import pytest

from support.processes import PATIENCE
from support.user import TENON

NOTE = "Leave the pallets at the north gate and ring the foreman before unloading " * 2
LINK = "https://files.example.com/" + "a" * 45


def screen(user, width, *words):
    """The lines that `tenon` shows on a terminal of this width."""
    display, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (50, width))
    streams = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    env = user.env | {"NO_COLOR": "1"}
    shown = b""
    with subprocess.Popen([TENON, *words], env=env, start_new_session=True, **streams) as process:
        os.close(terminal)
        # Linux ends a terminal's output with an error.
        with open(display, "rb", buffering=0) as person, suppress(OSError):
            while chunk := person.read(4096):
                shown += chunk
        process.wait(PATIENCE)
    return shown.decode().splitlines()


def query(sql):
    return ["call", "erp", "query", "--arg", f"sql={sql}"]


@pytest.fixture(autouse=True)
def orders(user):
    path = user.home / "erp.sqlite"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("create table orders (no text, total integer, note text, link text)")
        rows = [("OD20240530001", 1234567890123456789, NOTE, LINK), ("OD2", 5, "\x1b[2J", None)]
        database.executemany("insert into orders values (?, ?, ?, ?)", rows)
    user.run("connector", "add", "erp", "--spec", path)


def test_rows_are_a_table_but_not_in_a_pipe_or_with_json(user):
    words = query("select no, total from orders")
    assert screen(user, 80, *words) == [
        "items:",
        "no                           total",
        "OD20240530001  1234567890123456789",
        "OD2                              5",
        "total: 2",
    ]
    [line] = user.run(*words).stdout.splitlines()
    assert json.loads(line)["total"] == 2
    assert screen(user, 80, *words, "--json") == [line]


@pytest.mark.parametrize("width", [80, 100])
def test_everything_fits_and_no_word_is_split(user, width):
    many = ", ".join(f"no as number_{n}" for n in range(12))
    for words, whole in [
        (query("select * from orders"), [LINK, "1234567890123456789", *NOTE.split()]),
        (query(f"select {many} from orders"), ["number_11", "OD20240530001"]),
        (["audit", "show"], ["erp:query", "ok"]),
        (["tools"], ["erp_describe_tables"]),
        (["--help"], ["completions"]),
    ]:
        lines = screen(user, width, *words)
        text = "\n".join(lines)
        assert all(len(line) <= width or " " not in line for line in lines), text
        assert set(whole) <= set(text.split()), text
        assert "\x1b" not in text


def test_a_failure_is_said_once(user):
    assert screen(user, 80, "call", "erp", "querry") == [
        "error: there is no tool `querry` (VALIDATION_ERROR)",
        "hint: Did you mean `query`?",
    ]


def test_set_shows_only_what_changed(user):
    assert screen(user, 80, "connector", "set", "erp", "--label", "test") == [
        "Saved erp.",
        "label        test",
    ]
