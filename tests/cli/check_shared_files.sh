#!/usr/bin/env bash
# Checks the manual page or a completion against the command's own help:
#   check_shared_files.sh manual|bash|zsh HOROLOG SHARE
set -euo pipefail
part=$1 horolog=$2 share=$3
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
touch my.crontab

fail() { echo "$part: $*" >&2 && exit 1; }
need() { command -v "$1" >/dev/null || { echo "there is no $1" && exit 77; }; }

# Each of these prints what it knows for a command line whose last word is being typed.

known_to_manual() {
  if (($# == 1)); then
    cat manual.txt
  else
    sed -n "/^   $1\$/,/^ \{0,3\}[[:alpha:]]/p" manual.txt
  fi
}

known_to_bash() {
  COMP_WORDS=(horolog "$@") COMP_CWORD=$#
  (set +eu; _horolog; printf '%s\n' "${COMPREPLY[@]}")
}

# Zsh completes only on a terminal. This shell lists the choices at its first prompt, and exits.
known_to_zsh() {
  cp "$share/horolog.zsh" _horolog
  cat >.zshrc <<'END'
fpath=($PWD $fpath) LISTMAX=1000
autoload compinit && compinit -u
zle-line-init() { LBUFFER="horolog $TYPED"; zle list-choices; zle -R; exit }
zle -N zle-line-init
END
  TYPED="$*" ZDOTDIR=$PWD TERM=xterm zsh -fc 'zmodload zsh/zpty; zpty shell zsh -d -i; zpty -r shell' |
    sed 's/\x1b\[[0-9;?]*[A-Za-z]/ /g'
}

expect() {
  local wanted=$1 known word
  shift
  known=$("known_to_$part" "$@")
  for word in $wanted; do
    grep -qE -- "(^|[^[:alnum:]-])$word(\$|[^[:alnum:]-])" <<<"$known" || fail "$word is missing for: horolog $*"
  done
}

check_command() {
  local help options subcommands one
  help=$("$horolog" "$@" --help)
  # Newer CLI11 puts the long options in a column, and writes its headings in capitals.
  options=$(grep -oE '^  (-[a-z],)? {0,8}--[a-z-]+' <<<"$help" | grep -oE -- '--.*' | grep -vx -- --help || true)
  subcommands=$(sed -nE '/^(Subcommands|SUBCOMMANDS):/,/^$/s/^  ([a-z-]+) .*/\1/p' <<<"$help")
  [[ $# != 0 || ($options && $subcommands) ]] || fail "the help cannot be read"
  [[ -z $options ]] || expect "$options" "$@" --
  [[ -z $subcommands ]] || expect "$subcommands" "$@" ''
  for one in $subcommands; do check_command "$@" "$one"; done
}

case $part in
  manual)
    need groff
    warnings=$(groff -man -Tascii -ww -P-cbou "$share/horolog.1.in" 2>&1 >manual.txt)
    [[ -z $warnings ]] || fail "$warnings"
    ;;
  bash) source "$share/horolog.bash" ;;
  zsh) need zsh ;;
esac
check_command
if [[ $part != manual ]]; then
  expect 'literal stdin' run --percent ''
  expect my.crontab check --system ''
fi
