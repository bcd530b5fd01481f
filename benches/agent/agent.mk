.PHONY: bench-agent

bench-agent: ## What BE pods cost their neighbours, and the agent's footprint; needs root. ONLY=disk|cache|latency|footprint
	tests/tools.sh >/dev/null
	cargo bench --locked --bench agent -- $(ONLY)
