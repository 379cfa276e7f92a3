#!/usr/bin/env bats
load ../helpers

@test "diff gives what grew as rates, and which threads did not move" {
  background subject threads=1 spin=1 ready=small await=go zeros=32 ready=large wait
  eventually test -e small
  snap "$pid"
  first=$bundle
  touch go
  eventually test -e large
  await_cpu_ticks "$pid" 20
  snap "$pid"
  inquest diff --json "$bundle" "$first" | holds '.same_process and .before.time < .after.time' \
    '(.elapsed_ns / 1e9) as $s | any(.growth[]; .group == "memory" and .name == "[anonymous]" and
      .after - .before >= 32 * 1048576 and (.per_s * $s / (.after - .before) - 1 | fabs) < 0.01)' \
    '[.unmoved_threads[].name] | index("idle") and (index("spinner") | not)' '.binaries == []'
  run -0 inquest diff "$first" "$bundle"
  says 'the same instance' '\[anonymous\]: \+.* a second' 'Unmoved'
}

@test "diff of two processes gives no rates, and says which binaries changed" {
  cp "$BIN/plugin.so" .
  start plugin=./plugin.so
  snap "$pid"
  first=$bundle
  cp --remove-destination "$BIN/plugin-2.so" plugin.so
  start plugin=./plugin.so fds=5
  snap "$pid"
  inquest diff --json "$first" "$bundle" | holds '.same_process == false' 'all(.growth[]; has("per_s") | not)' \
    'any(.growth[]; .group == "fds" and .after - .before == 5)' \
    '.binaries | length == 1 and .[0].change == "changed" and (.[0].path | endswith("/plugin.so"))'
}

@test "the report is one page, on which a process's text stays text" {
  needs chromium
  needs_plain_build 'the browser adds nothing to what the sanitizers see'
  hostile='</title></pre><script>document.title="ran"</script><img src=x>'
  start $'name=<i id=x>\e[31m' locks=opposite
  bundle=$(inquest snapshot --for 100ms --reason "$hostile" "$pid")
  inquest report -o page.html "$bundle"
  lacks 'title="ran"' page.html # a bare quote would end an attribute
  flags=(--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update
    --host-resolver-rules='MAP * ~NOTFOUND' "--user-data-dir=$PWD/browser")
  [ "$(id -u)" != 0 ] || flags+=(--no-sandbox)
  HOME=$PWD run -0 --separate-stderr chromium "${flags[@]}" --dump-dom "file://$PWD/page.html"
  says '<h1>SNAPSHOT: &lt;i id=x&gt;\\x1b\[31m' '&lt;script&gt;' '<h3>deadlock</h3>' '<h2>Thread time' \
    '<h2>Stacks' '<h2>Use against limits' '<h2>Memory map' '<h2>Modules' '<h2>Custody' \
    "Content-Security-Policy\" content=\"default-src 'none'"
  never_says '<script|<img|<i id|https?://| (src|href)="'
}
