#!/usr/bin/env bash
# The attention pictures of Zhong et al. (arXiv 2201.04831), for the paper's seven cases.
# A picture needs a model's weights, which a grid does not keep. Arguments go to `absa fit`.
set -euo pipefail
data=${ABSA_DATA_DIR:?Set it to the folder that holds laptop14 and restaurant14.}

kgembed train wordnet --model distmult --dim 200 |
  absa fit "$data/laptop14/train.xml" "$data/restaurant14/train.xml" --kge - --encoder glove --preset paper "$@" |
  absa explain - --attention --file "$(dirname "$0")/cases.jsonl" --html "${ARTIFACTS_DIR:-artifacts}/attention.html" --force
