# shellcheck shell=bash
# Completion for keelson in bash. The program itself says what may come next.

_keelson() {
  local line=${COMP_LINE:0:COMP_POINT} words=() sort kept word
  # COMP_WORDS is split at = and : too. The mark keeps a last word that is empty.
  # shellcheck disable=SC2162
  read -a words <<<"${line//[\"\']/}."
  words[-1]=${words[-1]%.}
  # Readline replaces only what follows the last of those.
  local stays=${words[-1]%"${2//\\/}"}

  COMPREPLY=()
  {
    IFS=$'\t' read -r sort kept
    while IFS=$'\t' read -r word _; do
      word=$kept$word
      printf -v word %q "${word#"$stays"}"
      COMPREPLY+=("${word//\\,/,}")
    done
  } < <("${1/#\~\//$HOME/}" __complete "${words[@]:1}" 2>/dev/null)
  case $sort in
    files) compopt -o default ;;
    folders) compopt -o dirnames ;;
  esac
}

complete -F _keelson keelson
