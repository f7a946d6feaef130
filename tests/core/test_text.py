import codecs
import random

import pytest

from sia_tui.core.text import decode, encode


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
