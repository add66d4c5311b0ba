"""The work in progress: tasks, each source's state, hosts and workers."""
