PREFIX     ?= /usr/local
PKG_CONFIG ?= pkg-config
CFLAGS     ?= -O2 -g -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3
BUILD      ?= build

packages  := libelf libdw libsodium libzstd jansson libseccomp zlib
warnings  := -Wall -Wextra -Wshadow -Wvla -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes \
             -Wconversion -Wwrite-strings -Wundef
hardening := -fPIE -fstack-protector-strong -fstack-clash-protection -fcf-protection \
             $(shell $(CC) -ftrivial-auto-var-init=zero -E -xc /dev/null >/dev/null 2>&1 && \
                     echo -ftrivial-auto-var-init=zero)
language   = -std=gnu11 -D_GNU_SOURCE -pthread -I. $(shell $(PKG_CONFIG) --cflags $(packages))
libraries  = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(packages)) -liberty -ldl
link       = $(CC) -pie -pthread -Wl,-z,relro,-z,now,-z,noexecstack $(CFLAGS) $(LDFLAGS)

sources := $(sort $(wildcard $(foreach layer,base bundle capture analysis collector cli,\
                                       $(layer)/*.c $(layer)/*/*.c)))
objects := $(sources:%.c=$(BUILD)/%.o)

.DELETE_ON_ERROR:
.PHONY: all clean deps demo install man

all: $(BUILD)/inquest

$(BUILD)/inquest: $(objects)
	$(link) -o $@ $^ $(libraries)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(language) $(warnings) $(hardening) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

objects: $(objects)

-include $(objects:.o=.d)
