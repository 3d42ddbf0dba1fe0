# shellcheck shell=bash disable=SC2154 # the variables are those of ../build.sh, which sources this
# The portable tarball, deb and rpm of one architecture. All three hold the same programs.

architecture=${kind#portable-}
store=${HOLDFAST_PORTABLE_STORE:-${XDG_CACHE_HOME:-$HOME/.cache}/holdfast/portable}
product=$name-linux-$architecture

compile_portable() {
  unset CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH
  packaging/portable/libraries.sh "$architecture" "$store"
  store=$(realpath "$store")
  cmake --preset release -B "$work/build" --toolchain "$PWD/cmake/portable.cmake" \
    -DHOLDFAST_PORTABLE="$store/$architecture"
  cmake --build "$work/build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target \
    holdfast holdfast-salt-job holdfast-upgrade-watcher generate_holdfast.{8,toml.5,bash}
}

# stage DIRECTORY PREFIX
stage() {
  DESTDIR=$1 cmake --install "$work/build" --prefix "$2"
  python3 packaging/portable/describe.py "$architecture" "$store" "$1$2/share/holdfast"
  python3 packaging/portable/gate.py "$architecture" "$1"
}

# The program finds its files from its own place. Only the units name one, which is /usr/local.
pack_tarball() {
  stage "$work/tarball" /usr/local
  tar --create --directory "$work/tarball/usr" --transform "s|^local|$product|S" --sort name \
    --format gnu --mtime "@$SOURCE_DATE_EPOCH" --owner 0 --group 0 --numeric-owner \
    --mode u+rw,go=rX local | gzip -9 --no-name >"$output/$product.tar.gz"
}

pack_deb() {
  cp -rL packaging/debian debian
  fill_in debian/control debian/changelog
  HOLDFAST_STAGED=$work/staged dpkg-buildpackage --no-sign --build=binary --no-check-builddeps \
    --host-arch "$architecture"
  cp "../holdfast_${version}_$architecture.deb" "$output/$product.deb"
}

pack_rpm() {
  local processor=${architecture/amd64/x86_64}
  cp packaging/rpm/holdfast.spec "$work"
  fill_in "$work/holdfast.spec"
  rpmbuild -bb --nodeps --without check --target "${processor/arm64/aarch64}-linux" \
    --define "staged $work/staged" --define "_topdir $work" --define "_sourcedir $work" \
    --define "_dbpath $work/database" --define "_docdir /usr/share/doc" \
    --define "packager $maintainer" "$work/holdfast.spec"
  cp "$work"/RPMS/*/*.rpm "$output/$product.rpm"
}

build_portable() {
  export LC_ALL=C TZ=UTC
  cd "$work/$name" || return
  compile_portable
  pack_tarball
  stage "$work/staged" /usr
  pack_rpm
  pack_deb
}
