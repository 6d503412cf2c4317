import sys

from backslide.cli.main import main

sys.exit(main())
