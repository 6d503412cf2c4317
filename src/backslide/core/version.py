VERSION = "0.1.0"
# How a recording's first line opens, in every format.
RECORDING_MARK = '"backslide": "recording"'
