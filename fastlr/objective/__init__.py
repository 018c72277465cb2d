"""Loss plus penalty, in centred and scaled coordinates, without touching X."""
