#!/bin/bash
# Builds one kind of package from the files that git tracks, as they are in the working tree.
# usage: packaging/build.sh deb|rpm|wheel|portable-ARCHITECTURE WORK_DIRECTORY OUTPUT_DIRECTORY
set -euo pipefail
umask 022

if (($# != 3)) || [[ ! $1 =~ ^(deb|rpm|wheel|portable-amd64|portable-arm64)$ ]]; then
  sed -n '3s/^# //p' "$0" >&2
  exit 2
fi
kind=$1
mkdir -p "$2" "$3"
work=$(realpath "$2")/$kind
output=$(realpath "$3")
cd "$(dirname "$0")/.."

version=$(<VERSION)
name=holdfast-$version
maintainer=${HOLDFAST_MAINTAINER:-The holdfast authors <holdfast@example.org>}
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
# debhelper hides the home directory from the build, and with it ccache's.
CCACHE_DIR=${CCACHE_DIR:-$(ccache --get-config cache_dir 2>/dev/null || true)}
export SOURCE_DATE_EPOCH CCACHE_DIR
# With a base directory ccache rewrites paths, and the package would depend on its settings.
export CCACHE_BASEDIR=
# The launcher that CMake would choose sets one.
if command -v ccache >/dev/null; then export CMAKE_CXX_COMPILER_LAUNCHER=ccache; fi
# The unit tests are the business of ./dev test.
export DEB_BUILD_OPTIONS="nocheck ${DEB_BUILD_OPTIONS:-}"

# fill_in FILE...
fill_in() {
  local file text
  for file; do
    text=$(<"$file")
    text=${text//@VERSION@/"$version"}
    text=${text//@MAINTAINER@/"$maintainer"}
    text=${text//@DEBIAN_DATE@/"$(date -uR -d "@$SOURCE_DATE_EPOCH")"}
    text=${text//@RPM_DATE@/"$(LC_ALL=C date -u -d "@$SOURCE_DATE_EPOCH" '+%a %b %d %Y')"}
    printf '%s\n' "$text" >"$file"
  done
}

unpack_source() {
  rm -rf "$work"
  mkdir -p "$work"
  git ls-files -z | tar --create --gzip --file "$work/$name.tar.gz" --null --files-from - \
    --transform "s|^|$name/|S" --mtime "@$SOURCE_DATE_EPOCH" --owner 0 --group 0 --numeric-owner \
    --mode u+rw,go=rX
  tar --extract --file "$work/$name.tar.gz" --directory "$work"
}

build_deb() {
  cd "$work/$name"
  cp -rL packaging/debian debian
  fill_in debian/control debian/changelog
  DEB_BUILD_PROFILES=nocheck dpkg-buildpackage --no-sign
  cp ../holdfast*_"$version"_*.deb "$output"
}

build_rpm() {
  local options=()
  cp "$work/$name/packaging/rpm/holdfast.spec" "$work"
  fill_in "$work/holdfast.spec"
  if command -v dpkg-buildflags >/dev/null; then
    # Here rpm's database knows no package, and its default flags harden nothing.
    export DEB_BUILD_MAINT_OPTIONS='hardening=+all reproducible=-fixfilepath,-fixdebugpath'
    options=(--nodeps --define "_dbpath $work/database" --define "_docdir /usr/share/doc"
      --define "optflags $(dpkg-buildflags --get CXXFLAGS) $(dpkg-buildflags --get CPPFLAGS)"
      --define "build_ldflags $(dpkg-buildflags --get LDFLAGS) -s")
  fi
  rpmbuild -ba --without check "${options[@]}" --define "_topdir $work" \
    --define "_sourcedir $work" --define "packager $maintainer" "$work/holdfast.spec"
  cp "$work"/RPMS/*/*.rpm "$work"/SRPMS/*.rpm "$output"
}

build_wheel() {
  "${PYTHON:-python3}" -m pip wheel --disable-pip-version-check --no-deps --wheel-dir "$output" \
    "$work/$name/saltext"
}

source packaging/portable/packages.sh

unpack_source
"build_${kind%-*}"
