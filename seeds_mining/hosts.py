from indexwalk.urls.hosts import *  # noqa: F403
