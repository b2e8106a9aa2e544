# Builds an unchanged llama.cpp, with a small C interface, for WASI. docs/llama.md has the steps.
#
#   make -j4 LLAMA=path/to/llama.cpp    writes build/llama.wasm and build/llama-threads.wasm

ZIG ?= zig
OUT ?= build
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
ifeq ($(wildcard $(LLAMA)/include/llama.h),)
$(error set LLAMA to the folder of llama.cpp's sources)
endif

# One set of objects serves both modules: atomic instructions also work on an unshared memory.
CPU := -target wasm32-wasi -mcpu=lime1+simd128+bulk_memory+atomics
MACHINE ?= $(CPU) -pthread -D_WASI_EMULATED_SIGNAL
ARCH ?= wasm
OBJ := $(OUT)/$(ARCH)

FLAGS = $(MACHINE) -g0 -w -DNDEBUG -D_GNU_SOURCE -DGGML_SCHED_MAX_COPIES=4 \
	-DGGML_USE_CPU -DGGML_USE_CPU_REPACK -DGGML_USE_LLAMAFILE -I$(OUT) \
	$(addprefix -I$(LLAMA)/,include src ggml/include ggml/src ggml/src/ggml-cpu)

# Nearly all the time is spent in HOT. The rest compiles much sooner at a lower level.
HOT := ggml/src/ggml.c ggml/src/ggml-quants.c $(patsubst $(LLAMA)/%,%,$(wildcard \
	$(addprefix $(LLAMA)/ggml/src/ggml-cpu/,*.c *.cpp tiled/*.cpp llamafile/*.cpp \
		arch/$(ARCH)/quants.c arch/$(ARCH)/repack.cpp)))
COLD := ggml/src/ggml-alloc.c $(patsubst $(LLAMA)/%,%,$(wildcard $(LLAMA)/ggml/src/*.cpp $(LLAMA)/src/*.cpp))
# It writes files with threads, and generating text does not need it.
COLD := $(filter-out src/llama-quant.cpp,$(COLD))
OBJECTS := $(HOT:%=$(OBJ)/%.o) $(COLD:%=$(OBJ)/%.o) $(OBJ)/models-a-f.o $(OBJ)/models-g-z.o
LEVEL = -O2 -Xclang -O1
$(HOT:%=$(OBJ)/%.o): LEVEL = -O3
$(OUT)/wasm/ggml/src/ggml-cpu/ggml-cpu.c.o: FLAGS += -include $(HERE)allow_threads.h
$(OUT)/wasm/ggml/src/ggml-threading.cpp.o $(OUT)/wasm/src/llama-model-loader.cpp.o: \
	FLAGS += -include $(HERE)no_cxx_threads.h
# Zig has no `std::filesystem` for WASI. Only the loader of plug-ins uses it, which stubs.cpp replaces.
$(OUT)/wasm/ggml/src/ggml-backend-reg.cpp.o: \
	FLAGS += -D_LIBCPP_HAS_FILESYSTEM=1 -Dggml_backend_load_all=unused_load_all
VERSIONS := $(OUT)/ggml-version.h $(OUT)/llama-version.h

LINK := $(CPU) -O2 -mexec-model=reactor -Wl,-z,stack-size=1048576,--export=malloc,--export=free
SHARED := -Wl,--shared-memory,--import-memory,--export-memory,--max-memory=4294901760

all: $(OUT)/llama.wasm $(OUT)/llama-threads.wasm

$(OBJ)/%.c.o: $(LLAMA)/%.c | $(VERSIONS)
	@mkdir -p $(@D)
	$(ZIG) cc $(FLAGS) $(LEVEL) -c $< -o $@

$(OBJ)/%.cpp.o: $(LLAMA)/%.cpp | $(VERSIONS)
	@mkdir -p $(@D)
	$(ZIG) c++ -std=c++17 $(FLAGS) $(LEVEL) -c $< -o $@

# The architectures are small files with large headers, so they are compiled in two batches.
$(OBJ)/models-%.o: | $(VERSIONS)
	@mkdir -p $(@D)
	printf '#include "%s"\n' $(abspath $(wildcard $(LLAMA)/src/models/[$*]*.cpp)) > $(@:.o=.cpp)
	$(ZIG) c++ -std=c++17 $(FLAGS) $(LEVEL) -c $(@:.o=.cpp) -o $@

$(OUT)/ggml-version.h: $(LLAMA)/ggml/src/ggml-version.h.in
$(OUT)/llama-version.h: $(LLAMA)/src/llama-version.h.in
$(VERSIONS):
	@mkdir -p $(@D)
	sed 's/@[A-Z_]*@/unknown/' $< > $@

$(OBJ)/%.o: $(HERE)%.c
	@mkdir -p $(@D)
	$(ZIG) cc $(FLAGS) -O2 -c $< -o $@

$(OBJ)/%.o: $(HERE)%.cpp
	@mkdir -p $(@D)
	$(ZIG) c++ -std=c++17 $(FLAGS) $(LEVEL) -c $< -o $@

$(OBJ)/pthreads-shared.o: $(HERE)pthreads.c
	$(ZIG) cc $(FLAGS) -O2 -DSHARED_MEMORY -c $< -o $@

$(OUT)/llama.wasm: $(OBJ)/interface.o $(OBJ)/stubs.o $(OBJ)/pthreads.o $(OBJECTS)
	$(ZIG) c++ $(LINK) $^ -o $@

$(OUT)/llama-threads.wasm: $(OBJ)/interface.o $(OBJ)/stubs.o $(OBJ)/pthreads-shared.o $(OBJECTS)
	$(ZIG) c++ $(LINK) $(SHARED) $^ -o $@

objects: $(OBJECTS)
.PHONY: all objects
