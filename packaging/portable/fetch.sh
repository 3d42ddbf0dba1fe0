# shellcheck shell=bash
# Fetches what pins.txt names, into $STORE. Sourced by libraries.sh.

# pins KIND [NAME]: the rest of each such line.
pins() { sed -n "s/^$* //p" "$HERE/pins.txt"; }

# is_current DIRECTORY TEXT. The stamp is written last, so work that was interrupted is done again.
is_current() { [[ $(cat "$1/.stamp" 2>/dev/null) == "$2" ]]; }

fetch_toolchain() {
  local wanted packages
  wanted=$(pins tool "$ARCHITECTURE")
  ! is_current "$TOOLCHAIN" "$wanted" || return 0
  if ! command -v micromamba >/dev/null; then
    echo "The compilers come from conda-forge: install micromamba first" >&2
    return 1
  fi
  echo "Installing the compiler for $ARCHITECTURE"
  rm -rf "$TOOLCHAIN"
  mapfile -t packages < <(tr ' ' = <<<"$wanted")
  micromamba create --quiet --yes --prefix "$TOOLCHAIN" --override-channels --channel conda-forge \
    "${packages[@]}"
  # These would write the toolchain's own directory into each program, as a place for libraries.
  rm -f "$TOOLCHAIN"/lib/gcc/*/*/specs
  echo "$wanted" >"$TOOLCHAIN/.stamp"
}

# The mirrors that this machine's apt uses.
source_list() {
  local label suite
  suite=$(pins suite)
  for label in Debian:"$suite" Debian-Security:"$suite-security"; do
    # shellcheck disable=SC2016 # apt's own variable
    apt-get indextargets --format '$(REPO_URI)' "Label: ${label%:*}" |
      sed -n "1s/.*/deb-src & ${label#*:} main/p"
  done
}

# With lists of its own, so that it needs no root and leaves the machine's alone.
private_apt() {
  apt-get -qq -o Dir::Etc::SourceList="$STORE/apt/sources.list" -o Dir::Etc::SourceParts=- \
    -o Dir::State::Lists="$STORE/apt/lists" -o Dir::Cache="$STORE/apt" \
    -o APT::Sandbox::User="$(id -un)" "$@"
}

update_lists() {
  [[ -z ${lists_are_new:-} ]] || return 0
  mkdir -p "$STORE/apt/lists/partial"
  echo "${HOLDFAST_DEB_SRC:-$(source_list)}" >"$STORE/apt/sources.list"
  private_apt update
  lists_are_new=yes
}

# unpack_library NAME DIRECTORY: its source, with Debian's patches.
unpack_library() {
  local version sum dsc downloads=$STORE/downloads
  read -r version sum _ < <(pins library "$1")
  dsc=$downloads/$1_${version#*:}.dsc
  if [[ ! -f $dsc.whole ]]; then
    mkdir -p "$downloads"
    update_lists
    if ! (cd "$downloads" && private_apt source --download-only --only-source "$1=$version"); then
      echo "Debian's mirrors drop a version once it is replaced. Pin the new one, or set" \
        "HOLDFAST_DEB_SRC to deb-src lines for an archive that has $1 $version" >&2
      return 1
    fi
    touch "$dsc.whole"
  fi
  if ! sha256sum --check --status <<<"$sum  $dsc"; then
    echo "$dsc is not the file that is pinned. Its SHA-256 is $(sha256sum <"$dsc" | cut -c-64)" >&2
    return 1
  fi
  rm -rf "$2"
  mkdir -p "$(dirname "$2")"
  # It checks the other files against the sums in this one.
  dpkg-source --no-copy --require-strong-checksums --extract "$dsc" "$2"
}
