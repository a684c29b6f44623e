"""The two engines that run tasks: a thread pool, and Spark. Neither knows a stage."""
