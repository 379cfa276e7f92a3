#!/usr/bin/env bats
# What triage readers see of a process's arguments, and what the crash handler makes of its own.
load ../helpers

# Takes a snapshot of a process that has a command line for each line of standard input, in which
# '|' parts the arguments. Writes what it was given to ./given, and what triage has to ./shown.
capture_arguments() {
  local line words all=()
  while IFS= read -r line; do
    IFS='|' read -ra words <<<"$line"
    all+=("${words[@]}" --next)
  done
  printf '%s\n' "${all[@]}" >given
  background subject ready=ready wait -- "${all[@]}"
  eventually test -s ready
  snap --core none "$pid"
  inquest show --json "$bundle" | jq -r '.process.argv[4:][]' >shown
  [ "$(wc -l <shown)" = "$(wc -l <given)" ]
}

@test "a secret is masked however its name is joined to it" {
  capture_arguments <<'END'
--password=a CANARY
--password|--CANARY
--password|=|CANARY
--password=|CANARY
--password|--token|CANARY
--password = CANARY
--password[0]=CANARY
--token:CANARY
/password:CANARY
password = CANARY
password%3DCANARY
%22password%22%3A%22CANARY%22
user[password]=CANARY
tokens[0]=CANARY
secrets["db"]=CANARY
{"password" : "CANARY"}
{\"password\":\"CANARY\"}
{'token' => 'CANARY'}
{"name":"DB_PASSWORD","value":"CANARY"}
{"name":"DB_KEY","value":"CANARY"}
["--api-key","CANARY"]
<password>CANARY</password>
<apiKeys>CANARY</apiKeys>
setPassword('CANARY')
Server=h;Password=x CANARY;
--env=TOKEN=ab;CANARY
--set=db.password=ab&CANARY
--name=Password,Value=CANARY
--name|/db/password|--value|CANARY
-c|PGPASSWORD=ab\;CANARY psql
-c|ALTER USER u IDENTIFIED BY 'CANARY'
-H|X-Api-Key: CANARY
Authorization:|Bearer|CANARY
Authorization:|Negotiate|CANARY
--headers=Authorization=Basic CANARY
masterauth|CANARY
set|aws_secret_access_key|CANARY
api_key:/CANARY
--api-keys|CANARY|CANARY
--key-file=CANARY
--pin|CANARY
//registry/:_authToken=CANARY
amqp://u:pa ss CANARY@h
amqp://u:p@s/CANARY@h
https://CANARY@github.com/x
https://CANARY==@h
https://h/api/token/CANARY
https%3A%2F%2Fu%3ACANARY%40h
db:password:a@CANARY
https://h?token=CANARY:a@b
postgres://u:p@h/db?password=a@CANARY
jdbc:sqlserver://h:1433;password=a@CANARY
jdbc:oracle:thin:scott/CANARY@h:1521/x
u:CANARY@tcp(h:3306)/db
--notify=https://hooks.slack.com/services/T0/B0/CANARY
sk_live_0123456789abcdef+CANARY
--user|me:CANARY
curl|-sSu|me:CANARY|-ume:CANARY
docker|login|-p|CANARY
sh|-c|mysql -uroot -pa CANARY
END
  grep -q CANARY given
  run -1 grep CANARY shown
}

@test "harmless arguments stay readable, though they have a secret's word in them" {
  capture_arguments <<'END'
/etc/passwd|/run/secrets/db|extra
-cp|auth-1.0.jar:/opt/keys/session.jar:lib/b.jar|com.example.auth.Main|start
-v|/srv/secrets:/run/secrets
http://auth.example.com:8080/login?page=2
session-store:6379
--features=auth,metrics|--mode=auth|run
--author=ann|--keyspace|shop|--bypass-cache|yes
--key-file=/etc/tls/server.pem|--password-file|/run/db|--tls-key|/etc/tls.key
--session-timeout=30s|--max-tokens|4096|--authorization-mode=RBAC|--auth=true
--no-password|--port|80
--password-stdin|--username|ann
-u|1000:1000|--user|ann
docker|run|-p|80:80|nginx:1@sha256:0123
git@github.com:shop/auth.git
sh|-c|curl http://h:80/x && /usr/bin/auth-server --mail ann@example.com
END
  diff given shown
}

@test "a core's own note of its arguments is masked as one line" {
  for arguments in '{"password" : "CANARY"}' 'amqp://u:pa CANARY@h'; do
    crash subject null -- "$arguments"
    inquest open "$bundle" --core-only -o - >core
    bundle=$(inquest import core)
    shows '.process.argv | any(contains("***")) and all(contains("CANARY") | not)'
  done
}

@test "hide-arguments keeps every argument out of triage, the label and the report" {
  configure '[capture]' 'hide-arguments = yes'
  crash subject null -- CANARY
  plaintext_of memory | tar -xO proc/cmdline | grep -qa CANARY
  inquest open "$bundle" --core-only -o core
  for bundle in "$bundle" "$(inquest import core)" "$(inquest crash P=4194303 u=0 g=0 s=11 d=1 <core)"; do
    shows '.process | has("argv") | not'
    has_gap arguments hide-arguments
    plaintext_of triage >triage.tar
    inquest report "$bundle" -o - >page
    lacks CANARY triage.tar page "$bundle"
  done
}

@test "no word of a name that the kernel has split is read as a setting or an option" {
  make_keys owner
  configure '[readers]' "full = $(cat owner.pub)"
  for name in 'a store=x' 'a home=x' 'a -x' 'a --help' 'a --store x' 'a --store' 'a --store=x' \
    'a -- b' 'a I=x' 'a u=5 g=5' 'a P=1' 'a e=b'; do
    for pattern in "P=4194303 s=6 d=1 e=%e home=$PWD/home" "P=4194303 s=6 d=1 home=$PWD/home e=%e" \
      "e=%e P=4194303 s=6 d=1 home=$PWD/home" "P=4194303 s=6 d=1 e=%e --store $PWD/home/store"; do
      read -ra words <<<"${pattern/\%e/$name}"
      bundle=$(inquest crash "${words[@]}" </dev/null)
      [[ $bundle == "$PWD"/home/store/* ]]
      label | holds ".program == \"$name\" and .pid == 4194303 and .uid == null"
    done
  done
}
