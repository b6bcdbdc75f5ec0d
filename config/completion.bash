#!/usr/bin/env bash
# Bash completion for lplserverd. The words come from the program's own help, so plugins' commands are there too.

_lplserverd() {
    local current=${COMP_WORDS[COMP_CWORD]} program=${COMP_WORDS[0]} command=() words
    if ((COMP_CWORD > 1)) && [[ ${COMP_WORDS[1]} != -* ]]; then
        command=("${COMP_WORDS[1]}")
        if [[ ${command[0]} == replay || ${command[0]} == level ]] && ((COMP_CWORD > 2)); then
            command+=("${COMP_WORDS[2]}")
        fi
    fi
    case ${COMP_WORDS[COMP_CWORD - 1]},$current in
    --set,*)
        words=$("$program" check 2>/dev/null | awk '/^\[/ { table = substr($1, 2, length($1) - 2) } $2 == "=" { print table "." $1 "=" }')
        compopt -o nospace 2>/dev/null
        ;;
    *,-*) words=$("$program" "${command[@]}" --help 2>/dev/null | grep -oE '^  (-.,)?--[a-z-]+' | grep -oE -- '--.*') ;;
    --config,* | --key-file,* | --out,* | --socket,* | --token,*) words= ;;
    *)
        words=$("$program" "${command[@]}" --help 2>/dev/null |
            sed -nE '/^(Subcommands|Commands)/,/^$/ { /^  /! d; s/^  //; s/   .*//; s/(^|, )([a-z-]+)([^,]|,[^ ])*/\2 /g; p }')
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _lplserverd lplserverd
