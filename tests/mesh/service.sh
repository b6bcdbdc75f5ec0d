#!/usr/bin/env bash
# service.sh etcd|postgres FOLDER IP PORT [ARG...] becomes a throw-away server with its data in FOLDER, and passes the
# ARGs on to it. IP must be loopback or in a private network namespace. etcd also takes the next port, on loopback.
# PostgreSQL has the superuser lpl, who needs no password unless $LPL_POSTGRES_PASSWORD_FILE holds one.
set -euo pipefail
service=$1 folder=$2 ip=$3 port=$4
shift 4

if [[ $service == etcd ]]; then
    peer=http://127.0.0.1:$((port + 1))
    exec etcd --data-dir "$folder/etcd" --listen-client-urls "http://$ip:$port" --advertise-client-urls "http://$ip:$port" \
        --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer" "$@"
fi

# PostgreSQL refuses root. Another user may be unable to enter the folders above the programs and the data, which the
# capability lets it. Its superuser can then read any file, so outside a namespace give it a password.
as_user=()
if ((EUID == 0)); then
    as_user=(setpriv --reuid nobody --regid nogroup --clear-groups --pdeathsig KILL --inh-caps +dac_read_search
        --ambient-caps +dac_read_search --securebits +no_setuid_fixup)
fi
method=trust password=()
if [[ -n ${LPL_POSTGRES_PASSWORD_FILE:-} ]]; then
    method=scram-sha-256 password=(--pwfile "$LPL_POSTGRES_PASSWORD_FILE")
fi
data=$folder/postgres
if [[ ! -e $data/PG_VERSION ]]; then
    mkdir -p "$data"
    ((EUID != 0)) || chown nobody: "$data"
    "${as_user[@]}" initdb --pgdata "$data" --username lpl --auth "$method" "${password[@]}" --no-sync --no-locale \
        --encoding UTF8 >&2
    echo "host all all samenet $method" >>"$data/pg_hba.conf"
fi
exec "${as_user[@]}" postgres -D "$data" -h "$ip" -p "$port" -k "" -c jit=off "$@"
