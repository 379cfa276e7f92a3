#!/usr/bin/env bats
# What an analyst installs: the packages, the static program and the image.
load ../helpers
load system

@test "lintian's only complaint about each package is that it has no licence" {
  needs lintian
  for package in "$BUILD"/inquest_*_amd64.deb "$BUILD"/aarch64/inquest_*_arm64.deb; do
    run -2 --separate-stderr lintian "$package"
    [ "$output" = 'E: inquest: no-copyright-file' ]
    dpkg-deb --field "$package" Depends | sed 's/ ([^)]*)//g' | grep -o 'lib[^,]*' >"${package##*_}"
  done
  grep -x libsodium23 arm64.deb
  cmp amd64.deb arm64.deb
}

@test "the static program shows a bundle in a root that has nothing else" {
  needs_root
  crash subject null
  mkdir bare bare/dev bare/proc
  cp "$BUILD/inquest-static" home/identity "$bundle" bare
  run -0 unshare --mount sh -c 'mount --rbind /dev bare/dev && mount --rbind /proc bare/proc && exec "$@"' sh \
    chroot bare /inquest-static show -i /identity "/${bundle##*/}"
  says 'null-dereference: add_to_total \(faults.c:[0-9]+\)'
}

@test "the analyst's image debugs a bundle" {
  why=$(why_no_bootstrap buildah)
  [ -z "$why" ] || machine_lacks "$why"
  build_image analyst localhost/analyst
  crash subject null
  mkdir work
  cp home/identity "$bundle" work
  run -0 images run -v "$PWD/work:/work" "$(images from localhost/analyst)" \
    inquest debug -i identity "${bundle##*/}" -- -batch -ex bt
  says 'add_to_total .* at .*faults.c:[0-9]+' ' main '
}
