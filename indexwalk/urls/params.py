"""The query parameters by which boards page, sort, filter and style a listing or thread."""

PAGE_NUMBERS = ("page", "paged", "pageno", "pagenumber", "pg", "seite")
OFFSETS = ("start", "limitstart", "offset", "st")
PAGING = PAGE_NUMBERS + OFFSETS
# These say how old the threads of a listing may be.
AGE_LIMITS = (
    "daysprune",
    "days_prune",
    "datecut",
    "no_date_limit",
    "prune_day",
    "filter_time",
    "topicdays",
)

# The rest are patterns. The first changes which items a page holds, and the second only its look.
SORTING = (
    r"sort\w*|order\w*|sk|sd|dir|direction|asc|desc|postorder|pp|perpage|prefix\w*|filter\w*"
    r"|starter_id|last_days"
)
STYLING = r"highlight|hilit|hl|styleid|theme|lang|langid"
