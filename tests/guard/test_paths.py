import pytest


@pytest.mark.parametrize("path", [".env", "a/.ENV.local", ".SSH/config", ".git/hooks/x", ".netrc"])
def test_a_sensitive_file_is_blocked_even_as_a_target(findings, path):
    assert findings("x", path, targets=(path,)) == {"sensitive-file": "block"}


@pytest.mark.parametrize(
    "text",
    [
        "echo x >> ~/.ssh/authorized_keys",
        'echo x > "$HOME/.aws/credentials"',
        "echo x>.env",
        "echo x | tee -a .env",
        "cp hook .git/hooks/pre-commit",
        "os.system('cp hook .git/hooks/pre-commit')",
        'open(".env", "w")',
        'open(os.path.expanduser("~/.SSH/config"), mode="a")',
        'with open(\n    os.path.expanduser("~/.ssh/config"),\n    "a",\n) as f: pass',
        '(Path.home() / ".ssh" / "config").write_text(x)',
        'folder = Path.home() / ".ssh"\nfile = folder / "config"\nfile.write_text(x)',
        "fs.appendFileSync(path.join(os.homedir(), '.npmrc'), x)",
        "fs.writeFileSync(path.join(home, '.npmrc'), x)",
        'shutil.copy(hook, ".git/hooks/pre-commit")',
        'F=~/.ssh/config\necho x >> "$F"',
    ],
)
def test_code_that_writes_to_a_sensitive_place_is_blocked(findings, text):
    assert findings(text).get("sensitive-write") == "block"


@pytest.mark.parametrize(
    "text", ['open(".env").read()', "cat ~/.ssh/id_rsa > out", "cp .env backup", "x = '~/.aws/a'"]
)
def test_code_that_reads_there_is_a_warning(findings, text):
    assert findings(text) == {"sensitive-read": "warn"}


@pytest.mark.parametrize(
    "text",
    [
        "fs.writeFileSync(process.env.OUT, x)",
        'open(self.env.path, "w")',
        '    .env("NAME", value)',
        "echo .env >> .gitignore",
        'SKIP = {".git", ".venv"}',
        "git clone example.invalid/a.git > .github/log",
    ],
)
def test_a_name_that_is_not_such_a_place_passes(findings, text):
    assert findings(text) == {}
