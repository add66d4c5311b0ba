"""The pages for people: `browse` and `report`."""
