# A thin front for CMake and Ninja. The first run installs the packages that are missing.
#   make            build/bin, the library and the mlir-opt plugin
#   make example    puts a matmul on tensor cores
#   make docs       rewrites the op, pass and dot references from their definitions
#   make test       every lit and unit test
#   make threads    two compilations at once, under ThreadSanitizer
#   make coverage   the tests, counting the lines that run from dialects/ to codegen/
# MLIR_DIR names another MLIR 22 (its lib/cmake/mlir). Also: BUILD, CMAKE_FLAGS, LIT, LIT_FLAGS.
BUILD ?= build
LIT_FLAGS ?= -sv
LIT ?= $(firstword $(wildcard $(MLIR_DIR)/../../../bin/lit /usr/lib/llvm-22/bin/lit) lit)
export MLIR_DIR

.PHONY: all coverage docs example test threads clean

all: $(BUILD)/build.ninja
	@ninja -C $(BUILD)

example: all
	$(BUILD)/bin/tt-opt --convert-to-gpu --accelerate-matmul examples/matmul.ttir

test: $(BUILD)/build.ninja
	@ninja -C $(BUILD) all unit-tests library-users references
	$(LIT) $(LIT_FLAGS) $(BUILD)/test

# Only our C is instrumented, so the C++ objects are those of the first build, for ccache.
threads:
	$(MAKE) build-threads/build.ninja BUILD=build-threads CMAKE_FLAGS=-DCMAKE_C_FLAGS=-fsanitize=thread
	@ninja -C build-threads compile_two
	build-threads/examples/compile_two examples/matmul.ttir examples/matmul.ttir
	build-threads/examples/compile_two examples/matmul.ttir examples/too_large.ttgir

coverage: PROFILES = $(CURDIR)/build-coverage/profiles
coverage:
	rm -rf $(PROFILES)
	LLVM_PROFILE_FILE=$(PROFILES)/%m%c.profraw $(MAKE) test BUILD=build-coverage CMAKE_FLAGS=-DTT_COVERAGE=ON
	$(dir $(LIT))llvm-profdata merge $(PROFILES)/*.profraw -o $(PROFILES)/all.profdata
	$(dir $(LIT))llvm-cov report build-coverage/bin/tt-opt -instr-profile=$(PROFILES)/all.profdata \
	  -show-region-summary=false -show-branch-summary=false dialects analysis passes codegen

docs: $(BUILD)/build.ninja
	@ninja -C $(BUILD) references
	cp $(BUILD)/dialects/ops.md $(BUILD)/tools/*.md docs

clean:
	rm -rf $(BUILD)

$(BUILD)/build.ninja:
	@scripts/install-packages.sh
	cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)
