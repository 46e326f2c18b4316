#compdef keelson
# Completion for keelson in zsh. The program itself says what may come next.

_keelson() {
  local line program=${(Q)words[1]}
  local -a lines described
  lines=("${(@f)$(${program/#\~\//$HOME/} __complete \
    "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")
  local kept=${lines[1]#*$'\t'}
  [[ -z $kept ]] || compset -P "${(b)kept}"

  case ${lines[1]%%$'\t'*} in
    files) _files ;;
    folders) _files -/ ;;
    words)
      for line in "${(@)lines[2,-1]}"; do
        line=${${${line//\\/\\\\}//:/\\:}%$'\t'}
        described+=("${line/$'\t'/:}")
      done
      _describe keelson described
      ;;
    *) return 1 ;;
  esac
}

# From a folder in fpath this file is the function's body. Otherwise it has been sourced.
if [[ $funcstack[1] == _keelson ]]; then
  _keelson "$@"
else
  compdef _keelson keelson
fi
