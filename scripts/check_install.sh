#!/usr/bin/env bash
# Install the committed tree as users do, from a wheel and from a git URL, and use it elsewhere.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
uv=$checkout/.venv/bin/uv
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

git clone -q "$checkout" source
"$uv" build --quiet --out-dir dist source # the sdist first, and the wheel from that
"$uv" venv --quiet --python "$checkout/.venv/bin/python" env

for origin in dist/*.whl "git+file://$work/source"; do
  "$uv" pip install --quiet --python env --reinstall-package sia-tui "$origin"
  package=$(echo "$work"/env/lib/python*/site-packages/sia_tui)
  git -C source ls-files sia_tui tasks themes sia.yaml.example | while read -r file; do
    case $file in
      sia_tui/*) cmp "source/$file" "$package/${file#sia_tui/}" ;;
      *) cmp "source/$file" "$package/_bundled/$file" ;;
    esac
  done
  home=$(mktemp -d "$work/home.XXXX")
  sia() { env -i PATH="$PATH" HOME="$home" "$work/env/bin/sia" "$@"; }
  sia tasks | grep gpqa >/dev/null
  sia demo circles --dir "$home/demo" --headless --max-iterations 20 >"$home/log" 2>&1 ||
    { cat "$home/log"; exit 1; }
  sia report --config "$home/demo/sia.yaml" --output "$home/report.html" >/dev/null 2>&1
  grep -q "<svg" "$home/report.html"
  echo "Installed from ${origin##*/}, it works."
done
