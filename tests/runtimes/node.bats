#!/usr/bin/env bats
# The slow tests of stacks in JavaScript.
load ../helpers
load ../cli/stacks
load ../cli/runtimes
load ../cli/node

@test "a busy program has a right stack at 95% of random moments, and a wrong one at none" {
  background node "$SUBJECTS/busy.js"
  is_mostly_right javascript
}

@test "so has one that is interpreted, and one that only the baseline compiler has compiled" {
  for option in --no-sparkplug --always-sparkplug; do
    rm -f ready
    background node --no-opt --no-maglev $option "$SUBJECTS/busy.js"
    MOMENTS=60 is_mostly_right javascript
    kill -9 "$pid"
  done
}

@test "an express server has the frames of Error.stack, after it has served for a while" {
  needs curl
  printf '%s\n' "const app = require('express')();" "const block = require('$SUBJECTS/stack_of.js');" \
    "app.get('/stuck', function stuck() { block('main.stack'); });" \
    "app.get('/:n', (request, response) => response.end());" "app.listen('shop.socket');" >shop.js
  NODE_PATH=$OTHERS_FOLDER/express/node_modules background node shop.js
  server=$pid
  eventually test -S shop.socket
  curl -s --unix-socket shop.socket 'http://localhost/[1-5000]'
  background curl -s --unix-socket shop.socket http://localhost/stuck
  pid=$server
  eventually test -e main.stack
  eventually has_blocked 1 --core none
  like_error_stack true
  echo "# express: $(cat counts)" >&3
}
