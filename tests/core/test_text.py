# ruff: noqa: RUF001
import codecs
import random

import pytest

from sia_tui.core.text import decode, encode, encoding_notes


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"a\r\nb", "a\r\né".encode()),
        (codecs.BOM_UTF8 + b"a\nb\n", codecs.BOM_UTF8 + "a\né\n".encode()),
        ("a\r\nb\r\n".encode("utf-16"), "a\r\né\r\n".encode("utf-16")),
        (b"a\n\xfc\n", b"a\n\xe9\n"),
        (b"a\r\nb\nc\n", "a\r\né\n".encode()),
    ],
)
def test_new_text_takes_the_form_of_the_old_bytes(old, new):
    assert encode("a\né\n", like=old) == new


def test_any_bytes_survive_an_edit_that_changes_nothing():
    rng = random.Random(1)
    pieces = [
        b"a",
        b"\n",
        b"\r\n",
        b"\r",
        b"\xff\xfe",
        b"\xc3\xa9",
        b"\xe9",
        b"\f",
        codecs.BOM_UTF8,
    ]
    for _ in range(3000):
        data = b"".join(rng.choices(pieces, k=rng.randrange(8)))
        assert encode(decode(data), like=data) == data


@pytest.mark.parametrize(
    ("text", "encoding", "name"),
    [
        ("# it’s 5 €\n", "cp1252", "Windows-1252"),
        ("# Größe\n", "latin-1", "Windows-1252"),
        ("# 日本語のコメント\npath = 'a\\b~'\n", "cp932", "Shift-JIS"),
        ("# 这是一个注释\n", "gbk", "GB18030"),
        ("x = 1\n" * 30 + "# размер пакета\n", "cp1251", "Windows-1251"),
        ("# ρυθμός μάθησης\n", "cp1253", "Windows-1253"),
        ("# coding: koi8-r\n# да\n", "koi8-r", "KOI8-R"),
        ("# coding: shift_jis\nprint('表\\n')\n", "shift_jis", "SHIFT-JIS"),
        ("\ufeffé\n", "utf-16-be", "UTF-16-BE"),
    ],
)
def test_an_encoding_is_read_rightly_and_named(text, encoding, name):
    data = text.encode(encoding)
    assert decode(data) == text.removeprefix("\ufeff")
    assert encoding_notes({"a": data, "b": "é".encode()}) == [f"Read as {name}, not UTF-8: a."]


@pytest.mark.parametrize(
    "old",
    ["", "plain\n", "\x1b[1mbold\n", "# encoding: base64\n", "%PDF-é\n", "x\n" * 200_000 + "語\n"],
    ids=["empty", "ascii", "colours", "no-text-codec", "magic", "late"],
)
def test_what_is_valid_utf_8_stays_so(old):
    assert encode(f"{decode(old.encode())}é\n", like=old.encode()) == f"{old}é\n".encode()


def test_a_character_with_two_codes_keeps_the_one_that_it_had():
    ibm, nec = b"\xfb\xfc", b"\xee\xe0"
    data = "# 日本語の名前です\n".encode("cp932") + b"level = 1  # " + ibm + nec + b"\r\n"
    assert decode(data).endswith("髙髙\n")
    assert encode(decode(data).replace("1", "20"), like=data) == data.replace(b"= 1", b"= 20")
