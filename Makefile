# A thin front over the CMake presets. CMAKE_FLAGS go to the configure step.
CMAKE_FLAGS ?=
CTEST = ctest --output-on-failure --no-tests=error -j $(shell nproc) --test-dir
VENV = $(CURDIR)/build/venv/bin
# Drivers keep memory to the end and compile for minutes, which sanitizers cannot tell from faults of ours. The
# portable kernels would take minutes, and have the same source as the others.
FOR_SANITIZERS = -E 'Gpu|OpenCl|Cuda|/gpu|/portable'

.PHONY: all configure python test demo deb pack lint test-oclgrind test-sanitize test-threads test-aarch64 test-pip fuzz
.PHONY: wheel windows test-windows test-arm-wheel test-old test-new gpu-report benchmarks clean

all: configure
	cmake --build build --target programs

configure:
	@scripts/install-packages build
	cmake --preset release --log-level=WARNING $(CMAKE_FLAGS)

python:
	@scripts/install-packages build test
	@scripts/python-tools
	cmake --preset release --log-level=WARNING -DDARKLING_PYTHON=ON -DPython_EXECUTABLE=$(VENV)/python $(CMAKE_FLAGS)
	cmake --build build --target programs darkling_python_stub

test: python
	cmake --build build
	$(CTEST) build
	$(VENV)/pytest -q -n auto

demo: configure
	@scripts/install-packages demo
	cmake --build build --target darkling_cli compose_scenes
	@demo/run

# A module for another processor cannot be imported here, so its stub comes from this machine's.
wheel: $(if $(filter-out $(shell uname -m),$(ARCH)),python)
	@scripts/wheel $(ARCH)

windows: python
	@scripts/install-packages windows
	@scripts/windows programs darkling darkling_python
	@scripts/windows-zip
	@scripts/windows-wheel

test-windows: windows
	@scripts/install-packages wine
	@scripts/windows darkling_tests
	@scripts/test-windows

test-arm-wheel:
	$(MAKE) python wheel ARCH=aarch64
	@scripts/install-packages qemu
	@scripts/test-arm-wheel

deb: configure
	@scripts/install-packages deb
	cmake --build build --target programs darkling
	cd build && cpack

pack: configure
	@scripts/install-packages pack
	cmake --build build --target darkling_tests
	@scripts/pack

# A machine that cannot build uses the archive that was brought along.
gpu-report:
	@if [ -f build/CMakeCache.txt ] || [ ! -f build/darkling.tar.gz ]; then $(MAKE) pack; fi
	@scripts/gpu-report

lint:
	@scripts/install-packages build test lint
	@scripts/python-tools
	@scripts/lint

test-oclgrind: configure
	@scripts/install-packages oclgrind
	cmake --build build --target darkling_tests
	@scripts/oclgrind

test-sanitize:
	@scripts/install-packages build
	cmake --preset sanitize --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build build/sanitize --target darkling_tests
	$(CTEST) build/sanitize $(FOR_SANITIZERS)

test-threads:
	@scripts/install-packages build
	cmake --preset threads --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build build/threads --target darkling_tests
	$(CTEST) build/threads -R '^(Threads|Loading|Models)\.|SeedAlone|RandomGraphs' $(FOR_SANITIZERS)

fuzz:
	@scripts/install-packages build fuzz
	cmake --preset fuzz --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build build/fuzz --target darkling_fuzzer
	@scripts/fuzz

test-aarch64:
	@scripts/install-packages build aarch64
	cmake --preset aarch64 --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build build/aarch64
	$(CTEST) build/aarch64

test-old test-new:
	@scripts/install-packages test
	@scripts/test-versions $(@:test-%=%)

test-pip: test wheel
	DARKLING_TEST_PIP=1 $(VENV)/pytest -q -k pip_installs

benchmarks:
	@scripts/install-packages build benchmarks
	cmake --preset release --log-level=WARNING -DDARKLING_BENCHMARKS=ON $(CMAKE_FLAGS)
	cmake --build build --target benchmarks

clean:
	rm -rf build
