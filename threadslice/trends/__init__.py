"""How often something was written about, period by period. `api/trend.py` is the way in."""
