# The example's build of llama.cpp, with the benchmark's driver: as a module, or as a native worker.
GUESTS := $(dir $(lastword $(MAKEFILE_LIST)))
ifeq ($(ARCH),x86)
MACHINE := -target x86_64-linux-gnu -mcpu=x86_64_v3
else ifeq ($(ARCH),arm)
MACHINE := -target aarch64-linux-gnu -mcpu=generic+dotprod
endif
include $(GUESTS)../../example-llama/guest/Makefile

DRIVER := $(OBJ)/driver.o
$(DRIVER): $(GUESTS)llama.c $(GUESTS)driver.h $(HERE)interface.c
	@mkdir -p $(@D)
	$(ZIG) cc $(FLAGS) -O2 -c $< -o $@

$(OUT)/driver.wasm: $(DRIVER) $(OBJ)/stubs.o $(OBJ)/pthreads.o $(OBJECTS)
	$(ZIG) c++ $(LINK) $^ -o $@

$(OUT)/native: $(GUESTS)../hosts/worker.c $(DRIVER) $(OBJECTS)
	$(ZIG) c++ $(MACHINE) -O2 $^ -o $@

# Without the matrix kernels that ggml has only for native CPUs, it runs the loops that the module has.
MATRIX := $(addprefix $(OBJ)/ggml/src/ggml-cpu/,ggml-cpu.c.o ggml-cpu.cpp.o)
$(OBJ)/plain/%.o: $(LLAMA)/ggml/src/ggml-cpu/% | $(VERSIONS)
	@mkdir -p $(@D)
	$(ZIG) $(if $(filter %.cpp,$<),c++ -std=c++17,cc) \
		$(filter-out -DGGML_USE_CPU_REPACK -DGGML_USE_LLAMAFILE,$(FLAGS)) -O3 -c $< -o $@

$(OUT)/native-plain: $(GUESTS)../hosts/worker.c $(DRIVER) $(filter-out $(MATRIX),$(OBJECTS)) \
		$(addprefix $(OBJ)/plain/,$(notdir $(MATRIX)))
	$(ZIG) c++ $(MACHINE) -O2 $^ -o $@
