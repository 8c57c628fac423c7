"""Rules that judge text and turns. They read no file and no database."""
