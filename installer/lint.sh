#!/usr/bin/env bash
# Style, types and the direction of imports. Each is checked, even when an earlier one fails.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
set_up test
tools=$(dirname "$python")
status=0
cd "$root"
"$tools/ruff" check . || status=1
"$tools/ruff" format --check . || status=1

# These two take the package's name from its folder, so they get a folder with the right name.
named=$(mktemp -d)
trap 'rm -r "$named"' EXIT
mkdir "$named/gazekin"
cp -r __init__.py app core widgets "$named/gazekin"
cd "$named"
"$tools/mypy" --config-file "$root/pyproject.toml" --cache-dir "$root/.mypy_cache" gazekin || status=1
PYTHONPATH=$named "$tools/lint-imports" --no-cache --no-logo "$root/pyproject.toml" || status=1
exit "$status"
