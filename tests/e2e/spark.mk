.PHONY: e2e-spark

e2e-spark: ## Real Spark with BE executors on the same node; needs root, and Python with pip
	tests/e2e/spark/run.sh
