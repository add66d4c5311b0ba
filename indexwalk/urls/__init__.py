"""Read forum addresses: which board, listing, thread and page an address stands for."""
