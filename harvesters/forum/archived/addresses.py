from indexwalk.urls.pages import PageKey, page_key, post_id_of  # noqa: F401

Spot, spot_of = PageKey, page_key
