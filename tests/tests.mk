# Included by the Makefile: the tests, the linters, the fuzzers and the benchmarks.
.PHONY: arm64-sysroot arm64-programs test test-programs test-system test-kernels test-sanitized test-distributions \
        test-exhaustive test-runtimes test-incidents lint lint-arm64 lint-layers format fuzz bench

after_deps     := $(filter deps,$(MAKECMDGOALS))
library        := $(filter-out $(BUILD)/cli/%,$(objects))
unit_objects   := $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/unit/*.c))
subject_source := $(wildcard tests/subjects/*.c)
subject_flags  := -std=gnu11 -D_GNU_SOURCE -U_FORTIFY_SOURCE -I. -O1 -g -pthread -fno-stack-protector \
                  -fno-optimize-sibling-calls -Wl,--build-id
subjects       := $(addprefix $(BUILD)/subjects/,subject subject-static plugin.so plugin-2.so)
wrapped        := write pwrite fsync malloc calloc realloc reallocarray strdup sodium_malloc \
                  ZSTD_createCCtx ZSTD_createDCtx pthread_create fork
sanitizers     := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
comma          := ,

$(BUILD)/unit: $(unit_objects) $(library)
	$(link) -o $@ $^ $(libraries) -lcmocka

$(BUILD)/inquest-faulty: $(objects) $(BUILD)/tests/faults/faults.o
	$(link) $(addprefix -Wl$(comma)--wrap=,$(wrapped)) -o $@ $^ $(libraries)

# The subjects are never sanitized: they are meant to crash.
$(BUILD)/subjects/subject: $(subject_source) tests/subjects/subject.h | $(after_deps)
	@mkdir -p $(@D)
	cc $(subject_flags) -o $@ $(subject_source) -ldl -lutil -Wl,--no-as-needed -lgcc_s

$(BUILD)/subjects/subject-static: $(subject_source) tests/subjects/subject.h | $(after_deps)
	@mkdir -p $(@D)
	cc $(subject_flags) -DWITHOUT_DLOPEN -static -o $@ $(subject_source) -lutil

$(BUILD)/subjects/plugin.so $(BUILD)/subjects/plugin-2.so: tests/subjects/others/plugin.c | $(after_deps)
	@mkdir -p $(@D)
	cc $(subject_flags) $(if $(findstring -2,$(@F)),-DPLUGIN_VERSION=2) -shared -fPIC -o $@ $<

# With pointer authentication, which the guest's processor has.
$(BUILD)/subjects/subject-cross: $(subject_source) tests/subjects/subject.h | $(sysroot)
	@mkdir -p $(@D)
	$(CC) $(subject_flags) $(hardening_$(machine)) $(cross_link) -gdwarf-4 -DWITHOUT_DLOPEN -static -o $@ $(subject_source)

$(BUILD)/subjects/exceptions-cross: tests/subjects/runtimes/exceptions.cpp | $(sysroot)
	@mkdir -p $(@D)
	$(CC) --driver-mode=g++ -O1 -gdwarf-4 -pthread $(cross_link) -static -o $@ $<

arm64-sysroot: | $(after_deps)
	$(MAKE) ARCH=aarch64 BUILD=$(BUILD)/aarch64 $(abspath $(BUILD))/aarch64/sysroot

arm64-programs: arm64-sysroot
	$(MAKE) ARCH=aarch64 BUILD=$(BUILD)/aarch64 static deb \
	  $(addprefix $(BUILD)/aarch64/subjects/,subject-cross exceptions-cross)

$(BUILD)/damage-memory: $(BUILD)/tests/faults/damage_memory.o $(library)
	$(link) -o $@ $^ $(libraries)

test-programs: $(BUILD)/damage-memory $(BUILD)/inquest $(BUILD)/inquest-faulty $(BUILD)/unit $(subjects)

test: test-programs
	tests/run $(BUILD) unit cli guest

test-system: test-programs arm64-programs static deb
	tests/run $(BUILD) system

# "make test" runs these on the kernels of Debian 12 and 13.
test-kernels: test-programs
	KERNELS='5.10 newest' tests/run $(BUILD) guest/crash.bats guest/trace.bats

test-sanitized: | $(after_deps)
	$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(sanitizers)' test-programs
	SANITIZED=1 tests/run $(BUILD)/sanitized unit cli

# The unit and command tests, built and run in a bootstrapped root of each of these Debian releases.
SUITES ?= bullseye trixie
test-distributions: | $(after_deps)
	tests/distributions/run $(SUITES)

# What "make test" samples, in full: every Nth failure, and 500 kills in each mode.
test-exhaustive: test-programs
	EXHAUSTIVE=1 tests/run $(BUILD) cli/harm.bats cli/rekey.bats

# Every version of each runtime that conda-forge has. RUNTIMES may be a pattern of their names.
test-runtimes: test-programs
	tests/runtimes/run $(BUILD) $(RUNTIMES)

test-incidents: $(BUILD)/inquest
	tests/incidents/run $(BUILD) $(INCIDENTS)

bench: $(BUILD)/inquest $(subjects)
	python3 -B tests/bench/bench.py $(BUILD) $(BENCHES)

FUZZ_SECONDS ?= 600
fuzz: $(BUILD)/inquest $(subjects)
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(sanitizers) -fsanitize=fuzzer-no-link' $(BUILD)/fuzz/fuzzer
	tests/fuzz/run $(BUILD) $(FUZZ_SECONDS) $(FUZZERS)

$(BUILD)/fuzzer: $(patsubst %.c,$(BUILD)/%.o,$(wildcard tests/fuzz/*.c)) $(library)
	$(link) -fsanitize=fuzzer -o $@ $^ $(libraries)

c_files     := $(sources) $(wildcard etc/*/*.c tests/*/*.c tests/*/*/*.c)
formatted   := $(sort $(c_files) $(all_sources)) $(wildcard */*.h */*/*.h analysis/*/*/*.h tests/*/*/*.cpp)
shell_files := $(wildcard .ci/run etc/install-packages tests/run tests/*/run tests/*/boot etc/unpack-debian tests/*/conda tests/*/*/play tests/lint/* tests/*/*.bats \
                          tests/*.bash tests/*/*.bash tests/*/*.sh tests/*/*/*.sh \
                          etc/*/*.bash etc/debian/p* etc/debian/build etc/kubernetes/inquest-*)

lint-layers: $(objects)
	tests/lint/layers $(BUILD)

lint: lint-layers lint-arm64 $(c_files:%=$(BUILD)/tidy/%.ok) | $(after_deps)
	clang-format --dry-run -Werror $(formatted)
	shellcheck -x $(shell_files)
	flake8 --max-line-length 100 tests etc

lint-arm64: arm64-sysroot
	$(MAKE) ARCH=aarch64 BUILD=$(BUILD)/aarch64 \
	  $(patsubst %,$(BUILD)/aarch64/tidy/%.ok,$(filter capture/%_arm64.c,$(all_sources)))

# The compiler's warnings are errors here, and only here.
$(BUILD)/tidy/%.ok: % .clang-tidy | $(after_deps) $(sysroot)
	@mkdir -p $(@D)
	@$(CC) $(language) $(warnings) -Werror -fsyntax-only -MMD -MP -MT $@ -MF $@.d $<
	@clang-tidy --quiet $< -- $(filter --%,$(CC)) $(language) >$@ 2>&1 || { cat $@; false; }

format:
	clang-format -i $(formatted)

-include $(wildcard $(BUILD)/tests/*/*.d $(c_files:%=$(BUILD)/tidy/%.ok.d))
