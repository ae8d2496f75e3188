# A thin front for CMake and Ninja. The first run installs the packages that are missing.
#   make            build/bin and the mlir-opt plugin
#   make example    puts a matmul on tensor cores
#   make docs       rewrites the op, pass and dot references from their definitions
#   make test       every lit and unit test
# MLIR_DIR names another MLIR 22 (its lib/cmake/mlir). Also: BUILD, CMAKE_FLAGS, LIT, LIT_FLAGS.
BUILD ?= build
LIT_FLAGS ?= -sv
LIT ?= $(firstword $(wildcard $(MLIR_DIR)/../../../bin/lit /usr/lib/llvm-22/bin/lit) lit)
export MLIR_DIR

.PHONY: all docs example test clean

all: $(BUILD)/build.ninja
	@ninja -C $(BUILD)

example: all
	$(BUILD)/bin/tt-opt --convert-to-gpu --accelerate-matmul examples/matmul.ttir

test: $(BUILD)/build.ninja
	@ninja -C $(BUILD) all unit-tests references
	$(LIT) $(LIT_FLAGS) $(BUILD)/test

docs: $(BUILD)/build.ninja
	@ninja -C $(BUILD) references
	cp $(BUILD)/dialects/ops.md $(BUILD)/tools/*.md docs

clean:
	rm -rf $(BUILD)

$(BUILD)/build.ninja:
	@scripts/install-packages.sh
	cmake -S . -B $(BUILD) -G Ninja $(CMAKE_FLAGS)
