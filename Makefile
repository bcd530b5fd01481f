.PHONY: test lint demo crds manifests docs fuzz fuzz-guided faults

# Each test starts its own control plane, which takes a quarter less CPU with these.
test: export GOGC = 400
test: export GOMAXPROCS = 1
test: ## Unit tests, and the built binary against a real API server
	{ tests/tools.sh && tests/tools.sh host; } >/dev/null
	prometheus=$$(tests/tools.sh prometheus) && PATH="$$PATH:$$prometheus" cargo test --locked

lint: ## rustfmt, clippy and shellcheck
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets --test e2e -- -D warnings
	git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck

demo: ## A simulated cluster on loopback; KEEP=1 leaves it up
	tests/tools.sh >/dev/null
	cargo build --locked --bin headroom --example demo
	cargo run --locked --quiet --example demo

crds: ## Regenerate crds/ from the types
	cargo run --locked --quiet -- crds | awk '/^---$$/ { text = ""; file = ""; next } \
		!file { text = text $$0 "\n" } \
		!file && /^  name: / { file = "crds/" $$2 ".yaml"; printf "%s", text > file; next } \
		file { print > file }'

manifests: ## Regenerate each install.yaml in deploy/
	for directory in deploy deploy/colocation-only; do \
		{ echo '# Generated from this directory by `make manifests`.'; "$$(tests/tools.sh)/kubectl" kustomize $$directory; } >$$directory/install.yaml; \
	done

docs: ## Regenerate docs/flags.md
	UPDATE_DOCS=1 cargo test --locked --test integration docs::the_flag_reference

fuzz: ## The fuzz tests, with many more inputs; FUZZ_SEED picks others
	FUZZ_FACTOR=$${FUZZ_FACTOR:-50} cargo test --locked fuzzed

fuzz-guided: ## The same under libFuzzer, each for FUZZ_MINUTES of CPU time; ONLY picks by name
	tests/fuzz.sh $(ONLY)

faults: ## The fault suite, several rounds of it; FAULT_SEED picks another order
	FAULT_ROUNDS=$${FAULT_ROUNDS:-5} cargo test --locked --test integration faults:: -- --nocapture

include $(wildcard tests/*/*.mk benches/*/*.mk)
