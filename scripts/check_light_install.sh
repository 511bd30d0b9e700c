#!/usr/bin/env bash
# Install Overread beside the oldest Airflow that it supports, with no torch, GX or dbt, and run the
# nightly DAG there with every stage in a pod.
# Usage: check_light_install.sh [CONSTRAINTS]   (a copy of Airflow's constraints file, or its URL)
# Without one, each package is taken as it was in that release's week, as Airflow's own file is made.
set -euo pipefail
airflow=3.1.0 released=2025-09-30
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python3 -m venv "$work/tools"
"$work/tools/bin/pip" install --quiet --disable-pip-version-check uv
"${PYTHON:-python3}" -m venv --without-pip "$work/env"
"$work/tools/bin/uv" pip install --quiet --system-certs --python "$work/env/bin/python" \
  --exclude-newer "$released" ${1:+--constraint "$1"} \
  "apache-airflow==$airflow" "$root[kubernetes]" psycopg2-binary asyncpg
heavy=$("$work/tools/bin/uv" pip freeze --quiet --python "$work/env/bin/python" |
  grep -Ei '^(torch|transformers|great.expectations|dbt|duckdb|scikit)' || true)
[ -z "$heavy" ] || { echo "The light install brought $heavy"; exit 1; }

cd "$root"
OVERREAD_TEST_AIRFLOW="$work/env/bin/python" OVERREAD_NEED_SERVERS=1 "${TEST_PYTHON:-.venv/bin/python}" \
  -m pytest -q -m slow tests/deployment/test_nightly.py -k "local_modes_marts and not score"
