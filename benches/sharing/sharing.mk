.PHONY: bench-sharing

bench-sharing: ## 5,000 BE pods of 50 namespaces on 200 nodes, with gates against without
	cargo bench --locked --bench sharing
