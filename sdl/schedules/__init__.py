"""When things are due: cron, intervals and blackout windows. Knows nothing of jobs."""
