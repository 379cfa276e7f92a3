# Included by the Makefile when ARCH is not this machine's. clang builds for it, against that
# architecture's packages of Debian 12, which are only unpacked.
debian_x86_64  := amd64
debian_aarch64 := arm64
sysroot        := $(abspath $(BUILD))/sysroot
CC             := clang --target=$(machine)-linux-gnu --sysroot=$(sysroot)
PKG_CONFIG     := PKG_CONFIG_SYSROOT_DIR=$(sysroot) \
                  PKG_CONFIG_LIBDIR=$(sysroot)/usr/lib/$(machine)-linux-gnu/pkgconfig pkg-config
cross_link     := -fuse-ld=lld
.DEFAULT_GOAL  := static

# An absolute link would lead out of it, and the linker would then take a static library.
$(sysroot):
	rm -rf $@.part
	etc/unpack-debian bookworm $(debian_$(machine)) $@.part libc6-dev libstdc++-12-dev libelf-dev \
	  libdw-dev libarchive-dev libsodium-dev libzstd-dev libjansson-dev libseccomp-dev libiberty-dev \
	  libdebuginfod-dev zlib1g-dev libbz2-dev liblzma-dev
	find $@.part -lname '/*' -exec sh -c 'ln -sfnr "$@.part$$(readlink "$$1")" "$$1"' sh {} \;
	mv $@.part $@
