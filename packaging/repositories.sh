#!/bin/bash
# Makes signed apt and yum repositories of the portable packages. KEY names a secret key of gpg's.
# usage: packaging/repositories.sh KEY PACKAGE_DIRECTORY OUTPUT_DIRECTORY
set -euo pipefail
shopt -s nullglob
umask 022

if (($# != 3)); then
  sed -n '3s/^# //p' "$0" >&2
  exit 2
fi
refuse() {
  echo "$*" >&2
  exit 1
}

mapfile -t keys < <(gpg --batch --with-colons --list-secret-keys -- "$1" |
  awk -F: '$1 == "sec" { primary = 1 } $1 == "fpr" && primary { print $10; primary = 0 }')
((${#keys[@]} == 1)) || refuse "gpg has ${#keys[@]} secret keys by the name $1, and one is needed"
key=${keys[0]}
gpg --batch --with-colons --list-keys "$key" | awk -F: '/^[ps]ub/ && $12 ~ /s/ && $4 != 1 { exit 1 }' ||
  refuse "$1 signs with another algorithm than RSA, which the rpm of RHEL 8 cannot verify"
debs=("$2"/holdfast-*-linux-*.deb)
rpms=("$2"/holdfast-*-linux-*.rpm)
((${#debs[@]} && ${#rpms[@]})) || refuse "$2 has no portable packages: ./dev package portable"

sign() { gpg --yes --local-user "$key" --digest-algo SHA256 --armor "$@"; }

make_apt() {
  local index architecture architectures=(amd64 arm64)
  cd "$draft/apt"
  for architecture in "${architectures[@]}"; do
    index=dists/stable/main/binary-$architecture/Packages
    mkdir -p "$(dirname "$index")"
    dpkg-scanpackages --multiversion --arch "$architecture" pool >"$index"
    gzip -9 --no-name --keep --force "$index"
  done
  rm -f dists/stable/{InRelease,Release}
  apt-ftparchive -o APT::FTPArchive::Release::Origin=holdfast \
    -o APT::FTPArchive::Release::Suite=stable -o APT::FTPArchive::Release::Codename=stable \
    -o APT::FTPArchive::Release::Components=main \
    -o APT::FTPArchive::Release::Architectures="${architectures[*]}" release dists/stable >Release
  mv Release dists/stable
  sign --clearsign --output dists/stable/InRelease dists/stable/Release
}

make_yum() {
  cd "$draft/yum"
  rpmsign --define "__gpg $(command -v gpg)" --define "_gpg_name $key" \
    --define "_gpg_digest_algo sha256" --resign ./*.rpm >/dev/null
  # Newer releases would choose zstd, which older systems cannot read.
  createrepo_c --quiet --no-database --general-compress-type gz .
  sign --detach-sign repodata/repomd.xml
}

# Beside the repositories, so that a failure leaves them as they were. Earlier versions stay in them.
mkdir -p "$3"
output=$(realpath "$3")
draft=$(mktemp -d "$output/.draft-XXXXXX")
trap 'rm -rf "$draft"' EXIT
for kind in apt yum; do
  [[ ! -d $output/$kind ]] || cp -a "$output/$kind" "$draft"
done
mkdir -p "$draft/apt/pool" "$draft/yum"
for deb in "${debs[@]}"; do
  # shellcheck disable=SC2016 # dpkg's own variables
  cp "$deb" "$draft/apt/pool/$(dpkg-deb --showformat '${Package}_${Version}_${Architecture}' --show "$deb").deb"
done
cp "${rpms[@]}" "$draft/yum"
gpg --batch --armor --export "$key" >"$draft/holdfast.asc"
(make_apt)
(make_yum)
for part in holdfast.asc apt yum; do
  [[ ! -e $output/$part ]] || mv "$output/$part" "$draft/$part.old"
  mv "$draft/$part" "$output"
done
