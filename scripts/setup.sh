# Set-up that scripts/run and scripts/test share. Each step does nothing when its work is already done.
# shellcheck shell=bash
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

say() { echo "$(basename "$0"): $*" >&2; }

as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }

install_packages() {
  if command -v apt-get >/dev/null; then
    as_root apt-get update -qq >&2
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" >/dev/null
  elif command -v dnf >/dev/null; then
    as_root dnf install -y -q "$@" >&2
  else
    say "install $* with your package manager, then run this again"
    return 2
  fi
}

find_python() {
  for candidate in python3 python3.15 python3.14 python3.13 python3.12 python3.11; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  say "Python 3.11 or later is needed"
  return 2
}

# make_environment NAME [PIP ARGUMENT]...: installs the project into .venv, again whenever pyproject.toml changes.
make_environment() {
  local stamp=$venv/installed-$1 python
  shift
  cmp -s "$root/pyproject.toml" "$stamp" && return
  say "installing the Python packages into .venv"
  python=$(find_python)
  "$python" -m venv "$venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check 'pip>=25.1' >&2
  (cd "$root" && "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --editable . "$@" >&2)
  # An editable install compiles nothing, and where Python may not write bytecode it would do so on every start.
  "$venv/bin/python" -m compileall -q "$root"/bnevals_*
  cp "$root/pyproject.toml" "$stamp"
}

docker_answers() { "$venv/bin/python" -c 'import docker; docker.from_env(timeout=5).ping()' 2>/dev/null; }
