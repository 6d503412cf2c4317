"""Requests a second against a local server with a fixed latency, as a share of the ideal: make bench-hosted

The rate is taken at the server, from a whole compare's first request to its last reply.
"""

import os
import sys
import tempfile

from support import start, write_parity
from vendors import VENDORS, Server

LATENCY, CONCURRENCY, ITEMS = 0.2, 32, 800


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for vendor in VENDORS:
            server = Server()
            server.latency = LATENCY
            models = (server.model(name, vendor) for name in ("sturdy", "brittle"))
            flags = ("--data", write_parity(items=ITEMS), "--scoring", "generate", "--concurrency", CONCURRENCY)
            process = start("compare", *models, *flags, BACKSLIDE_HOME=vendor)
            _, errors = process.communicate()
            server.close()
            if process.returncode != 1:
                sys.exit(errors)
            rate = len(server.asked) / (server.asked[-1].at + LATENCY - server.asked[0].at)
            share = rate * LATENCY / CONCURRENCY
            print(f"{vendor}: {len(server.asked):,} requests at {rate:.0f} a second, {share:.0%} of the ideal")


if __name__ == "__main__":
    main()
