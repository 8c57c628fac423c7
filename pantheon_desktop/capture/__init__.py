"""Gets what clients write into the archive: once, in order, and masked.

A scan passes through these modules, in this order:

    discovery          finds the clients' session files, which are called sources
    change_detection   picks the sources that have changed since they were last read
    scanner            groups the work into transactions, and `parallel_scan` shares it among processes
    source_import      carries one session's new entries into the archive, a batch at a time
    source_reader      gets the entries from the client's adapter, starting at the cursor that `cursors` stores
    recorder           turns entries into records, which `sanitize` and `session_secrets` mask
    private_copies     keeps a private copy of each source

Turns also arrive through `file_import`, `copy_import`, `agent_turns` and `artifacts`.
"""
