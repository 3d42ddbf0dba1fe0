# shellcheck shell=bash
# The parts of ./dev package that concern the portable build.

PORTABLE_PACKAGES=(autoconf automake build-essential ccache cmake libtool ninja-build python3 tcl)
REPOSITORY_PACKAGES=(apt-utils createrepo-c dpkg-dev gnupg rpm)

# build_portable [ARCHITECTURE...]
build_portable() {
  (($#)) || set -- amd64 arm64
  need_packages "${PORTABLE_PACKAGES[@]}"
  [[ $* != *arm64* ]] || need_packages qemu-user-static
  build_packages "${@/#/portable-}"
}

# make_repositories KEY [DIRECTORY]
make_repositories() {
  if (($# < 1 || $# > 2)); then
    echo "usage: ./dev package repositories KEY [DIRECTORY]" >&2
    exit 2
  fi
  need_packages "${REPOSITORY_PACKAGES[@]}"
  packaging/repositories.sh "$1" dist "${2:-build/repositories}"
  step "The repositories and their public key are in ${2:-build/repositories}"
}

# need_root SUITE [PACKAGE...]: a minimal Debian with systemd and those packages, and with no
# library for holdfast's sake. The tests never change it.
need_root() {
  local root=$CACHE/roots/$1 packages=(systemd systemd-sysv dbus logrotate procps "${@:2}")
  [[ $(cat "$root/.installed" 2>/dev/null) != "${packages[*]}" ]] || return 0
  step "Making a clean Debian $1 in $root, as root"
  mkdir -p "$CACHE/roots"
  as_root rm -rf --one-file-system "$root"
  {
    as_root debootstrap --variant=minbase "$1" "$root"
    as_root chroot "$root" sh -ec 'dpkg --add-architecture arm64; apt-get update
      DEBIAN_FRONTEND=noninteractive apt-get -y --no-install-recommends install "$@"' - \
      "${packages[@]}"
  } &>"build/package/root-$1.log"
  as_root tee "$root/.installed" <<<"${packages[*]}" >/dev/null
}

# The libraries that the first release's deb needs, as a machine keeps them that began as Debian 12.
need_released_libraries() (
  local directory=$CACHE/released-packages/libraries
  [[ ! -f $directory/.installed ]] || return 0
  mkdir -p "$directory"
  cd "$directory" || exit
  as_root chroot "$CACHE/roots/bookworm" apt-get -qq --print-uris satisfy --no-install-recommends \
    "$(dpkg-deb --field ../holdfast_*.deb Depends)" |
    while read -r uri file _; do
      /usr/lib/apt/apt-helper -qq -o APT::Sandbox::User="$(id -un)" download-file "${uri//\'/}" "$file"
    done
  touch .installed
)

# Salt with a Python of its own, which runs in each of the roots.
install_portable_salt() {
  rm -rf "$1"
  micromamba create --quiet --yes --prefix "$1" --override-channels --channel conda-forge python=3.11
  "$TOOLS/uv" pip install --quiet --compile-bytecode --python "$1/bin/python" \
    --python-platform x86_64-manylinux_2_28 "salt==${SALT_RELEASES[0]}" \
    --override scripts/requirements/salt-overrides.txt
}

need_portable_lab() {
  mkdir -p build/package
  need_packages "${LAB_PACKAGES[@]}" "${REPOSITORY_PACKAGES[@]}" debootstrap openssl patchelf \
    qemu-user-static systemd-container
  need_salt "${SALT_RELEASES[0]}"
  need_environment portable-salt "${SALT_RELEASES[0]}" install_portable_salt
  need_released_packages
  need_root bullseye
  need_root bookworm dnf libc6:arm64 rpm
  need_root trixie openssl openssl-provider-fips
  need_released_libraries
}

# With arguments for pytest, it tests the packages that are in dist/ already.
test_portable() {
  (($#)) || build_portable
  need_portable_lab
  step "Testing the portable packages"
  run_in_lab pytest -p no:cacheprovider --timeout 3600 packaging/tests/portable "$@"
}
