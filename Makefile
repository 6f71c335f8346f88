# A thin front over the CMake presets. CMAKE_FLAGS go to the configure step.
CMAKE_FLAGS ?=
CTEST = ctest --output-on-failure --no-tests=error -j $(shell nproc) --test-dir

.PHONY: all configure test demo lint test-sanitize test-threads test-aarch64 fuzz benchmarks clean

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

lint:
	@scripts/install-packages build lint
	@scripts/lint

test-sanitize:
	@scripts/install-packages build
	cmake --preset sanitize --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build build/sanitize --target darkling_tests
	$(CTEST) build/sanitize

test-threads:
	@scripts/install-packages build
	cmake --preset threads --log-level=WARNING $(CMAKE_FLAGS)
	cmake --build build/threads --target darkling_tests
	$(CTEST) build/threads -R '^(Threads|Loading|Models)\.|SeedAlone|RandomGraphs'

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

benchmarks:
	@scripts/install-packages build benchmarks
	cmake --preset release --log-level=WARNING -DDARKLING_BENCHMARKS=ON $(CMAKE_FLAGS)
	cmake --build build --target benchmarks

clean:
	rm -rf build
