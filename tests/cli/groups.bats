#!/usr/bin/env bats
# list --group as a bug list, and telling someone of a crash.
load ../helpers
load fleet

# Usage: build_shop VERSION
build_shop() {
  printf '%s\n' 'static int total(int *p) { return *p; }' 'int main(void) { return total(0); }' >shop.c
  printf '{"type":"deb","name":"shop","version":"%s"}\0\0\0\0' "$1" | head -c 48 >package.json
  printf '%s\n' '.section .note.package,"a",@note' '.balign 4' '.long 4, 48, 0xcafe1a7e' '.asciz "FDO"' \
    '.incbin "package.json"' '.section .note.GNU-stack,"",@progbits' >note.s
  cc -g -o shop shop.c note.s
}

@test "a group has a title, its first and last version, and the count of all hosts, with lost bundles" {
  with_folder_remote
  build_shop 1.4.0
  for host in first first first; do PROGRAM=./shop crash_on $host; done
  rm "$(on first list --json | jq -r '.[1].path')"
  build_shop 1.4.2
  PROGRAM=./shop crash_on second
  on first ship
  on second ship
  inquest list --from "$remote" --group -i old.key --json | holds 'length == 1' \
    '.[0] | .title == "null-dereference in total" and [.count, .bundles, .hosts, .trend] == [4, 3, 1, "new"]' \
    '.[0] | [.first_build.version, .last_build.version] == ["1.4.0", "1.4.2"]'
  run -0 inquest list --from "$remote" --group -i old.key
  says 'shop +new +null-dereference in total \(1.4.0 to 1.4.2\)$'
  lacks total home/cache
  inquest list --from "$remote" --group -i new.key --json | holds '.[0] | .count == 4 and .title == null'
}

@test "a Go program's version is its revision" {
  needs git go
  mkdir shop
  printf 'package main\nfunc main() { var p *int; *p = 1 }\n' >shop/main.go
  echo 'module example.com/shop' >shop/go.mod
  (cd shop && git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first &&
    GOCACHE=$PWD/../cache go build -o ../program)
  run inquest run -- ./program
  inquest list --group --json | holds ".[0].last_build.version | test(\"$(git -C shop rev-parse HEAD | cut -c-12)\")" \
    '.[0].title | test("in main.main$")'
}

# Usage: crashed_hours_ago PROGRAM HOURS...
# Listing checks no signature in a store, so a label's time can simply be replaced.
crashed_hours_ago() {
  local hours
  for hours in "${@:2}"; do
    INQUEST_HOME=$PWD/maker crash "$1" null
    rm -rf unpacked && mkdir -p unpacked home/store && tar -xf "$bundle" -C unpacked
    label | jq --arg time "$(date -ud "$hours hours ago" +%FT%T.000000000Z)" --arg fingerprint "2:$TREND" \
      '. + {$time, $fingerprint}' >unpacked/label.json
    tar -cf "home/store/$RANDOM$RANDOM.inquest" -C unpacked .
  done
}

@test "the trend compares the last day with the day before" {
  TREND=new crashed_hours_ago subject-static 3
  TREND=rising crashed_hours_ago subject-static 30 5 2
  TREND=steady crashed_hours_ago subject-static 30 5
  TREND=falling crashed_hours_ago subject-static 40 30 5
  TREND=quiet crashed_hours_ago subject-static 100
  inquest list --group --json | holds 'length == 5' 'all(.fingerprint == "2:" + .trend)'
}

@test "a second listing fetches nothing, sees what has changed, and survives any state of its cache" {
  with_folder_remote
  crash_on host
  crash_on host
  on host ship
  mkdir bin
  printf '#!/bin/sh\necho "$1" >>%s/calls\nexec %s "$@"\n' "$PWD" "$(command -v rclone)" >bin/rclone
  chmod +x bin/rclone
  listing() { PATH=$PWD/bin:$PATH inquest list --from "$remote" --json "$@"; }
  listing >first
  listing --group -i old.key >first-groups
  grep -qx cat calls
  rm calls
  listing | cmp - first
  listing --group -i old.key | cmp - first-groups
  [ "$(sort -u calls)" = lsf ]
  for file in home/cache/*; do truncate -s 100 "$file"; done
  listing | cmp - first
  listing --group -i old.key | cmp - first-groups
  on host rm --memory --from "$remote" "${bundle##*/}"
  listing | holds 'map(.parts | length) == [3, 2]'
  rm -r home/cache
  listing | holds 'map(.parts | length) == [3, 2]'
}

# Prints the block of that language from the manual's section on being told.
recipe() {
  sed -n '/^## Being told/,/^## [^B]/p' "$TESTS/../docs/fleet.md" | sed -n "/^\`\`\`$1/,/^\`\`\`/{/^\`\`\`/!p}"
}

@test "on-capture gets the finding, the frames and whether the crash is new, and nothing of the memory" {
  configure '[capture]' "on-capture = sh -c 'env >$PWD/told'"
  script='import os; raise KeyError(os.environ["CANARY"])'
  CANARY=card-4000 run -1 inquest run -- python3 -c "$script"
  output=$(cat told) says '^INQUEST_NEW=yes$' '^INQUEST_TITLE=uncaught-exception KeyError' '^INQUEST_FINGERPRINT=2:'
  lacks card-4000 told
  run -0 inquest show
  says card-4000
  for is_new in yes no; do
    run -139 inquest run -- subject null
    output=$(cat told) says "^INQUEST_NEW=$is_new$" '^INQUEST_FINDING=null-dereference$' \
      '^INQUEST_FRAMES=add_to_total \(faults.c:[0-9]+\) < follow_null' '^INQUEST_SUMMARY=.*used a null pointer'
  done
  start locks=opposite
  snap "$pid"
  sed -n 's/^INQUEST_EVENT=//p' told | holds ".finding == \"deadlock\" and .bundle == \"$bundle\" and .new == null"
}

@test "the manual's webhook posts each new crash once" {
  needs curl
  background python3 -u -c 'import http.server as h
class Hook(h.BaseHTTPRequestHandler):
    def do_POST(self):
        print(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.send_response(204)
        self.end_headers()
server = h.HTTPServer(("127.0.0.1", 0), Hook)
open("port", "w").write(str(server.server_port))
server.serve_forever()' >posted
  eventually test -s port
  recipe sh | sed "s|https://chat.example.com|http://127.0.0.1:$(cat port)|" | install /dev/stdin tell-chat
  configure '[capture]' "on-capture = $PWD/tell-chat"
  for _ in 1 2; do run -139 inquest run -- subject 'name=a"b' null; done
  jq -s . posted | holds 'length == 1' '.[0].text | test("a\"b.*null-dereference in add_to_total")'
}
