"""Boards in saved files or in the Wayback Machine, which hold only the pages that someone fetched.

`board` is the source of their pages. `intake` lists the captures and starts the usual walk of the
listings. `sweep` then finds the threads that the walk did not name, `reading` reads each thread,
and `missing` says what it lacks.
"""
