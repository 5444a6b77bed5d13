#!/usr/bin/env bash
# WordNet to vectors to a sentiment model, on Hu and Liu's product reviews. Finished steps are reused.
set -euo pipefail

step() { printf '\n== %s\n' "$1" >&2; }

step "1/4 WordNet, as DistMult vectors"
kge=$(kgembed extract wordnet | kgembed train - --model distmult --preset quick)

step "2/4 KGAN on the reviews, with those vectors frozen in its knowledge view"
model=$(absa fit huliu-train --kge "$kge" --epochs 3)

step "3/4 Scores on held-out sentences"
absa evaluate "$model" huliu-test

step "4/4 Predictions"
absa predict "$model" "$(dirname "$0")/demo.jsonl"

step "The model is $model"
