#!/usr/bin/env bash
# completion.sh PROGRAM types into bash, zsh and fish on a terminal, presses Tab, and checks the
# words that each shell would then pass to the program.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{bin,functions,home/.kube,home/manifests}
ln -s "$1" "$work/bin/keelson"
cd "$work/home"
touch manifests/web.yaml 'my app.yaml' manual.txt mirror.db
# shellcheck disable=SC2016
echo 'contexts: [{name: staging}, {name: "arn:aws:eks/prod"}, {name: "odd $(touch ran) *"}]' >.kube/config
echo 'contexts: [{name: elsewhere}]' >other.conf

# What is typed before Tab, and the last word afterwards.
# shellcheck disable=SC2016,SC2088
cases=(
  'rollo' 'rollout'
  'rollout hi' 'history'
  '-n sync --log-level=info etcd ba' 'backup'
  'sandbox superv' 'superv'
  'rollout status --ti' '--timeout'
  'get pods --kubec' '--kubeconfig'
  'get pods -o y' 'yaml'
  'get pods --output=w' '--output=wide'
  'run --controllers etcd,r' 'etcd,rollout'
  'apply -f manifests/' 'manifests/web.yaml'
  'apply --filename=my' '--filename=my app.yaml'
  'sandbox up --dir man' 'manifests'
  'query pods --from sqlite:mi' 'sqlite:mirror.db'
  'get pods -n mi' 'mi'
  'get --context st' 'staging'
  'get --context arn:a' 'arn:aws:eks/prod'
  'get --context od' 'odd $(touch ran) *'
  '--kubeconfig ~/other.conf get --context ' 'elsewhere'
)

cat >../bin/record <<'SCRIPT'
#!/bin/sh
for last; do :; done
printf '%s\n' "${last%/}" >>~/recorded
SCRIPT
chmod +x ../bin/record
"$1" completion zsh >../functions/_keelson

# Presses the keys $1, and waits until the shell has run `record`.
press() {
  : >recorded
  printf '%s\r' "$1"
  for _ in {1..3000}; do
    [[ ! -s recorded ]] || return 0
    sleep 0.02
  done
  return 1
}

type_cases() {
  local index
  press "$1; record ready" || return
  for ((index = 0; index < ${#cases[@]}; index += 2)); do
    # Ctrl-A goes back to the start of the line.
    press "keelson ${cases[index]}"$'\t\001record ' || return
    [[ $(<recorded) == "${cases[index + 1]}" ]] ||
      echo "'${cases[index]}' gave '$(<recorded)', and not '${cases[index + 1]}'" >>../mistakes
  done
  printf 'exit\r'
}

# try SHELL SETUP
try() {
  echo "Trying $1: $2"
  if ! type_cases "$2" | env -i HOME="$PWD" PATH="$work/bin:/usr/bin:/bin" TERM=vt100 LANG=C.UTF-8 \
    script --quiet --command "$1" /dev/null >../screen; then
    echo "The shell stopped answering: $(cat -v ../screen)" >>../mistakes
  fi
  [[ ! -e ran ]] || echo "A context's name was run." >>../mistakes
  [[ ! -e ../mistakes ]] || { cat ../mistakes >&2 && exit 1; }
}

# With this folder there, fish doesn't start reading every manual page.
mkdir -p .local/share/fish/generated_completions
try 'bash --norc' 'source <(keelson completion bash)'
try 'zsh -f' 'bindkey -e; autoload compinit; compinit -u; source <(keelson completion zsh)'
try 'zsh -f' "bindkey -e; fpath+=($work/functions); autoload compinit; compinit -u"
try fish 'keelson completion fish | source'
