from indexwalk.urls.places import *  # noqa: F403
