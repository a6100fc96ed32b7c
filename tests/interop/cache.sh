# shellcheck shell=bash
# Names the folder that holds installed programs, and makes Python environments in it.

export TENON_TEST_CACHE=${TENON_TEST_CACHE:-${TMPDIR:-/tmp}/tenon-interop}
mkdir -p "$TENON_TEST_CACHE"

# Prints the path of a virtual environment that holds the given requirements file.
python_environment() (
  set -e
  venv=$TENON_TEST_CACHE/venv-$(sha256sum <"$1" | cut -c1-12)
  exec 9>"$venv.lock"
  flock 9
  if [[ ! -e $venv/installed ]]; then
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --requirement "$1" >&2
    touch "$venv/installed"
  fi
  echo "$venv"
)
