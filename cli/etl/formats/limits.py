"""These sizes bound memory and time. They are constants so that parts never depend on the machine."""

PART_BYTES = 16 << 20
ROW_GROUP_BYTES = 4 << 20
# What a row takes besides its record, so that very short records do not make a part of millions.
ROW_BYTES = 64

RECORD_BYTES = 128 << 20
JSON_DEPTH = 200
# Archives and compression inside one another: a .jsonl.gz in a .tar.gz has three layers.
PACKING_LAYERS = 6
# Text packs about 4 to 1, and repetitive logs 50 to 1.
UNPACKED_RATIO = 200
UNPACKED_ALLOWANCE = 256 << 20
