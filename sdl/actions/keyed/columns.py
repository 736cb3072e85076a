"""The technical columns of histories and deduplicated tables."""

from datetime import datetime, timedelta

from sdl.dataobjects.changes import OPEN_ROWS

START = "dl_ts_captured"
END = OPEN_ROWS.column
REPEATS = "dl_ts_repeated"
"""With `validFromColumn`: the later times at which the source gave a version again. A late event
that falls between them has to end there."""
SDLB_HASH = "dl_hash"
SDLB_DUMMY = "dl_dummy"
OF_HISTORY = (START, END, REPEATS, SDLB_HASH, SDLB_DUMMY)

DOOMSDAY = datetime(9999, 12, 31)
"""The end of an open row, in the session's time zone."""
GAP = timedelta(milliseconds=1)
"""Between the end of a version and the start of the next."""
