"""Each module is a workload: `run(bench)` measures it and returns a Markdown table."""
