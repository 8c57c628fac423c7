"""Works out what holds now in a session and its lineage, from the archive and with no model."""
