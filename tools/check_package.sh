#!/usr/bin/env bash
# Installs caplan as a user would, twice, and runs the main job away from the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=$root/$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# With no flag, build makes the sdist and then the wheel from it.
"$python" -m build --outdir "$scratch/dist" "$root" >"$scratch/build.log" 2>&1 || { cat "$scratch/build.log"; exit 1; }
cp -r "$root/sample-clusters/eks-dump" "$scratch/dump"
cd "$scratch"

for source in "$scratch"/dist/*.whl "git+file://$root"; do
  rm -rf venv
  "$python" -m venv venv
  venv/bin/pip install --quiet --disable-pip-version-check "$source"
  venv/bin/caplan --version
  venv/bin/caplan demo >demo.txt 2>/dev/null
  grep -q '^CA adds' demo.txt
  # The catalogue and the price table are needed once the instance types are gone from the dump.
  find dump -name '*instance-types*' -delete
  venv/bin/kubectl-caplan simulate --cluster dump >dump.txt
  [ "$(head -n 1 dump.txt)" = "$(head -n 1 demo.txt)" ]
  grep -q 'a month' dump.txt
  venv/bin/caplan simulate --cluster dump -o html >report.html
  grep -q '</html>' report.html
  echo "ok: ${source##*/}"
done
