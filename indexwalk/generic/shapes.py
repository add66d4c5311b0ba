from indexwalk.urls.shapes import *  # noqa: F403
