.PHONY: test-upgrade

PREVIOUS_COMMIT = 23bddca
PREVIOUS_RELEASE = $(abspath target/release-$(PREVIOUS_COMMIT))

# It shares our target directory, and so most of the built dependencies.
$(PREVIOUS_RELEASE)/headroom:
	mkdir -p $(@D)
	git archive $(PREVIOUS_COMMIT) | tar -x -C $(@D)
	echo '[workspace]' >>$(@D)/Cargo.toml
	cargo build --locked --bin headroom --manifest-path $(@D)/Cargo.toml --target-dir target
	mv target/debug/headroom $@

test-upgrade: $(PREVIOUS_RELEASE)/headroom ## From the previous release to this one, and back
	tests/tools.sh >/dev/null
	PREVIOUS_RELEASE=$(PREVIOUS_RELEASE) cargo test --locked --test integration previous_release -- --ignored
