#!/usr/bin/env bash
# service.sh etcd|postgres FOLDER IP PORT [ARG...] becomes a throw-away server with its data in FOLDER, and passes the
# ARGs on to it. It trusts whoever reaches it, so IP must be loopback or in a private network namespace. etcd also takes
# the next port, on loopback, and PostgreSQL has the user lpl, whose password $LPL_POSTGRES_PASSWORD_FILE may hold.
set -euo pipefail
service=$1 folder=$2 ip=$3 port=$4
shift 4

if [[ $service == etcd ]]; then
    peer=http://127.0.0.1:$((port + 1))
    exec etcd --data-dir "$folder/etcd" --listen-client-urls "http://$ip:$port" --advertise-client-urls "http://$ip:$port" \
        --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer" "$@"
fi

# PostgreSQL refuses root. Another user may be unable to enter the folders above the programs and the data, which the
# capability lets it.
as_user=()
if ((EUID == 0)); then
    as_user=(setpriv --reuid nobody --regid nogroup --clear-groups --pdeathsig KILL --inh-caps +dac_read_search
        --ambient-caps +dac_read_search --securebits +no_setuid_fixup)
fi
data=$folder/postgres
if [[ ! -e $data/PG_VERSION ]]; then
    mkdir -p "$data"
    ((EUID != 0)) || chown nobody: "$data"
    "${as_user[@]}" initdb --pgdata "$data" --username lpl --auth trust --no-sync --no-locale --encoding UTF8 \
        ${LPL_POSTGRES_PASSWORD_FILE:+--pwfile "$LPL_POSTGRES_PASSWORD_FILE"} >&2
    echo "host all all samenet trust" >>"$data/pg_hba.conf"
fi
exec "${as_user[@]}" postgres -D "$data" -h "$ip" -p "$port" -k "" -c jit=off "$@"
