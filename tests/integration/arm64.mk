.PHONY: test-arm64

# Another toolchain may have the standard library for arm64.
ARM64_CARGO ?= cargo
ARM64_BINARY = $(abspath target/aarch64-unknown-linux-gnu/release/headroom)
# Named like the binary, as the tutorial finds it in PATH.
ARM64_WRAPPER = $(abspath target/qemu/headroom)

test-arm64: ## The integration tests, with the image's arm64 binary under qemu-user; ONLY picks by name
	{ tests/tools.sh && tests/tools.sh host; } >/dev/null
	RUSTFLAGS='-C target-feature=+crt-static -C linker=aarch64-linux-gnu-gcc' \
		$(ARM64_CARGO) build --locked --release --bin headroom --target aarch64-unknown-linux-gnu
	mkdir -p '$(dir $(ARM64_WRAPPER))'
	printf '#!/bin/sh\nexec qemu-aarch64 "%s" "$$@"\n' '$(ARM64_BINARY)' >'$(ARM64_WRAPPER)'
	chmod +x '$(ARM64_WRAPPER)'
	prometheus=$$(tests/tools.sh prometheus) && PATH="$$PATH:$$prometheus" cargo test --locked --test integration \
		--config 'target."cfg(unix)".runner = ["env", "CARGO_BIN_EXE_headroom=$(ARM64_WRAPPER)"]' -- $(ONLY)
