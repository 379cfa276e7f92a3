PREFIX     ?= /usr/local
PKG_CONFIG ?= pkg-config
CFLAGS     ?= -O2 -g -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3
BUILD      ?= build$(if $(ARCH),/$(ARCH))
UNITDIR    ?= $(PREFIX)/lib/systemd/system
ZSHDIR     ?= $(PREFIX)/share/zsh/site-functions

host    := $(shell uname -m)
machine := $(or $(ARCH),$(host))
ifeq ($(filter x86_64 aarch64,$(machine)),)
$(error inquest is built for x86_64 or aarch64, and not for $(machine))
endif
ifneq ($(machine),$(host))
include etc/cross.mk
endif

packages  := libelf libdw libsodium libzstd jansson libseccomp zlib liblzma
warnings  := -Wall -Wextra -Wshadow -Wvla -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes \
             -Wconversion -Wwrite-strings -Wundef -Wno-missing-field-initializers
hardening_x86_64  := -fstack-clash-protection -fcf-protection
hardening_aarch64 := -mbranch-protection=standard
hardening := -fPIE -fstack-protector-strong $(hardening_$(machine)) \
             $(shell $(CC) -ftrivial-auto-var-init=zero -E -xc /dev/null >/dev/null 2>&1 && \
                     echo -ftrivial-auto-var-init=zero)
language   = -std=gnu11 -D_GNU_SOURCE -pthread -I. $(shell $(PKG_CONFIG) --cflags $(packages))
libraries  = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(packages)) -liberty -ldl -lm
link       = $(CC) $(cross_link) -pie -pthread -Wl,-z,relro,-z,now,-z,noexecstack $(CFLAGS) $(LDFLAGS)

all_sources := $(sort $(wildcard $(foreach layer,base bundle capture analysis collector analyst cli,\
                                       $(layer)/*.c $(layer)/*/*.c $(layer)/*/*/*.c)))
# Any build reads the cores of every processor, and captures only on its own.
foreign := capture/%_$(if $(filter aarch64,$(machine)),x86,arm64).c
sources := $(filter-out $(foreign),$(all_sources))
objects := $(sources:%.c=$(BUILD)/%.o)
pages   := $(BUILD)/inquest.1 $(BUILD)/inquest.conf.5

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all clean deb deps demo install static

all: $(BUILD)/inquest
static: $(BUILD)/inquest-static

$(BUILD)/inquest: $(objects)
	$(link) -o $@ $^ $(libraries)

# The linker warns of getpwnam and dlopen, which files_only.c and the handler keep clear of.
$(BUILD)/inquest-static: $(objects) $(BUILD)/etc/kubernetes/files_only.o
	$(link) -static-pie -s -o $@ $^ $(shell $(PKG_CONFIG) --static --libs $(packages)) -liberty -lm \
	  2>$@.log || { cat $@.log; false; }

# In "make -j deps test", nothing is compiled before the packages are there.
$(BUILD)/%.o: %.c | $(filter deps,$(MAKECMDGOALS)) $(sysroot)
	@mkdir -p $(@D)
	$(CC) $(language) $(warnings) $(hardening) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(pages): $(BUILD)/%: docs/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

# This never touches core_pattern: "inquest install" does.
install: share := $(DESTDIR)$(PREFIX)/share
install: $(BUILD)/inquest $(pages)
	install -Dm755 $(BUILD)/inquest $(DESTDIR)$(PREFIX)/bin/inquest
	install -Dm644 -t $(share)/man/man1 $(BUILD)/inquest.1
	install -Dm644 -t $(share)/man/man5 $(BUILD)/inquest.conf.5
	install -Dm644 -t $(share)/doc/inquest README.md SECURITY.md etc/inquest.conf
	install -Dm644 -t $(share)/doc/inquest/docs docs/*.md docs/*.png
	install -Dm644 etc/completions/inquest.bash $(share)/bash-completion/completions/inquest
	install -Dm644 -t $(DESTDIR)$(ZSHDIR) etc/completions/_inquest
	install -Dm644 -t $(DESTDIR)$(UNITDIR) etc/systemd/*
	sed -i 's|/usr/local|$(PREFIX)|' $(DESTDIR)$(UNITDIR)/inquest-*.service

deb: $(BUILD)/inquest $(pages)
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb PREFIX=/usr UNITDIR=/lib/systemd/system \
	  ZSHDIR=/usr/share/zsh/vendor-completions
	etc/debian/build $(BUILD)/deb $(BUILD) $(machine) $(sysroot)

deps:
	@etc/install-packages $(if $(filter-out deps demo all install deb static,$(MAKECMDGOALS)),all,\
	                      $(if $(filter-out deps,$(MAKECMDGOALS)),build,all))

demo: export INQUEST_HOME := $(BUILD)/demo
demo: $(BUILD)/inquest $(BUILD)/subjects/subject
	$(BUILD)/inquest run -- $(BUILD)/subjects/subject threads=3 thread null; test $$? = 139
	$(BUILD)/inquest show
	@echo "Its keys and store are in $(INQUEST_HOME); to go on, export INQUEST_HOME=$(INQUEST_HOME)"

clean:
	rm -rf $(BUILD)

include tests/tests.mk
-include $(objects:.o=.d)
