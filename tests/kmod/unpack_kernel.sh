#!/usr/bin/env bash
# unpack_kernel.sh SERIES FOLDER unpacks Debian's newest cloud kernel of a series, with its modules and all
# that building one takes. Installing the packages would put a kernel on this host.
#
# FOLDER then has the packages' files, `release`, and the links `vmlinuz`, `headers` and `common`.
set -euo pipefail

series=$1
folder=$(realpath -m "$2")
meta=linux-headers-$series-cloud-amd64
[[ $series != 6.1 ]] || meta=linux-headers-cloud-amd64

dependency() {
    apt-cache depends "$1" | awk -v pattern="$2" '$1 == "Depends:" && $2 ~ pattern && !seen++ { print $2 }'
}

headers=$(dependency "$meta" '^linux-headers-')
if [[ -z $headers ]]; then
    echo "apt does not know $meta (it needs Debian 12's security updates for amd64)" >&2
    exit 1
fi
release=${headers#linux-headers-}
common=$(dependency "$headers" '-common$')

download=$(mktemp -d)
trap 'rm -rf "$download"' EXIT
(cd "$download" && apt-get download -qq "linux-image-$release" "$headers" "$common" \
    "$(dependency "$headers" '^linux-kbuild-')")

rm -rf "$folder"
# Some packages put their files in /lib and others in /usr/lib.
mkdir -p "$folder/usr/lib"
ln -s usr/lib "$folder/lib"
for package in "$download"/*.deb; do
    dpkg-deb --fsys-tarfile "$package" | tar --extract --keep-directory-symlink --directory "$folder"
done
sed -i "s|/usr/src/|$folder/usr/src/|g" "$folder/usr/src/$headers/Makefile"
PATH=$PATH:/usr/sbin depmod --basedir "$folder" "$release"

ln -s "boot/vmlinuz-$release" "$folder/vmlinuz"
ln -s "usr/src/$headers" "$folder/headers"
ln -s "usr/src/$common" "$folder/common"
# Last, so that it marks a complete folder.
echo "$release" >"$folder/release"
