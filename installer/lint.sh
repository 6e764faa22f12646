#!/usr/bin/env bash
# Style, types and the direction of imports. Run test.sh first: it installs the tools.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
tools=$root/.venv/bin
cd "$root"
"$tools/ruff" check .
"$tools/ruff" format --check --quiet .

# These two take the package's name from its folder, so they get a folder with the right name.
named=$(mktemp -d)
trap 'rm -r "$named"' EXIT
mkdir "$named/gazekin"
cp -r __init__.py app core widgets "$named/gazekin"
cd "$named"
"$tools/mypy" --config-file "$root/pyproject.toml" --cache-dir "$root/.mypy_cache" gazekin
PYTHONPATH=$named "$tools/lint-imports" --no-cache "$root/pyproject.toml"
