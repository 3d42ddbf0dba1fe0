#!/bin/bash
# Installs the pinned compiler, and builds each pinned library that is not built yet, into
# STORE/ARCHITECTURE/libraries/NAME/{include,lib,licences}.
# usage: packaging/portable/libraries.sh amd64|arm64 STORE
set -euo pipefail
umask 022

case $#:${1:-} in
  2:amd64) PROCESSOR=x86_64 ;;
  2:arm64) PROCESSOR=aarch64 ;;
  *) sed -n '4s/^# //p' "$0" >&2 && exit 2 ;;
esac
ARCHITECTURE=$1
mkdir -p "$2/$ARCHITECTURE"
STORE=$(realpath "$2")
HERE=$(dirname "$(realpath "$0")")
TOOLCHAIN=$STORE/$ARCHITECTURE/toolchain
TARGET=$PROCESSOR-conda-linux-gnu
JOBS=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
# shellcheck source=packaging/portable/fetch.sh
source "$HERE/fetch.sh"

# Nothing of the caller's may reach the libraries. OpenSSL records the date of its build.
unset CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CPATH LIBRARY_PATH
export PATH=$TOOLCHAIN/bin:$PATH SOURCE_DATE_EPOCH=1 LC_ALL=C TZ=UTC CCACHE_BASEDIR=
FLAGS="-Os -DNDEBUG -fPIE -ffunction-sections -fdata-sections -fstack-protector-strong"
FLAGS+=" -fstack-clash-protection -D_FORTIFY_SOURCE=2"

# Each recipe runs in its library's source, and installs into $prefix.

with_cmake() {
  local flags="$FLAGS -ffile-prefix-map=$PWD/="
  cmake -S . -B .build -G Ninja -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$PROCESSOR" \
    -DCMAKE_C_COMPILER="$TARGET-gcc" -DCMAKE_CXX_COMPILER="$TARGET-g++" \
    -DCMAKE_C_COMPILER_LAUNCHER=ccache -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
    -DCMAKE_C_FLAGS="$flags" -DCMAKE_CXX_FLAGS="$flags" -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_INSTALL_PREFIX="$prefix" -DCMAKE_INSTALL_LIBDIR=lib -DBUILD_SHARED_LIBS=OFF \
    -DBUILD_TESTING=OFF "$@"
  cmake --build .build --parallel "$JOBS"
  cmake --install .build
}

build_headers() { cp -r include "$prefix"; }

build_utfcpp() { cp -r source "$prefix/include"; }

build_c-ares() {
  with_cmake -DCARES_STATIC=ON -DCARES_SHARED=OFF -DCARES_BUILD_TOOLS=OFF -DCARES_THREADS=OFF
}

build_libuv1() { with_cmake -DLIBUV_BUILD_SHARED=OFF; }

build_pcre2() { with_cmake -DPCRE2_BUILD_PCRE2GREP=OFF -DPCRE2_BUILD_TESTS=OFF; }

build_wslay() {
  with_cmake -DWSLAY_STATIC=ON -DWSLAY_SHARED=OFF -DWSLAY_EXAMPLES=OFF -DWSLAY_TESTS=OFF
}

build_yaml-cpp() {
  with_cmake -DYAML_CPP_BUILD_TOOLS=OFF -DYAML_CPP_BUILD_CONTRIB=OFF -DYAML_CPP_BUILD_TESTS=OFF
}

build_libsodium() {
  autoreconf --install
  ./configure --host="$TARGET" --prefix="$prefix" --disable-shared --disable-dependency-tracking \
    CC="ccache $TARGET-gcc" CFLAGS="$FLAGS"
  make -C src -j "$JOBS" install
}

build_sqlite3() {
  make -f Makefile.linux-gcc TOP=. sqlite3.c
  # shellcheck disable=SC2086 # a list of flags
  ccache "$TARGET-gcc" $FLAGS -fno-strict-aliasing -DHAVE_FDATASYNC -DHAVE_USLEEP \
    -DSQLITE_OMIT_LOAD_EXTENSION -DSQLITE_OMIT_DEPRECATED -DSQLITE_OMIT_JSON \
    -DSQLITE_OMIT_SHARED_CACHE -c sqlite3.c
  install -D -t "$prefix/include" sqlite3.h
  mkdir "$prefix/lib"
  "$TARGET-ar" rcsD "$prefix/lib/libsqlite3.a" sqlite3.o
}

# It reads no openssl.cnf, which is written for the system's own OpenSSL and may forbid the SHA-1
# that Salt signs with. What neither Salt nor TLS 1.2 and 1.3 need is left out.
build_openssl() {
  local without=(
    apps argon2 aria async autoload-config bf camellia cast cmac cmp cms comp ct deprecated des dgram
    docs dsa dtls ec2m engine gost http idea legacy md4 mdc2 module nextprotoneg ocb ocsp psk quic
    rc2 rc4 rmd160 scrypt seed shared siphash siv slh-dsa sm2 sm3 sm4 srp srtp tests thread-pool
    tls1 tls1_1 ts ui-console whirlpool
  )
  CC="ccache $TARGET-gcc" AR=$TARGET-ar RANLIB=$TARGET-ranlib CFLAGS="$FLAGS -Wa,--noexecstack" \
    perl Configure "linux-$PROCESSOR" --prefix=/usr --libdir=lib --openssldir=/etc/ssl \
    "${without[@]/#/no-}"
  make -j "$JOBS" build_libs
  install -D -m 0644 -t "$prefix/lib" libcrypto.a libssl.a
  install -D -m 0644 -t "$prefix/include/openssl" include/openssl/*.h
}

# build_library NAME LICENCE_FILES
build_library() {
  local recipe=build_$1 prefix=$STORE/$ARCHITECTURE/libraries/$1 wanted licences
  local source=$STORE/$ARCHITECTURE/sources/$1
  declare -F "$recipe" >/dev/null || recipe=build_headers
  wanted=$(pins library "$1" && pins tool "$ARCHITECTURE" && echo "$FLAGS" &&
    declare -f "$recipe" with_cmake)
  ! is_current "$prefix" "$wanted" || return 0
  echo "Building $1 for $ARCHITECTURE"
  unpack_library "$1" "$source"
  rm -rf "$prefix"
  IFS=, read -ra licences <<<"$2"
  cd "$source"
  install -D -m 0644 -t "$prefix/licences" "${licences[@]}"
  "$recipe"
  cd "$STORE"
  rm -rf "$source"
  echo "$wanted" >"$prefix/.stamp"
}

exec 9>"$STORE/$ARCHITECTURE.lock"
flock 9
fetch_toolchain
while read -r -u 8 name _ _ licence_files _; do
  build_library "$name" "$licence_files"
done 8< <(pins library)
