"""Print a tenth of the sentences of each data set that is named, as records."""

import sys

from absa.datasets import open_dataset, splitting
from absa.formats import jsonl

for name in sys.argv[1:]:
    _, held = splitting.hold_out(open_dataset(name).read(), 0.1, seed=14)
    sys.stdout.buffer.writelines(jsonl.encode(review.to_record()) for review in held)
