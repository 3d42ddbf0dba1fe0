# shellcheck shell=bash disable=SC2034 # the variables are for the scripts that source this
# What the commands of ./dev share: installing, building, and becoming root.
# Sourced from the root of the repository. Every step is quick when it has nothing to do.
set -euo pipefail

export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache}
export PYTHONDONTWRITEBYTECODE=1
CACHE=$XDG_CACHE_HOME/holdfast
TOOLS=$CACHE/tools/bin
read -ra SALT_RELEASES < <(sed -n 's/^current //p' scripts/requirements/salt-releases.txt)
read -ra EARLIER_SALT_RELEASES < <(sed -n 's/^earlier //p' scripts/requirements/salt-releases.txt)
SALT_RELEASES[0]=${HOLDFAST_SALT:-${SALT_RELEASES[0]}}
CORES=$(nproc)

BUILD_PACKAGES=(
  build-essential ccache cmake mold ninja-build pkg-config
  libc-ares-dev libcli11-dev libexpected-dev libmsgpack-cxx-dev libpcre2-dev libsodium-dev
  libspdlog-dev libsqlite3-dev libssl-dev libtomlplusplus-dev libutfcpp-dev libuv1-dev libwslay-dev
  libyaml-cpp-dev nlohmann-json3-dev
)
UNIT_TEST_PACKAGES=(libgmock-dev libgtest-dev librapidcheck-dev)
LAB_PACKAGES=(dnsmasq-base iproute2 mount nftables procps python3-dev python3-venv util-linux)
SCENARIO_PACKAGES=(
  e2fsprogs
  git
  groff-base
  haproxy
  libfaketime
  logrotate
  openssl
  postgresql
  strace
  systemd
  tinyproxy-bin
)

step() {
  echo "==> $*" >&2
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo env "${ROOT_ENVIRONMENT[@]}" "$@"
  else
    echo "./dev: running $(basename "$1") needs root, and sudo is not installed" >&2
    return 1
  fi
}
mapfile -t ROOT_ENVIRONMENT < <(env | grep -E '^(CI|HOLDFAST_\w+|NO_COLOR|PYTHONDONTWRITEBYTECODE|XDG_CACHE_HOME)=')

# need_packages NAME...: Debian packages.
need_packages() {
  local package missing=()
  if ! command -v dpkg-query >/dev/null; then
    step "Not a Debian system. Going on as if it had the equivalents of: $*"
    return
  fi
  for package; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed* ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0
  step "Installing Debian packages, as root: ${missing[*]}"
  as_root apt-get -qq update || step "The package lists could not be updated; trying the old ones"
  as_root env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=600 -q -y \
    --no-install-recommends install "${missing[@]}"
}

# need_environment NAME CONTENTS INSTALL...: a virtual environment in the cache, made again by
# `INSTALL... DIRECTORY` whenever the text CONTENTS changes.
# Its stamp is written last, so an install that was interrupted is done again next time.
need_environment() (
  local directory=$CACHE/$1 wanted
  wanted=$(/usr/bin/python3 --version && echo "$2")
  mkdir -p "$CACHE/test-keys" # now, so that it belongs to the user and not to root
  exec 9>"$directory.lock"
  flock 9
  [[ $(cat "$directory/.installed" 2>/dev/null) != "$wanted" ]] || return 0
  step "Installing $1 into $directory"
  "${@:3}" "$directory"
  echo "$wanted" >"$directory/.installed"
)

install_tools() {
  /usr/bin/python3 -m venv --clear "$1"
  "$1/bin/python" -m pip install --quiet --disable-pip-version-check -r scripts/requirements/tools.txt
}

need_tools() {
  need_packages python3-venv
  need_environment tools "$(cat scripts/requirements/tools.txt)" install_tools
}

# Debian 12 has promtool in prometheus, which would start a server if it were installed. Debian 13
# has it in a package of its own.
need_promtool() (
  [[ ! -x $TOOLS/promtool ]] || return 0
  step "Unpacking promtool into $TOOLS"
  scratch=$(mktemp -d -p "$CACHE")
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch"
  download() { apt-get -qq download promtool 2>/dev/null || apt-get -qq download prometheus; }
  download || { as_root apt-get -qq update && download; }
  dpkg-deb --fsys-tarfile prom*.deb | tar -x ./usr/bin/promtool
  mv usr/bin/promtool "$TOOLS/promtool"
)

# install_salt RELEASE DIRECTORY. By uv, because pip cannot override one of Salt's pins.
install_salt() {
  local more=()
  [[ $1 != 3006.1? && $1 != 3007.? ]] || more=(-r scripts/requirements/salt-undeclared.txt)
  "$TOOLS/uv" venv --quiet --clear --seed --python /usr/bin/python3 "$2"
  "$TOOLS/uv" pip install --quiet --compile-bytecode --python "$2/bin/python" "salt==$1" \
    -r scripts/requirements/salt.txt --override scripts/requirements/salt-overrides.txt "${more[@]}"
}

# need_salt [RELEASE...]
need_salt() {
  local release
  need_tools
  for release in "${@:-${SALT_RELEASES[0]}}"; do
    need_environment "salt-$release" "$(cat scripts/requirements/salt{,-overrides}.txt)" \
      install_salt "$release"
  done
}

# configure PRESET
configure() {
  [[ -f build/$1/build.ninja ]] || cmake --preset "$1" --log-level=WARNING >/dev/null
}

# build PRESET [TARGET...]
build() {
  step "Building build/$1"
  configure "$1"
  cmake --build --preset "$1" --parallel "$CORES" -- "${@:2}"
}

# need_lab [RELEASE...]: all that the harness needs. HOLDFAST_BINARY stands in for the build.
need_lab() {
  need_packages "${BUILD_PACKAGES[@]}" "${LAB_PACKAGES[@]}"
  need_salt "$@"
  [[ -n ${HOLDFAST_BINARY:-} ]] || build release
}

# run_in_lab MODULE [ARGUMENT...]: a Python module, as root, which making namespaces takes.
run_in_lab() {
  ((EUID == 0)) || step "Running $1 as root, to make its private namespaces"
  as_root "$TOOLS/python" -m "$@"
}

# run_scenarios MARKERS [PYTEST ARGUMENT...]
# Scenarios mostly wait, so more run than there are cores. netns_tests/conftest.py orders them.
run_scenarios() {
  need_packages "${SCENARIO_PACKAGES[@]}"
  need_lab "${SALT_RELEASES[@]}"
  need_promtool
  step "Scenarios, with real masters"
  run_in_lab pytest -p no:cacheprovider -n $((CORES > 3 ? 10 : CORES * 3)) --dist loadgroup \
    --no-loadscope-reorder --durations 10 -m "$@"
}
