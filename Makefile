# A thin front over the CMake presets. CMAKE_FLAGS go to the configure step.
CMAKE_FLAGS ?=
CTEST = ctest --output-on-failure --no-tests=error -j $(shell nproc) --test-dir

.PHONY: all configure test demo lint test-sanitize test-aarch64 benchmarks clean

all: configure
	cmake --build build --target darkling_cli

configure:
	@scripts/install-packages build
	cmake --preset release --log-level=WARNING $(CMAKE_FLAGS)

test: configure
	cmake --build build
	$(CTEST) build

demo: configure
	@scripts/install-packages demo
	cmake --build build --target darkling_cli compose_scenes
	@demo/run

lint: configure
	@scripts/install-packages lint
	@scripts/lint

test-sanitize:
	@scripts/install-packages build
	cmake --preset sanitize --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build build/sanitize --target darkling_tests
	$(CTEST) build/sanitize

test-aarch64:
	@scripts/install-packages build aarch64
	cmake --preset aarch64 --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build build/aarch64
	$(CTEST) build/aarch64

benchmarks:
	@scripts/install-packages build benchmarks
	cmake --preset release --log-level=WARNING -DDARKLING_BENCHMARKS=ON $(CMAKE_FLAGS)
	cmake --build build --target benchmarks

clean:
	rm -rf build
