from indexwalk.urls.boards import *  # noqa: F403
