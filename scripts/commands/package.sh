#!/bin/bash
# Packages, into dist/. [deb|rpm|wheel...], portable [amd64|arm64], repositories KEY, [portable] --test
source scripts/setup.sh
source scripts/portable.sh

build_packages() {
  local kind log
  need_packages debhelper dpkg-dev git rpm
  [[ $1 == portable-* ]] || { need_packages "${BUILD_PACKAGES[@]}" && need_tools; }
  mkdir -p build/package dist
  for kind; do
    log=build/package/$kind.log
    step "Building the $kind (log: $log)"
    case $kind in
      deb) rm -f dist/holdfast*_*.deb ;;
      rpm) rm -f dist/holdfast-*.*-[0-9]*.rpm ;;
      wheel) rm -f dist/*.whl ;;
      portable-*) rm -f dist/holdfast-*-linux-"${kind#*-}".* ;;
    esac
    if ! PYTHON=$TOOLS/python packaging/build.sh "$kind" build/package dist &>"$log"; then
      tail -n 40 "$log" >&2
      exit 1
    fi
  done
  ls -1 dist/*
}

# A minimal Debian with systemd, and what the deb depends on. The tests never change it.
need_clean_root() {
  local suite
  export HOLDFAST_CLEAN_ROOT=$CACHE/clean-root
  ROOT_ENVIRONMENT+=("HOLDFAST_CLEAN_ROOT=$HOLDFAST_CLEAN_ROOT")
  if [[ ! -f $HOLDFAST_CLEAN_ROOT/.installed ]]; then
    suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    step "Making a clean Debian $suite in $HOLDFAST_CLEAN_ROOT, as root"
    as_root rm -rf --one-file-system "$HOLDFAST_CLEAN_ROOT"
    as_root debootstrap --variant=minbase --include=systemd,systemd-sysv,dbus "$suite" \
      "$HOLDFAST_CLEAN_ROOT" >build/package/debootstrap.log
    as_root touch "$HOLDFAST_CLEAN_ROOT/.installed"
  fi
  as_root chroot "$HOLDFAST_CLEAN_ROOT" env DEBIAN_FRONTEND=noninteractive apt-get -qq satisfy \
    --no-install-recommends "$(dpkg-deb --field dist/holdfast_*.deb Depends)" \
    "$(dpkg-deb --field "$CACHE"/released-packages/holdfast_*.deb Depends)" \
    "logrotate, man-db, procps, python3, rpm" &>build/package/clean-root.log
}

# The same with cloud-init, which would else run at each boot of the other tests.
need_cloud_root() {
  export HOLDFAST_CLOUD_ROOT=$CACHE/cloud-root
  ROOT_ENVIRONMENT+=("HOLDFAST_CLOUD_ROOT=$HOLDFAST_CLOUD_ROOT")
  if [[ ! -f $HOLDFAST_CLOUD_ROOT/.copied ]]; then
    step "Making a Debian with cloud-init in $HOLDFAST_CLOUD_ROOT, as root"
    as_root rm -rf --one-file-system "$HOLDFAST_CLOUD_ROOT"
    as_root cp -a --reflink=auto "$HOLDFAST_CLEAN_ROOT" "$HOLDFAST_CLOUD_ROOT"
    as_root touch "$HOLDFAST_CLOUD_ROOT/.copied"
  fi
  as_root chroot "$HOLDFAST_CLOUD_ROOT" env DEBIAN_FRONTEND=noninteractive apt-get -qq satisfy \
    --no-install-recommends "$(dpkg-deb --field dist/holdfast_*.deb Depends)" cloud-init \
    &>build/package/cloud-root.log
}

need_newest_libraries() {
  local prefix=$CACHE/conda-libraries
  if [[ ! -d $prefix/conda-meta ]] && command -v micromamba >/dev/null; then
    step "Installing c-ares and libuv from conda-forge into $prefix"
    micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge c-ares libuv
  fi
}

# Upgrades are tested from the packages of the first release, as its own scripts build them.
need_released_packages() {
  local kind directory=$CACHE/released-packages
  [[ ! -f $directory/.built ]] || return 0
  step "Building the packages of 7a0932d into $directory"
  rm -rf "$directory"
  git clone --quiet --no-checkout . "$directory/source"
  git -C "$directory/source" checkout --quiet 7a0932d
  for kind in deb rpm; do
    "$directory/source/packaging/build.sh" "$kind" "$directory/work" "$directory" \
      &>"build/package/released-$kind.log"
  done
  rm -rf "$directory/source" "$directory/work"
  touch "$directory/.built"
}

test_packages() {
  build_packages deb rpm wheel
  need_packages "${LAB_PACKAGES[@]}" clang debootstrap gpg gpg-agent lintian rpmlint systemd-container
  need_salt "${SALT_RELEASES[@]:0:2}"
  need_released_packages
  need_clean_root
  need_cloud_root
  need_newest_libraries
  step "Testing the packages"
  run_in_lab pytest -p no:cacheprovider --timeout 3600 packaging/tests \
    --ignore packaging/tests/portable "$@"
}

if [[ ${1:-} == --test ]]; then
  test_packages "${@:2}"
elif [[ ${1:-} == portable && ${2:-} == --test ]]; then
  test_portable "${@:3}"
elif [[ ${1:-} == portable ]]; then
  build_portable "${@:2}"
elif [[ ${1:-} == repositories ]]; then
  make_repositories "${@:2}"
elif (($#)); then
  build_packages "$@"
else
  build_packages deb rpm wheel
fi
