#!/usr/bin/env bash
# Makes the image named $1 from this machine's Node and npm, so that no image registry is needed.
set -euo pipefail
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
chmod 755 "$root"
mkdir -p "$root"/{tmp,etc,bin,usr/bin,usr/lib}
chmod 1777 "$root/tmp"

add() {
  cp -L "$1" "$root$2"
  ldd "$1" | grep -o '/[^ ]*' | xargs cp -L --parents -t "$root"
}
add "$(command -v node)" /usr/bin/node
add /usr/bin/env /usr/bin/env
add /bin/sh /bin/sh
cp -RL "$(dirname "$(realpath "$(command -v npm)")")/.." "$root/usr/lib/npm"
ln -s ../lib/npm/bin/npm-cli.js "$root/usr/bin/npm"
printf 'root:x:0:0::/root:/bin/sh\nnode:x:1000:1000::/tmp:/bin/sh\n' >"$root/etc/passwd"
printf 'root:x:0:\nnode:x:1000:\n' >"$root/etc/group"

# npm in the image trusts what this machine trusts, and uses the same registry.
cat /etc/ssl/certs/ca-certificates.crt ${NODE_EXTRA_CA_CERTS:+"$NODE_EXTRA_CA_CERTS"} >"$root/etc/authorities.pem"
printf 'registry=%s\ncafile=/etc/authorities.pem\naudit=false\nupdate-notifier=false\n' "$(npm config get registry)" >"$root/etc/npmrc"

tar -C "$root" -c . |
  docker import -c 'ENV PATH=/usr/local/bin:/usr/bin:/bin' -c 'ENV NPM_CONFIG_GLOBALCONFIG=/etc/npmrc' - "$1"
