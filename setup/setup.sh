# What ./bench and ./check share. It talks on stderr, and is silent when nothing is missing.

# Where Debian keeps daemons, and where `meshbench install` puts VPNs.
PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin${HOME:+:$HOME/.local/bin}
export PATH

say() { printf '%s\n' "$*" >&2; }
has() { command -v "$1" > /dev/null; }

lack() {
  say "meshbench: $*"
  exit 3
}

find_python() {
  for python in python3 /usr/bin/python3 python3.13 python3.12 python3.11; do
    "$python" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2> /dev/null && return
  done
  return 1
}

# The virtual environment is made afresh when one of these changes.
fingerprint() { { echo "$root"; cat "$root/pyproject.toml" "$root/constraints.txt"; } | cksum; }

is_installed() {
  [ -x "$root/.venv/bin/python" ] &&
    [ "$(cat "$root/.venv/installed-for-$1" 2> /dev/null)" = "$(fingerprint)" ]
}

install_programs() {
  programs='' packages=''
  while read -r purpose program package; do
    if [ "$purpose" = run ] || [ "$purpose" = "$1" ]; then
      has "$program" || programs="$programs $program" packages="$packages $package"
    fi
  done < "$root/setup/programs.txt"
  is_installed run || find_python || programs="$programs python3" packages="$packages python3-venv"
  [ -n "$packages" ] || return 0

  if ! has apt-get; then
    say "Missing here:$programs"
    say "Install them with your package manager (Debian calls them:$packages),"
    say "or use \`nix run .#bench\` (Nix 2.18 or later, with flakes on). What needs them is skipped meanwhile."
    return 0
  fi
  say "Installing Debian packages:$packages"
  say "None of their services will be started or enabled."
  as_root=''
  [ "$(id -u)" = 0 ] || as_root=sudo
  $as_root sh "$root/setup/install-debian.sh" $packages >&2 ||
    say "That failed. As root, run: sh $root/setup/install-debian.sh$packages"
}

install_python_packages() {
  ! is_installed "$1" || return 0
  find_python || lack "Python 3.11 or later, with venv, is needed. Install it, and run this again."
  project=$root
  [ "$1" = run ] || project="$root[dev]"
  say "Installing Python packages into $root/.venv"
  is_installed run || "$python" -m venv --clear "$root/.venv" >&2 ||
    lack "cannot make $root/.venv. Use a clone that you can write to."
  "$root/.venv/bin/python" -m pip install --quiet --disable-pip-version-check \
    --constraint "$root/constraints.txt" --editable "$project" >&2 ||
    lack "pip failed, as it says above. Check that it can reach its index, and run this again."
  fingerprint | tee "$root/.venv/installed-for-run" > "$root/.venv/installed-for-$1"
}

# $1 is `run` or `test`.
set_up() {
  [ "$(uname -s)" = Linux ] ||
    lack "Run this on a Linux machine or in a Linux virtual machine: the lab is made of network" \
      "namespaces. Here, \`pip install .\` in a clone gives \`meshbench report\`, for runs from there."
  install_programs "$1"
  install_python_packages "$1"
}
