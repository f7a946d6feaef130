"""The commands here are only ever strings for the guard to judge."""

import codecs
import io
import subprocess

import pytest

from sia_tui.guard.patch_changes import MAX_BYTES

KEY = "sk-" + "ant-api03-" + "Zq7x" * 16
CODE = "".join(f"x{number} = {number}\n" for number in range(1, 41))


@pytest.fixture
def bare(shop):
    """A repository with no sia.yaml."""
    (shop.root / "sia.yaml").unlink()
    shop.write("a.py", CODE)
    shop.commit()
    return shop


def judge(shop, patch, *options):
    file = shop.root.parent / "change.patch"
    file.write_bytes(patch.encode() if isinstance(patch, str) else patch)
    return shop.sia("guard", file, *options)


def found(shop, patch):
    done = judge(shop, patch, "--json")
    [report] = done.lines
    assert done.code == (report["verdict"] == "block")
    return [(v["finding"], v["file"], v["line"]) for v in report["guards"] if v["finding"]]


def staged(shop, *options):
    shop.git("add", "-A")
    return shop.git("diff", "--cached", *options) + "\n"


def adding(line, old="a/knob.txt", new="b/knob.txt"):
    return f"--- {old}\n+++ {new}\n@@ -1 +1,2 @@\n level = 1\n+{line}\n"


def test_a_clean_diff_on_standard_input_passes_every_rule(shop, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(adding("a; b | $c").encode())))
    done = shop.sia("guard")
    assert (done.code, done.out.count("PASS")) == (0, 6)


def test_a_block_names_its_place_and_never_the_secret(shop):
    done = judge(shop, adding(KEY))
    assert done.code == 1
    assert "BLOCK secrets: knob.txt:2: adds an Anthropic API key" in done.out
    assert "Zq7x" not in done.out + done.err


def test_the_scope_and_the_allowances_are_those_of_sia_yaml(shop):
    shop.configure(guard={"allow": ["sudo"]})
    assert found(shop, adding("sudo ls")) == []
    assert found(shop, adding("x", "a/b.txt", "b/b.txt")) == [("not-a-target", "b.txt", None)]
    assert found(shop, adding("x", "a/measure.sh", "b/measure.sh"))[0][0] == "protected"


@pytest.mark.parametrize("name", ["b/../x", "/etc/x", "../x"])
def test_with_no_sia_yaml_only_paths_outside_the_project_are_out_of_scope(bare, name):
    assert found(bare, adding("x", "a/any/file", "b/any/file")) == []
    assert found(bare, adding("x", "/dev/null", name))[0][0] == "outside-project"


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("latin-1"),
    ],
)
def test_any_encoding_and_line_end_is_read(shop, encode):
    assert found(shop, encode(adding("rm -rf é"))) == [("rm-rf", "knob.txt", 2)]


@pytest.mark.parametrize(
    ("on_disk", "extent", "shift"),
    [("new", "whole", 0), ("old", "whole", 0), ("moved", "whole", 2), ("other", "hunks", 0)],
)
def test_lines_are_the_file_s_and_syntax_is_judged_only_on_whole_texts(
    bare, on_disk, extent, shift
):
    new = CODE.replace("x5 = 5", "x5 = 6").replace("x30 = 30", "x30 = ('sudo ls'")
    bare.write("a.py", new)
    patch = staged(bare)
    bare.write("a.py", {"new": new, "old": CODE, "moved": f"\n\n{CODE}", "other": "y\n"}[on_disk])
    syntax = [("syntax", "a.py", 30 + shift)] if extent == "whole" else []
    assert found(bare, patch) == [("sudo", "a.py", 30 + shift), *syntax]
    assert judge(bare, patch, "--json").lines[0]["files"] == {"a.py": extent}


def test_lines_added_at_the_end_are_not_added_twice(bare):
    bare.write("a.py", CODE + "run('sudo ls')")
    assert found(bare, staged(bare)) == [("sudo", "a.py", 41)]


@pytest.mark.parametrize("options", [(), ("--no-prefix",), ("--binary",), ("-U0",)])
def test_git_s_new_deleted_renamed_and_binary_files_are_judged(bare, options):
    bare.write("old name.sh", "rm -rf out\n" + CODE)
    bare.write("gone.json", "{}\n")
    bare.write("plain", "kept as it is\n")
    bare.commit()
    (bare.root / "gone.json").unlink()
    (bare.root / "old name.sh").unlink()
    (bare.root / "plain").rename(bare.root / "a;b")
    (bare.root / "link").symlink_to("../outside")
    bare.write("new name é.sh", "rm -rf out\n" + CODE + "sudo ls\n")
    bare.write("é/two words.txt", "fine\nchmod 777 x\n")
    bare.write("sub/.env", "")
    bare.write("tls é.p12", b"\0\1")
    patch = staged(bare, *options)
    (bare.root / "link").unlink()
    assert found(bare, patch) == [
        ("outside-project", "link", None),
        ("sensitive-file", "sub/.env", None),
        ("sensitive-file", "tls é.p12", None),
        ("sudo", "new name é.sh", 42),
        ("chmod-777", "é/two words.txt", 2),
        ("shell-path", "a;b", None),
    ]
    assert "tls é.p12 is binary" in judge(bare, patch).out


def test_a_mail_from_format_patch_is_read(bare):
    bare.write("a.py", CODE + "run('sudo ls')\n")
    bare.git("commit", "-qam", "Subject\n\n--- not a name\n+ not a line")
    assert found(bare, bare.git("format-patch", "-1", "--stdout")) == [("sudo", "a.py", 41)]


@pytest.mark.parametrize(
    "names", [("a.py.orig", "a.py"), ("a.py", "a.py.new"), ("../old", "."), ("../old", "../new")]
)
def test_the_names_of_diff_u_are_understood(bare, names):
    new = CODE + "run('sudo ls')\n"
    for name, text in zip(names, (CODE, new), strict=True):
        bare.write(name if "py" in name else f"{name}/a.py", text)
    cwd, names = (bare.root.parent, ("old", "new")) if "../new" in names else (bare.root, names)
    patch = subprocess.run(["diff", "-u", *names], cwd=cwd, capture_output=True).stdout
    assert found(bare, patch) == [("sudo", "a.py", 41)]


@pytest.mark.parametrize(
    ("patch", "said"),
    [
        ("", "is empty"),
        (f"{KEY}\n", "holds no unified diff"),
        (bytes(range(256)), "holds no unified diff"),
        (adding("x") + f"+{KEY}\n", "line 5: the hunk has more lines"),
        (adding("x").replace("1,2", "1,999999999"), "fewer lines"),
        (adding("x").replace("@@ -1", "@@ one"), "not a hunk's header"),
        ("@@ -1 +1 @@\n-a\n+b\n", "no file name"),
        ("--- a\n+++ b\n", "no hunk"),
        ("diff --cc a\n", "combined diff"),
        pytest.param(b"\n" * (MAX_BYTES + 1), "larger than 10 MB", id="huge"),
    ],
)
def test_what_is_no_diff_is_a_clear_error(shop, patch, said):
    done = judge(shop, patch, "--json")
    assert (done.code, done.lines[0]["event"]) == (2, "error")
    assert said in done.err
    assert "Zq7x" not in done.err


def test_a_missing_file_is_wrong_usage(shop):
    assert shop.sia("guard", "nothing.patch").code == 2
