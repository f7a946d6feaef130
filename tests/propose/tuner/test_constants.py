import pytest

from sia_tui.propose.tuner.constants import NUMBER, find_constants


def found(path, text):
    literals = NUMBER.findall(text)
    return {c.name: literals[c.index] for c in find_constants(path, text)}


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.py", "LR = 1e-3\nDEPTH: int = 1\nB = -.5\n", {"LR": "1e-3", "DEPTH": "1", "B": "-.5"}),
        ("a.py", "N = 10_000  # was 20\n", {"N": "10_000"}),
        ("a.py", "W = [[1, 2],\n     [0]]\n", {"W[0][0]": "1", "W[0][1]": "2", "W[1][0]": "0"}),
        ("a.py", "W = {'pawn': 1, 'rook': 5}\n", {"pawn": "1", "rook": "5"}),
        ("a.py", "def f(k=1):\n    n = 0\n    return n * 0.75\n", {"k": "1", "line 3": "0.75"}),
        ("a.py", "m = Forest(trees=50, random_state=7, depth=2)\n", {"trees": "50", "depth": "2"}),
        ("a.py", "def f():\n    y = g(x)-3\n    y = 4\n", {"y": "3", "y#2": "4"}),
        ("a.py", "SPEED = 3\nSEED = 4\nSUPPORT = 5\n", {"SPEED": "3", "SUPPORT": "5"}),
        ("a.js", "const a = 3; /* 4 */ let b = {c: 1}; // 6\n", {"a": "3", "c": "1"}),
        ("a.js", "function f() {\n  let n = 0;\n  for (let i = 2; i < 9;) {}\n}", {"line 3": "9"}),
        ("a.rs", "fn f<'a>(x: &'a str) {}\nconst CAP: usize = 64;\n", {"CAP": "64"}),
        ("a.c", "#define BLOCK 1\n#define SEED 5\n", {"BLOCK": "1"}),
        ("a.sh", "train --max-n 32 --seed 1 --lr=.1 2>&1\n", {"--max-n": "32", "--lr": ".1"}),
        ("a.yaml", "seeds:\n  - 3\n  - 4\nnet:\n  max-depth: 1 # 9\n", {"max-depth": "1"}),
        ("a.yaml", "seed:\n  value: 3\nsizes:\n  - 8\n  - 9\n", {"sizes": "8", "sizes#2": "9"}),
        ("a.json", '{"version": 2, "a": {"k":0, "s": "7"}, "w": [1.5]}', {"k": "0", "w[0]": "1.5"}),
        ("a.toml", "[train]\nepochs = 1\nport = 80\n", {"epochs": "1"}),
        ("a.md", "1. Give 3 examples. Don't pass 50 words.\n", {"examples": "3", "words": "50"}),
        ("prompt.txt", "temperature: 0.7\nUse seed 42.\n", {"temperature": "0.7"}),
    ],
)  # fmt: skip
def test_constants_are_found_and_named(path, text, expected):
    assert found(path, text) == expected


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "seed = 42\nrandom.seed(43)\nr = np.random.default_rng(44)\nrandom.Random(45)"),
        ("a.py", "torch.manual_seed(7 + 3)\nSEEDS = [\n    11,\n    12,\n]\nk = PRNGKey(5)"),
        ("a.js", "const randomSeed = 42;\nconst next = mulberry32(1234);"),
        ("a.py", '# 12\n"""Takes 3.\n4 more."""\nx = "5"\nname = f"{x:8.3f}"'),
        ("a.py", "x = sha256(layer_3, float32, v2.real)"),
        ("a.py", "y = rows[3][4:8] + x ** 3 + round(x, 4)\nif y == 7: sys.exit(3)"),
        ("a.py", "MASK = 0xFF\nBIG = 1e300\nMODE = 0o644\nZ = 3j"),
        ("a.js", "s.replace(/a{3,5}/, `7`); x.toFixed(3);"),
        ("a.yaml", "v: 1.2.3\nd: 2024-01-15\nt: 12:30\nm: gpt-4\nu: http://h:80/3\nversion: 3.8"),
        (
            "a.md",
            "# 2 Plan\n\n1. One\n  12) Two\n\nStep 3, in 2024, on March 5 [4](a/5) <!-- 6 -->",
        ),
        ("a.md", "Print {0:5d} or %5d with GPT-4, Python 3.11 and 1,000 more."),
    ],
)
def test_what_only_looks_tunable_is_left_alone(path, text):
    assert found(path, text) == {}


def test_a_sign_may_change_only_where_the_text_would_still_parse():
    constants = find_constants("a.js", "a = 3; b = f(x)-4; c = x -5;")
    assert [constant.signed for constant in constants] == [True, False, False]
