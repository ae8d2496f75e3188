# A thin front for CMake and Ninja. Settings: BUILD, MLIR_DIR, CMAKE_FLAGS, LIT_FLAGS.
BUILD ?= build
LIT_FLAGS ?= -sv
LIT ?= $(firstword $(wildcard $(MLIR_DIR)/../../../bin/lit /usr/lib/llvm-22/bin/lit) lit)

.PHONY: all test clean

all: $(BUILD)/build.ninja
	@ninja -C $(BUILD)

test: $(BUILD)/build.ninja
	@ninja -C $(BUILD) all unit-tests
	$(LIT) $(LIT_FLAGS) $(BUILD)/test

clean:
	rm -rf $(BUILD)

$(BUILD)/build.ninja:
	cmake -S . -B $(BUILD) -G Ninja $(if $(MLIR_DIR),-DMLIR_DIR=$(MLIR_DIR)) $(CMAKE_FLAGS)
