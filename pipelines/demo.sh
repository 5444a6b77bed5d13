#!/usr/bin/env bash
# WordNet to vectors to a sentiment model to a report, on Hu and Liu's product reviews. Finished steps are reused.
set -euo pipefail

step() { printf '\n== %s\n' "$1" >&2; }

step "1/5 WordNet with sentiment edges, as DistMult vectors"
kge=$(kgembed extract wordnet --sentiment | kgembed train - --model distmult --dim 64)

step "2/5 KGAN on the reviews, with those vectors frozen in its knowledge view"
model=$(absa fit huliu-completed --kge "$kge" --views context,knowledge --layers 9 --epochs 1 --neutral-weight 0.4)

step "3/5 Scores on held-out sentences"
absa evaluate "$model" huliu-test

step "4/5 Predictions"
absa predict "$model" "$(dirname "$0")/demo.txt"

step "5/5 A report on the held-out sentences, without their labels"
absa convert huliu-test | absa predict "$model" - --find |
    absa report - --by product --out "${ARTIFACTS_DIR:-artifacts}/demo-report.html" --force
