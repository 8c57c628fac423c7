"""The services behind `Pantheon`, one for each subject. `container.py` builds each when it is first used."""
