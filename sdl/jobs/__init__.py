"""The job runner: a durable queue, schedules, and a process for each run."""
